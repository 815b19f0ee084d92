"""Merge the reports about one member and period into one absence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import FLAG, QUOTED, TEXT, TEXTS, TIME, Row, Table
from analyzer.signals.etcd.coverage import is_ongoing
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.period import length, overlap
from analyzer.signals.etcd.report_filter import DETECTION_DELAY, filtered_reports
from analyzer.signals.etcd.unreachable_reports import Manner, Source, UnreachableReport
from analyzer.tables import Tables, signal

# Clients and the operator retry slowly, so their reports of one absence have gaps.
_LONGEST_GAP = timedelta(minutes=5)
# A member finishes its requests before it closes its connections.
_STOPPING = timedelta(seconds=60)
_TRUST: tuple[Source, ...] = ("peer", "client", "etcdctl", "socket", "operator")

_SHUTDOWN = Message(
    "etcd-shutdown", (" signal, shutting down...", '"received signal; shutting down"')
)


@dataclass(frozen=True, eq=False)
class Absence:
    """A period in which a member did not answer."""

    reports: tuple[UnreachableReport, ...]
    """The most trusted source first."""
    removed: datetime | None = None
    ongoing: bool | None = None
    shutdown: Row | None = None
    """The line in its own log that announced the stop."""

    @cached_property
    def member(self) -> Member:
        return max((each.member for each in self.reports), key=lambda m: len(m.aliases))

    @property
    def manner(self) -> Manner:
        if self.shutdown:
            return "stopped"
        manners = [each.manner for each in self.reports]
        return min(manners, key=lambda manner: (manner == "unknown", manner == "unresolved"))

    @property
    def is_abrupt(self) -> bool:
        """True if it was lost without closing its connections, which leaves clients waiting."""
        return self.manner in ("silent", "frozen")

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(each.source for each in self.reports))

    @cached_property
    def start(self) -> datetime | None:
        return self.onset or min((each.start for each in self.reports if each.start), default=None)

    @cached_property
    def onset(self) -> datetime | None:
        """The start, if a peer saw the loss happen."""
        return min((s.start for s in self.reports if s.from_onset and s.start), default=None)

    @cached_property
    def returned(self) -> Row | None:
        """The line in which a peer saw it return."""
        returns = [each.returned for each in self.reports if each.returned]
        return max(returns, key=lambda row: row["time"], default=None)

    @cached_property
    def end(self) -> datetime | None:
        if self.returned and self.start:
            return max(self.start, self.returned["time"])
        return self.removed or max((each.end for each in self.reports if each.end), default=None)

    @property
    def seconds(self) -> float | None:
        if self.start:
            return length(self)
        # `ss -i` states how long a socket has had no acknowledgement.
        stated = (each.row.get("silent_seconds") for each in self.reports)
        return max(filter(None, stated), default=None)

    overlaps = overlap


@signal(filtered_reports, member_list, _SHUTDOWN)
def absences(tables: Tables) -> list[Absence]:
    """Return each period in which a member did not answer."""
    merged = [Absence(_by_trust(group)) for group in _grouped(filtered_reports(tables).trusted)]
    return [_with_outcome(_with_shutdown(absence, tables), tables) for absence in merged]


def _grouped(found: Sequence[UnreachableReport]) -> list[list[UnreachableReport]]:
    """Group the reports by absence. One with no time joins that member's longest absence."""
    groups: list[list[UnreachableReport]] = []
    newest: dict[Member, list[UnreachableReport]] = {}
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
            max(same, key=_length).append(each)
        else:
            groups.append([each])
    return groups


def _length(group: Sequence[UnreachableReport]) -> float:
    return Absence(tuple(group)).seconds or 0


def _continues(group: Sequence[UnreachableReport], report: UnreachableReport) -> bool:
    """Return True if `report` is about the same absence as `group`."""
    absence = Absence(tuple(group))
    if report.start is None or absence.end is None:
        return True
    if absence.returned:
        # Clients go on dialling for a while. Only a peer that saw it go again proves that it did.
        return report.start <= absence.end + (
            timedelta() if report.from_onset else DETECTION_DELAY * 2
        )
    # Clients are refused while a member first starts, which says nothing of how it later went.
    restarted = (
        report.from_onset and report.start > absence.end + DETECTION_DELAY and not absence.onset
    )
    return report.start <= absence.end + _LONGEST_GAP and not restarted


def _order(report: UnreachableReport) -> tuple[float, str, int]:
    start = report.start.timestamp() if report.start else 0
    return start, report.row["path"], report.row["line"] or 0


def _by_trust(group: Iterable[UnreachableReport]) -> tuple[UnreachableReport, ...]:
    return tuple(sorted(group, key=lambda each: (_TRUST.index(each.source), _order(each))))


def _with_shutdown(absence: Absence, tables: Tables) -> Absence:
    if absence.start is None or tables[_SHUTDOWN].is_empty():
        return absence
    shortly_before = pl.col("time").is_between(
        absence.start - _STOPPING, absence.start + DETECTION_DELAY
    )
    for row in tables[_SHUTDOWN].filter(shortly_before).iter_rows(named=True):
        if member_list(tables).writer(row["stream"]).is_same(absence.member):
            return replace(absence, shutdown=row)
    return absence


def _with_outcome(absence: Absence, tables: Tables) -> Absence:
    """Add whether the member returned, was removed, or is still away."""
    removed = member_list(tables).removed(absence.member)
    until_then = (
        removed
        and absence.start
        and absence.end
        and absence.start < removed < absence.end + 2 * _LONGEST_GAP
    )
    if until_then and not absence.returned:
        return replace(absence, removed=removed, ongoing=False)
    if absence.returned or absence.end is None:
        return replace(absence, ongoing=False if absence.returned else None)
    observers = {each.observer for each in absence.reports}
    return replace(absence, ongoing=is_ongoing(tables, observers, absence.end))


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
        "manner": (TEXT, "`silent`, `frozen`, `stopped`, `unresolved` or `unknown`"),
        "sources": (TEXTS, "Of `peer`, `client`, `etcdctl`, `socket` and `operator`"),
        "ongoing": (FLAG, "Whether it was still missing when the logs end"),
    },
)


@signal(absences)
def member_absences(tables: Tables) -> pl.DataFrame:
    """Return the absences as a table."""
    return _ABSENCES.frame(
        {
            **{column: absence.reports[0].row.get(column) for column in QUOTED},
            "time": absence.start,
            "last_time": absence.end,
            "member": absence.member.label,
            "member_id": absence.member.id,
            "address": absence.member.address,
            "manner": absence.manner,
            "sources": absence.sources,
            "ongoing": absence.ongoing,
        }
        for absence in absences(tables)
    )
