"""The rule `revision-storm`. Input that is not from `sample_dumps` is synthetic."""

import pytest
from manifests import (
    cluster_version,
    ended,
    event,
    installed,
    listing,
    operator_event,
    pod,
    resource,
    table,
)
from support import SAMPLES, alarms, at, check, found, iso, klog, load, pod_log

import analyzer

RULE = "revision-storm"


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def of_events(folder, events, **options):
    return analyse(folder, {"events.json": listing(*events)}, **options)


def burst(count=5, gap=9, **where):
    return [installed(gap * i, 11 + i, **where) for i in range(count)]


def started(seconds, revision):
    message = f"Created Pod/installer-{revision}-cp-a -n openshift-etcd because it was missing"
    return operator_event(seconds, "PodCreated", message)


def statuses(*revisions):
    nodes = [
        {"nodeName": f"cp-{n}", "currentRevision": r} for n, r in zip("abc", revisions, strict=True)
    ]
    status = {"latestAvailableRevision": 15, "nodeStatuses": nodes}
    return resource("operator.openshift.io/v1", "Etcd", "cluster", status=status)


def event_table(*ages):
    rows = [
        (
            *(age, "Normal", "StaticPodInstallerCompleted", f"pod/installer-{3 + i}-cp-b"),
            f"Successfully installed revision {3 + i}",
        )
        for i, age in enumerate(ages)
    ]
    header = ("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE")
    return {"paste.txt": ["$ oc get events -n openshift-kube-scheduler", *table(header, *rows)]}


def test_hit_in_the_sample():
    [finding] = alarms(analyzer.load(SAMPLES / RULE, rules=[RULE]), RULE)
    assert finding.title == "etcd installed 6 revisions on master-0 within 38 s"
    assert (finding.severity, finding.confidence) == ("medium", "confirmed")
    assert (finding.facts["during"], finding.facts["converged"]) == ("the install", True)
    assert finding.facts["triggers"]["configmap/etcd-endpoints"] == 2
    assert finding.advice.fix_status == "missing"


def test_hit_at_exactly_four_in_a_minute(tmp_path):
    case = of_events(tmp_path, burst(4, 20, operand="kube-apiserver", node="m1.example.com"))
    [finding] = alarms(case, RULE)
    assert (finding.facts["operand"], finding.facts["node"]) == ("kube-apiserver", "m1.example.com")
    assert (finding.facts["revisions"], finding.start, finding.end) == (4, at(0), at(60))


@pytest.mark.parametrize(
    "events",
    [
        pytest.param(burst(3, 5), id="three"),
        pytest.param(burst(4, 21), id="four in 63 s"),
        pytest.param(burst(12, 31), id="paced by the fix"),
        pytest.param([installed(i, 3 + i, node=f"cp-{i % 3}") for i in range(9)], id="three nodes"),
        pytest.param([*burst(3), *burst(3, operand="kube-scheduler")], id="two operands"),
        pytest.param([installed(i, 7, node=f"retry-{i}-cp-a") for i in range(1, 6)], id="retries"),
        pytest.param([*(started(i, i) for i in range(1, 7)), installed(50, 6)], id="superseded"),
    ],
)
def test_near_miss(tmp_path, events):
    assert check(of_events(tmp_path, events), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_fixed_version_is_still_reported(tmp_path):
    [finding] = alarms(of_events(tmp_path, burst(), cluster_version="4.12.3"), RULE)
    assert finding.advice.fix_status == "present"


def test_missing_input(tmp_path):
    case = of_events(tmp_path, [cluster_version(("4.9.1", 0, 60))])
    assert check(case, RULE).status == "not_checked"


def test_installer_pods_alone(tmp_path):
    where = {"namespace": "openshift-etcd", "container": "installer", "phase": "Succeeded"}
    pods = [
        pod(f"installer-{i}-cp-a", ended(10 * i, 10 * i + 4, 0), created=10 * i, on="cp-a", **where)
        for i in range(1, 6)
    ]
    [finding] = alarms(of_events(tmp_path, pods), RULE)
    assert (finding.confidence, finding.facts["revisions"]) == ("confirmed", 5)
    assert finding.start == at(14)


@pytest.mark.parametrize(("status", "count"), [("Completed", 1), ("Error", 0)])
def test_a_table_of_pods(tmp_path, status, count):
    rows = [(f"installer-{i}-cp-a", "0/1", status, 0, f"5m{50 - 9 * i}s") for i in range(1, 5)]
    lines = table(
        ("NAME", "READY", "STATUS", "RESTARTS", "AGE"),
        *rows,
        ("installer-5-cp-a", "0/1", "Completed", 0, "5m5s"),
        ("kube-controller-manager-cp-a", "4/4", "Running", 0, "4m1s"),
    )
    findings = alarms(analyse(tmp_path, {"pods.txt": lines}), RULE)
    assert [f.facts["operand"] for f in findings] == ["kube-controller-manager"] * count


@pytest.mark.parametrize(
    ("path", "node"),
    [
        (
            "namespaces/openshift-etcd/pods/installer-{}-cp-a/installer/installer/logs/current.log",
            "cp-a",
        ),
        ("installer-{}-output.log", None),
    ],
)
def test_installer_logs_alone(tmp_path, path, node):
    message = 'Writing static pod manifest "/etc/kubernetes/manifests/etcd-pod.yaml" ...'
    files = {path.format(i): [pod_log(8 * i, klog(8 * i, message))] for i in range(2, 7)}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.facts["operand"], finding.facts["node"]) == ("etcd", node)
    assert finding.facts["revisions"] == 5


def test_starts_alone_are_only_possible(tmp_path):
    [finding] = found(of_events(tmp_path, [started(7 * i, i) for i in range(1, 7)]), RULE)
    assert (finding.confidence, finding.facts["revisions"]) == ("possible", 6)


def test_an_installer_that_yields_shows_the_fix_at_work(tmp_path):
    message = "more recent revision present on node: thisRevision=2, moreRecentRevision=6"
    files = {
        "events.json": listing(*(started(7 * i, i) for i in range(1, 7))),
        "installer.log": [klog(50, message, "F")],
    }
    assert not found(analyse(tmp_path, files), RULE)


def test_retargeting_in_the_operators_log_is_only_possible(tmp_path):
    lines = [
        line
        for i in range(2, 7)
        for line in (
            klog(8 * i, '"cp-a" moving to (v1.NodeStatus) {'),
            ' NodeName: (string) (len=4) "cp-a",',
            f" TargetRevision: (int32) {i},",
            "}",
            " because new revision pending",
        )
    ]
    [finding] = found(analyse(tmp_path, {"operator.log": lines}), RULE)
    assert (finding.confidence, finding.facts["node"]) == ("possible", "cp-a")


@pytest.mark.parametrize(
    ("ages", "confidence"),
    [
        (("4m40s", "4m31s", "4m20s", "4m9s"), "confirmed"),
        (("17m", "17m", "17m", "17m"), "confirmed"),
        (("18m", "18m", "18m", "17m", "17m", "17m"), "probable"),
        (("18m", "18m", "17m", "17m"), "possible"),
        (("19m", "18m", "17m", "16m"), None),
        (("9h", "9h", "9h", "9h"), None),
    ],
)
def test_ages_count_as_far_as_their_rounding_allows(tmp_path, ages, confidence):
    findings = found(analyse(tmp_path, event_table(*ages)), RULE)
    expected = [(confidence, "kube-scheduler", len(ages))] if confidence else []
    assert [(f.confidence, f.facts["operand"], f.facts["revisions"]) for f in findings] == expected


def test_the_operators_log_shows_a_kubelet_that_lags(tmp_path):
    said = (
        '"cp-a" is in transition to {0}, but has not made progress because '
        "waiting for static pod of revision {0}, found 1"
    )
    lines = [klog(8 * i, said.format(i)) for i in range(2, 7)]
    [finding] = found(analyse(tmp_path, {"operator.log": lines}), RULE)
    assert (finding.confidence, finding.facts["revisions"]) == ("possible", 5)
    assert "the kubelet still ran revision 1, not 6" in [item.note for item in finding.citations]


def test_a_completion_that_names_no_pod_belongs_to_the_node_that_started_it(tmp_path):
    done = [
        event(
            *(9 * i + 4, "StaticPodInstallerCompleted", f"Successfully installed revision {i}"),
            *("Namespace/openshift-etcd", "openshift-etcd"),
        )
        for i in range(1, 5)
    ]
    [finding] = alarms(
        of_events(tmp_path, [*done, *(started(9 * i, i) for i in range(1, 5))]), RULE
    )
    assert finding.facts["node"] == "cp-a"


def test_storms_on_two_nodes_are_one_finding(tmp_path):
    [finding] = found(of_events(tmp_path, [*burst(4), *burst(6, node="cp-b")]), RULE)
    assert (finding.facts["node"], finding.facts["nodes"]) == ("cp-b", ["cp-a", "cp-b"])


@pytest.mark.parametrize(("reached", "severity"), [(3, "high"), (15, "medium")])
def test_a_pod_that_never_appeared_is_harm_until_the_node_catches_up(tmp_path, reached, severity):
    message = (
        'static pod lifecycle failure - static pod: "etcd" in namespace: "openshift-etcd" '
        'for revision: 15 on node: "cp-a" didn\'t show up, waited: 2m30s'
    )
    missing = operator_event(200, "MissingStaticPod", message)
    [finding] = alarms(of_events(tmp_path, [*burst(), missing, statuses(reached, 15, 15)]), RULE)
    assert finding.severity == severity
    assert any("never appeared in 2m30s" in item.note for item in finding.citations)


@pytest.mark.parametrize(
    "layout",
    [
        "{time} openshift-etcd installer-{n}-cp-a Successfully installed revision {n}",
        "{clock}.000 I ns/openshift-etcd pod/installer-{n}-cp-a reason/StaticPodInstallerCompleted Successfully installed revision {n}",
    ],
    ids=["jq", "CI"],
)
def test_hit_in_events_of_any_layout(tmp_path, layout):
    rows = [layout.format(time=iso(9 * n), clock=f"{at(9 * n):%b %d %T}", n=n) for n in range(2, 7)]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.title == "etcd installed 5 revisions on cp-a within 36 s"


@pytest.mark.parametrize(
    ("titles", "code", "expected"),
    [
        ("NAME END EXIT", "0", ["confirmed"]),
        ("NAME END EXIT", "1", []),
        ("NAME START END", "", ["possible"]),
    ],
)
def test_the_output_of_the_advised_command(tmp_path, titles, code, expected):
    rows = [(f"installer-{n}-cp-a", iso(9 * n), code or iso(9 * n + 5)) for n in range(2, 7)]
    paste = ["$ oc -n openshift-etcd get pods -l app=installer", *table(titles.split(), *rows)]
    findings = found(analyse(tmp_path, {"paste.txt": paste}), RULE)
    assert [finding.confidence for finding in findings] == expected


@pytest.mark.parametrize(("revisions", "storms"), [((3, 8, 6, 7), 0), ((3, 4, 6, 7), 1)])
def test_installs_of_no_known_operand_must_rise(tmp_path, revisions, storms):
    rows = [
        f"{iso(9 * i)} installer-{n}-cp-a Successfully installed revision {n}"
        for i, n in enumerate(revisions)
    ]
    assert len(found(analyse(tmp_path, {"paste.txt": rows}), RULE)) == storms


def test_a_listing_that_was_printed_into_a_log_has_no_times_of_its_own(tmp_path):
    rows = event_table("50m", "40m", "30m", "20m", "10m")["paste.txt"]
    log = [pod_log(index / 100, row) for index, row in enumerate(rows)]
    assert not found(analyse(tmp_path, {"job.log": log}), RULE)


def test_a_few_pasted_completions_are_not_clear(tmp_path):
    rows = [f"{iso(9 * n)} installer-{n}-cp-a Successfully installed revision {n}" for n in (2, 3)]
    assert check(analyse(tmp_path, {"paste.txt": rows}), RULE).status == "not_checked"


def test_the_operators_events_alone_are_not_clear(tmp_path):
    message = 'Updated node "cp-a" from revision {} to {} because static pod is ready'
    events = [
        operator_event(300 * i, "NodeCurrentRevisionChanged", message.format(5 * i, 5 * i + 5))
        for i in range(3)
    ]
    assert check(of_events(tmp_path, events), RULE).status == "not_checked"


@pytest.mark.parametrize(("reached", "steps"), [(15, 1), (2, 2)])
def test_advice_knows_whether_the_nodes_have_caught_up(tmp_path, reached, steps):
    [finding] = alarms(of_events(tmp_path, [*burst(), statuses(reached, 15, 15)]), RULE)
    assert len(finding.advice.now) == steps
    assert ("nothing to repair" in finding.advice.now[0].text) == (reached == 15)
