"""Simple questions about the state of pods and nodes, in whichever form the input shows them."""

from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered


def is_active(pod: KubeObject) -> bool:
    """Return True unless a pod has finished or is being deleted."""
    return not (pod["terminating"] or pod["phase"] == "Terminating" or pod.has_finished)


def is_ready(pod: KubeObject) -> bool:
    """Return True if the input shows that this is a pod that can get traffic."""
    if pod.kind != "Pod" or pod["terminating"]:
        return False
    if ready := pod.condition("Ready"):
        return bool(ready["status"] == "True")
    return bool(pod["container_count"]) and pod["ready_count"] == pod["container_count"]


def is_unready(pod: KubeObject) -> bool:
    """Return True if a pod has not finished, and the input shows that it is not ready."""
    if pod.has_finished:
        return False
    if ready := pod.condition("Ready"):
        return bool(ready["status"] != "True")
    return bool(pod["phase"] == "Pending" or pod["ready_count"] != pod["container_count"])


def lacks_ready_pods(workload: KubeObject) -> bool:
    """Return True if a workload has fewer ready pods than it wants."""
    return workload.ready_pods is not None and workload.ready_pods < (workload["desired"] or 0)


@remembered
def all_pods_show(snapshot: Snapshot, namespace: str | None, column: str) -> bool:
    """Return True if each listed pod of a namespace shows a column or a table of details."""
    return all(pod.shows(column) for pod in snapshot.listed("Pod", namespace))


def is_down(node: KubeObject) -> bool:
    """Return True if the input shows that a node is not Ready."""
    return _readiness(node) in ("False", "Unknown", "NotReady")


def is_silent(node: KubeObject) -> bool:
    """Return True if a node's kubelet has stopped posting its status."""
    return _readiness(node) == "Unknown"


@remembered
def down_nodes(snapshot: Snapshot) -> list[KubeObject]:
    """Return the listed nodes that are not Ready."""
    return [node for node in snapshot.listed("Node") if is_down(node)]


def _readiness(node: KubeObject) -> str | None:
    condition = node.condition("Ready")
    return node["ready"] or (condition["status"] if condition else None)
