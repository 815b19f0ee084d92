"""Nodes that are not Ready, and the pods on them."""

from analyzer.signals.blockers.pod_state import containers
from analyzer.signals.blockers.startup import network_pods
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.object_state import is_down, is_silent
from analyzer.signals.snapshot import KubeObject
from analyzer.wording import listed

_NO_FAULT = ("Running", "Pending", "Unknown", "NodeLost", "ContainerCreating", "PodInitializing")
_NO_NETWORK = ("network not ready", "NetworkPluginNotReady", "NetworkReady=false")


def _node_down(node: KubeObject) -> Wait | None:
    if not is_down(node):
        return None
    condition = node.condition("Ready")
    message = (condition and condition["message"]) or ""
    lacks_network = not is_silent(node) and any(words in message for words in _NO_NETWORK)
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
    if not is_silent(node) and _has_own_fault(pod):
        return None
    return Wait("on a node that is not Ready", on={node: None})


def _has_own_fault(pod: KubeObject) -> bool:
    """Return True if a pod's status or events name more than that it waits or is unknown."""
    if pod.event("NetworkNotReady", ended_by=["Started"]):
        return True
    reasons = [pod["status"], *(x["reason"] for x in containers(pod) if x["state"] == "waiting")]
    return any(each and each not in _NO_FAULT for each in reasons)


CHECKS = (WaitCheck(("Node",), _node_down), WaitCheck(("Pod",), _pod_on_down_node))
