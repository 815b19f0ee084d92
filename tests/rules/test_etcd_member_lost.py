import pytest
from etcd_lines import (
    ADDRESSES,
    IDS,
    REFUSED,
    UNRELATED,
    campaigns,
    captured,
    dials,
    etcd_condition,
    event,
    fact,
    health,
    misses,
    survivor,
    text,
    timeouts,
)
from manifests import install
from support import check, found, load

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
    assert (loss.facts["duration_seconds"], loss.facts["api_failure_seconds"]) == (95, 10)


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
    accusations = [*misses("a", 5, 100), *misses("b", 5, 100)]
    assert not losses(
        tmp_path / "1", {"c.log": survivor(*campaigns("c", 1, 100), *accusations, name="c")}
    )
    assert not losses(tmp_path / "2", {"excerpt.log": sorted(accusations)})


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


def test_fixed_version_does_not_exist(tmp_path):
    [loss] = losses(tmp_path, {"health.txt": health("ab", "c")}, cluster_version="4.18.0")
    assert loss.is_alarm
    assert not loss.advice.fixes


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (misses("c", 0, 100, back=True)[2:], "went silent for at least 95 s"),
        ([*misses("c", 0, 1), text(0.07, f"peer {IDS['c']} became inactive")], "went silent"),
    ],
    ids=["start not seen", "nothing after the loss"],
)
def test_the_title_claims_no_length_that_was_not_seen(tmp_path, lines, ending):
    [lost] = found(load(tmp_path, {"a.log": lines}, rules=[RULE]), RULE)
    assert lost.title.endswith(ending)
