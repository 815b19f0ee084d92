"""Move the signs from a log with no time zone onto the same stall in other files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter

import polars as pl

from analyzer.rulekit import ACTIVITY, Tables
from analyzer.signals.nodes.zone_errors import zone_error

from .sign import Sign, Weight
from .stall import Stall

# A node is marked NotReady up to 50 s after its stall begins. Two copies of one log agree exactly.
_TOLERANCE_SECONDS, _COPY_TOLERANCE_SECONDS = 60, 2
_CLIENT = attrgetter("connection.node", "connection.client")


def in_one_zone(signs: Iterable[Sign], tables: Tables) -> list[Sign]:
    """Return the signs, corrected where a whole file is a zone's offset away from the others."""
    by_path: defaultdict[str, list[Sign]] = defaultdict(list)
    for sign in signs:
        by_path[sign.path].append(sign)
    zoneless = tables.where(ACTIVITY, pl.col("clock").is_not_null())["path"]
    for path in sorted(by_path.keys() & zoneless):
        # Outages give no offset, so that they keep the times that `node-not-ready` reports.
        own = [each for each in by_path[path] if each.kind != "not-ready"]
        others = [each for other, found in by_path.items() if other != path for each in found]
        if error := _error_of_file(own, others):
            by_path[path] = [_moved_back(each, error) for each in by_path[path]]
    return [sign for found in by_path.values() for sign in found]


def _error_of_file(own: Sequence[Sign], others: Sequence[Sign]) -> timedelta | None:
    """Return the offset of a file's signs, unless one of them fits another file as it is."""
    pairs = [(x, other) for x in own for other in others if _CLIENT(x) == _CLIENT(other)]
    if any(Stall(other).can_include(sign) for sign, other in pairs):
        return None
    return next(filter(None, (_error_of_sign(sign, other) for sign, other in pairs)), None)


def _error_of_sign(sign: Sign, other: Sign) -> timedelta | None:
    tolerance = _COPY_TOLERANCE_SECONDS if sign.kind == other.kind else _TOLERANCE_SECONDS
    times = [(sign.start, other.start)]
    if sign.ongoing is False and other.ongoing is False:
        times.append((sign.end, other.end))
    errors = [zone_error(ours, theirs, tolerance) for ours, theirs in times if ours and theirs]
    # One time can agree by chance with an ordinary outage.
    is_enough = len(errors) > 1 or other.weight > Weight.CONTEXT
    return errors[0] if is_enough and len(set(errors)) == 1 else None


def _moved_back(sign: Sign, error: timedelta) -> Sign:
    def move(time: datetime | None) -> datetime | None:
        return time and time - error

    evidence = tuple(replace(each, time=move(each.time)) for each in sign.evidence)
    return replace(
        sign, start=move(sign.start), end=move(sign.end), evidence=evidence, zone_error=error
    )
