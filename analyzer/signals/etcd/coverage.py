"""What the logs can show: which periods they cover, and which of them are only excerpts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.table import Row
from analyzer.signals.etcd.members import STARTED, Member, member_list
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT, api_outages
from analyzer.signals.rollouts import rollouts
from analyzer.signals.time_axis import COLLECTION_DURATION
from analyzer.tables import Tables, signal

# Two rounds of the slowest message that repeats during a fault.
_REPEATS_WITHIN = timedelta(seconds=65)
# The API server compacts etcd this often, and a healthy member logs nothing in between.
_COMPACTION_INTERVAL = timedelta(minutes=5)
# One failure often leaves a few lines of other kinds, such as a trace.
_LINES_PER_FAILURE = 4

# Successful installs lose the API for up to 2 minutes.
_USUAL_IN_ROLLOUT_SECONDS = 150

_COMPACTED = Message("etcd-compacted", ("finished scheduled compaction",))


@dataclass(frozen=True)
class Log:
    """All files of one stream."""

    component: str | None
    start: datetime
    end: datetime
    lines: int
    is_complete: bool
    """True for an etcd log with routine lines, which a filter for errors would have removed."""


@signal(STARTED, _COMPACTED)
def logs(tables: Tables) -> dict[str, Log]:
    """Return each log that has times, by stream."""
    complete = {*tables[STARTED]["stream"], *tables[_COMPACTED]["stream"]}
    streams = (
        tables[ACTIVITY]
        .drop_nulls(["stream", "time"])
        .group_by("stream", maintain_order=True)
        .agg(pl.max("component"), pl.min("time"), pl.max("last_time"), pl.sum("count"))
    )
    return {
        stream: Log(component, start, end, lines, stream in complete)
        for stream, component, start, end, lines in streams.rows()
    }


def is_complete(tables: Tables, stream: str | None) -> bool:
    """Return True if `stream` is an etcd member's log that was not filtered."""
    return stream in logs(tables) and logs(tables)[stream].is_complete


def excerpts(tables: Tables, failures: pl.DataFrame) -> set[str | None]:
    """Return the streams of `failures` that hold little else, and so cannot show a fault's length.

    Another program's log does not count if a complete etcd log is there to judge by.
    """
    if failures.is_empty():
        return set()
    has_complete_log = any(log.is_complete for log in logs(tables).values())

    def is_excerpt(log: Log | None, count: int) -> bool:
        if log and log.component == "etcd":
            return not log.is_complete
        return not has_complete_log and (log is None or log.lines <= count * _LINES_PER_FAILURE)

    counts = failures.group_by("stream").agg(pl.sum("count")).rows()
    return {stream for stream, count in counts if is_excerpt(logs(tables).get(stream), count)}


def is_ongoing(tables: Tables, streams: Iterable[str | None], last: datetime) -> bool | None:
    """Return whether a fault last logged at `last` goes on, or None if its logs stop too early."""
    ends = [logs(tables)[stream].end for stream in streams if stream in logs(tables)]
    if not ends:
        return None
    if max(ends) - last > _REPEATS_WITHIN:
        return False
    case_end = max(log.end for log in logs(tables).values())
    return True if case_end - last <= COLLECTION_DURATION else None


def members_logging(tables: Tables, time: datetime) -> list[Member]:
    """Return the writers of the complete etcd logs that cover `time`; an unknown one is empty."""
    return [
        member_list(tables).writer(stream)
        for stream, log in logs(tables).items()
        if log.is_complete and log.start <= time <= log.end
    ]


@signal(logs, member_list, api_outages, rollouts)
def unseen_outage(tables: Tables) -> datetime | None:
    """Return the start of the longest unplanned API outage, if no complete etcd log covers it."""
    long = api_outages(tables).filter(pl.col("seconds") > REQUEST_TIMEOUT.total_seconds())
    complete = [log for log in logs(tables).values() if log.is_complete]
    for outage in long.sort("seconds", "time", descending=True).iter_rows(named=True):
        start: datetime = outage["time"]
        is_short = outage["seconds"] < _USUAL_IN_ROLLOUT_SECONDS
        if not (is_short and rollouts(tables).explains(start, outage["last_time"])):
            is_seen = any(log.start <= start <= log.end + _COMPACTION_INTERVAL for log in complete)
            return None if is_seen else start
    return None


@signal(unseen_outage)
def usable_logs(tables: Tables) -> pl.DataFrame:
    """Return the activity of the etcd logs that can rule a fault out. `log_gaps` says why not."""
    return complete_logs(tables).clear() if unseen_outage(tables) else complete_logs(tables)


def has_peer_logs(tables: Tables) -> bool:
    """Return True if each member has a peer with a complete log. No member logs its own loss."""
    return complete_logs(tables)["stream"].n_unique() > 1 or member_list(tables).size == 1


def complete_logs(tables: Tables) -> pl.DataFrame:
    """Return the activity of the complete etcd logs."""
    streams = [stream for stream, log in logs(tables).items() if log.is_complete]
    return tables[ACTIVITY].filter(pl.col("stream").is_in(streams))


def log_gaps(tables: Tables) -> Iterator[str]:
    """Yield the reason why the etcd logs that are in the input cannot rule a fault out."""
    if any(log.is_complete for log in logs(tables).values()):
        if start := unseen_outage(tables):
            yield f"no etcd log covers the API outage at {start:%Y-%m-%d %H:%M} UTC"
    elif not activity_of(tables, "etcd").is_empty():
        yield "only an excerpt of etcd's log"


def activity_of(tables: Tables, *components: str) -> pl.DataFrame:
    """Return the activity of these programs."""
    return tables[ACTIVITY].filter(pl.col("component").is_in(components))


def writer(tables: Tables, row: Row) -> Member:
    """Return the member that logged `row`. If its log does not say, only its host is known."""
    member = member_list(tables).writer(row["stream"])
    if member.aliases or not row["node"]:
        return member
    return member_list(tables).find(Member(row["node"]))
