"""The rule `serialized-drain`. Input that is not from `sample_dumps` is synthetic."""

import heapq
import json

import pytest
from manifests import cluster_version, condition, gather, listing, machine, resource, table
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "serialized-drain"
PACKAGE = "github.com/openshift/machine-api-operator/pkg/controller/machine"


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def machines(new_phase="", age="47s", old_phase="Deleting", cluster="red"):
    new = [(f"{cluster}-pool-n{i}", new_phase, "", "", "", age) for i in range(4)]
    old = [(f"{cluster}-pool-o{i}", old_phase, "e2", "east", "east-b", "3d") for i in range(3)]
    return table(("NAME", "PHASE", "TYPE", "REGION", "ZONE", "AGE"), *new, *old)


def objects(old_phases=("Deleting", "Deleting", "Running", "Running"), **old):
    return [
        *(machine(f"red-pool-o{i}", p, -9000, deleted=0, **old) for i, p in enumerate(old_phases)),
        *(machine(f"red-pool-n{i}", None, 1) for i in range(4)),
    ]


def log(rounds=1, new=4, source="controller.go:456", between=()):
    """Rounds of three blocked drains, each followed by a reconcile of every new machine."""
    lines, now = [], 0
    for number in range(rounds):
        for name in ("red-pool-o0", "red-pool-o1", "red-pool-o2"):
            lines += [
                klog(now, f"{name}: reconciling Machine"),
                klog(now, f"{name}: reconciling machine triggers delete"),
                *(klog(now + 9, line) for line in between),
                klog(now + 20, f'drain failed for machine "{name}": timeout', "W", source),
            ]
            now += 20.1
        for name in (f"red-pool-n{i}" for i in range(new)):
            lines.append(klog(now, f"{name}: reconciling Machine"))
            if number == 2:
                lines.append(klog(now, f"{name}: reconciling machine triggers idempotent create"))
            now += 0.1
    return lines


def dump(receiver):
    calls = [
        "k8s.io/kubectl/pkg/drain.(*Helper).evictPods",
        "k8s.io/kubectl/pkg/drain.RunNodeDrain",
        f"{PACKAGE}.(*{receiver}).drainNode",
        f"{PACKAGE}.(*{receiver}).Reconcile",
    ]
    frames = (line for call in calls for line in (f"{call}(0xc000123000)", "\t/src/a.go:1 +0x1"))
    return ["goroutine 412 [select]:", *frames, ""]


def test_hit_in_the_sample():
    [finding] = alarms(analyzer.load(SAMPLES / RULE, rules=[RULE]), RULE)
    assert finding.title == "9 new machines have not started while 3 are being deleted"
    assert (finding.severity, finding.confidence) == ("high", "confirmed")
    assert (finding.facts["queued"], finding.facts["budget"]) == (6, "web")
    assert (finding.facts["workers"], finding.facts["busy_seconds"]) == (1, 202)
    assert (finding.subject.name, finding.advice.fix_status) == ("demo-worker-a", "missing")


def test_hit_in_a_table_alone(tmp_path):
    [finding] = alarms(analyse(tmp_path, {"paste.txt": machines()}), RULE)
    assert (finding.facts["waiting"], finding.facts["deleting"]) == (4, 3)
    assert (finding.confidence, finding.advice.fix_status) == ("probable", "unknown")


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(machines(age="29s"), id="only just created"),
        pytest.param(machines(old_phase="Running"), id="no drain"),
        pytest.param(machines("Provisioning", "25m"), id="cloud quota"),
        pytest.param(machines("Provisioned", "25m"), id="node never joins"),
    ],
)
def test_near_miss(tmp_path, lines):
    assert check(analyse(tmp_path, {"paste.txt": lines}), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_fixed_version_is_still_reported(tmp_path):
    [finding] = found(analyse(tmp_path, {"paste.txt": machines()}, cluster_version="4.11.0"), RULE)
    assert finding.advice.fix_status == "present"


def test_missing_input(tmp_path):
    case = analyse(tmp_path, {"version.json": listing(cluster_version(("4.10.3", 0, 60)))})
    assert check(case, RULE).status == "not_checked"


def test_a_wait_too_long_for_drains_points_to_a_stopped_controller(tmp_path):
    [finding] = found(analyse(tmp_path, {"paste.txt": machines(age="5h")}), RULE)
    assert finding.confidence == "possible"
    assert "controller is running" in finding.why


def drain_event(cluster):
    about = f"machine/{cluster}-pool-o1"
    row = ("9s", "Normal", "DrainRequeued", about, "Node drain requeued: requeue in: 20s")
    return ["$ oc get events", *table(("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"), row)]


def test_two_clusters_in_one_paste_are_judged_apart(tmp_path):
    lines = [
        *("On the new build it works:", *machines("Provisioning", cluster="blue"), ""),
        *drain_event("blue"),
        *("", "and on the old one it does not:", *machines()),
    ]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.subject.name, finding.facts["deleting"]) == ("red-pool", 3)


def test_the_fixed_controller_is_not_blamed(tmp_path):
    [finding] = found(analyse(tmp_path, {"paste.txt": [*machines(), *drain_event("red")]}), RULE)
    assert (finding.confidence, finding.advice.fix_status) == ("possible", "present")


def test_two_listings_are_two_moments(tmp_path):
    moments = [machines(age="35s"), machines(age="70s"), machines("Provisioned", "6m")]
    lines = [line for moment in moments for line in ("$ oc get machines", *moment)]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.facts["waiting"], finding.facts["deleting"], finding.ongoing) == (4, 3, False)
    assert "70 s old" in finding.citations[0].note


@pytest.mark.parametrize(("collected", "count"), [(50, 1), (10, 0)])
def test_objects_are_aged_by_their_bundle(tmp_path, collected, count):
    findings = found(analyse(tmp_path, gather(collected, *objects())), RULE)
    assert [(f.facts["waiting"], f.facts["queued"]) for f in findings] == [(4, 2)] * count


@pytest.mark.parametrize(
    ("last", "confidence"), [("Running", "probable"), ("Deleting", "possible")]
)
def test_undated_objects_need_a_deleted_machine_that_still_runs(tmp_path, last, confidence):
    items = objects(("Deleting", "Deleting", last))
    files = {f"{item['metadata']['name']}.json": json.dumps(item) for item in items}
    [finding] = found(analyse(tmp_path, files), RULE)
    assert (finding.confidence, finding.facts["waiting"]) == (confidence, 4)


def test_a_lifecycle_hook_holds_no_worker(tmp_path):
    hook = [condition("Drainable", "False", 0, reason="HookPresent")]
    assert not found(analyse(tmp_path, gather(90, *objects(conditions=hook))), RULE)


def test_cluster_api_has_another_controller(tmp_path):
    items = [{**item, "apiVersion": "cluster.x-k8s.io/v1beta1"} for item in objects()]
    assert not found(analyse(tmp_path, gather(90, *items)), RULE)


@pytest.mark.parametrize("rounds", [1, 3])
def test_the_log_alone(tmp_path, rounds):
    [finding] = alarms(analyse(tmp_path, {"controller.log": log(rounds)}), RULE)
    assert (finding.facts["waiting"], finding.facts["deleting"]) == (4, 3)
    assert finding.advice.fix_status == "missing"


def test_a_log_with_nobody_waiting_is_only_possible(tmp_path):
    [finding] = found(analyse(tmp_path, {"controller.log": log(new=0)}), RULE)
    assert (finding.confidence, finding.facts["waiting"]) == ("possible", None)


def test_old_machines_that_are_reconciled_are_not_taken_for_new(tmp_path):
    sequels = {
        "red-pool-r1": "reconciling machine triggers idempotent update",
        "red-pool-f1": 'machine has gone "Failed" phase. It won\'t reconcile',
        "red-pool-h1": "not draining machine: lifecycle blocked by pre-drain hook",
    }
    reconciles = [
        klog(61, f"{name}: {said}")
        for name, sequel in sequels.items()
        for said in ("reconciling Machine", sequel)
    ]
    lines = [*log(new=0), *reconciles, klog(61, "red-pool-r2: reconciling Machine")]
    assert not alarms(analyse(tmp_path, {"controller.log": lines}), RULE)


@pytest.mark.parametrize(
    ("said", "confidence"),
    [("red-pool-o1: reconciling machine triggers delete", "probable"), ("idle", "possible")],
)
def test_a_log_with_no_sign_of_a_drain_weakens_a_table(tmp_path, said, confidence):
    lines = [klog(0, "red-pool-n1: reconciling Machine"), klog(1, said), klog(2, "idle")]
    [finding] = found(analyse(tmp_path, {"a.log": lines, "paste.txt": machines()}), RULE)
    assert finding.confidence == confidence


def test_the_machine_set_controller_shows_who_waits(tmp_path):
    short = "Too few replicas for machine.openshift.io/v1beta1, Kind=MachineSet ns/red-pool"
    files = {"a.log": log(new=0), "b.log": [klog(1, f"{short}, need 5, creating 3")]}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.facts["waiting"] == 3


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(log(3, source="drain_controller.go:150"), id="its file"),
        pytest.param(
            log(3, between=["red-pool-n9: reconciling Machine"]), id="reconciles interleave"
        ),
    ],
)
def test_the_fixed_controllers_log_is_clear(tmp_path, lines):
    assert check(analyse(tmp_path, {"controller.log": lines}), RULE).status == "clear"


def test_a_stack_alone_is_possible(tmp_path):
    [finding] = found(analyse(tmp_path, {"dump.txt": dump("ReconcileMachine")}), RULE)
    assert (finding.confidence, finding.advice.fix_status) == ("possible", "missing")


def test_a_stack_confirms_a_table(tmp_path):
    files = {"dump.txt": dump("ReconcileMachine"), "paste.txt": machines()}
    assert [f.confidence for f in found(analyse(tmp_path, files), RULE)] == ["confirmed"]


def test_the_fixed_controllers_stack_is_clear(tmp_path):
    case = analyse(tmp_path, {"dump.txt": dump("machineDrainController")})
    assert check(case, RULE).status == "clear"


@pytest.mark.parametrize(("age", "confidence"), [("2m", "possible"), ("4m58s", "probable")])
def test_a_newer_machine_that_has_started_shows_a_free_worker(tmp_path, age, confidence):
    rows = [*machines(age="5m"), machines("Provisioning", age, cluster="tan")[1]]
    [finding] = found(analyse(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.confidence == confidence


def simulate(messages, *, workers, blocked, attempt, pause, until, new=3, requested_at=50):
    """Return the log of a controller whose workers take machines from one queue, in order."""
    queue = [(i / 100, f"pool-o{i}") for i in range(blocked)]
    queue += [(requested_at + i / 100, f"pool-n{i}") for i in range(new)]
    records = [(at, messages["requested"].format(name)) for at, name in queue[blocked:]]
    free = [0] * workers
    heapq.heapify(queue)
    while queue and (now := max(free[0], queue[0][0]) + 0.01) < until:
        name = heapq.heappop(queue)[1]
        is_new = "-n" in name
        records.append((now, messages["create" if is_new else "started"].format(name)))
        if not is_new:
            records.append((now + attempt, messages["failed"].format(name)))
            heapq.heappush(queue, (now + attempt + pause, name))
        heapq.heapreplace(free, now + (0.1 if is_new else attempt))
    records = [*(record for record in sorted(records) if record[0] < until), (until, "idle")]
    return [klog(at, message) for at, message in records]


CLUSTER_API = {
    "requested": '"Created machine 1 of 3" controller="machineset" Machine="fleet/{}"',
    "create": '"Waiting for bootstrap provider to generate data secret" Machine="fleet/{}"',
    "started": '"Draining node" controller="machine" Machine="fleet/{0}" Node="node-{0}"',
    "failed": '"Drain failed, retry in 20s" err="global timeout reached: 20s" Machine="fleet/{}"',
}
GARDENER = {
    "requested": 'Adding machine object to queue "ns/{}", reason: handling machine obj ADD event',
    "create": 'Creating a VM for machine "{}", please wait!',
    "started": 'Normal delete/drain has been triggerred for machine "{}" with drain-timeout:2h0m0s',
    "failed": 'Drain failed for machine "{}". ',
}


def cluster_api(workers, blocked, messages=CLUSTER_API):
    return simulate(messages, workers=workers, blocked=blocked, attempt=20, pause=20, until=300)


def gardener(workers, blocked, until=3000):
    return simulate(GARDENER, workers=workers, blocked=blocked, attempt=7200, pause=5, until=until)


@pytest.mark.parametrize(("workers", "blocked"), [(10, 50), (3, 15), (1, 5)])
def test_drains_fill_the_workers_of_cluster_api(tmp_path, workers, blocked):
    [finding] = alarms(analyse(tmp_path, {"capi.log": cluster_api(workers, blocked)}), RULE)
    facts = [finding.facts[name] for name in ("controller", "workers", "waiting", "deleting")]
    assert facts == ["cluster-api", workers, 3, blocked]
    assert [(fix.id, fix.status) for fix in finding.advice.fixes] == [
        ("cluster-api-pr-11074", "missing")
    ]
    assert not any("openshift" in (step.command or "") for step in finding.advice.now)


@pytest.mark.parametrize("blocked", [2, 9, 10])
def test_cluster_api_with_a_free_worker_is_clear(tmp_path, blocked):
    case = analyse(tmp_path, {"capi.log": cluster_api(10, blocked)})
    assert check(case, RULE).status == "clear"


def test_full_workers_that_delay_nobody_are_only_possible(tmp_path):
    [finding] = found(analyse(tmp_path, {"capi.log": cluster_api(10, 21)}), RULE)
    assert (finding.confidence, finding.facts["waiting"]) == ("possible", None)


def test_the_stated_number_of_workers_counts(tmp_path):
    stated = klog(-60, '"Starting workers" controller="machine" worker count=20')
    assert not found(analyse(tmp_path, {"capi.log": [stated, *cluster_api(10, 50)]}), RULE)


def test_current_cluster_api_holds_no_worker(tmp_path):
    failed = '"Drain not completed yet, requeuing in 20s" Machine="fleet/{}"'
    lines = cluster_api(10, 50, {**CLUSTER_API, "failed": failed})
    assert check(analyse(tmp_path, {"capi.log": lines}), RULE).status == "clear"


@pytest.mark.parametrize(
    ("workers", "blocked", "until", "confidence"),
    [
        (50, 60, 3000, "probable"),
        (5, 5, 3000, "probable"),
        (4, 4, 3000, "possible"),
        (4, 4, 7300, "probable"),
    ],
)
def test_drains_fill_the_workers_of_gardener(tmp_path, workers, blocked, until, confidence):
    [finding] = found(analyse(tmp_path, {"mcm.log": gardener(workers, blocked, until)}), RULE)
    assert (finding.facts["controller"], finding.facts["waiting"]) == ("gardener", 3)
    assert finding.confidence == confidence


def test_gardener_with_a_free_worker_is_clear(tmp_path):
    case = analyse(tmp_path, {"mcm.log": gardener(50, 10, until=7300)})
    assert not alarms(case, RULE)
    case = analyse(tmp_path, {"mcm.log": gardener(50, 10)})
    assert not found(case, RULE)


def test_a_log_without_times_is_not_clear(tmp_path):
    lines = [line.partition("] ")[2] for line in log(3)]
    result = check(analyse(tmp_path, {"controller.log": lines}), RULE)
    assert result.status == "not_checked"
    assert "no times" in result.reason


def test_only_the_failures_of_a_log_are_a_lead(tmp_path):
    failures = [line for line in log(3, new=0) if "drain failed" in line]
    lines = [line.replace("timeout", "global timeout reached: 20s") for line in failures]
    [finding] = found(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.confidence, finding.advice.fix_status) == ("possible", "unknown")
    assert check(analyse(tmp_path, {"paste.txt": failures}), RULE).status == "not_checked"


def test_an_export_with_all_its_records_on_one_line(tmp_path):
    text = (SAMPLES / RULE / "machine-controller.log").read_text()
    records = [{"line": line} for line in text.splitlines()]
    [finding] = alarms(analyse(tmp_path, {"export.json": json.dumps(records)}), RULE)
    assert (finding.facts["waiting"], finding.facts["busy_seconds"]) == (9, 202)


@pytest.mark.parametrize(("age", "expected"), [("3m5s", [(2, 3, False)]), ("4s", [])])
def test_the_rows_of_a_watch(tmp_path, age, expected):
    old = [(f"red-pool-o{i}", "Running", "e2", "east", "east-b", "3d") for i in range(3)]
    rows = [
        *old,
        *((f"red-pool-n{i}", "", "", "", "", "0s") for i in range(2)),
        *((name, "Deleting", *rest) for name, _, *rest in old),
        *((f"red-pool-n{i}", "Provisioning", "", "", "", age) for i in range(2)),
    ]
    header = ("NAME", "PHASE", "TYPE", "REGION", "ZONE", "AGE")
    case = analyse(tmp_path, {"paste.txt": ["$ oc get machines --watch", *table(header, *rows)]})
    assert [(f.facts["waiting"], f.facts["deleting"], f.ongoing) for f in found(case, RULE)] == (
        expected
    )


def test_it_explains_machines_with_no_node_and_pods_that_need_one(tmp_path):
    no_room = "0/3 nodes are available: 3 Insufficient cpu."
    status = {
        "phase": "Pending",
        "conditions": [condition("PodScheduled", "False", 30, no_room, "Unschedulable")],
    }
    pod = resource("v1", "Pod", "web-0", "shop", 30, spec={"containers": []}, status=status)
    files = {**gather(1500, *objects(), pod), "controller.log": log(rounds=25, new=0)}
    case = load(tmp_path, files, rules=[RULE, "machine-not-joined", "pod-unschedulable"])
    first, *effects = case.findings
    assert first.rule == RULE
    assert {each.rule for each in effects} == {"machine-not-joined", "pod-unschedulable"}
    assert all(first.id in each.caused_by for each in effects)
