"""Find out which of etcd's logs are complete, who wrote them, and what an excerpt can show."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.table import Row
from analyzer.signals.collection_time import COLLECTION_DURATION
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import STARTED, member_list
from analyzer.signals.streams import Log, logs
from analyzer.tables import Tables, latest, signal

# Two rounds of the slowest message that repeats during a fault.
_REPEATS_WITHIN = timedelta(seconds=65)
# One failure often leaves a few lines of other kinds, such as a trace.
_LINES_PER_FAILURE = 4

_COMPACTED = Message("etcd-compacted", ("finished scheduled compaction",))


@signal(STARTED, _COMPACTED)
def complete_logs(tables: Tables) -> dict[str, Log]:
    """Return the etcd logs with routine lines, which a filter for errors would have removed."""
    streams = {*tables[STARTED]["stream"], *tables[_COMPACTED]["stream"]}
    return {stream: log for stream, log in logs(tables).items() if stream in streams}


@signal()
def etcd_hosts(tables: Tables) -> set[str | None]:
    """Return the host of each etcd log, complete or not, and None for one that names no host."""
    return set(tables.where(ACTIVITY, component="etcd")["node"])


def excerpts(tables: Tables, failures: pl.DataFrame) -> set[str]:
    """Return the streams of `failures` that hold little else, and so cannot show a fault's length.

    Another program's log does not count if a complete etcd log is there to judge by.
    """
    if failures.is_empty():
        return set()
    complete = complete_logs(tables)

    def is_excerpt(stream: str, count: int) -> bool:
        log = logs(tables).get(stream)
        if log and log.component == "etcd":
            return stream not in complete
        return not complete and (log is None or log.lines <= count * _LINES_PER_FAILURE)

    counts = failures.group_by("stream").agg(pl.sum("count"))
    return {stream for stream, count in counts.iter_rows() if is_excerpt(stream, count)}


def is_ongoing(tables: Tables, streams: Iterable[str], last: datetime) -> bool | None:
    """Return whether a fault last logged at `last` goes on, or None if its logs stop too early."""
    ends = [logs(tables)[stream].end for stream in streams if stream in logs(tables)]
    if not ends:
        return None
    if max(ends) - last > _REPEATS_WITHIN:
        return False
    case_end = latest(tables[ACTIVITY]["last_time"]) or last
    return True if case_end - last <= COLLECTION_DURATION else None


def members_logging(tables: Tables, time: datetime) -> list[Member]:
    """Return the writers of the complete etcd logs that cover `time`; an unknown one is empty."""
    return [
        member_list(tables).writer(stream)
        for stream, log in complete_logs(tables).items()
        if log.start <= time <= log.end
    ]


def writer(tables: Tables, row: Row) -> Member:
    """Return the member that logged `row`. If its log does not say, only its host is known."""
    member = member_list(tables).writer(row["stream"])
    if member.aliases or not row["node"]:
        return member
    return member_list(tables).find(Member(row["node"]))
