"""Explain an obstacle that lies in the nodes: a cordon, a taint, their labels or their room."""

from analyzer.rulekit import Evidence, KubeObject, listed
from analyzer.signals.placement.diagnosis import exceeds_every_node
from analyzer.signals.placement.nodes import node_index
from analyzer.signals.placement.obstacle import Obstacle
from analyzer.signals.placement.pods import best_shown, requests_of
from analyzer.signals.placement.scheduler import parse_reasons, scheduler_verdict

from .explanation import Explanation

_LABEL_RULES: dict[str | None, str] = {
    "node-selector": "node selector",
    "node-affinity": "node affinity",
    "labels": "node selector or affinity",
}
_CLOSED = {"cordoned": "cordoned", "taint": "tainted"}


def explain_cordoned(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    evidence = _cite_nodes(pod, obstacle, "cordoned")
    return Explanation(problem="the usable nodes are cordoned", evidence=evidence, shared="cordon")


def explain_taint(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    taint = obstacle.detail
    if obstacle.is_node_down:
        problem = "the usable nodes are not Ready"
    elif taint:
        problem = f"the taint {taint} is not tolerated"
    else:
        problem = "the nodes have taints that are not tolerated"
    return Explanation(
        problem=problem,
        evidence=_cite_nodes(pod, obstacle, f"tainted {taint}"),
        shared=taint and f"taint {taint.partition(':')[0]}",
        tags={"system-taint"} if (taint or "").startswith("node.") else set(),
    )


def explain_labels(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    what = _LABEL_RULES[obstacle.cause]
    labels = node_index(pod.snapshot).labelled_like(obstacle.detail or "")
    evidence = [
        node.cite("Nodes", f"{key} is {listed(values)}" if values else f"none has the label {key}")
        for key, (node, values) in labels.items()
    ]
    return Explanation(
        problem=f"no usable node matches the {what} {obstacle.detail or ''}".rstrip(),
        evidence=evidence[:2],
        shared=obstacle.detail and f"labels {obstacle.detail}",
        tags={"node-labels"},
    )


def explain_labels_or_closed(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    verdict = scheduler_verdict(pod)
    filters = {each.filter for each in parse_reasons((verdict and verdict["message"]) or "")[1]}
    closed = " or ".join(word for name, word in _CLOSED.items() if name in filters)
    wanted = obstacle.detail or "its node selector or affinity"
    problem = f"the nodes that match {wanted} are {closed}, or there are none"
    return Explanation(problem=problem, tags={"labels-unknown"})


def explain_resources(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    resource, index = obstacle.detail or "", node_index(pod.snapshot)
    request = requests_of(pod).get(resource)
    largest = index.largest(obstacle.nodes, resource)
    if request and largest and exceeds_every_node(pod, obstacle.nodes, resource):
        return _never_fits(_amount(resource, request), resource, largest)
    evidence = []
    if request and resource != "pods":
        evidence.append(best_shown(pod).cite("Requests", _amount(resource, request)))
    if node := index.roomiest(obstacle.nodes, resource):
        free, total = index.free(node, resource) or 0, index.allocatable(node, resource) or 0
        note = f"{node.name} has the most room: {_amount(resource, free)} free of "
        if request and free >= request:  # Pods that the input lacks must hold the rest.
            note = f"not all pods of {node.name} are in the input; it has "
        evidence.append(node.cite("Nodes", note + _amount(resource, total)))
    problem = f"no usable node has enough free {resource}"
    return Explanation(
        problem="too many pods on the usable nodes" if resource == "pods" else problem,
        evidence=evidence,
        nodes=[node] if node else (),
        shared=f"free {resource}",
        tags={"no-room"} if resource != "pods" else set(),
    )


def _never_fits(request: str, resource: str, largest: KubeObject) -> Explanation:
    if total := node_index(largest.snapshot).allocatable(largest, resource):
        problem = f"it requests {request}, more than any usable node has"
        note = f"the largest, {largest.name}, has {_amount(resource, total)} in all"
    else:
        problem, note = f"it requests {request}, which no usable node has", f"none has {resource}"
    evidence = [largest.cite("Nodes", note)]
    return Explanation(problem=problem, evidence=evidence, nodes=[largest], tags={"never-fits"})


def _amount(resource: str, amount: float) -> str:
    """Return `0.25 cpu`, `1.5Gi memory` or `2 nvidia.com/gpu`."""
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        unit, scale = ("Gi", 2**30) if amount >= 2**30 else ("Mi", 2**20)
        return f"{round(amount / scale, 2):g}{unit} {resource}"
    return f"{round(amount, 3):g} {resource}"


def _cite_nodes(pod: KubeObject, obstacle: Obstacle, what: str) -> list[Evidence]:
    nodes = node_index(pod.snapshot).in_order(obstacle.nodes)
    names = listed([each.name or "" for each in nodes])
    return [each.cite("Nodes", f"{names}: {what}") for each in nodes[:1]]
