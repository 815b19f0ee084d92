"""Move the signs from a log with no zone onto the same stall in other files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from analyzer.rulekit import ACTIVITY, Tables
from analyzer.signals.nodes.zone_errors import zone_error

from ._clue import Clue, Weight
from ._stalls import Stall

# A node is marked NotReady up to 50 s after its stall begins. Two copies of one log agree exactly.
_TOLERANCE_SECONDS, _COPY_TOLERANCE_SECONDS = 60, 2


def in_one_zone(tables: Tables, clues: Iterable[Clue]) -> list[Clue]:
    """Return the signs, corrected where a whole file is a zone's offset away from the others."""
    by_path: defaultdict[str, list[Clue]] = defaultdict(list)
    for clue in clues:
        by_path[clue.evidence[0].path].append(clue)
    zoneless = set(tables[ACTIVITY].drop_nulls("clock")["path"])
    for path in sorted(zoneless.intersection(by_path)):
        # Outages keep their times, so that they agree with the findings of `node-not-ready`.
        own = [each for each in by_path[path] if each.kind != "not-ready"]
        others = [each for other, found in by_path.items() if other != path for each in found]
        if error := _error_of_file(own, others):
            by_path[path] = [_moved(each, error) for each in by_path[path]]
    return [clue for found in by_path.values() for clue in found]


def _error_of_file(own: Sequence[Clue], others: Sequence[Clue]) -> timedelta | None:
    pairs = [(a, b) for a in own for b in others if (a.node, a.client) == (b.node, b.client)]
    if any(Stall([other]).admits(clue) for clue, other in pairs):
        return None
    return next(filter(None, (_error(clue, other) for clue, other in pairs)), None)


def _error(clue: Clue, other: Clue) -> timedelta | None:
    tolerance = _COPY_TOLERANCE_SECONDS if clue.kind == other.kind else _TOLERANCE_SECONDS
    times = [(clue.start, other.start)]
    if clue.ongoing is False and other.ongoing is False:
        times.append((clue.end, other.end))
    errors = [zone_error(a, b, tolerance) for a, b in times if a and b]
    # One time can agree by chance with an ordinary outage.
    is_enough = len(errors) > 1 or other.weight > Weight.CONTEXT
    return errors[0] if is_enough and len(set(errors)) == 1 else None


def _moved(clue: Clue, error: timedelta) -> Clue:
    def move(time: datetime | None) -> datetime | None:
        return time and time - error

    evidence = tuple(replace(each, time=move(each.time)) for each in clue.evidence)
    return replace(
        clue, start=move(clue.start), end=move(clue.end), evidence=evidence, zone_error=error
    )
