"""Put what keeps a pod from a node into words, with the objects that show it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from analyzer.rulekit import Evidence, KubeObject, cite, counted, kinds, listed, span
from analyzer.signals.blockers import Wait
from analyzer.signals.blockers.scheduling import DEFAULT_SCHEDULER, GATED, IGNORED
from analyzer.signals.placement.attachments import claims_of, pods_using
from analyzer.signals.placement.nodes import node_index
from analyzer.signals.placement.obstacles import Obstacle, exceeds_every_node, find_obstacle
from analyzer.signals.placement.pods import (
    affinity_terms,
    best_shown,
    bound_volumes,
    host_ports,
    peers_of,
    pods_by_host_port,
    requests_of,
)
from analyzer.signals.placement.refusals import without_preemption

_CURED_BY_A_NODE = (
    *("cordoned", "host-port", "pod-anti-affinity", "topology-spread", "volume-limit"),
    *("insufficient-cpu", "insufficient-memory", "insufficient-resource", "too-many-pods"),
)


@dataclass(frozen=True, kw_only=True)
class Explanation:
    problem: str
    """Completes a title that begins with the workload."""
    evidence: Sequence[Evidence] = ()
    cause: str | None = None
    detail: str | None = None
    nodes: Sequence[KubeObject] = ()
    shared: str | None = None
    """Names an obstacle that is not the workload's own, so that others can be behind it too."""
    tags: set[str] = field(default_factory=set)
    is_confirmed: bool = False


def explain(pod: KubeObject, wait: Wait) -> Explanation:
    if wait.state == GATED:
        return _gated(pod)
    if wait.state == IGNORED:
        return _ignored(pod)
    obstacle = find_obstacle(pod)
    said = without_preemption(wait.row["message"] or "") if wait.row else ""
    quoted = [cite(wait.row, "Scheduler", said)] if wait.row and said else []
    if obstacle.cause is None:
        problem = (
            "cannot be scheduled" if wait.row else "is Pending, and the input does not say why"
        )
        tag = "other-reason" if said else "no-reason"
        return Explanation(problem=problem, evidence=quoted, tags={tag})

    found = _EXPLAINERS[obstacle.cause](pod, obstacle)
    tags = {*found.tags, *(["node-down"] if obstacle.is_node_down else [])}
    if (obstacle.cause in _CURED_BY_A_NODE and "never-fits" not in tags) or obstacle.is_node_down:
        tags.add("needs-node")
    notes = [_spare(each) for each in obstacle.spares[:1]]
    if obstacle.rival and wait.row:
        doubt = f"if it is meant for the other nodes, the cause is: {obstacle.rival.text}"
        notes.append(cite(wait.row, "Or", doubt, inferred=True))
    if event := pod.event("NotTriggerScaleUp", "FailedScaleUp", "TriggeredScaleUp"):
        notes.append(cite(event, "Autoscaler", event["message"]))
    return replace(
        found,
        problem=f"cannot be scheduled: {found.problem}",
        evidence=[*quoted, *found.evidence, *notes],
        cause=None if obstacle.cause == "labels" else obstacle.cause,
        detail=found.detail or obstacle.detail,
        nodes=found.nodes or node_index(pod.snapshot).in_order(obstacle.nodes)[:3],
        tags=tags,
        is_confirmed=bool(said and not obstacle.rival),
    )


def _gated(pod: KubeObject) -> Explanation:
    gates = ",".join(best_shown(pod)["scheduling_gates"] or ())
    return Explanation(
        problem=f"cannot be scheduled: held by {f'the gate {gates}' if gates else 'a gate'}",
        cause="scheduling-gate",
        detail=gates or None,
        shared=f"gate {gates}" if gates else None,
        is_confirmed=True,
    )


def _ignored(pod: KubeObject) -> Explanation:
    name = pod["scheduler"] or pod.workload["scheduler"]
    evidence = [pod.cite("Silence", "no PodScheduled condition and no event from a scheduler")]
    is_default = name in (None, DEFAULT_SCHEDULER)
    leases = pod.snapshot.listed("Lease") if is_default else ()
    for lease in (each for each in leases if each.name == "kube-scheduler" and each["renewed"]):
        ago = span(lease.seconds_since(lease["renewed"]) or 0)
        evidence.append(lease.cite("Lease", f"kube-scheduler last renewed it {ago} ago"))
    return Explanation(
        problem=f"cannot be scheduled: {name or 'the scheduler'} has not looked at it",
        evidence=evidence,
        cause="no-scheduler",
        detail=name,
        shared=f"scheduler {name or DEFAULT_SCHEDULER}",
        tags={"no-default-scheduler"} if is_default else set(),
    )


def _spare(node: KubeObject) -> Evidence:
    state = "is cordoned" if node["ready"] in ("True", None) else "is not Ready"
    return replace(node.cite("Node", f"{node.name} might take it, but {state}"), inferred=True)


def _cite_nodes(pod: KubeObject, obstacle: Obstacle, what: str) -> list[Evidence]:
    nodes = node_index(pod.snapshot).in_order(obstacle.nodes)
    names = [each.name or "" for each in nodes[:3]]
    more = [f"{len(nodes) - 3} more"] if nodes[3:] else []
    return [each.cite("Nodes", f"{listed(names + more, most=4)}: {what}") for each in nodes[:1]]


def _cordoned(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    evidence = _cite_nodes(pod, obstacle, "cordoned")
    return Explanation(problem="the usable nodes are cordoned", evidence=evidence, shared="cordon")


def _taint(pod: KubeObject, obstacle: Obstacle) -> Explanation:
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


def _labels(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    what = {"node-selector": "node selector", "node-affinity": "node affinity"}.get(
        obstacle.cause or "", "node selector or affinity"
    )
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


def _resources(pod: KubeObject, obstacle: Obstacle) -> Explanation:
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
    problem = "too many pods on the usable nodes" if resource == "pods" else None
    return Explanation(
        problem=problem or f"no usable node has enough free {resource}",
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


def _host_port(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    ports, users = host_ports(best_shown(pod)), pods_by_host_port(pod.snapshot)
    taken = [port for port in ports if port in users] or ports
    name = ", ".join(taken)
    return Explanation(
        problem=f"{f'host port {name}' if name else 'a host port'} is taken on every usable node",
        evidence=[_cite_pods("Taken by", users[port]) for port in taken[:1] if port in users],
        detail=name or None,
    )


def _cite_pods(label: str, pods: Sequence[KubeObject]) -> Evidence:
    more = f", and {counted(len(pods) - 1, 'more pod')}" if pods[1:] else ""
    return pods[0].cite(label, f"{pods[0].name} on {pods[0]['node']}{more}")


def _pod_affinity(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    is_anti = obstacle.cause == "pod-anti-affinity"
    what = "pod anti-affinity" if is_anti else "pod affinity"
    terms = affinity_terms(pod, anti=is_anti)
    # Anti-affinity fails on a term that has peers, and affinity on one that has none.
    term = max(terms, key=lambda each: bool(peers_of(pod, each)) == is_anti, default=None)
    if term is None:
        return Explanation(problem=f"{what} rules out every usable node")
    selector, peers = ",".join(term["selector"] or ()), peers_of(pod, term)
    rule = f"{'no' if is_anti else 'a'} pod with {selector} in the same {term['topology_key']}"
    evidence = [cite(term, "Requires", rule)]
    if peers:
        evidence.append(_cite_pods("Such pods", peers))
    elif not is_anti:
        evidence.append(cite(term, "Such pods", "the input shows none on a node", inferred=True))
    problem = f"{what} to {selector} rules out every usable node"
    return Explanation(problem=problem, evidence=evidence, detail=selector)


def _topology_spread(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    terms = [each for each in best_shown(pod).rows(kinds.TOPOLOGY_SPREADS) if each["required"]]
    index, evidence = node_index(pod.snapshot), []
    for term in terms:
        key = term["topology_key"] or ""
        note = f"a skew of at most {term['max_skew']} over {key}"
        if index.all and index.shows_labels:
            counts = index.spread(key, index.selected_by(pod), peers_of(pod, term))
            shown = listed([f"{count} in {value}" for value, count in counts], most=4)
            note += f"; now {shown}" if counts else ", a label that no usable node has"
        evidence.append(cite(term, "Requires", note))
    keys = listed([each["topology_key"] or "" for each in terms])
    problem = f"the topology spread {f'over {keys} ' if keys else ''}cannot be kept"
    return Explanation(problem=problem, evidence=evidence, detail=keys or None)


def _volume_affinity(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    pinned = [each for each in bound_volumes(pod) if each["node_affinity"]]
    notes = [(x, f"{x.name} needs a node with {' or '.join(x['node_affinity'])}") for x in pinned]
    return Explanation(
        problem="no usable node can reach the volume",
        evidence=[volume.cite("Volume", note) for volume, note in notes],
        detail=pinned[0].name if pinned else None,
    )


def _volume_in_use(pod: KubeObject, obstacle: Obstacle) -> Explanation:
    claims = [x for x in claims_of(pod) if "ReadWriteOncePod" in (x["access_modes"] or ())]
    users = [each for claim in claims for each in pods_using(claim) if each["node"]]
    evidence = [_cite_pods("Used by", users)] if users else []
    return Explanation(problem="another pod has the volume for itself", evidence=evidence)


def _plain(problem: str) -> Callable[[KubeObject, Obstacle], Explanation]:
    return lambda _, obstacle: Explanation(problem=problem, shared=obstacle.cause)


_EXPLAINERS: dict[str, Callable[[KubeObject, Obstacle], Explanation]] = {
    "cordoned": _cordoned,
    "taint": _taint,
    "labels": _labels,
    "node-selector": _labels,
    "node-affinity": _labels,
    "insufficient-cpu": _resources,
    "insufficient-memory": _resources,
    "insufficient-resource": _resources,
    "too-many-pods": _resources,
    "host-port": _host_port,
    "pod-affinity": _pod_affinity,
    "pod-anti-affinity": _pod_affinity,
    "topology-spread": _topology_spread,
    "volume-affinity": _volume_affinity,
    "volume-in-use": _volume_in_use,
    "volume-limit": _plain("the usable nodes cannot attach more volumes"),
    "volume-capacity": _plain("no usable node has enough free storage for a new volume"),
}
