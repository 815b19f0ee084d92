"""A period in which etcd had no quorum, or may have had none."""

from dataclasses import dataclass
from datetime import datetime

from analyzer.schema.detection import Confidence, Evidence
from analyzer.signals.episodes import may_overlap
from analyzer.signals.etcd.members import Member

INSIDE, OUTSIDE = frozenset({"inside"}), frozenset({"outside"})


@dataclass(frozen=True)
class Loss:
    """One sign of lost quorum, or all the signs of one period."""

    confidence: Confidence
    views: frozenset[str]
    """`inside`: a member had no leader. `outside`: a client reached no majority."""
    evidence: tuple[Evidence, ...]
    start: datetime | None = None
    end: datetime | None = None
    ongoing: bool | None = None
    members: tuple[Member, ...] = ()
    """The members that were unreachable or had no leader."""

    @property
    def seconds(self) -> float | None:
        return (self.end - self.start).total_seconds() if self.start and self.end else None

    @property
    def is_certain(self) -> bool:
        """True if it has a time and is at least probable, so that it explains what it overlaps."""
        return self.start is not None and self.confidence != "possible"

    def overlaps(self, start: datetime | None, end: datetime | None) -> bool:
        return may_overlap(self.start, self.end, start, end)
