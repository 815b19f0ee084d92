"""Look up a log: the program that wrote it, the period that it covers, and its records.

A log is a `stream`: one program's output on one host, with its rotated and previous files.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import Row
from analyzer.tables import Tables, latest, signal


@dataclass(frozen=True)
class Log:
    """All files of one stream."""

    component: str | None
    start: datetime
    end: datetime
    lines: int
    """Lines with a time."""


@signal()
def logs(tables: Tables) -> dict[str, Log]:
    """Return each log that has times, by stream."""
    if tables.are_empty(ACTIVITY):
        return {}
    return {stream: Log(*rest) for stream, *rest in _extents(tables).iter_rows()}


def of_log(tables: Tables, column: str) -> pl.Expr:
    """Return the `start`, `end` or `lines` of each row's log, or null if it is not from one."""
    extents = _extents(tables)
    return pl.col("stream").replace_strict(extents["stream"], extents[column], default=None)


@signal()
def _extents(tables: Tables) -> pl.DataFrame:
    return (
        tables[ACTIVITY]
        .drop_nulls(["stream", "time"])
        .group_by("stream", maintain_order=True)
        .agg(
            pl.max("component"),
            start=pl.min("time"),
            end=pl.max("last_time"),
            lines=pl.sum("count"),
        )
    )


def by_stream(records: pl.DataFrame) -> defaultdict[str, list[Row]]:
    """Return each log's records that have a time. Those of a message are in time order."""
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for row in records.iter_rows(named=True):
        if row["time"]:
            rows[row["stream"]].append(row)
    return rows


def last_until(records: Sequence[Row], time: datetime) -> Row | None:
    """Return the last record that is not later than `time`. The records are in time order."""
    position = bisect_right(records, time, key=lambda record: record["time"])
    return records[position - 1] if position else None


def last_record(tables: Tables) -> datetime | None:
    """Return the time of the last log line or event."""
    times = tables[ACTIVITY]["last_time"], tables[EVENTS]["time"]
    return max(filter(None, map(latest, times)), default=None)


def program(record: Row, unknown: str = "a program") -> str:
    """Return the name of the program that wrote a record, or `unknown`."""
    return str(record["component"] or record["container"] or unknown)
