"""Choose the taint or the cordon to blame, where several close nodes to a pod."""

import re
from collections.abc import Sequence
from enum import IntEnum

from analyzer.signals.placement.nodes import CORDON, TaintGroups, only_control_plane
from analyzer.signals.placement.obstacle import NODE_DOWN_TAINT, Obstacle
from analyzer.signals.placement.scheduler import Reason


class TaintKind(IntEnum):
    """Why a node has a taint, from the kinds that are meant to end to those meant to stay."""

    NODE_DOWN = 0
    CORDON = 1
    NODE_CONDITION = 2
    CUSTOM = 3
    CONTROL_PLANE = 4


_CONTROL_PLANE_TAINT = re.compile(r"node-role\.kubernetes\.io/(?:master|control-?plane|etcd)\b")
_KINDS = {
    NODE_DOWN_TAINT: TaintKind.NODE_DOWN,
    re.compile(re.escape(CORDON)): TaintKind.CORDON,
    re.compile(r"node\.(?:cloudprovider\.)?kubernetes\.io/"): TaintKind.NODE_CONDITION,
    _CONTROL_PLANE_TAINT: TaintKind.CONTROL_PLANE,
}


def taint_kind(taint: str | None) -> TaintKind:
    """Return why a node has a taint. One that the message does not name counts as custom."""
    found = (kind for pattern, kind in _KINDS.items() if pattern.match(taint or ""))
    return next(found, TaintKind.CUSTOM)


def taint_of_nodes(groups: TaintGroups) -> Obstacle:
    """Blame the taint of the nodes that are the likeliest to be meant for the pod."""

    def rank(taints: tuple[str, ...]) -> tuple[bool, TaintKind, int]:
        nodes = groups[taints]
        return only_control_plane(nodes), max(map(taint_kind, taints)), -len(nodes)

    taints = min(groups, key=rank)
    taint, nodes = max(taints, key=taint_kind), groups[taints]
    if taint == CORDON:  # A node that is down is often cordoned too.
        taint = next(filter(NODE_DOWN_TAINT.match, taints), taint)
    return Obstacle("cordoned", None, nodes) if taint == CORDON else Obstacle("taint", taint, nodes)


def taint_in_message(reasons: Sequence[Reason]) -> Obstacle:
    """Blame one of the scheduler's reasons, where the input does not show the nodes' taints."""
    likely = [each for each in reasons if taint_kind(each.detail) != TaintKind.CONTROL_PLANE]
    first, *others = sorted(
        likely or reasons, key=lambda x: (taint_kind(x.detail) != TaintKind.NODE_DOWN, -x.count)
    )
    return Obstacle(first.filter, first.detail, rival=next(iter(others), None))
