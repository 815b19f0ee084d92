"""One absence per member and period, from the sightings that can be believed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import FLAG, QUOTED, TEXT, TEXTS, TIME, Row, Table
from analyzer.signals.etcd.coverage import runs_to_the_end
from analyzer.signals.etcd.members import Member, roster
from analyzer.signals.etcd.period import length, overlap
from analyzer.signals.etcd.sightings import Manner, Sighting, Witness
from analyzer.signals.etcd.testimony import NOTICE, testimony
from analyzer.tables import Tables, signal

# Clients and the operator retry slowly, so their reports of one absence have holes.
_HOLE = timedelta(minutes=5)
# A member finishes its requests before it closes its connections.
_STOPPING = timedelta(seconds=60)
_TRUST: tuple[Witness, ...] = ("peer", "client", "etcdctl", "socket", "operator")

_SHUTDOWN = Message(
    "etcd-shutdown", (" signal, shutting down...", '"received signal; shutting down"')
)


@dataclass(frozen=True, eq=False)
class Absence:
    sightings: tuple[Sighting, ...]
    """The most trusted witness first."""
    removed: datetime | None = None
    ongoing: bool | None = None
    shutdown: Row | None = None
    """The line in its own log that announced the stop."""

    @cached_property
    def member(self) -> Member:
        return max((each.member for each in self.sightings), key=lambda m: len(m.aliases))

    @property
    def manner(self) -> Manner:
        if self.shutdown:
            return "stopped"
        known = [each.manner for each in self.sightings if each.manner != "unknown"]
        return known[0] if known else "unknown"

    @property
    def is_abrupt(self) -> bool:
        """Whether it went without closing its connections, which leaves clients waiting."""
        return self.manner in ("silent", "frozen")

    @property
    def witnesses(self) -> list[Witness]:
        return list(dict.fromkeys(each.witness for each in self.sightings))

    @cached_property
    def start(self) -> datetime | None:
        return self.onset or min(
            (each.start for each in self.sightings if each.start), default=None
        )

    @cached_property
    def onset(self) -> datetime | None:
        """The start, if someone saw it happen."""
        return min((s.start for s in self.sightings if s.from_onset and s.start), default=None)

    @cached_property
    def returned(self) -> Row | None:
        returns = [each.returned for each in self.sightings if each.returned]
        return max(returns, key=lambda row: row["time"], default=None)

    @cached_property
    def end(self) -> datetime | None:
        if self.returned and self.start:
            return max(self.start, self.returned["time"])
        return self.removed or max((each.end for each in self.sightings if each.end), default=None)

    @property
    def seconds(self) -> float | None:
        return length(self)

    overlaps = overlap


@signal(testimony, roster, _SHUTDOWN)
def absences(tables: Tables) -> list[Absence]:
    merged = [Absence(_by_trust(group)) for group in _grouped(testimony(tables).believed)]
    return [_with_outcome(_with_shutdown(absence, tables), tables) for absence in merged]


def _grouped(found: Sequence[Sighting]) -> list[list[Sighting]]:
    groups: list[list[Sighting]] = []
    newest: dict[Member, list[Sighting]] = {}
    for each in sorted((each for each in found if each.start), key=_order):
        same = [group for member, group in newest.items() if member.is_same(each.member)]
        group = next((group for group in same if _continues(group, each)), None)
        if group is None:
            groups.append(group := [])
        group.append(each)
        newest[each.member] = group
    for each in sorted((each for each in found if not each.start), key=_order):
        same = [group for group in groups if any(s.member.is_same(each.member) for s in group)]
        if same:
            max(same, key=_chance_of_being_caught).append(each)
        else:
            groups.append([each])
    return groups


def _chance_of_being_caught(group: Sequence[Sighting]) -> float:
    """A command's output has no time, and most likely shows the longest absence."""
    return Absence(tuple(group)).seconds or 0


def _continues(group: Sequence[Sighting], sighting: Sighting) -> bool:
    absence = Absence(tuple(group))
    if sighting.start is None or absence.end is None:
        return True
    if absence.returned:
        # Clients go on dialling for a while. Only a peer that saw it go again proves that it did.
        return sighting.start <= absence.end + (timedelta() if sighting.from_onset else NOTICE * 2)
    # Clients are refused while a member first starts, which says nothing of how it later went.
    restarted = sighting.from_onset and sighting.start > absence.end + NOTICE and not absence.onset
    return sighting.start <= absence.end + _HOLE and not restarted


def _order(sighting: Sighting) -> tuple[float, str, int]:
    start = sighting.start.timestamp() if sighting.start else 0
    return start, sighting.row["path"], sighting.row["line"] or 0


def _by_trust(group: Iterable[Sighting]) -> tuple[Sighting, ...]:
    return tuple(sorted(group, key=lambda each: (_TRUST.index(each.witness), _order(each))))


def _with_shutdown(absence: Absence, tables: Tables) -> Absence:
    if absence.start is None or tables[_SHUTDOWN].is_empty():
        return absence
    shortly_before = pl.col("time").is_between(absence.start - _STOPPING, absence.start + NOTICE)
    for row in tables[_SHUTDOWN].filter(shortly_before).iter_rows(named=True):
        if roster(tables).writer(row["stream"]).is_same(absence.member):
            return replace(absence, shutdown=row)
    return absence


def _with_outcome(absence: Absence, tables: Tables) -> Absence:
    removed = roster(tables).removed(absence.member)
    until_then = (
        removed
        and absence.start
        and absence.end
        and absence.start < removed < absence.end + 2 * _HOLE
    )
    if until_then and not absence.returned:
        return replace(absence, removed=removed, ongoing=False)
    if absence.returned or absence.end is None:
        return replace(absence, ongoing=False if absence.returned else None)
    observers = {each.observer for each in absence.sightings}
    return replace(absence, ongoing=runs_to_the_end(tables, observers, absence.end))


_ABSENCES = Table(
    "member_absences",
    "One row per period in which an etcd member did not answer.",
    {
        **QUOTED,
        "time": (TIME, "When it was first missed; null if only a command's output shows it"),
        "last_time": (TIME, "When it returned, was removed or was last missed"),
        "member": (TEXT, "Its name, or else its address or id"),
        "member_id": (TEXT, "Its id"),
        "address": (TEXT, "Its address"),
        "manner": (TEXT, "`silent`, `frozen`, `stopped` or `unknown`"),
        "witnesses": (TEXTS, "Of `peer`, `client`, `etcdctl`, `socket` and `operator`"),
        "ongoing": (FLAG, "Whether it was still missing when the logs end"),
    },
)


@signal(absences)
def member_absences(tables: Tables) -> pl.DataFrame:
    return _ABSENCES.frame(
        {
            **{column: absence.sightings[0].row.get(column) for column in QUOTED},
            "time": absence.start,
            "last_time": absence.end,
            "member": absence.member.label,
            "member_id": absence.member.id,
            "address": absence.member.address,
            "manner": absence.manner,
            "witnesses": absence.witnesses,
            "ongoing": absence.ongoing,
        }
        for absence in absences(tables)
    )
