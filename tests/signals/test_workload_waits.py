"""How workloads wait for their pods, and when they are stuck with nothing behind them."""

import pytest
from manifests import condition, table
from shop import HASH, NOW, app_pod, case_of, chain, counts, deployment, workload
from support import load

from analyzer.signals.blockers import blocker_graph

POD = f"Pod/web-{HASH}-x7k2p"
TIMED_OUT = condition("Progressing", "False", 900, "timed out", "ProgressDeadlineExceeded")


def unavailable(since):
    return condition("Available", "False", since, reason="MinimumReplicasUnavailable")


def waits(case):
    found = blocker_graph(case._tables).waits
    return {each.kind: (wait.state, wait.rule) for each, wait in found.items()}


@pytest.mark.parametrize("kept", [slice(2), slice(1)], ids=["all", "no ReplicaSet"])
@pytest.mark.parametrize("status", [counts(1, 0), counts(2, 1, 1), counts(1)])
def test_the_chain_starts_at_the_deployment_whatever_its_counts(tmp_path, status, kept):
    objects = deployment("web", status=status, conditions=[TIMED_OUT])[kept]
    [finding] = case_of(tmp_path, *objects, app_pod("web", ready=False)).findings
    assert chain(finding)[:3] == ["Deployment/web", f"ReplicaSet/web-{HASH}", POD]


def test_a_deployment_config(tmp_path):
    config = workload("DeploymentConfig", "web", status=counts(1, 0), selector={"app": "web"})
    controller = workload("ReplicationController", "web-3", owner="DeploymentConfig/web")
    controller["metadata"]["ownerReferences"][0]["apiVersion"] = "apps.openshift.io/v1"
    pod = app_pod("web", ready=False, name="web-3-x7k2p", owner="ReplicationController/web-3")
    pod["metadata"]["ownerReferences"][0]["apiVersion"] = "v1"
    objects = {**config, "apiVersion": "apps.openshift.io/v1"}, {**controller, "apiVersion": "v1"}
    [finding] = case_of(tmp_path, *objects, pod).findings
    assert [(each.kind, each.state) for each in finding.chain[:2]] == [
        ("DeploymentConfig", "0 of 1 ready"),
        ("ReplicationController", "0 of 1 ready"),
    ]


def test_a_stateful_set_waits_for_its_lowest_pod(tmp_path):
    pods = [app_pod("db", ready=False, name=f"db-{n}", owner="StatefulSet/db") for n in (10, 2)]
    case = case_of(tmp_path, workload("StatefulSet", "db", 12, status=counts(11, 9)), *pods)
    graph = blocker_graph(case._tables)
    stateful_set = graph.snapshot.get("StatefulSet", "shop", "db")
    assert [each.name for each in graph.blockers(stateful_set)] == ["db-2", "db-10"]
    assert graph.state(stateful_set) == "9 of 12 ready, and it starts pods one by one"


@pytest.mark.parametrize(
    ("status", "conditions", "expected"),
    [
        (counts(2, 1, 1), [TIMED_OUT], ("new pods not ready, the old pods still run, rollout timed out", "resource-not-ready")),
        (counts(1, 0), [unavailable(0)], ("0 of 1 ready", "resource-not-ready")),
        (counts(1, 0), [unavailable(NOW - 30)], ("0 of 1 ready", None)),
        ({"observedGeneration": 0}, [], ("0 of 1 ready", "resource-not-ready")),
        (counts(1), [TIMED_OUT], None),
    ],
)  # fmt: skip
def test_a_deployment_with_nothing_behind_it(tmp_path, status, conditions, expected):
    case = case_of(tmp_path, workload("Deployment", "web", status=status, conditions=conditions))
    assert waits(case).get("Deployment") == expected


@pytest.mark.parametrize(
    "healthy",
    [
        workload("Deployment", "web", 0),
        workload("Deployment", "web", 2, status=counts(2, 2, 0), paused=True),
        workload("StatefulSet", "db", 2, status=counts(2, 2, 0), updateStrategy={"type": "OnDelete"}),
        workload("StatefulSet", "db", 3, status=counts(3, 3, 1), updateStrategy={"type": "RollingUpdate", "rollingUpdate": {"partition": 2}}),
    ],
)  # fmt: skip
def test_old_pods_that_are_kept_on_purpose(tmp_path, healthy):
    assert not waits(case_of(tmp_path, healthy))


@pytest.mark.parametrize(("age", "rule"), [("20s", None), ("3d", "resource-not-ready")])
def test_a_table_shows_only_the_age(tmp_path, age, rule):
    rows = table(("NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"), ("web", "0/2", 2, 0, age))
    assert waits(load(tmp_path, {"paste.txt": rows})) == {"Deployment": ("0 of 2 ready", rule)}


@pytest.mark.parametrize("triggers", ["config,image(web:latest)", ""])
def test_tables_of_a_deployment_config(tmp_path, triggers):
    paste = [
        *table(("NAME", "READY", "STATUS", "RESTARTS", "AGE"), ("pod/web-3-x7k2p", "0/1", "ImagePullBackOff", 0, "9m")),
        "",
        *table(("NAME", "DESIRED", "CURRENT", "READY", "AGE"), ("replicationcontroller/web-3", 1, 1, 0, "9m")),
        "",
        *table(("NAME", "REVISION", "DESIRED", "CURRENT", "TRIGGERED BY"), ("deploymentconfig.apps.openshift.io/web", 3, 1, 1, triggers)),
    ]  # fmt: skip
    [finding] = load(tmp_path, {"paste.txt": paste}).findings
    assert chain(finding) == [
        "DeploymentConfig/web",
        "ReplicationController/web-3",
        "Pod/web-3-x7k2p",
    ]
