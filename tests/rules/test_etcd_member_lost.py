"""All inputs are synthetic, except those from `captured`."""

import pytest
from etcd_lines import (
    ADDRESSES,
    IDS,
    REFUSED,
    UNRELATED,
    campaigns,
    cannot_resolve,
    captured,
    compacted,
    dials,
    etcd_condition,
    event,
    fact,
    health,
    misses,
    serving,
    survivor,
    text,
    timeouts,
)
from manifests import install
from support import at, check, found, klog, load

RULE = "etcd-member-lost"


def losses(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


@pytest.mark.parametrize(
    "parts", [(), ("infra-a",), ("control-1/kube-apiserver.log",), ("control-1/etcdctl.txt",)]
)
def test_hit_on_a_captured_power_cut(parts):
    [loss] = found(captured("etcd-power-cut", *parts, rules=[RULE]), RULE)
    assert loss.facts["member"]["address"] == "192.0.2.22"


def test_hit_that_has_not_ended_is_high():
    [loss] = found(captured("etcd-power-cut", rules=[RULE]), RULE)
    assert (loss.severity, loss.confidence, loss.ongoing) == ("high", "confirmed", True)
    assert (loss.subject.name, loss.facts["quorum"]) == ("infra-b", "intact")


def test_hit_gives_the_length_of_the_absence_and_of_the_failover(tmp_path):
    files = {"a.log": survivor(*misses("c", 5, 100, back=True)), "api.log": timeouts(5, 15)}
    [loss] = losses(tmp_path, files)
    assert (loss.severity, loss.ongoing, loss.facts["member"]) == ("medium", False, fact("c"))
    assert (loss.facts["duration_seconds"], loss.facts["api_failure_seconds"]) == (100, 10)


def test_a_member_that_connects_but_never_replies_is_frozen(tmp_path):
    lines = misses("c", 5, 100, back=True, probe="read tcp 198.51.100.11:4000->")
    [loss] = losses(tmp_path, {"a.log": survivor(*lines)})
    assert loss.facts["manner"] == "frozen"


def test_the_operators_condition_is_enough(tmp_path):
    message = "2 of 3 members are available, cp-c is unhealthy"
    files = {
        "etcd.json": etcd_condition("EtcdMembersDegraded", "True", "UnhealthyMembers", message)
    }
    [loss] = losses(tmp_path, files)
    assert (loss.subject.name, loss.facts["quorum"]) == ("cp-c", "intact")


@pytest.mark.parametrize(("last", "reported"), [(60, False), (900, True)])
def test_the_operators_events_count_once_they_outlast_a_restart(tmp_path, last, reported):
    files = {"event.json": event("UnhealthyEtcdMember", "unhealthy members: cp-c", 0, last)}
    assert bool(losses(tmp_path, files)) == reported


def test_a_socket_that_retransmits_is_a_lead(tmp_path):
    lines = [
        "State Recv-Q Send-Q Local Address:Port  Peer Address:Port Process",
        f"ESTAB 0      376    198.51.100.1:32920  {ADDRESSES['c']}:2379 timer:(on,55sec,11)",
        f"ESTAB 0      40     198.51.100.1:32921  {ADDRESSES['b']}:2379 timer:(on,200ms,0)",
        f"ESTAB 0      0      198.51.100.1:32922  {ADDRESSES['b']}:2379",
    ]
    [loss] = losses(tmp_path, {"ss.txt": lines})
    assert (loss.confidence, loss.subject.name) == ("possible", ADDRESSES["c"])


@pytest.mark.parametrize(("end", "reported"), [(80, False), (600, True)])
def test_near_miss_a_restart_counts_only_when_it_lasts(tmp_path, end, reported):
    files = {
        "a.log": survivor(*misses("c", 5, end, REFUSED, back=True)),
        "health.txt": health("ab", "c"),
    }
    assert bool(losses(tmp_path, files)) == reported


def test_near_miss_a_check_that_caught_a_restart_is_low(tmp_path):
    files = {"api.log": dials("c", 0, 70, REFUSED), "health.txt": health("ab", "c")}
    assert [loss.severity for loss in losses(tmp_path, files)] == ["low"]


def test_near_miss_one_stream_that_reconnected(tmp_path):
    assert not losses(tmp_path, {"a.log": survivor(*misses("c", 5, 9, back=True))})


def test_a_member_that_stops_does_not_lose_its_peers(tmp_path):
    lines = [
        text(0, f"failed to read {IDS['b']} on stream Message (context canceled)"),
        text(0, f"peer {IDS['b']} became inactive"),
        text(500, f"peer {IDS['b']} became active"),
    ]
    assert not losses(tmp_path, {"a.log": survivor(*lines)})


def test_a_removed_member_is_not_lost(tmp_path):
    removal = event("MemberRemove", f"removed member with ID: {int(IDS['c'], 16)}", 0)
    files = {"a.log": survivor(), "api.log": dials("c", 20, 600), "event.json": removal}
    assert not losses(tmp_path, files)


def test_the_member_that_was_cut_off_blames_nobody(tmp_path):
    reports = [*misses("a", 5, 100), *misses("b", 5, 100)]
    assert not losses(
        tmp_path / "1", {"c.log": survivor(*campaigns("c", 1, 100), *reports, name="c")}
    )
    assert not losses(tmp_path / "2", {"excerpt.log": sorted(reports)})


def test_two_of_five_are_two_losses(tmp_path):
    lines = survivor(*misses("d", 5, 100), *misses("e", 5, 100), members="abcde")
    assert {loss.subject.name for loss in losses(tmp_path, {"a.log": lines})} == {"cp-d", "cp-e"}


def test_a_member_that_flaps_is_one_finding(tmp_path):
    lines = [line for start in (0, 300, 600) for line in misses("c", start, start + 40, back=True)]
    [loss] = losses(tmp_path, {"a.log": survivor(*lines)})
    assert loss.facts["absences"] == 3


def test_a_hang_and_lost_quorum_are_left_to_their_own_rules(tmp_path):
    assert not losses(
        tmp_path, {"a.log": survivor(*misses("c", 5, 400)), "api.log": timeouts(60, 360)}
    )
    assert not found(captured("etcd-quorum-lost", rules=[RULE]), RULE)


def test_a_loss_that_ended_in_an_install_is_low(tmp_path):
    files = {
        "a.log": survivor(*misses("c", 5, 100, back=True)),
        "version.json": install(-1200, 1200),
    }
    assert [loss.severity for loss in losses(tmp_path, files)] == ["low"]


def test_healthy(tmp_path):
    case = load(tmp_path, {"etcd.log": survivor(), "health.txt": health("abc", "")}, rules=[RULE])
    assert check(case, RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (misses("c", 0, 100, back=True)[2:], "went silent for at least 95 s"),
        ([text(0, f"peer {IDS['c']} became inactive")], "did not answer"),
    ],
    ids=["start not seen", "nothing after the loss"],
)
def test_the_title_claims_no_length_that_was_not_seen(tmp_path, lines, ending):
    [lost] = found(load(tmp_path, {"a.log": lines}, rules=[RULE]), RULE)
    assert lost.title.endswith(ending)


def test_a_silent_loss_is_dated_from_the_last_contact_and_so_before_its_symptoms(tmp_path):
    [loss] = losses(tmp_path, {"a.log": survivor(*misses("c", 5, 100, back=True))})
    assert loss.start == at(0)


@pytest.mark.parametrize(
    ("endpoint", "name"),
    [("c", ADDRESSES["c"]), ("127.0.0.1", "127.0.0.1")],
    ids=["remote", "local"],
)
def test_an_endpoint_that_keeps_failing_in_an_api_servers_log_is_a_lead(tmp_path, endpoint, name):
    log = sorted([*serving(-600, 70), *dials(endpoint, 0, 70, REFUSED)])
    [lead] = losses(tmp_path, {"kube-apiserver.log": sorted(log, key=lambda line: line[1:])})
    assert (lead.confidence, lead.severity, lead.subject.name) == ("possible", "medium", name)


def test_near_miss_an_endpoint_that_answered_again_after_a_restart(tmp_path):
    log = [*dials("c", 0, 70, REFUSED), *serving(71, 400)]
    assert not losses(tmp_path, {"kube-apiserver.log": log})


def test_a_local_endpoint_beside_the_members_is_no_further_member(tmp_path):
    log = sorted([*dials("c", 0, 400, REFUSED), *dials("127.0.0.1", 0, 400, REFUSED)])
    assert [loss.subject.name for loss in losses(tmp_path, {"api.log": log})] == [ADDRESSES["c"]]


@pytest.mark.parametrize("excerpt", [dials("c", 0, 0, REFUSED), misses("c", 0, 11, REFUSED)[2:]])
def test_an_excerpt_of_a_few_failures_is_a_lead(tmp_path, excerpt):
    assert [loss.confidence for loss in losses(tmp_path, {"paste.txt": excerpt})] == ["possible"]


def test_an_address_that_no_member_has_may_be_a_proxy(tmp_path):
    files = {"a.log": survivor(until=900), "api.log": dials("198.51.100.99", 0, 400, REFUSED)}
    [lead] = losses(tmp_path, files)
    assert (lead.confidence, "may be a proxy" in lead.why) == ("possible", True)


def test_the_operators_log_names_each_unhealthy_member_that_has_started(tmp_path):
    said = "UnhealthyEtcdMember found: [cp-c NAME-PENDING-198.51.100.14 cp-e]"
    log = [klog(second, said, "W") for second in range(0, 600, 60)]
    assert {loss.subject.name for loss in losses(tmp_path, {"operator.log": log})} == {
        "cp-c",
        "cp-e",
    }


def test_a_failed_dns_lookup_is_a_lead_and_does_not_blame_the_dns_server(tmp_path):
    [lead] = losses(tmp_path, {"a.log": cannot_resolve("c", 0, 400)})
    assert (lead.confidence, lead.facts["manner"]) == ("possible", "unresolved")
    assert lead.facts["member"] == {"name": None, "address": None, "id": IDS["c"]}


def test_a_socket_states_how_long_the_member_has_been_silent(tmp_path):
    lines = [
        "State Recv-Q Send-Q Local Address:Port  Peer Address:Port Process",
        f"ESTAB 0      376    198.51.100.1:32920  {ADDRESSES['c']}:2379 timer:(on,55sec,11)",
        "\t cubic rto:120000 backoff:11 lastsnd:64000 lastrcv:395000 lastack:395000",
    ]
    [loss] = losses(tmp_path, {"ss.txt": lines})
    assert loss.facts["duration_seconds"] == 395


def test_two_of_five_in_a_rotated_log_are_two_losses(tmp_path):
    log = [compacted(-100), *sorted([*misses("d", 5, 100), *misses("e", 5, 100)])]
    case = load(tmp_path, {"a.log": log}, rules=[RULE, "etcd-quorum-lost"])
    assert [(each.rule, each.facts["quorum"]) for each in case.findings] == [(RULE, "intact")] * 2


def test_nobody_is_told_to_bring_back_a_member_that_was_removed(tmp_path):
    removal = event("MemberRemove", f"removed member with ID: {int(IDS['c'], 16)}", 110)
    [loss] = losses(tmp_path, {"a.log": survivor(*misses("c", 5, 100)), "event.json": removal})
    assert [step.text[:21] for step in loss.advice.now] == ["cp-c has been removed"]


def test_a_check_of_the_local_member_alone_does_not_clear_it(tmp_path):
    case = load(tmp_path, {"health.txt": health("a", "")}, rules=[RULE])
    assert check(case, RULE).status == "not_checked"


def test_a_member_cannot_clear_itself(tmp_path):
    calm = load(tmp_path / "1", {"a.log": survivor()}, rules=[RULE])
    cut_off = load(tmp_path / "2", {"a.log": survivor(*campaigns("a", 0, 99))}, rules=[RULE])
    assert (check(calm, RULE).partial, check(cut_off, RULE).status) == (True, "not_checked")


def test_another_operators_count_of_members_is_not_about_etcd(tmp_path):
    message = "2 of 3 members are available, db-2 is unhealthy"
    condition = etcd_condition("Degraded", "True", "UnhealthyMembers", message)
    assert not losses(tmp_path, {"db.json": condition.replace('"Etcd"', '"Database"')})
