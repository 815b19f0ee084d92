"""A goroutine that may hold a lock, and the strength of the evidence."""

from dataclasses import dataclass
from enum import IntEnum

from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Call
from analyzer.signals.locks.holder_heuristics import WAITING_NAMES


class Rank(IntEnum):
    """How strong the evidence is that a candidate holds the lock."""

    NEARBY = 1
    """Only near the waiters, such as in the same source file."""
    WEAK = 2
    PLAUSIBLE = 3
    """Enough to be named as the holder if no other goroutine fits."""
    LIKELY = 4
    STRONG = 5


@dataclass(frozen=True, eq=False)
class HolderCandidate:
    """A goroutine that may hold a lock, and the reason."""

    goroutine: Goroutine
    depth: int
    """The depth of the frame that would have taken the lock."""
    rank: Rank
    reason: str
    past_lock: bool = False
    """Whether it is further down a function in which the waiters ask for the lock."""
    same_object: bool = False
    reenters: bool = False
    """Whether it is a waiter that may have taken the lock before it asked for it again."""

    @property
    def call(self) -> Call:
        return self.goroutine.trace.calls[self.depth]

    @property
    def is_waiting_method(self) -> bool:
        return bool(self.call.name_words & WAITING_NAMES)
