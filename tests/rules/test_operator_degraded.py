"""All inputs are synthetic, except those from `SAMPLES`."""

import pytest
from cluster_objects import app_pod, chain_of, degraded_operator, notes
from manifests import (
    cluster_version,
    condition,
    gather,
    listing,
    node,
    operator,
    operator_event,
    pool,
    table,
)
from support import SAMPLES, alarms, at, check, found, klog, load, pod_log

import analyzer

RULE = "operator-degraded"
DEGRADED = condition(
    "Degraded", "True", 0, "RouteHealthDegraded: route not admitted", "RouteHealth"
)


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def operators(available, degraded, since="45m"):
    header = ("NAME", "VERSION", "AVAILABLE", "PROGRESSING", "DEGRADED", "SINCE")
    return ["$ oc get co", *table(header, ("dns", "4.14.2", available, "True", degraded, since))]


def test_hit(tmp_path):
    [finding] = alarms(analyse(tmp_path, gather(7200, operator("console", DEGRADED))), RULE)
    assert finding.title == "The console operator has been degraded for 2h00m"
    assert (finding.severity, finding.start, finding.ongoing) == ("medium", at(0), True)
    assert finding.facts["reason"] == "RouteHealth"


def test_near_miss_progressing(tmp_path):
    case = analyse(tmp_path, {"co.txt": operators("True", "False")})
    assert check(case, RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(analyse(tmp_path, gather(0, node("w1"))), RULE).status == "not_checked"


def test_unavailable_is_worse(tmp_path):
    [finding] = alarms(analyse(tmp_path, {"co.txt": operators("False", "True")}), RULE)
    assert (finding.severity, finding.facts["state"]) == ("high", "unavailable")


def test_the_later_listing_counts(tmp_path):
    lines = [*operators("False", "True"), *operators("True", "False", "1m")]
    assert not found(analyse(tmp_path, {"co.txt": lines}), RULE)


def test_undated_objects_are_not_taken_for_fresh(tmp_path):
    files = {"co.json": listing(operator("dns", DEGRADED))}
    assert [f.title for f in alarms(analyse(tmp_path, files), RULE)] == [
        "The dns operator is degraded"
    ]


@pytest.mark.parametrize(("collected", "severity"), [(600, "low"), (5400, "medium")])
def test_an_upgrade_excuses_only_some_minutes(tmp_path, collected, severity):
    history = cluster_version(("4.13.9", -90000, -88000), ("4.14.2", -600, None))
    [finding] = found(
        analyse(tmp_path, gather(collected, history, operator("dns", DEGRADED))), RULE
    )
    assert (finding.severity, finding.facts["during"]) == (severity, "the upgrade to 4.14.2")


def test_a_pool_alone(tmp_path):
    [finding] = alarms(analyse(tmp_path, gather(900, pool("infra", DEGRADED))), RULE)
    assert (finding.subject.kind, finding.facts["pools"]) == ("MachineConfigPool", ["infra"])


def test_many_operators_are_summed_up(tmp_path):
    files = gather(900, *(operator(f"op-{i}", DEGRADED) for i in range(9)))
    findings = alarms(analyse(tmp_path, files), RULE)
    [rest] = [finding for finding in findings if "others" in finding.facts]
    assert (len(findings), len(rest.facts["others"]), len(rest.citations)) == (5, 5, 5)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ('Degraded message changed from "a" to "b"', ["possible"]),
        ('Degraded changed from True to False ("all is well")', []),
    ],
)
def test_events_alone(tmp_path, later, expected):
    changes = {0: 'Degraded changed from False to True ("2 of 3 members")', 900: later}
    events = [
        operator_event(
            t, "OperatorStatusChanged", f"Status for clusteroperator/etcd changed: {what}"
        )
        for t, what in changes.items()
    ]
    findings = found(analyse(tmp_path, {"events.json": listing(*events)}), RULE)
    assert [finding.confidence for finding in findings] == expected


def test_events_alone_do_not_clear_it(tmp_path):
    said = "Status for clusteroperator/dns changed: Degraded changed from True to False"
    files = {"events.json": listing(operator_event(0, "OperatorStatusChanged", said))}
    result = check(analyse(tmp_path, files), RULE)
    assert (result.status, result.reason) == ("not_checked", "the cluster operators are not listed")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "ADegraded: 1 of 3 requested instances are unavailable\nBDegraded: bad\n  certificate",
            "BDegraded: bad certificate",
        ),
        (
            "default is degraded: One or more other status conditions indicate a degraded state: "
            "A=False (Few: 1/2 of replicas are available), B=False (Canary: route times out)",
            "B=False (Canary: route times out)",
        ),
        (
            "Failed to resync: error during syncRequiredMachineConfigPools: [context deadline "
            "exceeded, error MachineConfigPool infra is not ready, retrying]",
            "error MachineConfigPool infra is not ready, retrying",
        ),
        ("because " * 40 + "it is so", "because " * 40 + "it is so"),
    ],
)
def test_the_report_that_says_why_is_shown_whole(tmp_path, message, shown):
    [finding] = found(analyse(tmp_path, gather(900, degraded_operator("dns", message))), RULE)
    assert notes(finding) == shown


@pytest.mark.parametrize(("message", "pod"), [("pod/b-0 is not ready", "b-0"), ("unwell", "a-0")])
def test_it_is_followed_to_a_failing_pod(tmp_path, message, pod):
    pods = [
        app_pod(name, namespace=namespace, waiting="ImagePullBackOff")
        for name, namespace in [("0", "kube-system"), ("a-0", "names"), ("b-0", "names")]
    ]
    dns = degraded_operator("dns", message, namespaces=["kube-system", "names"])
    [finding] = found(analyse(tmp_path, gather(900, dns, *pods)), RULE)
    assert chain_of(finding)[:2] == ["ClusterOperator/dns", f"Pod/{pod}"]
    assert f"Pod names/{pod}: " in notes(finding)


@pytest.mark.parametrize(("last", "is_cited"), [(7100, True), (600, False)])
@pytest.mark.parametrize(
    "line",
    [
        'ZoneController reconciliation failed: secret "zone-key" not found',
        '"Reconciler error" err="secret \\"zone-key\\" not found" controller="zone"',
    ],
)
def test_the_error_that_it_still_repeats_is_quoted(tmp_path, line, last, is_cited):
    files = gather(7200, degraded_operator("dns", "unwell", namespaces=["names"]))
    log = [pod_log(last - ago, klog(last - ago, line, "E")) for ago in (120, 60, 0)]
    files["namespaces/names/pods/dns-operator-0/main/main/logs/current.log"] = log
    [finding] = found(analyse(tmp_path, files), RULE)
    assert notes(finding).endswith('3 times: secret "zone-key" not found') == is_cited
