"""The rule `drain-blocked`. Input that is not from `sample_dumps` is synthetic."""

import json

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
    resource,
    table,
)
from support import SAMPLES, alarms, check, found, iso, klog, load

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
    budgets = listing(budget("db", "shop"), budget("cache", "shop", 1), budget("db", "other"))
    files = {"controller.log": attempts(600), "budgets.json": budgets}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.title == "A disruption budget has blocked the drain of pool-a for 10m00s"
    assert (finding.facts["budget"], finding.facts["pod"]) == ("db", "db-0")
    assert finding.advice.confirm[0].command == "oc -n shop get pdb db"
    assert [each.name for each in finding.chain] == ["pool-a", "db-0", "db"]


def test_near_miss_a_few_refusals(tmp_path):
    lines = [*attempts(120), klog(130, 'drain successful for machine "pool-a"')]
    assert check(analyse(tmp_path, {"controller.log": lines}), RULE).status == "clear"


def test_near_miss_a_tight_budget_with_no_drain(tmp_path):
    files = gather(0, budget("db", "shop"), node("worker-1"))
    assert check(analyse(tmp_path, files), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_the_fixed_machine_controller_is_blocked_too(tmp_path):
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


def test_a_drain_by_hand_is_timed_by_its_retries(tmp_path):
    lines = ["$ oc adm drain worker-1", *["evicting pod shop/db-0", REFUSAL] * 61]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.facts["duration_seconds"], finding.facts["pod"]) == (300, "db-0")


@pytest.mark.parametrize(("allowed", "expected"), [(0, ["possible"]), (1, [])])
def test_a_lingering_machine_needs_a_budget_that_allows_nothing(tmp_path, allowed, expected):
    files = gather(3000, machine("pool-a", "Deleting", -9000, 0), budget("db", "shop", allowed))
    assert [f.confidence for f in found(analyse(tmp_path, files), RULE)] == expected


def test_it_explains_machines_that_wait():
    case = analyzer.load(SAMPLES / "serialized-drain", rules=[RULE, "serialized-drain"])
    [blocked], [waiting] = alarms(case, RULE), alarms(case, "serialized-drain")
    assert waiting.caused_by == (blocked.id,)


def test_a_cause_is_not_dated_after_its_effect():
    case = analyzer.load(SAMPLES / "serialized-drain", rules=[RULE, "serialized-drain"])
    [blocked], [waiting] = alarms(case, RULE), alarms(case, "serialized-drain")
    assert blocked.start <= waiting.start


TIMEOUT = 'error when evicting pods/"db-0" -n "shop": global timeout reached: 20s'
GARDENER_START = (
    'Normal delete/drain has been triggerred for machine "md-0-a" with providerID "aws:///i-1" '
    'and backing node "n1" with drain-timeout:2h0m0s & maxEvictRetries:360'
)
GARDENER_REFUSAL = (
    "Pod shop/db-0 couldn't be evicted from node n1. This may also occur due to PDB violation. "
    "Will be retried. Error: Cannot evict pod as it would violate the pod's disruption budget."
)


def repeated(message, seconds=300, first=0):
    return [klog(t, message) for t in range(first, seconds + 1, 20)]


def as_json(seconds, **fields):
    return json.dumps({"level": "ERROR", "time": iso(seconds), **fields})


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(
            repeated(
                f'controllers/Machine "msg"="Drain failed" "error"={json.dumps(TIMEOUT)} '
                '"cluster"="c" "machine"="md-0-a" "namespace"="fleet" "node"="n1"'
            ),
            id="0.3",
        ),
        pytest.param(
            repeated(
                'controller/machine "msg"="Drain failed, retry in 20s" '
                f'"error"={json.dumps(TIMEOUT)} "name"="md-0-a" "namespace"="fleet" "node"="n1"'
            ),
            id="1.0",
        ),
        pytest.param(
            repeated(
                f'"Drain failed, retry in 20s" err={json.dumps(TIMEOUT)} controller="machine" '
                'controllerKind="Machine" Machine="fleet/md-0-a" Node="n1"'
            ),
            id="1.5",
        ),
        pytest.param(
            repeated(
                '"Drain not completed yet, requeuing in 20s" controller="machine" '
                'Machine="fleet/md-0-a" Node="n1" podsFailedEviction="shop/db-0, shop/db-1" '
                'podsWithDeletionTimestamp="web/slow-1"'
            ),
            id="1.9",
        ),
        pytest.param(
            [
                as_json(
                    t,
                    msg="Drain not completed yet, requeuing in 20s",
                    Machine={"name": "md-0-a", "namespace": "fleet"},
                    Node={"name": "n1"},
                    podsFailedEviction="shop/db-0",
                    podsWithDeletionTimestamp="",
                )
                for t in range(0, 301, 20)
            ],
            id="1.9 as JSON",
        ),
    ],
)
def test_a_cluster_api_log(tmp_path, lines):
    [finding] = alarms(analyse(tmp_path, {"capi.log": lines}), RULE)
    assert (finding.facts["driver"], finding.facts["pod"]) == ("cluster-api", "db-0")
    assert (finding.subject.name, finding.subject.node) == ("md-0-a", "n1")
    assert all(not step.command.startswith("oc") for step in finding.advice.confirm)


def test_a_cluster_api_condition_names_the_refused_pod_and_not_the_slow_one(tmp_path):
    message = (
        "Drain not completed yet (started at 2024-03-05T10:00:00Z):\n"
        "* Pods web/slow-1, web/slow-2: deletionTimestamp set, but still not removed\n"
        "* Pod shop/db-0: cannot evict pod as it would violate the pod's disruption budget. "
        "The disruption budget db needs 2 healthy pods and has 2 currently"
    )
    draining = [condition("Deleting", "True", 0, message, "DrainingNode")]
    item = machine("md-0-a", "Deleting", -9000, 0, draining, api="cluster.x-k8s.io/v1beta2")
    [finding] = alarms(analyse(tmp_path, gather(1200, item)), RULE)
    assert [finding.facts[name] for name in ("pod_namespace", "pod", "budget")] == [
        *("shop", "db-0", "db")
    ]


def test_gardener_stays_in_one_attempt(tmp_path):
    lines = [klog(0, GARDENER_START), *repeated(GARDENER_REFUSAL, 600, first=20)]
    [finding] = alarms(analyse(tmp_path, {"mcm.log": lines}), RULE)
    assert finding.title == "A disruption budget has blocked the drain of md-0-a for 10m00s"
    assert (finding.facts["driver"], finding.subject.node) == ("gardener", "n1")


def test_gardener_names_a_misconfigured_budget(tmp_path):
    failure = (
        'Drain failed for machine "md-0-a" , providerID "aws:///i-1" ,backing node "n1". \nBuf: '
        '\nErrBuf: \nErr-Message:error while evicting pod "db-0": pod disruption budget shop/db '
        "is misconfigured and requires zero voluntary evictions"
    )
    [finding] = alarms(analyse(tmp_path, {"mcm.log": repeated(failure)}), RULE)
    assert (finding.subject.name, finding.facts["budget"]) == ("md-0-a", "db")
    assert finding.advice.now[0].command == "kubectl -n shop describe pdb db"


def test_gardener_ends_a_drain_by_force(tmp_path):
    forced = (
        'Drain failed for machine "md-0-a". However, since it\'s a force deletion shall continue '
        "deletion of VM."
    )
    lines = [klog(0, GARDENER_START), *repeated(GARDENER_REFUSAL, 600), klog(610, forced)]
    [finding] = found(analyse(tmp_path, {"mcm.log": lines}), RULE)
    assert (finding.ongoing, finding.severity) == (False, "low")


@pytest.mark.parametrize(("seconds", "expected"), [(300, []), (3000, ["possible"])])
def test_a_gardener_drain_that_logs_no_refusals_and_no_end(tmp_path, seconds, expected):
    lines = [klog(0, GARDENER_START), klog(seconds, "reconcileClusterMachineSafetyOrphanVMs: End")]
    case = analyse(tmp_path, {"mcm.log": lines})
    assert [finding.confidence for finding in found(case, RULE)] == expected


@pytest.mark.parametrize(("seconds", "confidence"), [(0, "possible"), (600, "confirmed")])
def test_karpenters_log(tmp_path, seconds, confidence):
    message = 'check failed, can\'t drain node, PDB "shop/db" is blocking evictions'
    lines = [as_json(t, message=message, nodeclaim="spot-a") for t in {0, seconds}]
    [finding] = found(analyse(tmp_path, {"karpenter.log": lines}), RULE)
    assert (finding.subject.kind, finding.subject.name) == ("NodeClaim", "spot-a")
    assert (finding.facts["budget"], finding.confidence) == ("db", confidence)


def karpenter_event(reason, about="Node/n1", until=3000):
    message = f"Failed to drain node, {reason}"
    return event(0, "FailedDraining", message, about, until=until, count=25)


@pytest.mark.parametrize(
    "refusal",
    [
        karpenter_event("evicting pod violates a PDB (Pod=shop/db-0)", until=2990),
        karpenter_event("evicting pod shop/db-0 violates a PDB", "Node/db-0", until=2990),
    ],
)
def test_karpenters_events(tmp_path, refusal):
    waiting = karpenter_event("3 pods are waiting to be evicted")
    refusal["metadata"]["name"] = "refusal"
    [finding] = alarms(analyse(tmp_path, gather(3010, waiting, refusal)), RULE)
    assert (finding.subject.name, finding.facts["pod"]) == ("n1", "db-0")
    assert (finding.facts["driver"], finding.facts["cause"]) == ("karpenter", "budget")


def test_karpenter_reports_waiting_pods_in_every_drain(tmp_path):
    waiting = karpenter_event("3 pods are waiting to be evicted", until=300)
    assert not alarms(analyse(tmp_path, gather(310, waiting)), RULE)
    removed = event(320, "RemovingNode", "Removing Node n1 from Controller", "Node/n1")
    assert check(analyse(tmp_path, gather(330, waiting, removed)), RULE).status == "clear"


def test_karpenter_does_not_drain_a_node_whose_disruption_is_blocked(tmp_path):
    message = 'Pdb "shop/db" prevents pod evictions'
    blocked = event(0, "DisruptionBlocked", message, "Node/n1", until=3000, count=25)
    assert not found(analyse(tmp_path, gather(3010, blocked)), RULE)


def test_one_round_of_refusals_is_a_lead(tmp_path):
    lines = ["$ kubectl drain worker-1", "evicting pod shop/db-0", REFUSAL]
    [finding] = found(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.title == "A disruption budget is blocking the drain of worker-1"
    assert (finding.confidence, finding.facts["driver"]) == ("possible", "kubectl")


def test_kubectl_that_finishes_is_clear(tmp_path):
    lines = ["node/worker-1 cordoned", REFUSAL, REFUSAL, "node/worker-1 drained"]
    assert check(analyse(tmp_path, {"paste.txt": lines}), RULE).status == "clear"


def test_kubectl_with_several_nodes_does_not_blame_the_last_that_it_cordoned(tmp_path):
    lines = ["node/w1 cordoned", "node/w2 cordoned", *[REFUSAL] * 50]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.subject.name is None


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("node w1: Drain failed. Drain has been failing for more than 10 minutes. Waiting", 600),
        ("node w1: drain exceeded timeout: 1h0m0s. Will continue to retry.", 3600),
        ("Marking Degraded due to: failed to drain node: w1 after 1 hour. Please see", 3600),
        (f'error: unable to drain node "w1" due to error: {TIMEOUT.replace("20s", "5m0s")}', 300),
    ],
)
def test_a_length_that_one_message_states_is_used(tmp_path, message, seconds):
    [finding] = alarms(analyse(tmp_path, {"paste.txt": [klog(0, message)]}), RULE)
    assert (finding.subject.name, finding.facts["duration_seconds"]) == ("w1", seconds)
    assert " for over " in finding.title


def test_an_old_failure_that_is_quoted_after_the_success_is_no_new_drain(tmp_path):
    lines = [
        klog(0, "node w1: drain exceeded timeout: 1h0m0s. Will continue to retry."),
        klog(60, "node w1: operation successful; applying completion annotation"),
        klog(65, f"Degraded Machine: w1 and Degraded Reason: {GAVE_UP.format('w1')}"),
    ]
    assert [f.ongoing for f in found(analyse(tmp_path, {"mcc.log": lines}), RULE)] == [False]


def test_parallel_drains_keep_their_own_blockers(tmp_path):
    lines = []
    for t in range(0, 400, 100):
        for second, name in enumerate(("shop", "mail")):
            lines.append(klog(t + second, REFUSAL.replace("shop", name).replace("db-0", name)))
        for name in ("mail", "shop"):
            error = TIMEOUT.replace("shop", name).replace("db-0", name)
            lines.append(klog(t + 90, f"node for-{name}: Drain failed. Waiting 1 minute. {error}"))
    findings = alarms(analyse(tmp_path, {"mcc.log": lines}), RULE)
    assert {(f.subject.name, f.facts["pod"], f.facts["cause"]) for f in findings} == {
        ("for-shop", "shop", "budget"),
        ("for-mail", "mail", "budget"),
    }


def test_a_budget_is_not_chosen_by_its_name(tmp_path):
    budgets = listing(budget("db", "shop"), budget("tier-one", "shop"))
    [finding] = alarms(analyse(tmp_path, {"a.log": attempts(600), "pdb.json": budgets}), RULE)
    assert finding.facts["budget"] is None
    assert finding.citations[0].note == "shop/db and shop/tier-one allow 0 disruptions"


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ('admission webhook "guard.example.com" denied the request', "webhook"),
        ("This pod has more than one PodDisruptionBudget, which the eviction", "several-budgets"),
    ],
)
def test_other_refusals_are_not_blamed_on_the_one_budget(tmp_path, error, cause):
    lines = attempts(600, cause=f'error when evicting pods/"db-0" -n "shop": {error}')
    files = {"a.log": lines, "pdb.json": listing(budget("db", "shop"))}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.facts["cause"], finding.facts["budget"]) == (cause, None)


def test_an_event_series_that_is_half_an_hour_behind(tmp_path):
    requeued = event(0, "DrainRequeued", REQUEUED, "Machine/pool-a", until=25, count=2)
    [lead] = found(analyse(tmp_path, gather(1500, requeued)), RULE)
    assert (lead.confidence, lead.ongoing) == ("possible", True)
    files = gather(1500, requeued, machine("pool-a", "Deleting", -9000, -20))
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.facts["duration_seconds"] == 1500
    assert "at least 2 failures" in finding.citations[0].note


@pytest.mark.parametrize(("log_end", "ongoing"), [(600, None), (9000, False)])
def test_a_drain_has_ended_only_if_its_own_log_goes_on(tmp_path, log_end, ongoing):
    files = {"a.log": [*attempts(600), klog(log_end, "idle")], "b.log": [klog(9000, "idle")]}
    assert [finding.ongoing for finding in found(analyse(tmp_path, files), RULE)] == [ongoing]


def test_a_cordoned_node_with_no_log_is_not_clear(tmp_path):
    cordoned = {**node("worker-2", state="Working"), "spec": {"unschedulable": True}}
    files = gather(0, node("worker-1"), cordoned, machine("pool-a", "Running", -9000))
    result = check(analyse(tmp_path, files), RULE)
    assert result.status == "not_checked"
    assert "worker-2" in result.reason


@pytest.mark.parametrize(("seconds", "status"), [(60, "not_checked"), (3000, "clear")])
def test_a_controllers_log_must_outlast_the_pause_between_attempts(tmp_path, seconds, status):
    lines = [klog(t, "pool-a: reconciling Machine") for t in (0, seconds)]
    assert check(analyse(tmp_path, {"a.log": lines}), RULE).status == status


def test_fewer_blocked_drains_keep_the_fingerprint(tmp_path):
    def degraded(count):
        nodes = [node(f"w{i}", state="Degraded", reason=GAVE_UP.format(f"w{i}")) for i in count]
        [finding] = alarms(analyse(tmp_path, gather(0, *nodes)), RULE)
        return finding

    before, after = degraded(range(7)), degraded(range(5, 7))
    assert before.fingerprint == after.fingerprint
    assert (before.facts["drains"], after.facts["drains"]) == (7, 2)


def test_a_message_that_was_broken_into_lines(tmp_path):
    lines = [
        f"{iso(0)} node w1: Drain failed.",
        "Drain has been failing for more than 10 minutes. Waiting 5 minutes then retrying.",
        "Error message from drain: [",
        f"  {TIMEOUT},",
        f"  {TIMEOUT.replace('db-0', 'db-1')}]",
    ]
    [finding] = found(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.title == "The drain of w1 has been stuck for over 10m00s"
    assert [each.note.split()[0] for each in finding.citations[:2]] == ["shop/db-0", "shop/db-1"]


def test_kubectl_that_drains_one_node_and_is_blocked_on_the_next(tmp_path):
    lines = ["node/w1 cordoned", "node/w1 drained", "node/w2 cordoned", *[REFUSAL] * 50]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.subject.name, finding.ongoing) == ("w2", True)


@pytest.mark.parametrize(
    ("count", "uncordoned", "expected"),
    [
        (2, [], [(False, 3600), (True, 3600)]),
        (6, [], [(True, 21600)]),
        (6, [100], [(False, 3600), (True, 3600)]),
    ],
)
def test_a_repeated_event_can_be_two_drains(tmp_path, count, uncordoned, expected):
    failed = event(0, "FailedToDrain", GAVE_UP.format("w1"), "Node/w1", until=18000, count=count)
    done = [event(at, "Uncordon", "Update completed", "Node/w1") for at in uncordoned]
    findings = found(analyse(tmp_path, gather(20000, failed, *done)), RULE)
    assert sorted((f.ongoing, f.facts["duration_seconds"]) for f in findings) == expected


def test_a_node_claim_that_stays_in_its_drain(tmp_path):
    status = {"conditions": [condition("Drained", "Unknown", 0, "Draining", "Draining")]}
    claim = resource("karpenter.sh/v1", "NodeClaim", "spot-a", None, -9000, status=status)
    [finding] = alarms(analyse(tmp_path, gather(2000, claim)), RULE)
    assert finding.title == "The drain of spot-a has been stuck for 33m20s"
    assert finding.facts["driver"] == "karpenter"


@pytest.mark.parametrize(("later", "is_lead"), [("False", False), ("True", True)])
def test_a_hook_excuses_a_deleted_machine_only_while_it_holds(tmp_path, later, is_lead):
    def deleted(drainable, since):
        return machine("pool-a", "Deleting", -9000, 0, [condition("Drainable", drainable, since)])

    files = {
        "oc-20240305T100100Z/machines.json": listing(deleted("False", 0)),
        "oc-20240305T120000Z/machines.json": listing(deleted(later, 120), budget("db", "shop")),
    }
    assert bool(found(analyse(tmp_path, files), RULE)) is is_lead
