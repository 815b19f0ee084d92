"""Group signs into stalls. A stall is one client on one host at one time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain
from posixpath import dirname

from .sign import KUBELET, Kind, Sign, Weight

# Dumps round their waits to minutes, and tables their ages.
_ROUNDING = timedelta(minutes=2)
# client-go's authors have seen the kernel take this long.
_LONGEST_STALL = timedelta(minutes=30)


class Stall:
    """Signs that show one client waiting on one connection."""

    def __init__(self, first: Sign) -> None:
        self.signs = [first]
        self.connection = first.connection
        """What all the signs together show of it."""

    def add(self, sign: Sign) -> None:
        self.signs.append(sign)
        self.connection = self.connection.completed_by(sign.connection)

    def can_include(self, sign: Sign) -> bool:
        return self.connection.may_be(sign.connection) and any(
            _may_overlap(sign, own) for own in self.signs
        )

    def kinds(self, at_least: Weight = Weight.CONTEXT) -> set[Kind]:
        return {sign.kind for sign in self.signs if sign.weight >= at_least}

    def best(self, kind: Kind) -> Sign | None:
        of_kind = (sign for sign in self.signs if sign.kind == kind)
        return max(of_kind, key=lambda sign: (sign.weight, sign.seconds or 0), default=None)

    @property
    def node(self) -> str | None:
        return self.connection.node

    @property
    def is_heartbeat(self) -> bool:
        return self.connection.client == KUBELET

    @property
    def is_cut_short(self) -> bool:
        return self.signs[0].is_cut_short

    @property
    def restarted(self) -> bool:
        return any(sign.restarted for sign in self.signs)

    @property
    def ongoing(self) -> bool | None:
        """False if any sign saw it end. True if one saw it go on, and otherwise None."""
        states = {sign.ongoing for sign in self.signs}
        return False if False in states else True if True in states else None

    @property
    def first_dated(self) -> Sign | None:
        return next((sign for sign in self.signs if sign.start), None)


def group_into_stalls(signs: Iterable[Sign]) -> list[Stall]:
    """Return the stalls that have at least a hint, or two signs that support each other."""
    ordered = sorted(signs, key=_most_specific_first)
    stalls = [
        stall
        for stall in _grouped(sign for sign in ordered if not sign.is_cut_short)
        if stall.kinds(Weight.HINT) or len(stall.kinds(Weight.SUPPORT)) > 1
    ]
    # A few timeouts at the end of a log prove nothing, so they stand alone or not at all.
    return stalls + [
        Stall(sign)
        for sign in ordered
        if sign.is_cut_short and not any(stall.can_include(sign) for stall in stalls)
    ]


def _most_specific_first(sign: Sign) -> tuple[bool, ...]:
    node, client = sign.connection.node, sign.connection.client
    return sign.kind != "not-ready", node is None, client is None, sign.start is None


def _grouped(signs: Iterable[Sign]) -> Iterable[Stall]:
    by_node: defaultdict[str | None, list[Stall]] = defaultdict(list)
    for sign in signs:
        node, stall = sign.connection.node, None
        # Outages never join one another, and there can be very many of them.
        if sign.kind != "not-ready":
            nearby = by_node[node] if node else chain(*by_node.values())
            # Pasted rows of an outage may not name their node.
            stall = _stall_of(sign, nearby) or _stall_of(sign, by_node[None])
        if stall:
            stall.add(sign)
        else:
            by_node[node].append(Stall(sign))
    return chain(*by_node.values())


def _stall_of(sign: Sign, stalls: Iterable[Stall]) -> Stall | None:
    """Find a sign's stall. One that names no host needs candidates that are all on one node."""
    address, folder = sign.connection.address, dirname(sign.path)
    possible = [stall for stall in stalls if stall.can_include(sign)]
    best_first: Sequence[list[Stall]] = (
        [stall for stall in possible if address and stall.connection.address == address],
        [stall for stall in possible if folder in (dirname(each.path) for each in stall.signs)],
        [stall for stall in possible if stall.kinds(Weight.SUPPORT)],
        possible,
    )
    for candidates in best_first:
        if len({stall.node for stall in candidates}) == 1:
            return min(candidates, key=lambda stall: _distance(sign.start, stall))
    return None


def _distance(start: datetime | None, stall: Stall) -> tuple[timedelta, float]:
    """Return a sort key: the stall that began nearest to `start` is first, then the longest."""
    its_start = stall.first_dated and stall.first_dated.start
    seconds = next((sign.seconds for sign in stall.signs if sign.seconds is not None), 0)
    return abs(start - its_start) if start and its_start else timedelta(), -seconds


def _may_overlap(one: Sign, other: Sign) -> bool:
    return not any(
        _begins_after(*pair) or _outlasts(*pair) for pair in ((one, other), (other, one))
    )


def _begins_after(sign: Sign, other: Sign) -> bool:
    begins = sign.start or sign.end
    # What a snapshot shows goes on after it, but for no longer than the kernel allows.
    margin = _LONGEST_STALL if other.ongoing else _ROUNDING
    return bool(begins and other.end and begins > other.end + margin)


def _outlasts(sign: Sign, other: Sign) -> bool:
    """Return True if `sign` has already gone on for longer than the whole of `other`."""
    if not (sign.ongoing and sign.seconds and other.ongoing is False and other.seconds):
        return False
    return sign.seconds > other.seconds + 2 * _ROUNDING.total_seconds()
