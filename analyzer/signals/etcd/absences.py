"""Merge the reports about one member and period into one absence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.episodes import may_overlap
from analyzer.signals.etcd.logs import is_ongoing
from analyzer.signals.etcd.members import Member, MemberList
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.reports.report import DETECTION_DELAY, Manner, Source, UnreachableReport
from analyzer.signals.etcd.reports.trust import filtered_reports
from analyzer.signals.streams import by_stream, last_until
from analyzer.tables import Tables, signal

# Clients and the operator retry slowly, so their reports of one absence have gaps.
_LONGEST_GAP = timedelta(minutes=5)
# A member finishes its requests before it closes its connections.
_STOPPING = timedelta(seconds=60)
_BY_TRUST: tuple[Source, ...] = ("peer", "client", "etcdctl", "socket", "operator")

_SHUTDOWN = Message(
    "etcd-shutdown", (" signal, shutting down...", '"received signal; shutting down"')
)


@dataclass(frozen=True, eq=False)
class Absence:
    """A period in which a member did not answer."""

    reports: tuple[UnreachableReport, ...]
    """The most trusted source first."""
    removed: datetime | None = None
    """When the member was removed from the cluster, if that ended the absence."""
    ongoing: bool | None = None
    was_stopped: bool = False
    """Whether its own log announced a stop."""

    @cached_property
    def member(self) -> Member:
        """The member, as the report that knows most about it names it."""
        return max((each.member for each in self.reports), key=lambda x: len(x.aliases))

    @property
    def manner(self) -> Manner:
        if self.was_stopped:
            return "stopped"
        # The most trusted source that gives a cause decides.
        manners = [each.manner for each in self.reports]
        return min(manners, key=lambda manner: (manner == "unknown", manner == "unresolved"))

    @property
    def is_abrupt(self) -> bool:
        """True if it was lost without closing its connections, which leaves clients waiting."""
        return self.manner in ("silent", "frozen")

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(each.source for each in self.reports))

    @property
    def is_seen_by_client(self) -> bool:
        """True if a client's log or sockets show that it was talking to this very member."""
        return "client" in self.sources or "socket" in self.sources

    @property
    def observers(self) -> set[str]:
        return {each.observer for each in self.reports}

    @cached_property
    def start(self) -> datetime | None:
        return self.onset or min((each.start for each in self.reports if each.start), default=None)

    @cached_property
    def onset(self) -> datetime | None:
        """The start, if a peer saw the loss happen."""
        return min((x.start for x in self.reports if x.from_onset and x.start), default=None)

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
        if self.start and self.end:
            return (self.end - self.start).total_seconds()
        # `ss -i` states how long a socket has had no acknowledgement.
        stated = (each.row.get("silent_seconds") for each in self.reports)
        return max(filter(None, stated), default=None)

    def overlaps(self, start: datetime | None, end: datetime | None) -> bool:
        return may_overlap(self.start, self.end, start, end)


@signal(filtered_reports, _SHUTDOWN)
def absences(tables: Tables) -> list[Absence]:
    """Return each period in which a member did not answer."""
    stops, members = by_stream(tables[_SHUTDOWN]), member_list(tables)
    merged = [Absence(_by_trust(group)) for group in _grouped(filtered_reports(tables).trusted)]
    merged = [replace(each, was_stopped=_was_stopped(each, stops, members)) for each in merged]
    return [_with_outcome(each, tables) for each in merged]


def _grouped(reports: Sequence[UnreachableReport]) -> list[list[UnreachableReport]]:
    """Group the reports by absence. One with no time joins that member's longest absence."""
    groups: list[list[UnreachableReport]] = []
    newest: dict[Member, list[UnreachableReport]] = {}
    for report in sorted((each for each in reports if each.start), key=_order):
        own = [group for member, group in newest.items() if member.is_same(report.member)]
        group = next((each for each in own if _continues(Absence(tuple(each)), report)), None)
        if group is None:
            groups.append(group := [])
        group.append(report)
        newest[report.member] = group
    for report in sorted((each for each in reports if not each.start), key=_order):
        own = [group for group in groups if any(x.member.is_same(report.member) for x in group)]
        if own:
            max(own, key=lambda group: Absence(tuple(group)).seconds or 0).append(report)
        else:
            groups.append([report])
    return groups


def _continues(absence: Absence, report: UnreachableReport) -> bool:
    """Return True if a later report is about the same absence."""
    if report.start is None or absence.end is None:
        return True
    after = report.start - absence.end
    if absence.returned:
        # Clients go on dialling for a while. Only a peer that saw it go again proves that it did.
        return after <= (timedelta() if report.from_onset else 2 * DETECTION_DELAY)
    # Clients are refused while a member first starts, which says nothing of how it later went.
    has_restarted = report.from_onset and after > DETECTION_DELAY and not absence.onset
    return after <= _LONGEST_GAP and not has_restarted


def _order(report: UnreachableReport) -> tuple[float, str, int]:
    start = report.start.timestamp() if report.start else 0
    return start, report.row["path"], report.row["line"] or 0


def _by_trust(group: Iterable[UnreachableReport]) -> tuple[UnreachableReport, ...]:
    return tuple(sorted(group, key=lambda each: (_BY_TRUST.index(each.source), _order(each))))


def _was_stopped(absence: Absence, stops: Mapping[str, list[Row]], members: MemberList) -> bool:
    """Return True if the member logged a shutdown just before the absence."""
    if absence.start is None:
        return False
    return any(
        members.writer(stream).is_same(absence.member)
        for stream, lines in stops.items()
        if (last := last_until(lines, absence.start + DETECTION_DELAY))
        if last["time"] >= absence.start - _STOPPING
    )


def _with_outcome(absence: Absence, tables: Tables) -> Absence:
    """Add whether the member returned, was removed, or is still away."""
    if absence.returned:
        return replace(absence, ongoing=False)
    if absence.start is None or absence.end is None:
        return absence
    removed = member_list(tables).removed(absence.member)
    if removed and absence.start < removed < absence.end + 2 * _LONGEST_GAP:
        return replace(absence, removed=removed, ongoing=False)
    return replace(absence, ongoing=is_ongoing(tables, absence.observers, absence.end))
