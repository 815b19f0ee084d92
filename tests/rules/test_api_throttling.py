"""All inputs are synthetic, except those from `captured`."""

import json

import pytest
from node_inputs import ETCD_ONLY, audit, renewals
from support import DATA, alarms, check, found, klog, load

import analyzer

RULE = "api-throttling"
CAPTURE = DATA / "captured/api-throttling/input/control-1"


def run(folder, lines, name="audit.log"):
    return load(folder, {name: lines}, rules=[RULE])


def rejections(seconds, uri="/api/v1/pods", message=None):
    return [audit(at, uri, "list", "reporter", 429, message) for at in range(0, seconds, 2)]


def test_hit_counts_each_request_once():
    [finding] = alarms(analyzer.load(CAPTURE, rules=[RULE]), RULE)
    assert finding.confidence == "confirmed"
    assert (finding.facts["rejections"], finding.facts["client"]) == (47, "reporter")
    assert finding.facts["duration_seconds"] == 86


@pytest.mark.parametrize("name", ["audit.log", "kubectl.log"])
def test_hit_from_either_side(name):
    [finding] = alarms(analyzer.load(CAPTURE / name, rules=[RULE]), RULE)
    assert 80 <= finding.facts["duration_seconds"] <= 90


def test_hit_in_the_servers_request_log(tmp_path):
    said = (
        '"HTTP" verb="LIST" URI="/api/v1/pods" userAgent="crawler/v1" srcIP="192.0.2.7:1" resp=429'
    )
    case = run(tmp_path, [klog(at, said) for at in range(100)], "kube-apiserver.log")
    assert [each.facts["client"] for each in alarms(case, RULE)] == ["crawler"]


def test_near_miss_a_short_episode(tmp_path):
    case = run(tmp_path, [*rejections(30), *renewals(40, 600)])
    assert [each.severity for each in found(case, RULE)] == ["low"]


def test_evictions_that_a_budget_refused(tmp_path):
    assert not found(run(tmp_path, rejections(600, "/api/v1/namespaces/a/pods/b/eviction")), RULE)


def test_a_server_that_is_starting(tmp_path):
    assert not found(run(tmp_path, rejections(60, message="storage is (re)initializing")), RULE)


def test_another_services_429(tmp_path):
    lines = [klog(at, 'webhook said {"code":429}') for at in range(100)]
    assert not found(run(tmp_path, lines, "operator.log"), RULE)


def test_healthy_audit_log(tmp_path):
    assert check(run(tmp_path, renewals(0, 600)), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, ETCD_ONLY, rules=[RULE]), RULE).status == "not_checked"


def test_a_kubelets_log_does_not_clear_it(tmp_path):
    files = {"kubelet.log": [klog(second, "SyncLoop") for second in range(0, 900, 100)]}
    assert check(load(tmp_path, files, rules=[RULE]), RULE).status == "not_checked"


def test_an_excerpt_is_a_lead(tmp_path):
    [finding] = found(run(tmp_path, rejections(10)), RULE)
    assert (finding.severity, finding.confidence) == ("medium", "possible")


@pytest.mark.parametrize(("version", "client"), [("1.30.2", "kubectl"), ("4.16.3", "oc")])
def test_commands_fit_the_platform(tmp_path, version, client):
    case = load(tmp_path, {"audit.log": rejections(90)}, rules=[RULE], cluster_version=version)
    [finding] = alarms(case, RULE)
    assert finding.advice.now[0].command.startswith(f"{client} get --raw")


def test_hit_in_a_request_log_in_json(tmp_path):
    said = {"caller": "httplog/httplog.go:134", "msg": "HTTP", "v": 3, "userAgent": "crawler/v1"}
    lines = [
        json.dumps({"ts": 1709632800.5 + at, **said, "resp": 429}, separators=(",", ":"))
        for at in range(100)
    ]
    case = run(tmp_path, lines, "kube-apiserver.log")
    assert [each.facts["client"] for each in alarms(case, RULE)] == ["crawler"]


@pytest.mark.parametrize(
    ("waiting", "rejected", "confidences"),
    [(900, 40, ["probable"]), (900, 0, ["possible"]), (3, 40, [])],
)
def test_a_dump_shows_the_full_level_and_who_fills_it(tmp_path, waiting, rejected, confidences):
    levels = [
        "PriorityLevelName, IsIdle, WaitingRequests, ExecutingRequests, RejectedRequests",
        "exempt,            <none>, <none>,          <none>,            <none>",
        f"workload-low,      false,  {waiting},       20,                {rejected}",
    ]
    requests = [
        "PriorityLevelName, FlowSchemaName, QueueIndex, RequestIndexInQueue, FlowDistingsher,",
        *(f"workload-low, service-accounts, 4, {place}, scanner," for place in range(3)),
        *(f"workload-low, service-accounts, 7, {place}, backup," for place in (-1, -1, -1, 0)),
    ]
    case = load(tmp_path, {"priority_levels": levels, "requests": requests}, rules=[RULE])
    findings = found(case, RULE)
    assert [each.confidence for each in findings] == confidences
    assert all("scanner has 3 of 4 queued" in each.evidence["note"] for each in findings)
