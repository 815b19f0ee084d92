"""Choose, among the scheduler's reasons, the one that keeps a pod off the nodes that it may use."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from analyzer.kinds import selectors
from analyzer.signals.placement.nodes import CORDON, Nodes, node_index
from analyzer.signals.placement.pods import (
    affinity_terms,
    bound_volumes,
    peers_of,
    requests_of,
    spec_value,
)
from analyzer.signals.placement.refusals import UNKNOWN, Refusal, parse_refusals, scheduler_verdict
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.snapshot.memo import remembered

_RESOURCE_CAUSES = {
    "cpu": "insufficient-cpu",
    "memory": "insufficient-memory",
    "pods": "too-many-pods",
}
_CONTROL_PLANE = re.compile(r"node-role\.kubernetes\.io/(?:master|control-?plane|etcd)\b")
_NODE_DOWN = re.compile(r"node\.kubernetes\.io/(?:not-ready|unreachable)\b")
# Some releases say only this if a volume or an affinity names a node that does not exist.
_NO_SUCH_NODE = re.compile(r'nodeinfo not found for node name "([^"]+)')
# From the taints that are meant to pass to those that are meant to stay.
_DOWN, _CORDONED, _CONDITION, _CUSTOM, _RESERVED = range(5)
_PERMANENCE = {
    _NODE_DOWN: _DOWN,
    re.compile(re.escape(CORDON)): _CORDONED,
    re.compile(r"node\.(?:cloudprovider\.)?kubernetes\.io/"): _CONDITION,
    _CONTROL_PLANE: _RESERVED,
}
_SPARES_TRIED = 10


@dataclass(frozen=True)
class Obstacle:
    """What keeps a pod from being scheduled."""

    cause: str | None
    """`labels` if the input does not tell the node selector from the node affinity."""
    detail: str | None = None
    """The resource, the taint, or the requirement that no node meets."""
    nodes: Nodes = frozenset()
    """The nodes that the pod would use otherwise."""
    spares: Sequence[KubeObject] = ()
    """A few nodes that could take the pod, if they were not cordoned or down."""
    rival: Refusal | None = None
    """Another reason that may be the one that matters."""

    @property
    def is_node_down(self) -> bool:
        return self.cause == "taint" and bool(_NODE_DOWN.match(self.detail or ""))


@remembered
def find_obstacle(pod: KubeObject) -> Obstacle:
    """Work out the obstacle from the scheduler's message, the pod's spec and the nodes."""
    verdict = scheduler_verdict(pod)
    message = (verdict and verdict["message"]) or ""
    total, refusals = parse_refusals(message)
    if gone := _NO_SUCH_NODE.search(message):
        cause = "volume-affinity" if pod.refers_to("claim") else "node-affinity"
        return Obstacle(cause, f"kubernetes.io/hostname={gone[1]}")
    if message and (not refusals or refusals[-1].filter == UNKNOWN):
        return Obstacle(None)
    index = node_index(pod.snapshot)
    has_nodes = len(index.all) >= (total or 1)
    selected = index.selected_by(pod) if has_nodes else frozenset()
    filters = {each.filter for each in refusals}
    if has_nodes and not selected and ("labels" in filters or not refusals):
        return _unmet_labels(pod)

    tolerations = spec_value(pod, "tolerations")
    groups = index.by_taints(selected, tuple(tolerations or ()))
    # If a volume or a peer ties the pod to some nodes, what matters is why those refuse it.
    if refusals[1:] and (tied := selected & _tied_to(pod, refusals[-1].filter)):
        tied_groups = index.by_taints(tied, tuple(tolerations or ()))
        if () not in tied_groups:
            return _closed(tied_groups)
        if refusals[-2].comes_after(UNKNOWN):
            groups, refusals = tied_groups, refusals[:-1]
    open_nodes = groups.get((), frozenset())
    if refusals and refusals[-1].comes_after("labels"):
        return _with_spares(pod, _last_filter(pod, refusals, open_nodes), groups)
    if groups and not open_nodes and filters != {"labels"}:
        closed = _avoided_workers(pod) or _closed(groups)
        is_guess = closed.cause == "taint" and not refusals and tolerations is None
        return Obstacle(None) if is_guess and not closed.is_node_down else closed
    if "labels" in filters:
        if among_shown := _closed_among_shown(pod, refusals):
            return among_shown
        closed_nodes = (nodes for taints, nodes in groups.items() if taints)
        if has_nodes and index.shows_taints and all(map(_only_control_plane, closed_nodes)):
            refusals = refusals[-1:]  # The other reasons are only about the control plane.
        return _unknown_labels(pod, refusals, is_selector_met=has_nodes and index.shows_labels)
    return _named_taint(refusals) if refusals else _shortage(pod, open_nodes)


def _closed_among_shown(pod: KubeObject, refusals: Sequence[Refusal]) -> Obstacle | None:
    """Blame the nodes that meet the pod's selector, where the input shows only some of either."""
    index = node_index(pod.snapshot)
    selector = spec_value(pod, "node_selector")
    if not selector or not (wanted := index.shown_to_match(selector)):
        return None
    groups = index.by_taints(wanted, tuple(spec_value(pod, "tolerations") or ()))
    if () not in groups:
        closed = _closed(groups)
        return closed if any(each.filter == closed.cause for each in refusals) else None
    # A table shows no taints, but the scheduler counts more than those of the control plane.
    tainted = [each for each in refusals if each.filter == "taint"]
    expected = wanted | {x for x in index.all if _is_control_plane(x) and not x["unschedulable"]}
    if index.shows_taints or sum(each.count for each in tainted) < len(expected):
        return None
    words = set(re.findall(r"[\w./-]+", ",".join(selector)))
    alike = [x for x in tainted if not words.isdisjoint(re.split("[=:]", x.detail or ""))]
    return replace(_named_taint(alike or tainted), nodes=wanted)


def _tied_to(pod: KubeObject, name: str) -> Nodes:
    """Return the nodes that pass the filter of volume or pod affinity, if the input shows that."""
    index = node_index(pod.snapshot)
    sets = []
    if name == "volume-affinity" and index.shows_labels:
        affinities = filter(None, (each["node_affinity"] for each in bound_volumes(pod)))
        sets = [index.matching_any(each) for each in affinities]
    if name == "pod-affinity":
        sets = [
            index.near(term["topology_key"], peers_of(pod, term))
            for term in affinity_terms(pod, anti=False)
        ]
    return frozenset.intersection(*sets) if sets else frozenset()


def _unmet_labels(pod: KubeObject) -> Obstacle:
    """Name the part of the selector or affinity that no node meets."""
    index = node_index(pod.snapshot)
    cause, required = "node-selector", spec_value(pod, "node_selector") or []
    if index.matching(required):
        terms = spec_value(pod, "node_affinity")
        if len(terms) > 1:
            return Obstacle("node-affinity", " or ".join(terms))
        cause, required = "node-affinity", [*selectors.requirements(terms[0]), *required]
    unmet = [each for each in required if not index.meeting(each)]
    return Obstacle(cause, ",".join(unmet or required))


def _avoided_workers(pod: KubeObject) -> Obstacle | None:
    """Blame an affinity such as `pool notin (a)` that leaves the pod only the control plane."""
    index = node_index(pod.snapshot)
    terms = spec_value(pod, "node_affinity") or ()
    for each in (x for term in terms for x in selectors.requirements(term)):
        is_negative = each.startswith("!") or " notin " in each
        if is_negative and (left := index.meeting(each)) != index.all and _only_control_plane(left):
            return Obstacle("node-affinity", each)
    return None


def _only_control_plane(nodes: Nodes) -> bool:
    return all(map(_is_control_plane, nodes))


def _unknown_labels(
    pod: KubeObject, refusals: Sequence[Refusal], *, is_selector_met: bool
) -> Obstacle:
    """Blame the labels where the input lacks the nodes or a part of the pod's spec."""
    selector, affinity = spec_value(pod, "node_selector"), spec_value(pod, "node_affinity")
    barred = [x for x in refusals if x.filter != "labels"]
    barred = [x for x in barred if _permanence(x.detail or "") != _RESERVED]
    wanted = set(re.findall(r"[\w./-]+", ",".join([*(selector or ()), *(affinity or ())])))
    for each in barred:  # A dedicated node usually has a label and a taint with the same key.
        if each.detail and each.detail.partition("=")[0] in wanted:
            return Obstacle("taint", each.detail, rival=refusals[-1])
    rival = max(barred, key=lambda each: each.count, default=None)
    if selector and not affinity and not is_selector_met:
        return Obstacle("node-selector", ",".join(selector), rival=rival)
    if selector == [] or (selector and is_selector_met):
        return Obstacle("node-affinity", " or ".join(affinity or ()) or None, rival=rival)
    return Obstacle("labels", rival=rival)


def _last_filter(pod: KubeObject, refusals: Sequence[Refusal], nodes: Nodes) -> Obstacle:
    """Return the reason of the nodes that passed the most filters."""
    last = [each for each in refusals if each.filter == refusals[-1].filter]
    if last[0].filter != "resources":
        cause = "volume-affinity" if last[0].filter == "no-volume" else last[0].filter
        is_tied = cause in ("volume-affinity", "pod-affinity")
        earlier = [each for each in refusals[:-1] if is_tied and each.comes_after(UNKNOWN)]
        return Obstacle(cause, nodes=nodes, rival=earlier[-1] if earlier else None)
    worst = max(last, key=lambda x: (exceeds_every_node(pod, nodes, x.detail or ""), x.count))
    return _insufficient(worst.detail or "", nodes)


def exceeds_every_node(pod: KubeObject, nodes: Nodes, resource: str) -> bool:
    """Return True if the pod would not fit on any of the nodes even if they were empty."""
    index = node_index(pod.snapshot)
    if not (largest := index.largest(nodes, resource)):
        return False
    return requests_of(pod).get(resource, 0) > (index.allocatable(largest, resource) or 0)


def _shortage(pod: KubeObject, nodes: Nodes) -> Obstacle:
    index = node_index(pod.snapshot)
    for resource, amount in requests_of(pod).items():
        roomiest = index.largest(nodes, resource) and index.roomiest(nodes, resource)
        if roomiest and amount > (index.free(roomiest, resource) or 0):
            return _insufficient(resource, nodes)
    return Obstacle(None)


def _insufficient(resource: str, nodes: Nodes) -> Obstacle:
    return Obstacle(_RESOURCE_CAUSES.get(resource, "insufficient-resource"), resource, nodes)


def _closed(groups: Mapping[tuple[str, ...], Nodes]) -> Obstacle:
    """Blame the taint of the nodes that are the most likely to be meant for the pod."""

    def rank(taints: tuple[str, ...]) -> tuple[bool, int, int]:
        nodes = groups[taints]
        return _only_control_plane(nodes), max(map(_permanence, taints)), -len(nodes)

    taints = min(groups, key=rank)
    taint = max(taints, key=_permanence)
    if taint == CORDON:  # A node that is down is often cordoned too.
        taint = next(filter(_NODE_DOWN.match, taints), taint)
    nodes = groups[taints]
    return Obstacle("cordoned", None, nodes) if taint == CORDON else Obstacle("taint", taint, nodes)


def _named_taint(refusals: Sequence[Refusal]) -> Obstacle:
    likely = [each for each in refusals if not _CONTROL_PLANE.match(each.detail or "")]
    first, *others = sorted(
        likely or refusals, key=lambda x: (not _NODE_DOWN.match(x.detail or ""), -x.count)
    )
    return Obstacle(first.filter, first.detail, rival=next(iter(others), None))


def _with_spares(
    pod: KubeObject, obstacle: Obstacle, groups: Mapping[tuple[str, ...], Nodes]
) -> Obstacle:
    """Add the nodes that only a cordon or an outage keeps from taking the pod."""
    if obstacle.cause == "pod-affinity":
        return obstacle
    index = node_index(pod.snapshot)
    tied = _tied_to(pod, "volume-affinity")
    if obstacle.cause == "volume-affinity" and not tied:
        return obstacle
    has_workers = not obstacle.nodes or not _only_control_plane(obstacle.nodes)
    spares = [
        node
        for taints, nodes in groups.items()
        if taints and max(map(_permanence, taints)) <= _CORDONED
        for node in index.in_order(nodes & tied if tied else nodes)[:_SPARES_TRIED]
        if index.has_room(node, pod) and not (has_workers and _is_control_plane(node))
    ]
    return replace(obstacle, spares=spares)


def _permanence(taint: str) -> int:
    return next((rank for pattern, rank in _PERMANENCE.items() if pattern.match(taint)), _CUSTOM)


def _is_control_plane(node: KubeObject) -> bool:
    roles = set(node["roles"] or ())
    return "worker" not in roles and not roles.isdisjoint({"master", "control-plane"})
