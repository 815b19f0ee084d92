"""What keeps a pod from being scheduled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.signals.placement.nodes import Nodes
from analyzer.signals.placement.scheduler import Reason
from analyzer.signals.snapshot import KubeObject

NODE_DOWN_TAINT = re.compile(r"node\.kubernetes\.io/(?:not-ready|unreachable)\b")


@dataclass(frozen=True)
class Obstacle:
    cause: str | None
    """A cause of `pod-unschedulable`, or one of two that stand for a choice that is still open.

    `labels` is the node selector or the node affinity. `labels-or-closed` is those, or else what
    `rival` says of the nodes that they may select.
    """
    detail: str | None = None
    """The resource, the taint, or the requirement that no node meets."""
    nodes: Nodes = frozenset()
    """The nodes that the pod would use otherwise."""
    spares: Sequence[KubeObject] = ()
    """A few nodes that could take the pod, if they were not cordoned or down."""
    rival: Reason | None = None
    """Another reason that may be the one that matters."""

    @property
    def is_node_down(self) -> bool:
        return self.cause == "taint" and bool(NODE_DOWN_TAINT.match(self.detail or ""))
