"""Put etcd's elections, absent members and API outages on the timeline."""

from collections.abc import Iterator

import polars as pl

from analyzer.schema.findings import TIMELINE
from analyzer.schema.table import CITATION, Row
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.outages import api_outages
from analyzer.signals.etcd.raft import elections
from analyzer.tables import Tables, signal

_SHORTEST_OUTAGE_SECONDS = 10  # Single failed calls happen all the time.


@signal(elections, absences, api_outages)
def etcd_timeline(tables: Tables) -> pl.DataFrame:
    """Return rows of `TIMELINE`."""
    return TIMELINE.frame(_entries(tables))


def _entries(tables: Tables) -> Iterator[Row]:
    for election in elections(tables):
        leader = election.leader.label
        summary = f"etcd elected {leader} in term {election.term}"
        yield _entry(
            election.row, "election", summary, time=election.time, node=leader, warning=False
        )
    for absence in absences(tables):
        member, row = absence.member.label, absence.reports[0].row
        summary = f"etcd member {member} was away ({absence.manner})"
        yield _entry(row, "member", summary, time=absence.start, end=absence.end, node=member)
    for outage in api_outages(tables):
        if outage.seconds >= _SHORTEST_OUTAGE_SECONDS:
            summary = f"API calls kept failing: {outage.count} in all"
            yield _entry(outage.row, "api", summary, time=outage.start, end=outage.end)


def _entry(row: Row, source: str, summary: str, **columns: object) -> Row:
    cited = {name: row[name] for name in CITATION}
    return {**cited, "source": source, "summary": summary, "warning": True, **columns}
