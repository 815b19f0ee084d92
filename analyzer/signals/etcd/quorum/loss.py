"""A period in which etcd had no quorum, or may have had none."""

from dataclasses import dataclass
from datetime import datetime

from analyzer.schema.detection import Confidence, Evidence
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.period import length, overlap

INSIDE, OUTSIDE = frozenset({"inside"}), frozenset({"outside"})


@dataclass(frozen=True)
class Loss:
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
        return length(self)

    overlaps = overlap
