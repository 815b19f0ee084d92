"""Group signs into stalls: one client on one host at one time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from .sign import HEARTBEAT, Kind, Sign, Weight

# Dumps round their waits to minutes, and tables their ages.
_SLACK = timedelta(minutes=2)
# client-go's authors have seen the kernel take this long.
_LONGEST = timedelta(minutes=30)
# Which kinds measure a length best. Either of the client's errors may have missed the start.
_MEASURE_RANK: dict[Kind, int] = {
    "audit-gap": 0,
    "gave-up": 1,
    "timeouts": 1,
    "not-ready": 2,
    "socket": 3,
    "stack": 4,
}


@dataclass
class Stall:
    signs: list[Sign] = field(default_factory=list)

    def first(self, name: str) -> Any:
        """Return a field's value in the first sign that shows it."""
        return next((v for sign in self.signs if (v := getattr(sign, name)) is not None), None)

    def best(self, kind: Kind) -> Sign | None:
        of_kind = (sign for sign in self.signs if sign.kind == kind)
        return max(of_kind, key=lambda sign: (sign.weight, sign.seconds or 0), default=None)

    def kinds(self, at_least: Weight = Weight.CONTEXT) -> set[Kind]:
        return {sign.kind for sign in self.signs if sign.weight >= at_least}

    @property
    def node(self) -> str | None:
        node: str | None = self.first("node")
        return node

    @property
    def is_heartbeat(self) -> bool:
        return bool(self.first("client") == HEARTBEAT)

    @property
    def is_cut_short(self) -> bool:
        return self.signs[0].cut_short

    @property
    def measure(self) -> Sign | None:
        """Return the sign that shows its length best: one that saw it end, or else the longest."""
        timed = sorted(
            (sign for sign in self.signs if sign.seconds), key=lambda sign: -(sign.seconds or 0)
        )
        if self.ongoing is False:
            timed.sort(key=lambda sign: (not sign.saw_end, _MEASURE_RANK[sign.kind]))
        return next(iter(timed), None)

    @property
    def ongoing(self) -> bool | None:
        states = {sign.ongoing for sign in self.signs}
        return False if False in states else True if True in states else None

    def can_include(self, sign: Sign) -> bool:
        for name in ("node", "address", "client", "to_api"):
            if None not in (pair := (self.first(name), getattr(sign, name))) and pair[0] != pair[1]:
                return False
        return any(_may_coincide(sign, other) for other in self.signs)


def _may_coincide(sign: Sign, other: Sign) -> bool:
    for inner, outer in ((sign, other), (other, sign)):
        whole = outer.ongoing is False and outer.seconds
        if whole and inner.ongoing and (inner.seconds or 0) > whole + 2 * _SLACK.total_seconds():
            return False
        begins = inner.start or inner.end
        # What a snapshot shows goes on after it, but for no longer than the kernel allows.
        if begins and outer.end and begins > outer.end + (_LONGEST if outer.ongoing else _SLACK):
            return False
    return True


def group_into_stalls(signs: Iterable[Sign]) -> list[Stall]:
    """Return the stalls that have at least a hint, or two signs that support each other."""
    by_node: defaultdict[str | None, list[Stall]] = defaultdict(list)
    ordered = sorted(signs, key=_most_specific_first)
    for sign in (each for each in ordered if not each.cut_short):
        pool = by_node[sign.node] if sign.node else list(chain(*by_node.values()))
        # Outages never join one another, and there can be very many of them.
        stall = None
        if sign.kind != "not-ready":
            # Pasted rows of an outage may not name their node.
            stall = _stall_of(sign, pool) or _stall_of(sign, by_node[None])
        if stall is None:
            by_node[sign.node].append(stall := Stall())
        stall.signs.append(sign)
    stalls = [
        stall
        for stall in chain(*by_node.values())
        if stall.kinds(Weight.HINT) or len(stall.kinds(Weight.SUPPORT)) > 1
    ]
    # A few timeouts at the end of a log prove nothing, so they stand alone or not at all.
    excerpts = [each for each in ordered if each.cut_short]
    return stalls + [
        Stall([each]) for each in excerpts if not any(s.can_include(each) for s in stalls)
    ]


def _most_specific_first(sign: Sign) -> tuple[bool, ...]:
    return sign.kind != "not-ready", sign.node is None, sign.client is None, sign.start is None


def _stall_of(sign: Sign, pool: list[Stall]) -> Stall | None:
    """Find a sign's stall. One that names no host needs candidates that are all on one node."""
    candidates = [stall for stall in pool if stall.can_include(sign)]
    same_address = [s for s in candidates if sign.address and s.first("address") == sign.address]
    same_folder = [s for s in candidates if _folder(sign) in map(_folder, s.signs)]
    suspected = [s for s in candidates if s.kinds(Weight.SUPPORT)]
    for near in (same_address, same_folder, suspected, candidates):
        if len({stall.node for stall in near}) == 1:
            return max(near, key=lambda stall: _overlap(sign, stall))
    return None


def _overlap(sign: Sign, stall: Stall) -> tuple[float, float]:
    start: datetime | None = stall.first("start")
    apart = abs((sign.start - start).total_seconds()) if sign.start and start else 0
    return -apart, stall.first("seconds") or 0


def _folder(sign: Sign) -> PurePosixPath:
    return PurePosixPath(sign.evidence[0].path).parent
