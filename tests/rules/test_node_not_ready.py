"""Inputs are synthetic, except the sample and `STOPPED`, which were captured in a lab."""

import pytest
from manifests import condition, listing, pod, running, table, upgrade
from node_inputs import ETCD_ONLY, NO_ROUTE, REFUSED, chatter, event, failing, kubelet, node, outage
from support import DATA, SAMPLES, alarms, at, check, found, load

import analyzer
from analyzer.signals.collection_time import collection_end

RULE = "node-not-ready"
STOPPED = DATA / "captured/kubelet-stopped/input"


def run(folder, *objects, files=None, **options):
    files = ({"objects.json": listing(*objects)} if objects else {}) | (files or {})
    return load(folder, files, rules=[RULE], **options)


def test_hit_stopped_kubelet():
    [finding] = alarms(analyzer.load(STOPPED, rules=[RULE]), RULE)
    assert finding.subject.node == "worker-4"
    assert (finding.facts["duration_seconds"], finding.facts["restart"]) == (881, "kubelet")


def test_hit_still_down(tmp_path):
    down = node("False", 0, message="container runtime is down")
    [finding] = alarms(run(tmp_path, down, node("True", -900, "worker-2", heartbeat=600)), RULE)
    assert (finding.severity, finding.ongoing) == ("high", True)
    assert finding.facts["duration_seconds"] == 600
    assert "container runtime is down" in finding.citations[0].note


def test_a_table_of_nodes(tmp_path):
    table = [
        "NAME       STATUS     ROLES    AGE   VERSION",
        "worker-1   NotReady   worker   9d    v1.29.1",
        "worker-2   Ready      worker   9d    v1.29.1",
    ]
    [finding] = alarms(run(tmp_path, files={"paste.txt": table}), RULE)
    assert (finding.subject.node, finding.facts["duration_seconds"]) == ("worker-1", None)


def test_the_errors_of_its_heartbeats_say_why(tmp_path):
    case = run(tmp_path, *outage(50, 500), files={"journal": failing(10, 490, NO_ROUTE)})
    [finding] = alarms(case, RULE)
    assert "could not open a connection" in finding.why


def test_failed_heartbeats_alone_make_an_outage_possible(tmp_path):
    [finding] = found(run(tmp_path, files={"journal": failing(0, 400, NO_ROUTE)}), RULE)
    assert finding.confidence == "possible"
    assert (finding.facts["duration_seconds"], finding.facts["silent_seconds"]) == (None, 400)


def test_a_gap_in_the_audit_log_makes_an_outage_possible():
    [finding] = found(analyzer.load(STOPPED / "audit.log.gz", rules=[RULE]), RULE)
    assert (finding.facts["silent_seconds"], finding.facts["restart"]) == (932, "kubelet")


def test_an_event_with_no_recovery_is_not_proof_that_it_lasted(tmp_path):
    [finding] = found(run(tmp_path, event("NodeNotReady", 0)), RULE)
    assert (finding.confidence, finding.ongoing) == ("possible", None)


def test_many_nodes_at_once_are_one_finding(tmp_path):
    events = [each for n in range(40) for each in outage(n, 400 + n, f"worker-{n}")]
    [finding] = found(run(tmp_path, *events), RULE)
    assert len(finding.facts["nodes"]) == len(finding.picture.spans) == 40


def test_a_flapping_node_gives_the_longest_and_sums_up_the_rest(tmp_path):
    events = [each for n in range(9) for each in outage(n * 1000, n * 1010 + 400)]
    findings = alarms(run(tmp_path, *events), RULE)
    [rest] = [each for each in findings if "others" in each.facts]
    lengths = sorted(each.facts["duration_seconds"] for each in findings if each is not rest)
    assert (lengths, len(rest.citations)) == ([450, 460, 470, 480], 5)
    assert rest.advice.now


def test_a_stall_is_its_cause():
    stall, symptom = analyzer.load(SAMPLES / "http-stall", rules=["http-stall", RULE]).findings
    assert (symptom.rule, list(symptom.caused_by)) == (RULE, [stall.id])


def test_a_stall_is_still_its_cause_if_a_restart_ended_it(tmp_path):
    files = {
        "events.json": listing(*outage(50, 420), event("Starting", 418)),
        "journal": failing(10, 410) + chatter(418, 600, pid=950),
    }
    stall, symptom = load(tmp_path, files, rules=["http-stall", RULE]).findings
    assert list(symptom.caused_by) == [stall.id]


@pytest.mark.parametrize(("seconds", "severity"), [(59, "info"), (60, "medium"), (300, "high")])
def test_near_miss_by_length(tmp_path, seconds, severity):
    assert [each.severity for each in found(run(tmp_path, *outage(0, seconds)), RULE)] == [severity]


def test_a_quick_reboot_is_low(tmp_path):
    [finding] = found(run(tmp_path, *outage(0, 120), event("Rebooted", 110)), RULE)
    assert (finding.severity, finding.facts["restart"]) == ("low", "reboot")


@pytest.mark.parametrize(("seconds", "severity"), [(600, "low"), (2400, "high")])
def test_an_upgrade_excuses_only_so_long(tmp_path, seconds, severity):
    [finding] = found(run(tmp_path, upgrade(-600, 3600), *outage(0, seconds)), RULE)
    assert finding.severity == severity


def test_a_node_that_was_scaled_down(tmp_path):
    assert not found(run(tmp_path, event("NodeNotReady", 0), event("RemovingNode", 20)), RULE)


def test_healthy_node(tmp_path):
    case = run(tmp_path, node("True", 0), event("NodeReady", 0), files={"log": chatter(0, 900)})
    assert check(case, RULE).status == "clear"


NOT_READY_TABLE = ["NAME STATUS ROLES AGE VERSION", "worker-1 NotReady worker 9d v1.29.1"]
DEAD = node("Unknown", 0, heartbeat=-40), node("True", -9000, "worker-2", heartbeat=2500)


def became_not_ready(
    seconds,
    form='"Node became not ready" node="worker-1" condition={{"type":"Ready","status":"False","message":"{}"}}',
    fault="container runtime is down",
):
    return kubelet(seconds, form.format(fault))


def skipping(start, end):
    said = '"Skipping pod synchronization" err="container runtime is down"'
    return [kubelet(second, said) for second in range(start, end + 1, 5)]


@pytest.mark.parametrize("late", [0, 2, 20])
@pytest.mark.parametrize("by", ["node-controller", "unknown-reporter"])
def test_a_repeated_event_leaves_a_dead_node_an_alarm(tmp_path, late, by):
    repeated = event("NodeNotReady", late, first=-50000, count=2, by=by)
    [finding] = alarms(run(tmp_path, *DEAD, repeated), RULE)
    assert (finding.ongoing, finding.facts["duration_seconds"]) == (True, 2500)


def test_a_pod_with_a_wrong_clock_adds_no_time(tmp_path):
    skewed = pod("web-0", running(30000), on="worker-2")
    skewed["status"]["conditions"] = [condition("Ready", "True", 30001)]
    case = run(tmp_path, *DEAD, skewed)
    [finding] = alarms(case, RULE)
    assert finding.facts["duration_seconds"] == 2500
    assert collection_end(case._tables) == at(2500)


def test_a_node_with_a_wrong_clock_adds_no_time(tmp_path):
    [finding] = alarms(run(tmp_path, *DEAD, node("True", -9000, "worker-3", heartbeat=30000)), RULE)
    assert finding.facts["duration_seconds"] == 2500


@pytest.mark.parametrize("begins", [-600, -200_000])
def test_a_journal_in_the_zone_of_describe_adds_no_time(tmp_path, begins):
    changed = "Tue, 05 Mar 2024 18:00:00 +0800"
    files = {
        "describe.txt": [f"Ready Unknown {changed} {changed} NodeStatusUnknown Kubelet stopped."],
        "journal": chatter(28800 + begins, 28800 + 2400),
    }
    [finding] = alarms(run(tmp_path, files=files), RULE)
    assert finding.facts["duration_seconds"] == 2400


def test_an_old_outage_does_not_hide_a_listed_one(tmp_path):
    events = table(
        ("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"),
        (
            "50m",
            "Normal",
            "NodeNotReady",
            "node/worker-1",
            "Node worker-1 status is now: NodeNotReady",
        ),
        ("49m", "Normal", "NodeReady", "node/worker-1", "Node worker-1 status is now: NodeReady"),
    )
    findings = alarms(run(tmp_path, *DEAD, files={"events.txt": events}), RULE)
    assert [each.facts["duration_seconds"] for each in findings if each.ongoing] == [2500]


def test_an_event_leaves_a_row_of_get_nodes_an_alarm(tmp_path):
    case = run(tmp_path, event("NodeNotReady", 0), files={"paste.txt": NOT_READY_TABLE})
    assert [each.ongoing for each in alarms(case, RULE)] == [True]


@pytest.mark.parametrize(
    ("folder", "ongoing"),
    [
        ("oc-20240305T100500Z", [False]),
        ("oc-20240305T120000Z", [False, True]),
        ("oc", [False, None]),
    ],
)
def test_a_row_of_get_nodes_beside_an_outage_that_ended(tmp_path, folder, ongoing):
    case = run(tmp_path, *outage(0, 600), files={f"{folder}/nodes.txt": NOT_READY_TABLE})
    assert sorted((each.ongoing for each in alarms(case, RULE)), key=str) == ongoing


@pytest.mark.parametrize(
    "form",
    [
        '"Node became not ready" node="worker-1" condition={{"type":"Ready","status":"False","message":"{}"}}',
        '"Node became not ready" node="worker-1" condition={{Type:Ready Status:False Message:{}}}',
        "Node became not ready: {{Type:Ready Status:False Reason:KubeletNotReady Message:{}}}",
    ],
)
def test_a_kubelet_at_default_verbosity(tmp_path, form):
    log = [*skipping(0, 0), became_not_ready(3, form), *skipping(5, 900)]
    [finding] = alarms(run(tmp_path, files={"kubelet.log": log}), RULE)
    assert (finding.subject.node, finding.ongoing) == ("worker-1", True)
    assert finding.facts["duration_seconds"] == 897
    assert finding.citations[0].note.endswith(": container runtime is down")


def test_the_end_of_a_kubelets_errors_ends_the_outage(tmp_path):
    log = [became_not_ready(0), *skipping(0, 400), *chatter(410, 2000)]
    [finding] = alarms(run(tmp_path, files={"kubelet.log": log}), RULE)
    assert (finding.ongoing, finding.facts["duration_seconds"]) == (False, 415)
    assert finding.citations[-1].inferred


def test_what_a_kubelet_reports_as_it_starts_is_no_outage(tmp_path):
    starting = became_not_ready(0, fault="PLEG is not healthy: pleg has yet to be successful")
    case = run(tmp_path, files={"kubelet.log": [starting, *chatter(1, 900)]})
    assert check(case, RULE).status == "clear"


def test_an_old_fault_in_a_log_is_not_the_start_of_todays_outage(tmp_path):
    log = [became_not_ready(-90000, fault="node is shutting down")]
    [finding] = alarms(run(tmp_path, *DEAD, files={"kubelet.log": log}), RULE)
    assert finding.facts["duration_seconds"] == 2500


@pytest.mark.parametrize(
    "lines",
    [
        failing(0, 10, REFUSED),
        failing(0, 600, "Unauthorized"),
        skipping(0, 10),
        [kubelet(0, "Unable to update node status: update node status exceeds retry count")],
        [became_not_ready(0).partition("main.go:1] ")[2]],
    ],
    ids=["refused", "unauthorized", "runtime down", "retries", "without a time"],
)
def test_an_excerpt_of_failures_is_a_lead(tmp_path, lines):
    [lead] = found(run(tmp_path, files={"paste.txt": lines}), RULE)
    assert (lead.confidence, lead.subject.node) == ("possible", "worker-1")


def test_events_of_another_time_do_not_excuse_failed_heartbeats(tmp_path):
    case = run(tmp_path, event("Starting", 9000), files={"journal": failing(0, 400, NO_ROUTE)})
    assert [each.facts["silent_seconds"] for each in found(case, RULE)] == [400]


def test_failed_heartbeats_in_two_zones_are_one_finding(tmp_path):
    files = {"a.log": failing(0, 400, NO_ROUTE), "b.log": failing(7200, 7600, NO_ROUTE)}
    assert len(found(run(tmp_path, files=files), RULE)) == 1


@pytest.mark.parametrize(
    ("first", "titles"),
    [(-9000, ["worker-1 was NotReady for 20 s (40 times in 2h30m)"]), (-900000, [])],
)
def test_the_count_of_an_event_shows_a_flapping_node(tmp_path, first, titles):
    case = run(tmp_path, event("NodeNotReady", 0, first=first, count=40), event("NodeReady", 20))
    assert [each.title for each in alarms(case, RULE)] == titles


def test_any_error_that_lasts_makes_an_outage_possible(tmp_path):
    log = failing(0, 900, "Unauthorized") + chatter(910, 2000)
    [lead] = found(run(tmp_path, files={"journal": log}), RULE)
    assert (lead.facts["silent_seconds"], lead.ongoing) == (900, False)


def test_one_replaced_connection_at_the_end_of_a_log_is_no_lead(tmp_path):
    log = chatter(0, 500) + failing(510, 510, "http2: client connection lost")
    assert not found(run(tmp_path, files={"journal": log}), RULE)


def test_a_short_log_is_not_clear(tmp_path):
    assert check(run(tmp_path, files={"journal": chatter(0, 50)}), RULE).status == "not_checked"


def test_missing_input(tmp_path):
    assert check(run(tmp_path, files=ETCD_ONLY), RULE).status == "not_checked"


@pytest.mark.parametrize(("age", "count"), [("40s", 0), ("12m", 1)])
def test_a_listed_node_that_is_still_joining(tmp_path, age, count):
    rows = ["NAME STATUS ROLES AGE VERSION", f"worker-1 NotReady worker {age} v1.29.1"]
    assert len(found(run(tmp_path, files={"paste.txt": rows}), RULE)) == count


def in_zone(name, zone, status="True"):
    listed = node(status, 0 if status != "True" else -9000, name, heartbeat=900)
    listed["metadata"]["labels"] = {"topology.kubernetes.io/zone": zone}
    return listed


@pytest.mark.parametrize(
    ("zones", "shared"), [("aabb", ["the zone a"]), ("abab", []), ("aaaa", [])]
)
def test_nodes_that_fail_together_name_what_only_they_share(tmp_path, zones, shared):
    nodes = [in_zone(f"n{n}", zone, "Unknown" if n < 2 else "True") for n, zone in enumerate(zones)]
    (finding,) = found(run(tmp_path, *nodes), RULE)
    assert finding.facts["shared"] == shared
    assert "They failed within" in finding.why


def test_nodes_that_come_back_together_are_one_finding(tmp_path):
    events = [*outage(0, 1000, "n0"), *outage(200, 1004, "n1"), *outage(400, 1008, "n2")]
    nodes = [node("True", 1000 + 4 * n, f"n{n}", heartbeat=2000) for n in range(3)]
    (finding,) = found(run(tmp_path, *events, *nodes), RULE)
    assert finding.facts["shared"] == ["every node"]
    assert "came back within 8" in finding.why
