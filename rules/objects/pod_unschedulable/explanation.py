"""What keeps a pod from a node, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from analyzer.rulekit import Evidence, KubeObject


@dataclass(frozen=True, kw_only=True)
class Explanation:
    problem: str
    """Completes a title that begins with the workload."""
    evidence: Sequence[Evidence] = ()
    cause: str | None = None
    detail: str | None = None
    nodes: Sequence[KubeObject] = ()
    shared: str | None = None
    """Names an obstacle that is not the workload's own, and so can hold up others too."""
    tags: set[str] = field(default_factory=set)
    is_confirmed: bool = False
