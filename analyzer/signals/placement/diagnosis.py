"""Choose, among the scheduler's reasons, the one that keeps a pod off the nodes that it may use."""

import re
from collections.abc import Sequence
from dataclasses import replace

from analyzer.signals.placement.labels import avoided_workers, labels_or_taint, unmet_labels
from analyzer.signals.placement.nodes import (
    Nodes,
    TaintGroups,
    is_control_plane,
    node_index,
    only_control_plane,
)
from analyzer.signals.placement.obstacle import Obstacle
from analyzer.signals.placement.pods import (
    affinity_terms,
    bound_volumes,
    peers_of,
    requests_of,
    spec_value,
)
from analyzer.signals.placement.scheduler import UNKNOWN, Reason, parse_reasons, scheduler_verdict
from analyzer.signals.placement.taints import (
    TaintKind,
    taint_in_message,
    taint_kind,
    taint_of_nodes,
)
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.snapshot.memo import remembered

_RESOURCE_CAUSES = {
    "cpu": "insufficient-cpu",
    "memory": "insufficient-memory",
    "pods": "too-many-pods",
}
# Some releases say only this if a volume or an affinity names a node that does not exist.
_NO_SUCH_NODE = re.compile(r'nodeinfo not found for node name "([^"]+)')
_SPARES_TRIED = 10


@remembered
def find_obstacle(pod: KubeObject) -> Obstacle:
    """Work out the obstacle from the scheduler's message, the pod's spec and the nodes."""
    verdict = scheduler_verdict(pod)
    message = (verdict and verdict["message"]) or ""
    if gone := _NO_SUCH_NODE.search(message):
        cause = "volume-affinity" if pod.refers_to("claim") else "node-affinity"
        return Obstacle(cause, f"kubernetes.io/hostname={gone[1]}")
    total, reasons = parse_reasons(message)
    if message and (not reasons or reasons[-1].filter == UNKNOWN):
        return Obstacle(None)
    index = node_index(pod.snapshot)
    has_nodes = len(index.all) >= (total or 1)
    selected = index.selected_by(pod) if has_nodes else frozenset()
    filters = {each.filter for each in reasons}
    if has_nodes and not selected and ("labels" in filters or not reasons):
        return unmet_labels(pod)
    if reasons and reasons[-1].comes_after("labels"):
        return _past_labels(pod, reasons, selected)

    groups = index.by_taints(pod, selected)
    if groups and () not in groups and filters != {"labels"}:
        closed = avoided_workers(pod) or taint_of_nodes(groups)
        may_be_tolerated = not reasons and spec_value(pod, "tolerations") is None
        is_guess = closed.cause == "taint" and may_be_tolerated and not closed.is_node_down
        return Obstacle(None) if is_guess else closed
    if "labels" in filters:
        return labels_or_taint(pod, reasons, has_nodes=has_nodes)
    return taint_in_message(reasons) if reasons else _shortage(pod, groups.get((), frozenset()))


def exceeds_every_node(pod: KubeObject, nodes: Nodes, resource: str) -> bool:
    """Return True if the pod would not fit on any of the nodes even if they were empty."""
    index = node_index(pod.snapshot)
    if not (largest := index.largest(nodes, resource)):
        return False
    return requests_of(pod).get(resource, 0) > (index.allocatable(largest, resource) or 0)


def _past_labels(pod: KubeObject, reasons: Sequence[Reason], selected: Nodes) -> Obstacle:
    """Return the obstacle of a pod for which some open nodes have the right labels."""
    index = node_index(pod.snapshot)
    groups = index.by_taints(pod, selected)
    # If a volume or a peer ties the pod to some nodes, what matters is why those refuse it.
    if reasons[1:] and (tied := selected & _tied_to(pod, reasons[-1].filter)):
        tied_groups = index.by_taints(pod, tied)
        if () not in tied_groups:
            return taint_of_nodes(tied_groups)
        if reasons[-2].comes_after(UNKNOWN):
            groups, reasons = tied_groups, reasons[:-1]
    obstacle = _last_filter(pod, reasons, groups.get((), frozenset()))
    return replace(obstacle, spares=_spares(pod, obstacle, groups))


def _tied_to(pod: KubeObject, name: str) -> Nodes:
    """Return the nodes that pass the filter of volume or pod affinity, if the input shows that."""
    index = node_index(pod.snapshot)
    sets = []
    if name == "volume-affinity" and index.shows_labels:
        affinities = filter(None, (each["node_affinity"] for each in bound_volumes(pod)))
        sets = [index.matching_any(each) for each in affinities]
    if name == "pod-affinity":
        terms = affinity_terms(pod, anti=False)
        sets = [index.near(term["topology_key"], peers_of(pod, term)) for term in terms]
    return frozenset.intersection(*sets) if sets else frozenset()


def _last_filter(pod: KubeObject, reasons: Sequence[Reason], nodes: Nodes) -> Obstacle:
    """Return the reason of the nodes that passed the most filters."""
    last = reasons[-1].filter
    if last == "resources":
        short = [each for each in reasons if each.filter == last]
        worst = max(short, key=lambda x: (exceeds_every_node(pod, nodes, x.detail or ""), x.count))
        return _insufficient(worst.detail or "", nodes)
    cause = "volume-affinity" if last == "no-volume" else last
    is_tied = cause in ("volume-affinity", "pod-affinity")
    earlier = [each for each in reasons[:-1] if is_tied and each.comes_after(UNKNOWN)]
    return Obstacle(cause, nodes=nodes, rival=earlier[-1] if earlier else None)


def _shortage(pod: KubeObject, nodes: Nodes) -> Obstacle:
    """Blame a request that fits on none of the nodes, where the input lacks the message."""
    index = node_index(pod.snapshot)
    for resource, amount in requests_of(pod).items():
        roomiest = index.largest(nodes, resource) and index.roomiest(nodes, resource)
        if roomiest and amount > (index.free(roomiest, resource) or 0):
            return _insufficient(resource, nodes)
    return Obstacle(None)


def _insufficient(resource: str, nodes: Nodes) -> Obstacle:
    return Obstacle(_RESOURCE_CAUSES.get(resource, "insufficient-resource"), resource, nodes)


def _spares(pod: KubeObject, obstacle: Obstacle, groups: TaintGroups) -> list[KubeObject]:
    """Return some nodes that only a cordon or an outage keeps from taking the pod."""
    index, tied = node_index(pod.snapshot), _tied_to(pod, "volume-affinity")
    if obstacle.cause == "pod-affinity" or (obstacle.cause == "volume-affinity" and not tied):
        return []
    has_workers = not obstacle.nodes or not only_control_plane(obstacle.nodes)
    return [
        node
        for taints, nodes in groups.items()
        if taints and max(map(taint_kind, taints)) <= TaintKind.CORDON
        for node in index.in_order(nodes & tied if tied else nodes)[:_SPARES_TRIED]
        if index.has_room(node, pod) and not (has_workers and is_control_plane(node))
    ]
