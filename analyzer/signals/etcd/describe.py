"""Name, cite and draw members and their absences, for the rules that report them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import zip_longest

import polars as pl

from analyzer.schema.detection import Evidence, Subject, cite
from analyzer.schema.picture import Lanes, Point, Span
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.failed_calls import failed_calls
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.raft import elections
from analyzer.signals.etcd.reports.report import UnreachableReport
from analyzer.tables import Tables
from analyzer.wording import counted, span

CLUSTER = Subject("Etcd", "cluster")
"""The subject of a finding about etcd as a whole."""

_BARS = 60
_PEER_NOTES = {
    "silent": "went silent",
    "frozen": "accepts connections but never replies",
    "stopped": "closed or refused the connection",
    "unresolved": "has a name that does not resolve",
    "unknown": "stopped answering",
}


def subject(member: Member) -> Subject:
    """Return the subject of a finding about a member."""
    return Subject("EtcdMember", member.label, node=member.name)


def cite_report(report: UnreachableReport, tables: Tables) -> Evidence:
    """Cite a report in the terms of its source."""
    row, member = report.row, report.member
    where = member.address or member.label
    match report.source:
        case "peer":
            peer = member_list(tables).writer(row["stream"]).name or row["node"] or "a peer"
            note = f"{member.label} {_PEER_NOTES[report.manner]} ({peer} saw it)"
            return cite(row, "Member", note)
        case "client":
            return cite(row, "Client", f"{row['cause']} at etcd on {where}")
        case "socket":
            note = f"{counted(row['count'], 'socket')} to {where} not acknowledged"
            return cite(row, "Sockets", note)
        case "etcdctl":
            return cite(row, "etcdctl", f"{member.label} does not answer")
        case "operator":
            return cite(row, "Operator", f"{member.label} fails its health check")


def cite_sources(absence: Absence, tables: Tables) -> list[Evidence]:
    """Cite the first report from each kind of source, the most trusted first."""
    firsts = {each.source: each for each in reversed(absence.reports)}
    return [cite_report(firsts[source], tables) for source in absence.sources]


def cite_return(absence: Absence) -> list[Evidence]:
    """Cite the member's return, if a peer saw it."""
    if absence.returned is None:
        return []
    return [cite(absence.returned, "Back", f"rejoined after {span(absence.seconds or 0)}")]


def lanes(
    tables: Tables,
    spans: Sequence[Span],
    start: datetime,
    end: datetime,
    *,
    with_leaders: bool = True,
) -> Lanes:
    """Draw `spans` and the leaders of that period above its failed API calls."""
    margin = (end - start) / 10
    start, end = start - margin, end + margin
    leaders = _leaders(tables, start, end) if with_leaders else ()
    return Lanes((*spans, *leaders), _failures(tables, start, end))


def _leaders(tables: Tables, start: datetime, end: datetime) -> Iterator[Span]:
    terms = elections(tables)
    for term, following in zip_longest(terms, terms[1:]):
        until = following.time if following else end
        if term.time < end and until > start:
            note = f"{term.leader.label} elected"
            yield Span("leader", max(term.time, start), min(until, end), note, "fine")


def _failures(tables: Tables, start: datetime, end: datetime) -> tuple[Point, ...]:
    calls = failed_calls(tables)
    if calls.is_empty():
        return ()
    step = max(1, round((end - start).total_seconds() / _BARS))
    bars = (
        calls.filter(pl.col("last_time").is_between(start, end))
        .group_by(pl.col("last_time").dt.truncate(f"{step}s"))
        .agg(pl.col("count").sum())
        .sort("last_time")
    )
    return tuple(Point("API timeouts logged", time, count) for time, count in bars.rows())
