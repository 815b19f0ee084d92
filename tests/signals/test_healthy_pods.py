"""The pods that the blocker graph skips are pods in which no check finds a wait."""

from itertools import product

from cluster_objects import pool_node
from manifests import condition, ended, gather, resource, running, table
from support import load

from analyzer.signals.blockers import CHECKS, BlockerGraph, blocker_graph

STATES = {
    "up": {"state": running(0), "ready": True},
    "unready": {"state": running(0), "ready": False},
    "done": {"state": ended(0, 5, 0, "Completed")},
    "pull": {"state": {"waiting": {"reason": "ErrImagePull"}}},
    "killed": {"state": running(590), "lastState": ended(560, 589, 137), "restartCount": 4, "ready": True},
}  # fmt: skip
VARIANTS = {
    "plain": {},
    "down": {"spec": {"nodeName": "down"}},
    "gated": {"spec": {"readinessGates": [{"conditionType": "example.com/in-pool"}]}},
    "deleted": {"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}},
}
REFUSED = (
    'error when evicting pods/"evicted" -n "shop" (will retry after 5s): '
    "Cannot evict pod as it would violate the pod's disruption budget."
)


def pod(name, phase="Running", init="done", app="up", variant="plain"):
    more = VARIANTS[variant]
    probe = {"livenessProbe": {"tcpSocket": {"port": 80}}}
    spec = {
        "nodeName": "w1",
        "initContainers": [{"name": "init", "restartPolicy": "Always", **probe}],
        "containers": [{"name": "app", **probe}],
        **more.get("spec", {}),
    }
    spec["initContainers"][0]["readinessProbe"] = probe["livenessProbe"]
    status = {
        "phase": phase,
        "conditions": [condition("ContainersReady", "True", 0)],
        "initContainerStatuses": [{"name": "init", **STATES[init]}],
        "containerStatuses": [{"name": "app", **STATES[app]}],
    }
    return resource("v1", "Pod", name, "shop", 0, more.get("metadata"), spec=spec, status=status)


def compare(folder, files):
    """Return the names of the skipped pods, after checking that skipping them changes nothing."""
    graph = blocker_graph(load(folder, files, rules=["image-pull"])._tables)
    assert graph.waits == BlockerGraph(graph.snapshot, CHECKS).waits
    return {each.name for each in graph.healthy}


def test_objects(tmp_path):
    cases = product(("Running", "Pending", "Succeeded"), STATES, STATES, VARIANTS)
    pods = [pod("-".join(each).lower(), *each) for each in cases]
    nodes = pool_node("w1"), pool_node("down", ready="Unknown")
    skipped = compare(tmp_path, gather(600, *nodes, *pods))
    running_pods = {name for name in skipped if not name.startswith("succeeded")}
    assert running_pods == {"running-done-up-plain", "running-up-up-plain"}
    assert "succeeded-done-done-plain" in skipped


def test_a_healthy_pod_that_holds_up_a_drain_is_not_skipped(tmp_path):
    files = gather(600, pool_node("w1", cordoned=True), pod("evicted"), pod("other"))
    files["drain.txt"] = ["node/w1 cordoned", *[REFUSED] * 60]
    assert compare(tmp_path, files) == {"other"}


def test_tables(tmp_path):
    statuses = ("Running", "Completed", "Terminating", "CrashLoopBackOff", "Pending", "Init:0/1")
    cases = product(("1/1", "0/1"), statuses, (0, 3))
    rows = [(f"pod-{number}", *each, "9m") for number, each in enumerate(cases)]
    paste = table(("NAME", "READY", "STATUS", "RESTARTS", "AGE"), *rows)
    skipped = compare(tmp_path, {"paste.txt": paste})
    assert {row[1:4] for row in rows if row[0] in skipped and row[2] != "Completed"} == {
        ("1/1", "Running", 0)
    }
