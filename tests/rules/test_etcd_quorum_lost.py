"""All inputs are synthetic, except those from `captured` and `SAMPLES`."""

import json

import pytest
from etcd_lines import (
    REFUSED,
    UNRELATED,
    alert,
    campaigns,
    captured,
    dials,
    elected,
    etcd_condition,
    etcd_servers,
    health,
    misses,
    serving,
    survivor,
)
from manifests import install
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "etcd-quorum-lost"


def losses(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


def leaderless(name, end=100, *lines, members="abc"):
    return survivor(
        *campaigns(name, 0, end), *lines, elected(end, name, "a", 9), name=name, members=members
    )


def test_hit_on_the_capture():
    [loss] = found(captured("etcd-quorum-lost", rules=[RULE]), RULE)
    assert (loss.confidence, loss.ongoing) == ("confirmed", False)
    assert loss.facts["duration_seconds"] == pytest.approx(91, abs=5)
    assert loss.facts["members"] == ["infra-a", "infra-b", "infra-c"]


@pytest.mark.parametrize(
    "parts",
    [
        ("infra-a", "infra-c"),
        ("infra-c", "control-1/kube-apiserver.log"),
        ("control-1/kube-apiserver.log",),
        ("control-1/etcdctl.txt",),
    ],
)
def test_hit_on_parts_of_the_capture(parts):
    assert len(alarms(captured("etcd-quorum-lost", *parts, rules=[RULE]), RULE)) == 1


def test_hit_when_the_other_members_refuse_connections(tmp_path):
    lines = survivor(
        *campaigns("a", 0, 100), *misses("b", 0, 100, REFUSED), *misses("c", 0, 100, REFUSED)
    )
    [loss] = losses(tmp_path, {"a.log": lines})
    assert (loss.severity, loss.confidence, loss.ongoing) == ("critical", "probable", True)


def rotated(name, lines):
    return {f"{name}/etcd.log.1": lines[:30], f"{name}/etcd.log": lines[30:]}


def in_one_json_string(name, lines):
    return {f"{name}.json": json.dumps("\n".join(lines))}


@pytest.mark.parametrize("saved", [rotated, in_one_json_string])
def test_the_length_does_not_depend_on_how_the_logs_were_saved(tmp_path, saved):
    files = {**saved("a", leaderless("a")), **saved("b", leaderless("b"))}
    [loss] = losses(tmp_path, files)
    assert (loss.facts["duration_seconds"], loss.ongoing) == (100, False)


def test_hit_begins_with_the_second_loss(tmp_path):
    lines = survivor(*misses("b", -400, 100), *campaigns("a", 0, 100), *misses("c", 4, 100))
    [loss] = losses(tmp_path, {"a.log": lines})
    assert loss.is_alarm
    assert loss.facts["duration_seconds"] == pytest.approx(100, abs=5)


@pytest.mark.parametrize(
    "content",
    [
        [
            klog(s, "cluster is unhealthy: 1 of 3 members are available, cp-b is unhealthy")
            for s in (0, 60)
        ],
        etcd_condition("EtcdMembersAvailable", "False", "NoQuorum", "1 of 3 members are available"),
        alert("etcdInsufficientMembers"),
    ],
)
def test_hit_from_the_operator_or_an_alert(tmp_path, content):
    assert [loss.is_alarm for loss in losses(tmp_path, {"input": content})] == [True]


def test_near_miss_an_ordinary_election(tmp_path):
    assert not losses(tmp_path, {"a.log": leaderless("a", 8), "b.log": leaderless("b", 8)})


def test_near_miss_two_of_five(tmp_path):
    files = {f"{name}.log": leaderless(name, members="abcde") for name in "de"}
    files["a.log"] = survivor(*misses("d", 4, 100), *misses("e", 4, 100), members="abcde")
    assert not losses(tmp_path, files)


def test_one_members_log_cannot_tell_it_from_being_cut_off():
    for case in (
        captured("etcd-quorum-lost", "infra-c", rules=[RULE]),
        analyzer.load(SAMPLES / "etcd-member-hang" / "etcd-0", rules=[RULE]),
    ):
        [loss] = found(case, RULE)
        assert loss.confidence == "possible"
        assert "do not restore" in loss.advice.now[0].text


@pytest.mark.parametrize(
    "other", [survivor(*misses("c", 4, 100)), health("ab", "c"), dials("c", 20, 100)]
)
def test_any_other_source_shows_that_one_member_was_cut_off(tmp_path, other):
    own = leaderless("c", 100, *misses("a", 4, 100), *misses("b", 4, 100))
    assert not losses(tmp_path, {"c.log": own, "other": other})


def test_a_client_on_the_host_that_was_cut_off_adds_nothing(tmp_path):
    own = leaderless("c", 100, *misses("a", 4, 100), *misses("b", 4, 100))
    files = {
        "namespaces/openshift-etcd/pods/etcd-cp-c/etcd/etcd/logs/current.log": own,
        "namespaces/openshift-kube-apiserver/pods/kube-apiserver-cp-c/kube-apiserver/kube-apiserver/logs/current.log":
            sorted([*dials("a", 20, 100), *dials("b", 20, 100)]),
    }  # fmt: skip
    assert [loss.confidence for loss in losses(tmp_path, files)] == ["possible"]


def test_etcdctl_that_reaches_nobody_may_be_at_fault_itself(tmp_path):
    assert [loss.confidence for loss in losses(tmp_path, {"health.txt": health("", "abc")})] == [
        "possible"
    ]


def test_a_short_loss_in_an_install_is_low(tmp_path):
    files = {
        "a.log": leaderless("a", 40),
        "b.log": leaderless("b", 40),
        "version.json": install(-900, 900),
    }
    assert [loss.severity for loss in losses(tmp_path, files)] == ["low"]


def test_healthy(tmp_path):
    case = load(tmp_path, {"etcd.log": survivor(), "health.txt": health("abc", "")}, rules=[RULE])
    assert check(case, RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


def test_the_member_that_a_client_misses_may_be_the_leaderless_one(tmp_path):
    files = {"c.log": campaigns("c", 0, 100), "api.log": dials("c", 0, 100)}
    assert [loss.confidence for loss in losses(tmp_path, files)] == ["possible"]


@pytest.mark.parametrize("others", [{}, {"a.log": survivor(*misses("c", 4, 600, back=True))}])
@pytest.mark.parametrize("refused_for", [0, 120])
def test_a_proxy_that_restarts_is_no_second_member(tmp_path, others, refused_for):
    api = dials("198.51.100.99", 300, 300 + refused_for, REFUSED)
    files = {"c.log": leaderless("c", 600), "api.log": api, **others}
    assert not any(loss.is_alarm for loss in losses(tmp_path, files))


def test_a_peer_that_kept_its_leader_outweighs_a_client_that_was_refused(tmp_path):
    files = {
        "c.log": leaderless("c", 600),
        "a.log": survivor(*misses("c", 4, 600, back=True)),
        "api.log": dials("b", 300, 400, REFUSED),
    }
    assert not losses(tmp_path, files)


def test_a_client_that_two_members_refuse_gives_one_lead_on_quorum(tmp_path):
    log = sorted([*dials("b", 0, 400, REFUSED), *dials("c", 10, 400, REFUSED)])
    case = load(tmp_path, {"api.log": log}, rules=[RULE, "etcd-member-lost"])
    assert [(each.rule, each.confidence) for each in case.findings] == [(RULE, "possible")]


def test_near_miss_members_that_restart_in_turn(tmp_path):
    log = [*dials("b", 0, 60, REFUSED), *dials("c", 70, 130, REFUSED), *serving(131, 400)]
    assert not losses(tmp_path, {"api.log": log})


@pytest.mark.parametrize(("members", "reported"), [("abc", True), ("abcde", False)])
def test_the_api_servers_endpoints_give_the_size_of_the_cluster(tmp_path, members, reported):
    log = [etcd_servers(*members), *sorted([*dials("b", 0, 100), *dials("c", 0, 100)])]
    assert bool(losses(tmp_path, {"api.log": log})) == reported


@pytest.mark.parametrize(
    "files",
    [
        {"paste.txt": [klog(second, "etcdserver: no leader", "E") for second in (0, 2)]},
        {"paste.txt": ["Error from server: etcdserver: no leader"]},
        {"a.log": campaigns("a", 0, 5), "b.log": campaigns("b", 0, 5)},
    ],
)
def test_an_excerpt_of_a_few_seconds_is_a_lead(tmp_path, files):
    assert [loss.confidence for loss in losses(tmp_path, files)] == ["possible"]


@pytest.mark.parametrize(
    ("version", "command"),
    [
        ("1.30.1", "etcdctl --endpoints=198.51.100.11:2379,198.51.100.12:2379,198.51.100.13:2379 "),
        ("3.11.0", "etcdctl --endpoints=198.51.100.11:2379,"),
        ("4.18.0", "ssh core@"),
    ],
)
def test_its_commands_work_without_quorum_and_without_the_api(tmp_path, version, command):
    files = {"a.log": survivor(*campaigns("a", 0, 99)), "b.log": campaigns("b", 0, 99)}
    [loss] = losses(tmp_path, files, cluster_version=version)
    [step] = loss.advice.confirm
    assert step.command.startswith(command)
    assert "--cluster" not in step.command


def test_members_that_have_not_yet_joined_in_an_install_refuse_clients(tmp_path):
    log = [*sorted([*dials("b", 0, 40, REFUSED), *dials("c", 0, 40, REFUSED)]), *serving(41, 400)]
    assert losses(tmp_path / "1", {"api.log": log})
    assert not losses(tmp_path / "2", {"api.log": log, "version.json": install(-900, 900)})


def test_near_miss_an_excerpt_of_a_failover(tmp_path):
    errors = [klog(second, "etcdserver: no leader", "E") for second in (41, 42)]
    assert not losses(tmp_path, {"api.log": [*dials("c", 0, 40), *errors]})


def test_a_short_excerpt_in_which_a_member_reaches_no_peer(tmp_path):
    said = "health check for peer {0}{0}{0}{0}aaaabbbbcccc could not connect: dial tcp 192.0.2.{0}:2380: i/o timeout"
    lines = [
        f"Mar  5 10:00:{at} cp-a etcd: {said.format(peer)}" for at in (10, 15) for peer in (2, 3)
    ]
    [lead] = found(load(tmp_path, {"paste.txt": lines}, rules=[RULE]), RULE)
    assert lead.confidence == "possible"
