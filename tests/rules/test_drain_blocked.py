import pytest
from manifests import (
    budget,
    cluster_version,
    condition,
    event,
    gather,
    listing,
    machine,
    node,
    operator,
    pool,
    table,
)
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "drain-blocked"
REFUSAL = (
    'error when evicting pods/"db-0" -n "shop" (will retry after 5s): '
    "Cannot evict pod as it would violate the pod's disruption budget."
)
GAVE_UP = "failed to drain node: {} after 1 hour. Please see machine-config-controller logs"
REQUEUED = "Node drain requeued: requeue in: 20s"


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def attempts(seconds, failure='drain failed for machine "pool-a": timeout', cause=REFUSAL):
    return [klog(t, line) for t in range(0, seconds + 1, 60) for line in (cause, failure)]


def test_hit_names_the_pod_and_its_budget(tmp_path):
    budgets = listing(budget("db", "shop"), budget("cache", "shop"), budget("db", "other"))
    files = {"controller.log": attempts(600), "budgets.json": budgets}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.title == "A disruption budget has blocked the drain of pool-a for 10m00s"
    assert (finding.facts["budget"], finding.facts["pod"]) == ("db", "db-0")
    assert finding.advice.confirm[0].command == "oc -n shop get pdb db"


def test_near_miss_a_few_refusals(tmp_path):
    assert check(analyse(tmp_path, {"controller.log": attempts(120)}), RULE).status == "clear"


def test_near_miss_a_tight_budget_with_no_drain(tmp_path):
    files = gather(0, budget("db", "shop"), node("worker-1"))
    assert check(analyse(tmp_path, files), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_fixed_version_of_the_machine_controller_is_blocked_all_the_same(tmp_path):
    requeued = event(0, "DrainRequeued", REQUEUED, "Machine/pool-a", until=4000, count=30)
    case = analyse(tmp_path, gather(4100, requeued), cluster_version="4.18.2")
    [finding] = alarms(case, RULE)
    assert (finding.severity, finding.facts["duration_seconds"]) == ("high", 4000)
    assert finding.advice.fixes == ()


def test_missing_input(tmp_path):
    case = analyse(tmp_path, {"version.json": listing(cluster_version(("4.10.3", 0, 60)))})
    assert check(case, RULE).status == "not_checked"


def test_missing_input_is_not_made_up_for_by_a_machine_that_is_being_deleted(tmp_path):
    case = analyse(tmp_path, gather(60, machine("pool-a", "Deleting", -9000, 0)))
    assert check(case, RULE).status == "not_checked"


def test_a_drain_that_got_through_is_low(tmp_path):
    lines = [*attempts(600), klog(640, 'drain successful for machine "pool-a"')]
    [finding] = found(analyse(tmp_path, {"controller.log": lines}), RULE)
    assert (finding.severity, finding.ongoing) == ("low", False)
    assert [step.risk for step in finding.advice.now] == [None]


def test_the_control_plane_waits_on_purpose(tmp_path):
    message = "Node drain requeued: drain not permitted: requeue in: 20s"
    waiting = event(0, "DrainRequeued", message, "Machine/master-1", until=900, count=45)
    assert not found(analyse(tmp_path, gather(910, waiting)), RULE)


def test_described_events_with_only_ages(tmp_path):
    row = ("12s (x40 over 25m)", "Normal", "DrainRequeued", "machine/pool-a", REQUEUED)
    lines = table(("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"), row)
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.facts["duration_seconds"] == 25 * 60 - 12


def test_a_pod_that_does_not_terminate(tmp_path):
    slow = 'error when waiting for pod "db-0" in namespace "shop" to terminate: global timeout'
    failure = f"node worker-2: Drain failed. Waiting 1 minute then retrying. Error: {slow}"
    files = {"mcc.log": attempts(480, failure, slow), "pdb.json": listing(budget("db", "shop"))}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.facts["cause"], finding.facts["budget"]) == ("slow-pod", None)
    assert (finding.facts["driver"], finding.subject.node) == ("machine-config", "worker-2")


def test_degraded_nodes_are_one_finding_that_explains_the_operator(tmp_path):
    nodes = [node(f"w{i}", state="Degraded", reason=GAVE_UP.format(f"w{i}")) for i in range(8)]
    reports = condition(
        "NodeDegraded", "True", 0, f'Node w0 is reporting: "{GAVE_UP.format("w0")}"'
    )
    files = gather(
        3000,
        *nodes,
        pool("worker", reports, condition("Degraded", "True", 0)),
        operator("machine-config", condition("Degraded", "True", 600)),
        operator("console", condition("Degraded", "True", 600)),
    )
    case = load(tmp_path, files, rules=[RULE, "operator-degraded"])
    [drain] = alarms(case, RULE)
    assert drain.facts["drains"] == 8
    causes = {f.subject.name: f.caused_by for f in found(case, "operator-degraded")}
    assert causes == {"machine-config": (drain.id,), "console": ()}


def test_a_cluster_api_condition(tmp_path):
    message = (
        "Drain not completed yet:\n* Pod shop/db-0: cannot evict pod as it would violate the pod's "
        "disruption budget. The disruption budget db needs 2 healthy pods and has 2 currently"
    )
    draining = [condition("DrainingSucceeded", "False", 0, message, "Draining")]
    item = machine("md-0-a", "Deleting", -9000, 0, draining, api="cluster.x-k8s.io/v1beta1")
    [finding] = alarms(analyse(tmp_path, gather(1200, item)), RULE)
    assert (finding.facts["driver"], finding.facts["budget"]) == ("cluster-api", "db")


def test_a_cluster_api_log(tmp_path):
    failure = '"Drain failed, retry in 20s" err="timeout" Machine="fleet/md-0-a" Node="n1"'
    [finding] = alarms(analyse(tmp_path, {"capi.log": attempts(300, failure)}), RULE)
    assert (finding.facts["driver"], finding.facts["machines"]) == ("cluster-api", ["md-0-a"])


def test_a_drain_by_hand_is_timed_by_its_retries(tmp_path):
    lines = ["$ oc adm drain worker-1", *["evicting pod shop/db-0", REFUSAL] * 61]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.facts["duration_seconds"], finding.facts["pod"]) == (300, "db-0")


@pytest.mark.parametrize(("allowed", "expected"), [(0, ["possible"]), (1, [])])
def test_a_lingering_machine_needs_a_budget_that_allows_nothing(tmp_path, allowed, expected):
    files = gather(3000, machine("pool-a", "Deleting", -9000, 0), budget("db", "shop", allowed))
    assert [f.confidence for f in found(analyse(tmp_path, files), RULE)] == expected


def test_it_explains_starved_provisioning():
    case = analyzer.load(SAMPLES / "serialized-drain", rules=[RULE, "serialized-drain"])
    [blocked], [starved] = alarms(case, RULE), alarms(case, "serialized-drain")
    assert starved.caused_by == (blocked.id,)
