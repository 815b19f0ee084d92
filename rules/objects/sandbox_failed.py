"""A node cannot create the sandbox of a pod, most often because it cannot give the pod a network.

The pods of one node are one finding. Where that node's network plugin runs in a pod that is stuck,
that pod is reported instead. A pod that stays in `ContainerCreating` with no reason in the input is
reported here too, with no cause.

Evidence: `FailedCreatePodSandBox` and `NetworkNotReady` events, or the same errors in the kubelet's
log, of a pod that has no address and no running container.

Look-alikes: the first minutes of a node, before its network plugin runs; `SandboxChanged` after a
reboot; the old events of a pod that has started since.
"""

import re
from collections.abc import Iterator

from analyzer.rulekit import (
    PODS,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Row,
    Subject,
    cite,
    counted,
    root_rule,
    span,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.pod_state import node_of, pod_facts
from analyzer.signals.blockers.startup import ABOUT_NETWORK, NOT_TAKEN, network_pods
from analyzer.signals.indexes import grouped
from analyzer.signals.object_evidence import message_of, shortened
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import Snapshot
from analyzer.signals.snapshot.memo import remembered

_RULE_ID = "sandbox-failed"
# Each cause's wordings and the end of its title. The first match decides.
_CAUSES = {
    "no-address": (
        "no IP addresses available|failed to assign an IP address|No IPs available in pools"
        "|No available addresses|Could not allocate IP in range|range is full"
        "|no (?:more )?IPs (?:currently )?available|all CIDR ranges are exhausted",
        "no pod address is free",
    ),
    "no-network-plugin": (
        "cni plugin not initialized|no CNI configuration file|cni config uninitialized"
        "|NetworkPluginNotReady|readinessindicatorfile|failed to find plugin",
        "its network plugin is not ready",
    ),
    "sandbox-image": (
        "get sandbox image|failed pulling image",
        "it cannot pull the sandbox image",
    ),
    "plugin-error": (ABOUT_NETWORK, "its network plugin fails"),
    "runtime-down": (
        r"dial unix \S*(?:containerd|crio|docker)\S*\.sock|Cannot connect to the Docker daemon",
        "its container runtime does not answer",
    ),
    "runtime-class": (
        "no runtime for .* is configured|failed to find runtime handler",
        "its runtime lacks the handler of the pod's RuntimeClass",
    ),
}
_WRAPPERS = re.compile(
    r"^.*?(?:rpc error: code = \w+ desc = |pod sandbox: (?!rpc))"
    r'|failed to setup network for sandbox "\w+": |failed to create pod network sandbox \S+ '
    r'|failed to set up sandbox container "\w+" network for pod "[^"]*": '
)
_NOT_TAKEN_WHY = "The pod has a node, but the kubelet there has not reported on it."
_RETRIED = re.compile("is reserved|error reserving pod name")


def describe(root: Root, limits: Limits) -> Detection:
    if not root.wait.row:
        return _unexplained(root, limits)
    pod, name = root.object, node_of(root.object)
    node = pod.snapshot.find("Node", None, name) if name else None
    event = _event_with_cause(pod, root.wait.row)
    error = message_of(event)
    cause = next((x for x, (words, _) in _CAUSES.items() if re.search(words, error, re.I)), None)
    ending = _CAUSES[cause][1] if cause else "it cannot create their sandboxes"
    is_new = node is not None and node.age is not None and node.age < limits["settle_seconds"]
    who = f"Node {name}" if name else "A node"
    return Detection(
        title=f"{who} cannot start pods: {ending}",
        severity=root.severity,
        confidence="possible" if is_new else "confirmed" if cause else "probable",
        subject=Subject("Node", name, node=name),
        evidence=[
            cite(event, "Error", f"{pod.name or pod}: {shortened(_WRAPPERS.sub('', error))}"),
            *(_node_evidence(node, cause) if node else ()),
        ],
        why="The node is new, and its network plugin may still be starting." if is_new else None,
        facts={**pod_facts(pod), "cause": cause},
        tags=[] if cause else ["other-error"],
    )


def _event_with_cause(pod: KubeObject, newest: Row) -> Row:
    """Return the newest event that says more than that an earlier attempt is still running."""
    same = (each for each in pod.events if each["reason"] == newest["reason"])
    return next((each for each in same if not _RETRIED.search(each["message"])), newest)


def _node_evidence(node: KubeObject, cause: str | None) -> Iterator[Evidence]:
    if cause == "no-address" and node["pod_cidr"]:
        pods = [x for x in node.referred_by("node", "Pod") if is_active(x) and x["address"]]
        using = counted(sum(not each["host_network"] for each in pods), "pod")
        yield node.cite("Range", f"{node['pod_cidr']}; the input shows {using} with an address")
    elif cause in ("no-network-plugin", "plugin-error"):
        for plugin in network_pods(node)[:2]:
            ready = f"{plugin['ready_count']} of {plugin['container_count']} containers ready"
            yield plugin.cite("Plugin", f"{plugin} has {ready}")


def _unexplained(root: Root, limits: Limits) -> Detection:
    pod, seconds, node = root.object, root.wait.seconds, root.object["node"]
    warnings = [each for each in pod.events if each["type"] == "Warning"]
    warning = next((x for x in warnings if x["reason"] != "FailedScheduling"), None)
    is_of_node = node and _unexplained_workloads(pod.snapshot)[node] >= limits["many"]
    who = f"Pods on {node} have" if is_of_node else f"{pod.workload.name} has"
    is_untaken = root.wait.state == NOT_TAKEN
    length = f" in {span(seconds)}" if seconds else ""
    return Detection(
        title=f"{who} not started{length}, and the input does not say why",
        severity="medium",
        confidence="probable" if (seconds or 0) >= limits["settle_seconds"] else "possible",
        subject=Subject("Node", node, node=node) if is_of_node else pod.workload.subject,
        evidence=[
            pod.cite("State", f"{pod.name}: {pod['status'] or 'no container has started'}"),
            *([cite(warning, "Warning", shortened(message_of(warning)))] if warning else []),
        ],
        why=_NOT_TAKEN_WHY if is_untaken else "It waits for a volume, its network or an image.",
        facts={**pod_facts(pod), "cause": None},
        tags=["no-reason"] if pod.events or is_untaken else ["no-reason", "no-events"],
        hosts=[node] if node else [],
    )


@remembered
def _unexplained_workloads(snapshot: Snapshot) -> dict[str, int]:
    """Count, by node, the workloads whose pods do not start for a reason that is not shown."""
    pods = (x.object for x in blocker_graph(snapshot.tables).roots[_RULE_ID] if not x.wait.row)
    by_node = grouped((pod["node"], pod.workload) for pod in pods)
    return {node: len(set(workloads)) for node, workloads in by_node.items()}


RULE = root_rule(_RULE_ID, (PODS,), describe)
