"""Nodes that are down or cannot be drained, and the pods and budgets involved."""

from analyzer.schema.objects import CONTAINERS
from analyzer.signals.blockers.startup import network_pods
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.drains import BlockedDrain, blocked_drains
from analyzer.signals.snapshot import KubeObject
from analyzer.tables import Tables, signal
from analyzer.wording import listed

_NO_FAULT = ("Running", "Pending", "Unknown", "NodeLost", "ContainerCreating", "PodInitializing")
_NO_NETWORK = ("network not ready", "NetworkPluginNotReady", "NetworkReady=false")


def is_down(node: KubeObject) -> bool:
    """Return True if the node is not Ready."""
    return _readiness(node) in ("False", "Unknown", "NotReady")


def _readiness(node: KubeObject) -> str | None:
    condition = node.condition("Ready")
    return node["ready"] or (condition["status"] if condition else None)


def _node_down(node: KubeObject) -> Wait | None:
    if not is_down(node):
        return None
    condition = node.condition("Ready")
    is_silent = _readiness(node) == "Unknown"
    message = (condition and condition["message"]) or ""
    lacks_network = not is_silent and any(words in message for words in _NO_NETWORK)
    plugins = filter(_has_own_fault, network_pods(node) if lacks_network else ())
    held = _held_pods(node)
    return Wait(
        f"not Ready, with {listed(held, 2)} still on it" if held else "not Ready",
        on=dict.fromkeys(plugins),
        rule="node-not-ready",
        seconds=node.seconds_in(condition) if condition else None,
        row=condition,
    )


def _held_pods(node: KubeObject) -> list[str]:
    """Return the pods that could run elsewhere. A StatefulSet's come first: none replaces them."""
    pods = [
        pod
        for pod in node.referred_by("node", "Pod")
        if not pod.has_finished and not (pod.owner and pod.owner.kind in ("DaemonSet", "Node"))
    ]
    return [x.name or "" for x in sorted(pods, key=lambda x: x.workload.kind != "StatefulSet")]


def _pod_on_down_node(pod: KubeObject) -> Wait | None:
    node = next(filter(is_down, pod.refers_to("node")), None)
    if node is None or pod.has_finished:
        return None
    # A silent kubelet leaves the statuses of its containers frozen. Any other keeps them current.
    if _readiness(node) != "Unknown" and _has_own_fault(pod):
        return None
    return Wait("on a node that is not Ready", on={node: None})


def _has_own_fault(pod: KubeObject) -> bool:
    waiting = (x for x in pod.rows(CONTAINERS) if x["state"] == "waiting" and not x["previous"])
    reasons = [pod["status"], *(each["reason"] for each in waiting)]
    return any(each and each not in _NO_FAULT for each in reasons) or bool(
        pod.event("NetworkNotReady", ended_by=["Started"])
    )


@signal(blocked_drains)
def _drains_by_object(tables: Tables) -> dict[tuple[str, str | None], BlockedDrain]:
    """Return the drains that are failing now, under their node, their pod and their budget."""
    failing = (
        each
        for each in reversed(blocked_drains(tables))
        if each.ongoing is not False and each.row["worst_step"] in ("failed", "refused", "waiting")
    )
    return {
        (kind, name): each
        for each in failing
        for kind, name in (
            ("Node", each.node),
            ("Pod", each.blocker.pod),
            ("PodDisruptionBudget", each.blocker.budget),
        )
        if name
    }


def _drain_of(each: KubeObject) -> BlockedDrain | None:
    drain = _drains_by_object(each.snapshot.tables).get((each.kind, each.name))
    if drain and each.namespace and drain.blocker.namespace not in (None, each.namespace):
        return None
    return drain


def _node_not_drained(node: KubeObject) -> Wait | None:
    if not (drain := _drain_of(node)):
        return None
    blocker, get = drain.blocker, node.snapshot.get
    on: dict[KubeObject, str | None] = {}
    if blocker.pod:
        state = "does not terminate" if blocker.cause == "slow-pod" else "cannot be evicted"
        on[get("Pod", blocker.namespace, blocker.pod)] = state
    if blocker.budget and not any(map(_pod_protected, on)):
        on = {get("PodDisruptionBudget", blocker.namespace, blocker.budget): None}
    return Wait("not drained", on=on, rule="drain-blocked", seconds=drain.seconds, row=drain.row)


def _pod_protected(pod: KubeObject) -> Wait | None:
    """Return the wait of a healthy pod for its budget. An unready pod's own fault says more."""
    drain = _drain_of(pod)
    if not drain or not drain.blocker.budget or is_unready(pod):
        return None
    budget = pod.snapshot.get("PodDisruptionBudget", pod.namespace, drain.blocker.budget)
    return Wait("cannot be evicted", on={budget: None}, row=pod.row or drain.row)


def _budget_exhausted(budget: KubeObject) -> Wait | None:
    if not (drain := _drain_of(budget)):
        return None
    healthy, needed = budget["healthy"], budget["needed"]
    counts = "" if None in (healthy, needed) else f" ({healthy} healthy, {needed} needed)"
    pods = () if drain.blocker.is_too_strict else budget.refers_to("selects")
    unready = [pod for pod in pods if is_unready(pod)]
    # A replica that was never created is its workload's fault.
    short = [x.workload for x in pods if x.workload.ready_pods in range(x.workload["desired"] or 0)]
    on = dict.fromkeys(unready or short)
    return Wait(f"allows no eviction{counts}", on=on, row=budget.row or drain.row)


def is_unready(pod: KubeObject) -> bool:
    """Return True if a pod should be ready, and the input shows that it is not."""
    if pod.has_finished:
        return False
    if condition := pod.condition("Ready"):
        return bool(condition["status"] != "True")
    return bool(pod["phase"] == "Pending" or pod["ready_count"] != pod["container_count"])


CHECKS = (
    WaitCheck(("Node",), _node_down),
    WaitCheck(("Pod",), _pod_on_down_node),
    WaitCheck(("Node",), _node_not_drained, reads=(_drains_by_object,)),
    WaitCheck(("Pod",), _pod_protected),
    WaitCheck(("PodDisruptionBudget",), _budget_exhausted),
)
