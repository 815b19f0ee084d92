"""All inputs are synthetic, except those from `SAMPLES`."""

import pytest
from manifests import (
    cluster_version,
    ended,
    event,
    gather,
    listing,
    node,
    pod,
    resource,
    running,
    table,
)
from node_inputs import node as reporting_node
from support import SAMPLES, alarms, check, found, journal, klog, load, pod_log

import analyzer

RULE = "crash-loop"
WAITING = {"waiting": {"reason": "CrashLoopBackOff"}}
POD = "cart-7d9c5b6f48-x2k4p"


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def crashing(name=POD, restarts=14, **more):
    return pod(name, WAITING, ended(-63, -60, 2), restarts=restarts, **more)


def kubelet(delays, end):
    said = "back-off {} restarting failed container=app pod=" + POD + "_shop(1234)"
    lines = [journal(100 * i, klog(100 * i, said.format(delay))) for i, delay in enumerate(delays)]
    return {"kubelet.log": [*lines, journal(end, klog(end, "SyncLoop"))]}


def test_hit_is_one_finding_for_all_replicas(tmp_path):
    files = gather(0, crashing(), crashing("cart-7d9c5b6f48-q8zzt", 9, on="worker-2"))
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.title == "cart (2 pods) keeps crashing: 14 restarts"
    assert (finding.facts["exit_code"], finding.facts["nodes"]) == (2, ["worker-1", "worker-2"])


@pytest.mark.parametrize(
    "item",
    [
        pytest.param(pod(POD, running(-2), ended(-9, -4), restarts=1), id="one restart"),
        pytest.param(pod(POD, running(-9000), ended(-9005, -9001), restarts=90), id="long past"),
        pytest.param(
            pod(POD, running(-50), ended(-90000, -51), restarts=90), id="after a long run"
        ),
        pytest.param(pod(POD, {"waiting": {"reason": "ImagePullBackOff"}}), id="image"),
        pytest.param(
            event(-900, "BackOff", "Back-off pulling image", f"Pod/{POD}", until=0, count=50),
            id="image event",
        ),
    ],
)
def test_near_miss(tmp_path, item):
    assert check(analyse(tmp_path, gather(0, item)), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(analyse(tmp_path, gather(0, node("w1"))), RULE).status == "not_checked"


def test_the_control_plane_is_worse(tmp_path):
    item = crashing("etcd-cp-a.example.com", namespace="openshift-etcd", container="etcd")
    [finding] = alarms(analyse(tmp_path, gather(0, item)), RULE)
    assert (finding.severity, finding.facts["workload"]) == ("high", "etcd")


def test_caught_between_crashes(tmp_path):
    files = gather(0, pod(POD, running(-2), ended(-310, -302), restarts=40))
    assert [f.facts["restarts"] for f in alarms(analyse(tmp_path, files), RULE)] == [40]


def test_the_loops_of_an_install_are_low(tmp_path):
    message = "Back-off restarting failed container"
    events = [event(0, "BackOff", message, f"Pod/{name}-0", until=400, count=9) for name in "abc"]
    files = gather(9000, cluster_version(("4.14.2", -100, 2400)), *events)
    findings = found(analyse(tmp_path, files), RULE)
    assert [(f.severity, f.facts["during"]) for f in findings] == [("low", "the install")] * 3


def test_a_table(tmp_path):
    row = (POD, "0/1", "Init:CrashLoopBackOff", "7 (2m ago)", "14m")
    lines = table(("NAME", "READY", "STATUS", "RESTARTS", "AGE"), row)
    [finding] = alarms(analyse(tmp_path, {"pods.txt": lines}), RULE)
    assert finding.facts["restarts"] == 7


@pytest.mark.parametrize(("state", "severity"), [(None, "medium"), (running(-400), "low")])
def test_events_unless_the_pod_has_recovered(tmp_path, state, severity):
    message = "Back-off restarting failed container"
    items = [event(-1300, "BackOff", message, f"Pod/{POD}", "shop", until=-420, count=60)]
    items += [pod(POD, state, restarts=6)] if state else []
    [finding] = found(analyse(tmp_path, gather(0, *items)), RULE)
    assert (finding.severity, finding.facts["duration_seconds"]) == (severity, 880)


def test_pods_of_one_name_in_two_namespaces_are_judged_apart(tmp_path):
    said = "Back-off restarting failed container"
    looping = event(-1300, "BackOff", said, "Pod/db-0", "shop", until=-420, count=60)
    healthy = pod("db-0", running(-9000), namespace="bank")
    [finding] = found(analyse(tmp_path / "a", gather(0, looping, healthy)), RULE)
    assert (finding.subject.namespace, finding.ongoing) == ("shop", True)

    young = [event(-30, "BackOff", said, "Pod/db-0", each) for each in ("bank", "shop")]
    findings = found(analyse(tmp_path / "b", gather(0, *young)), RULE)
    assert sorted(each.subject.namespace for each in findings) == ["bank", "shop"]


@pytest.mark.parametrize(
    ("delays", "end", "expected"),
    [
        (["40s", "1m20s", "2m40s", "5m0s"], 320, ["medium"]),
        (["40s", "1m20s", "2m40s", "5m0s"], 5000, ["low"]),
        (["10s", "20s"], 120, []),
    ],
)
def test_the_kubelets_log(tmp_path, delays, end, expected):
    assert [f.severity for f in found(analyse(tmp_path, kubelet(delays, end)), RULE)] == expected


def test_a_quoted_line_with_no_time(tmp_path):
    lines = [f"back-off 5m0s restarting failed container=app pod={POD}_shop(1234)"]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.subject.name, finding.start) == (POD, None)


def test_a_long_loop_that_ended_within_the_install_is_low(tmp_path):
    files = kubelet(["5m0s"] * 20, 9000)
    assert [f.severity for f in found(analyse(tmp_path, files), RULE)] == ["medium"]
    files["version.json"] = listing(cluster_version(("4.14.2", -100, 2400)))
    assert [f.severity for f in found(analyse(tmp_path, files, year=2024), RULE)] == ["low"]


def test_a_log_that_stops_early_does_not_show_an_end(tmp_path):
    files = kubelet(["40s", "1m20s", "2m40s"], 210)
    files["other.log"] = [klog(0, "started"), klog(9000, "synced")]
    [finding] = found(analyse(tmp_path, files), RULE)
    assert finding.title == "cart kept crashing for at least 3m20s"
    assert (finding.ongoing, finding.confidence) == (None, "possible")


@pytest.mark.parametrize(("joined", "confidence"), [(-600, "possible"), (-9000, "confirmed")])
def test_the_log_of_a_new_node_may_be_from_an_install(tmp_path, joined, confidence):
    files = kubelet(["40s", "1m20s", "2m40s"], 210)
    files["kubelet.log"].insert(0, journal(joined, klog(joined, "Successfully registered node")))
    assert [f.confidence for f in found(analyse(tmp_path, files), RULE)] == [confidence]


def test_the_log_command_names_the_container(tmp_path):
    [finding] = alarms(analyse(tmp_path, kubelet(["5m0s"], 10)), RULE)
    assert (
        finding.advice.now[0].command == f"kubectl -n shop logs {POD} -c app --previous --tail=50"
    )


def test_a_later_log_does_not_hide_a_loop_between_crashes(tmp_path):
    looping = pod(POD, running(-2), ended(-310, -302), restarts=40)
    files = {
        "objects.json": listing(looping, reporting_node("True", -9000, heartbeat=-5)),
        "app.log": [pod_log(90000, klog(90000, "tick"))],
    }
    assert [each.ongoing for each in alarms(analyse(tmp_path, files), RULE)] == [True]


def test_the_cause_is_quoted_and_no_log_is_asked_for(tmp_path):
    other = "cart-7d9c5b6f48-q8zzt"
    log = {f"namespaces/shop/pods/{other}/app/app/logs/previous.log": ["KeyError: 'DB_URL'"]}
    files = {**gather(0, crashing(), crashing(other, 9)), **log}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.facts["error"] == finding.evidence["note"][1] == "KeyError: 'DB_URL'"
    assert [step.command.split()[:2] for step in finding.advice.now] == [["whystuck", "show"]]


@pytest.mark.parametrize(
    ("state", "code", "log", "confidence"),
    [
        (WAITING, 1, [], "possible"),
        (WAITING, 1, ["Error: connect ECONNREFUSED 10.0.0.9:5432"], "possible"),
        (WAITING, 1, ["KeyError: 'DB_URL'"], "probable"),
        (ended(-3, -2), 1, ["KeyError: 'DB_URL'"], "probable"),
        (WAITING, 1, ["OSError: cannot connect: password authentication failed"], "probable"),
        (WAITING, 127, [], "probable"),
    ],
)
def test_a_young_loop_is_an_alarm_if_waiting_will_not_fix_it(
    tmp_path, state, code, log, confidence
):
    files = {**gather(0, pod(POD, state, ended(-21, -20, code), restarts=2)), "cart.log": log}
    assert [each.confidence for each in found(analyse(tmp_path, files), RULE)] == [confidence]


def test_a_paste_of_a_table_and_a_log(tmp_path):
    row = (POD, "0/1", "Error", "2 (18s ago)", "25s")
    lines = [
        "$ kubectl get pods",
        *table(("NAME", "READY", "STATUS", "RESTARTS", "AGE"), row),
        f"$ kubectl logs {POD}",
        "exec /app: exec format error",
    ]
    case = load(tmp_path, {"paste.txt": lines})
    assert [(each.rule, each.facts["error"]) for each in case.findings] == [(RULE, lines[-1])]
    assert case.findings[0].is_alarm


def test_the_middle_of_describe(tmp_path):
    lines = [
        "    State:          Waiting",
        "      Reason:       CrashLoopBackOff",
        "    Last State:     Terminated",
        "      Reason:       Completed",
        "      Exit Code:    0",
        "    Ready:          False",
        "    Restart Count:  6",
    ]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.title == "A container keeps crashing: 6 restarts"
    assert "foreground" in finding.advice.now[0].text


def test_the_chain_starts_at_the_workload(tmp_path):
    item = crashing("cart-0")
    item["metadata"]["ownerReferences"] = [{"kind": "StatefulSet", "name": "cart"}]
    owner = resource(
        "apps/v1", "StatefulSet", "cart", "shop", spec={"replicas": 1}, status={"replicas": 1}
    )
    [finding] = alarms(analyse(tmp_path, gather(0, item, owner)), RULE)
    assert [each.name for each in finding.chain] == ["cart", "cart-0"]
    assert finding.severity == "high"


@pytest.mark.parametrize("address", ["db:5432", "db.shop.svc.cluster.local:5432", "10.96.0.9:5432"])
def test_the_pod_behind_the_service_that_it_cannot_reach_comes_first(tmp_path, address):
    db = crashing("db-0", restarts=4)
    db["metadata"]["labels"] = {"app": "db"}
    spec = {"selector": {"app": "db"}, "clusterIP": "10.96.0.9", "ports": [{"port": 5432}]}
    files = {
        **gather(0, crashing(), db, resource("v1", "Service", "db", "shop", -7200, spec=spec)),
        "cart.log": [f"Error: connect ECONNREFUSED {address}"],
    }
    root, effect = alarms(analyse(tmp_path, files), RULE)
    assert [each.name for each in root.chain] == [POD, "db", "db-0"]
    assert effect.caused_by == (root.id,)


def test_a_container_that_cannot_start_is_no_alarm_here(tmp_path):
    item = pod(POD, WAITING, ended(-61, -60, 128, "StartError"), restarts=9)
    assert [each.severity for each in found(analyse(tmp_path, gather(0, item)), RULE)] == ["low"]


@pytest.mark.parametrize(
    ("error", "could_be_etcd"),
    [
        ("Error: unknown flag: --port", False),
        ("Error: dial tcp 10.0.3.4:5432: connect: connection refused", False),
        ('Error: Get "https://10.96.0.1:443/version": i/o timeout', True),
        (None, True),
    ],
)
def test_an_outage_of_the_api_does_not_explain_another_quoted_error(tmp_path, error, could_be_etcd):
    files = gather(0, crashing())
    if error:
        files[f"namespaces/shop/pods/{POD}/app/app/logs/previous.log"] = [pod_log(-60, error)]
    case = load(tmp_path, files, rules=[RULE, "etcd-member-hang"])
    assert bool(check(case, "etcd-member-hang").could_explain) == could_be_etcd


def test_a_long_loop_is_not_dated_by_its_last_run(tmp_path):
    [finding] = alarms(analyse(tmp_path, gather(0, crashing(restarts=7000))), RULE)
    assert (finding.start, finding.ongoing) == (None, True)
