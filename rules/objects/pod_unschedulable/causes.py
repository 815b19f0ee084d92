"""Put what keeps a pod from a node into words, with the objects that show it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from analyzer.rulekit import Evidence, KubeObject, Row, cite, span
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.scheduling import DEFAULT_SCHEDULER, GATED, IGNORED
from analyzer.signals.object_state import is_down
from analyzer.signals.placement.diagnosis import find_obstacle
from analyzer.signals.placement.nodes import node_index
from analyzer.signals.placement.obstacle import Obstacle
from analyzer.signals.placement.pods import best_shown
from analyzer.signals.placement.scheduler import without_preemption
from analyzer.signals.snapshot.memo import remembered

from . import neighbours, nodes
from .explanation import Explanation

_NO_REASON = "is Pending, and the input does not say why"
_FIXED_BY_A_NODE = (
    *("cordoned", "host-port", "pod-anti-affinity", "topology-spread", "volume-limit"),
    *("insufficient-cpu", "insufficient-memory", "insufficient-resource", "too-many-pods"),
)


@remembered
def explain(pod: KubeObject) -> Explanation:
    """Explain why a pod that is a root of the blocker graph has no node."""
    wait = blocker_graph(pod.snapshot.tables).waits[pod]
    if wait.state == GATED:
        return _gated(pod)
    if wait.state == IGNORED:
        return _ignored(pod)
    obstacle = find_obstacle(pod)
    said = without_preemption(wait.row["message"] or "") if wait.row else ""
    quoted = [cite(wait.row, "Scheduler", said)] if wait.row and said else []
    if obstacle.cause is None:
        return Explanation(
            problem="cannot be scheduled" if wait.row else _NO_REASON,
            evidence=quoted,
            tags={"other-reason" if said else "no-reason"},
        )

    found = _EXPLAINERS[obstacle.cause](pod, obstacle)
    tags = {*found.tags, *(["node-down"] if obstacle.is_node_down else [])}
    if (obstacle.cause in _FIXED_BY_A_NODE and "never-fits" not in tags) or obstacle.is_node_down:
        tags.add("needs-node")
    return replace(
        found,
        problem=f"cannot be scheduled: {found.problem}",
        evidence=[*quoted, *found.evidence, *_notes(pod, obstacle, wait.row)],
        cause=None if obstacle.cause in ("labels", "labels-or-closed") else obstacle.cause,
        detail=found.detail or obstacle.detail,
        nodes=found.nodes or node_index(pod.snapshot).in_order(obstacle.nodes)[:3],
        tags=tags,
        is_confirmed=bool(said and not obstacle.rival),
    )


def _notes(pod: KubeObject, obstacle: Obstacle, verdict: Row | None) -> Iterator[Evidence]:
    """Cite a node that is nearly usable, another possible cause, and the autoscaler's answer."""
    for node in obstacle.spares[:1]:
        state = "is not Ready" if is_down(node) else "is cordoned"
        yield replace(node.cite("Node", f"{node.name} might take it, but {state}"), inferred=True)
    if obstacle.rival and verdict and obstacle.cause != "labels-or-closed":
        doubt = f"if it is meant for the other nodes, the cause is: {obstacle.rival.text}"
        yield cite(verdict, "Or", doubt, inferred=True)
    if event := pod.event("NotTriggerScaleUp", "FailedScaleUp", "TriggeredScaleUp"):
        yield cite(event, "Autoscaler", event["message"])


def _gated(pod: KubeObject) -> Explanation:
    gates = ",".join(best_shown(pod)["scheduling_gates"] or ())
    gate = f"the gate {gates}" if gates else "a gate"
    return Explanation(
        problem=f"cannot be scheduled: held by {gate}",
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


def _plain(problem: str) -> Callable[[KubeObject, Obstacle], Explanation]:
    return lambda _, obstacle: Explanation(problem=problem, shared=obstacle.cause)


_EXPLAINERS: dict[str, Callable[[KubeObject, Obstacle], Explanation]] = {
    "cordoned": nodes.explain_cordoned,
    "taint": nodes.explain_taint,
    "labels": nodes.explain_labels,
    "labels-or-closed": nodes.explain_labels_or_closed,
    "node-selector": nodes.explain_labels,
    "node-affinity": nodes.explain_labels,
    "insufficient-cpu": nodes.explain_resources,
    "insufficient-memory": nodes.explain_resources,
    "insufficient-resource": nodes.explain_resources,
    "too-many-pods": nodes.explain_resources,
    "host-port": neighbours.explain_host_port,
    "pod-affinity": neighbours.explain_pod_affinity,
    "pod-anti-affinity": neighbours.explain_pod_affinity,
    "topology-spread": neighbours.explain_topology_spread,
    "volume-affinity": neighbours.explain_volume_affinity,
    "volume-in-use": neighbours.explain_volume_in_use,
    "volume-limit": _plain("the usable nodes cannot attach more volumes"),
    "volume-capacity": _plain("no usable node has enough free storage for a new volume"),
}
