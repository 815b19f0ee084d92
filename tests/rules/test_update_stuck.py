"""The rule `update-stuck`. Input that is not from `sample_dumps` is synthetic."""

import pytest
from cluster_objects import (
    app_pod,
    chain_of,
    degraded_operator,
    notes,
    pool_node,
    selecting_budget,
    updating,
    updating_pool,
)
from manifests import cluster_version, condition, gather, machine, node, operator, pool, table
from support import SAMPLES, alarms, check, found, load

import analyzer

RULE = "update-stuck"
WORKING = operator("machine-config", condition("Progressing", "True", 600))
NEW = "rendered-master-1b"
MISMATCH = 'unexpected on-disk state validating against x: content mismatch for file "/etc/a.conf"'
NODE_DEGRADED = [condition(each, "True", 900) for each in ("NodeDegraded", "Degraded")]


def run(folder, *objects, at=7200, rules=(RULE,)):
    return load(folder, gather(at, *objects), rules=rules)


def listed_version(status, since):
    header = ("NAME", "VERSION", "AVAILABLE", "PROGRESSING", "SINCE", "STATUS")
    return table(header, ("version", "4.14.1", "True", "True", since, status))


def test_hit_on_a_degraded_operator(tmp_path):
    dns = degraded_operator("dns", "DNS default is degraded: no upstream answers", 600)
    first, second = run(tmp_path, updating("dns"), dns, rules=[RULE, "operator-degraded"]).findings
    assert first.title == "The update to 4.14.2 waits for the dns operator"
    assert (first.facts["cause"], first.is_alarm) == ("operator", True)
    assert chain_of(first) == ["ClusterVersion/version", "ClusterOperator/dns"]
    assert "no upstream answers" in notes(first)
    assert list(second.caused_by) == [first.id]


def test_near_miss_an_operator_that_is_degraded_for_minutes(tmp_path):
    etcd = degraded_operator("etcd", "2 of 3 members are available", 4200)
    assert not found(run(tmp_path, updating("etcd"), etcd, at=4500), RULE)


def test_healthy():
    case = analyzer.load(SAMPLES / "healthy", rules=[RULE])
    assert check(case, RULE).status != "found"


def test_missing_input(tmp_path):
    assert check(run(tmp_path, node("w1")), RULE).status == "not_checked"


def test_a_pool_that_reboots_one_node_is_healthy(tmp_path):
    rebooting = pool_node(
        "m1", ready="Unknown", since=7000, cordoned=True, state="Working", desiredConfig=NEW
    )
    case = run(tmp_path, updating("machine-config"), WORKING, updating_pool("master"), rebooting)
    assert (check(case, RULE).status, check(case, RULE).partial) == ("clear", False)


def test_an_install_gets_an_hour(tmp_path):
    version = updating("console")
    version["status"]["conditions"][0] = condition("Available", "False", 0)
    console = operator("console", condition("Available", "False", 0))
    assert not found(run(tmp_path / "1", version, console, at=2700), RULE)
    [late] = alarms(run(tmp_path / "2", version, console, at=5400), RULE)
    assert late.title.startswith("The install of 4.14.2 waits")
    assert "The install then goes on" in late.advice.now[0].text


@pytest.mark.parametrize(
    ("said", "names"),
    [
        ("Cluster operators dns, ingress are degraded", ["dns", "ingress"]),
        ("Cluster operator dns is not available", ["dns"]),
        ("Cluster operator dns has not yet reported success", ["dns"]),
        ("wait has exceeded 40 minutes for these operators: dns, etcd", ["dns", "etcd"]),
    ],
)
def test_the_failing_condition_names_the_operators(tmp_path, said, names):
    [finding] = alarms(run(tmp_path, updating("", condition("Failing", "True", 60, said))), RULE)
    assert f"the {' and '.join(names)} operator" in finding.title


@pytest.mark.parametrize(
    ("status", "since", "confidences"),
    [
        ("Working towards 4.14.2: 106 of 860 done (12% complete), waiting on etcd", "50m", []),
        ("Working towards 4.14.2: 106 of 860 done (12% complete)", "9h", ["possible"]),
        ("Unable to apply 4.14.2: the cluster operator dns is degraded", "10m", []),
        ("Unable to apply 4.14.2: the cluster operator dns is degraded", "9h", ["probable"]),
        (
            "Unable to apply 4.14.2: wait has exceeded 40 minutes for these operators: dns",
            "95m",
            ["confirmed"],
        ),
        ("Unable to apply 4.14.2: it may not be safe to apply this update", "3m", ["confirmed"]),
    ],
)
def test_a_pasted_table(tmp_path, status, since, confidences):
    case = load(tmp_path, {"paste.txt": listed_version(status, since)}, rules=[RULE])
    assert [each.confidence for each in found(case, RULE)] == confidences


def test_a_release_that_was_not_accepted(tmp_path):
    version = cluster_version(("4.14.1", -900000, -897000))
    said = 'Retrieving payload failed version="4.14.2" failure=The update cannot be verified'
    version["spec"] = {"desiredUpdate": {"version": "4.14.2"}}
    version["status"]["conditions"] = [condition("ReleaseAccepted", "False", 0, said)]
    [finding] = alarms(run(tmp_path, version), RULE)
    assert finding.title == "The update to 4.14.2 was not accepted, and has not begun"
    assert (finding.facts["cause"], notes(finding)) == ("not-accepted", said)


def test_a_paused_pool_that_the_update_waits_for(tmp_path):
    case = run(tmp_path, updating("machine-config"), WORKING, updating_pool("master", paused=True))
    [finding] = alarms(case, RULE)
    assert finding.title == "The update to 4.14.2 has stopped: the master pool is paused"
    assert finding.facts["cause"] == "pool-paused"
    assert '{"spec":{"paused":false}}' in finding.advice.now[0].command


def test_paused_workers_are_only_a_lead(tmp_path):
    case = run(tmp_path, updating("machine-config"), WORKING, updating_pool("worker", paused=True))
    assert [each.confidence for each in found(case, RULE)] == ["possible"]


def test_a_paused_pool_with_nothing_to_do(tmp_path):
    assert not found(run(tmp_path, {**pool("worker"), "spec": {"paused": True}}), RULE)


def test_a_table_shows_a_paused_pool(tmp_path):
    header = ("NAME", "CONFIG", "UPDATED", "UPDATING", "DEGRADED", "MACHINECOUNT")
    rows = table(header, ("worker", "rendered-worker-0a", "False", "False", "False", 3))
    [finding] = found(load(tmp_path, {"paste.txt": rows}, rules=[RULE]), RULE)
    assert finding.facts["cause"] == "pool-paused"


def test_a_degraded_pool_quotes_its_node(tmp_path):
    failed = pool_node("m1", state="Degraded", reason=MISMATCH)
    masters = updating_pool("master", *NODE_DEGRADED)
    [finding] = alarms(run(tmp_path, updating("machine-config"), WORKING, masters, failed), RULE)
    assert (finding.facts["cause"], finding.facts["node"]) == ("pool-degraded", "m1")
    assert MISMATCH in notes(finding)
    assert finding.advice.now[0].text.startswith("Restore the file")


def test_a_degraded_node_without_its_pool(tmp_path):
    [finding] = alarms(run(tmp_path, pool_node("m1", state="Degraded", reason=MISMATCH)), RULE)
    assert finding.title == "The master pool cannot update m1"


@pytest.mark.parametrize(("limit", "causes"), [(1, ["node-unavailable"]), (2, []), ("70%", [])])
def test_a_cordoned_node_uses_up_max_unavailable(tmp_path, limit, causes):
    workers = updating_pool("worker", maxUnavailable=limit)
    case = run(tmp_path, workers, pool_node("w1", "worker", cordoned=True))
    assert [each.facts["cause"] for each in alarms(case, RULE)] == causes


def test_a_node_that_is_being_uncordoned_or_removed_holds_nothing_up(tmp_path):
    drains = {"desiredDrain": "uncordon-1b", "lastAppliedDrain": "drain-1b"}
    nodes = (
        pool_node("w1", "worker", cordoned=True, **drains),
        pool_node("node-a", "worker", cordoned=True),
    )
    leaving = machine("a", "Deleting", -9000, deleted=7100)
    assert not found(run(tmp_path, updating_pool("worker"), *nodes, leaving), RULE)


def test_a_node_of_another_pool_holds_nothing_up(tmp_path):
    case = run(tmp_path, updating_pool("worker"), pool_node("i1", "infra", cordoned=True))
    assert not found(case, RULE)


def test_a_node_that_does_not_come_back_comes_first(tmp_path):
    lost = pool_node("m1", ready="Unknown", since=900, state="Working", desiredConfig=NEW)
    objects = updating("machine-config"), WORKING, updating_pool("master"), lost
    down, stuck = run(tmp_path, *objects, rules=[RULE, "node-not-ready"]).findings
    assert (down.rule, stuck.facts["cause"]) == ("node-not-ready", "node-unavailable")
    assert list(stuck.caused_by) == [down.id]


def test_the_chain_goes_from_the_update_to_the_budget(tmp_path):
    reason = "failed to drain node: w1 after 1 hour. Please see machine-config-controller logs"
    case = run(
        tmp_path,
        updating("machine-config"),
        degraded_operator("machine-config", "error MachineConfigPool worker is not ready", 1500),
        updating_pool("worker", *NODE_DEGRADED),
        pool_node("w1", "worker", cordoned=True, state="Degraded", reason=reason),
        app_pod("db-0", {"app": "db"}),
        selecting_budget("keep-db", {"app": "db"}),
        rules=[RULE, "drain-blocked", "operator-degraded"],
    )
    drain, *effects = case.findings
    assert drain.rule == "drain-blocked"
    assert len(effects) == 2
    assert all(each.caused_by for each in effects)
    assert chain_of(drain) == [
        *("ClusterVersion/version", "ClusterOperator/machine-config", "MachineConfigPool/worker"),
        *("Node/w1", "Pod/db-0", "PodDisruptionBudget/keep-db"),
    ]


def test_a_failing_cluster_that_is_not_being_updated(tmp_path):
    version = cluster_version(("4.14.1", -900000, -897000))
    said = "Cluster operator machine-config is degraded"
    version["status"]["conditions"] = [condition("Failing", "True", 900, said)]
    objects = degraded_operator("machine-config", ""), updating_pool("worker", *NODE_DEGRADED)
    [finding] = found(run(tmp_path, version, *objects), RULE)
    assert finding.title == "The worker pool is degraded"
    assert chain_of(finding)[0] == "ClusterVersion/version"
