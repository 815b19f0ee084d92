import pytest
from manifests import listing, upgrade
from node_inputs import ETCD_ONLY, NO_ROUTE, chatter, event, failing, node, outage
from support import DATA, SAMPLES, alarms, check, found, load

import analyzer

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
    assert "container runtime is down" in finding.why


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


def test_fixed_version_does_not_exist(tmp_path):
    [finding] = alarms(run(tmp_path, *outage(0, 400), cluster_version="4.18.1"), RULE)
    assert not finding.advice.fixes


def test_missing_input(tmp_path):
    assert check(run(tmp_path, files=ETCD_ONLY), RULE).status == "not_checked"


@pytest.mark.parametrize(("age", "count"), [("40s", 0), ("12m", 1)])
def test_a_listed_node_that_is_still_joining(tmp_path, age, count):
    rows = ["NAME STATUS ROLES AGE VERSION", f"worker-1 NotReady worker {age} v1.29.1"]
    assert len(found(run(tmp_path, files={"paste.txt": rows}), RULE)) == count
