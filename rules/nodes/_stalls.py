"""Clues gathered into stalls: one client on one host at one time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from ._clue import HEARTBEAT, Clue, Kind, Weight

# Dumps round their waits to minutes, and tables their ages.
_SLACK = timedelta(minutes=2)
# client-go's authors have seen the kernel take this long.
_LONGEST = timedelta(minutes=30)
# As measures of a length. The client's two errors rank alike: either may have missed the start.
_INEXACTNESS: dict[Kind, int] = {
    "audit-gap": 0,
    "gave-up": 1,
    "timeouts": 1,
    "not-ready": 2,
    "socket": 3,
    "stack": 4,
}


@dataclass
class Stall:
    clues: list[Clue] = field(default_factory=list)

    def first(self, name: str) -> Any:
        """A field's value in the first clue that shows it."""
        return next((v for clue in self.clues if (v := getattr(clue, name)) is not None), None)

    def best(self, kind: Kind) -> Clue | None:
        of_kind = (clue for clue in self.clues if clue.kind == kind)
        return max(of_kind, key=lambda clue: (clue.weight, clue.seconds or 0), default=None)

    def kinds(self, at_least: Weight = Weight.CONTEXT) -> set[Kind]:
        return {clue.kind for clue in self.clues if clue.weight >= at_least}

    @property
    def node(self) -> str | None:
        node: str | None = self.first("node")
        return node

    @property
    def is_heartbeat(self) -> bool:
        return bool(self.first("client") == HEARTBEAT)

    @property
    def is_cut_short(self) -> bool:
        return self.clues[0].cut_short

    @property
    def measure(self) -> Clue | None:
        """The clue that shows its length best: one that saw it end, or else the longest."""
        timed = sorted((c for c in self.clues if c.seconds), key=lambda c: -(c.seconds or 0))
        if self.ongoing is False:
            timed.sort(key=lambda clue: (not clue.saw_end, _INEXACTNESS[clue.kind]))
        return next(iter(timed), None)

    @property
    def ongoing(self) -> bool | None:
        states = {clue.ongoing for clue in self.clues}
        return False if False in states else True if True in states else None

    def admits(self, clue: Clue) -> bool:
        for name in ("node", "address", "client", "to_api"):
            if None not in (pair := (self.first(name), getattr(clue, name))) and pair[0] != pair[1]:
                return False
        return any(_may_coincide(clue, other) for other in self.clues)


def _may_coincide(clue: Clue, other: Clue) -> bool:
    for inner, outer in ((clue, other), (other, clue)):
        whole = outer.ongoing is False and outer.seconds
        if whole and inner.ongoing and (inner.seconds or 0) > whole + 2 * _SLACK.total_seconds():
            return False
        begins = inner.start or inner.end
        # What a snapshot shows goes on after it, but for no longer than the kernel allows.
        if begins and outer.end and begins > outer.end + (_LONGEST if outer.ongoing else _SLACK):
            return False
    return True


def gather(clues: Iterable[Clue]) -> list[Stall]:
    """The stalls for which there is at least a hint, or two clues that back each other."""
    by_node: defaultdict[str | None, list[Stall]] = defaultdict(list)
    ordered = sorted(clues, key=_most_specific_first)
    for clue in (each for each in ordered if not each.cut_short):
        pool = by_node[clue.node] if clue.node else list(chain(*by_node.values()))
        # Outages never join one another, and there can be very many of them.
        stall = None
        if clue.kind != "not-ready":
            # Pasted rows of an outage may not name their node.
            stall = _home(clue, pool) or _home(clue, by_node[None])
        if stall is None:
            by_node[clue.node].append(stall := Stall())
        stall.clues.append(clue)
    stalls = [
        stall
        for stall in chain(*by_node.values())
        if stall.kinds(Weight.HINT) or len(stall.kinds(Weight.BACKING)) > 1
    ]
    # A few timeouts at the end of a log prove nothing, so they stand alone or not at all.
    excerpts = [each for each in ordered if each.cut_short]
    return stalls + [Stall([each]) for each in excerpts if not any(s.admits(each) for s in stalls)]


def _most_specific_first(clue: Clue) -> tuple[bool, ...]:
    return clue.kind != "not-ready", clue.node is None, clue.client is None, clue.start is None


def _home(clue: Clue, pool: list[Stall]) -> Stall | None:
    """A dump or a socket often lacks a host's name; it then needs an unambiguous neighbour."""
    candidates = [stall for stall in pool if stall.admits(clue)]
    same_address = [s for s in candidates if clue.address and s.first("address") == clue.address]
    same_folder = [s for s in candidates if _folder(clue) in map(_folder, s.clues)]
    suspects = [s for s in candidates if s.kinds(Weight.BACKING)]
    for near in (same_address, same_folder, suspects, candidates):
        if len({stall.node for stall in near}) == 1:
            return max(near, key=lambda stall: _overlap(clue, stall))
    return None


def _overlap(clue: Clue, stall: Stall) -> tuple[float, float]:
    start: datetime | None = stall.first("start")
    apart = abs((clue.start - start).total_seconds()) if clue.start and start else 0
    return -apart, stall.first("seconds") or 0


def _folder(clue: Clue) -> PurePosixPath:
    return PurePosixPath(clue.evidence[0].path).parent
