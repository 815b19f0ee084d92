"""An error as a period: from logs, events and conditions alike, and whether it ever stopped."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from analyzer.parsers.captures import Patterns
from analyzer.parsers.go_durations import seconds
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import NUMBER, Row
from analyzer.signals.bursts import bursts
from analyzer.signals.moments import COLLECTION_TAKES
from analyzer.tables import Tables, latest, signal

MOST_FINDINGS = 5
"""More findings of one kind, or witnesses of one finding, would bury the rest."""

ECHO = r'Status for clusteroperator/|clusteroperator/\S+ diff |"lastTransitionTime":'
"""Operators quote old errors, their own and others', each time their status changes."""

# An error that is retried with back-off may be this far from the end of a log that it never left.
_LAST_WORDS = timedelta(minutes=2)


def mentions(tables: Tables, message: Message) -> pl.DataFrame:
    """The records of `message`, and in the same columns the events and conditions that quote it.

    The `stream` of an object is its kind and name.
    """
    hit = pl.col("message").str.contains_any(list(message.literals))
    quoting = [
        _quoting(objects, message, **columns)
        for table, columns in ((EVENTS, _OF_EVENTS), (CONDITIONS, _OF_CONDITIONS))
        if not tables[table].is_empty() and not (objects := tables[table].filter(hit)).is_empty()
    ]
    records = tables[message]
    # The row of a pasted table is also a line of text.
    for objects in quoting:
        records = records.join(objects, on=["path", "line"], how="anti", maintain_order="left")
    return pl.concat([records, *quoting])


_OF_EVENTS = {
    "time": pl.coalesce("first_time", "time"),
    "last_time": pl.col("time"),
    "count": pl.col("count").fill_null(1),
    # The log pass has already seen the events that were written into logs.
    "stream": pl.when(pl.col("form") != "log").then(pl.concat_str("kind", "name", separator="/")),
}
_OF_CONDITIONS = {
    "last_time": pl.col("time"),
    "count": pl.lit(1),
    "component": pl.col("name"),
    "stream": pl.concat_str("kind", pl.col("name").fill_null(""), separator="/"),
}


def _quoting(objects: pl.DataFrame, message: Message, **columns: pl.Expr) -> pl.DataFrame:
    patterns = Patterns(objects["message"])
    fields = {name: patterns.captured(pattern) for name, pattern in message.fields.items()}
    if message.value:
        value = patterns.captured(message.value)
        value = seconds(value) if message.unit == "duration" else value.cast(NUMBER, strict=False)
        fields |= {"least": value, "most": value}
    node = pl.when(kind="Node").then("name")
    rows = patterns.keep(objects, message)
    rows = rows.with_columns(**columns, **fields, node=node, last_line="line")
    return message.table.conform(rows.drop_nulls("stream"))


def episodes(
    tables: Tables, hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str] = ()
) -> pl.DataFrame:
    """`bursts`, with `ongoing`: whether the error is among the last things that the case shows.

    It is null if the logs that hold the error stop with it, well before the case does.
    A group that has only rows with no time gets one episode, with no time and a length of zero.
    """
    origin = pl.datetime(1970, 1, 1, time_zone="UTC")
    undated = pl.col("time").is_null().all()
    undated = undated.over(by) if by else undated
    placed = hits.with_columns(
        pl.when(undated).then(origin).otherwise(column).alias(column)
        for column in ("time", "last_time")
    )
    runs = bursts(placed, gap_seconds=gap_seconds, by=by)
    dated = pl.col("time") != origin
    return runs.with_columns(
        pl.when(dated).then(pl.col("time", "last_time")),
        final=pl.col("final").struct.with_fields(time=pl.when(dated).then(pl.field("time"))),
        ongoing=pl.when(dated).then(_goes_on(tables)),
    )


def last_record(tables: Tables) -> datetime | None:
    """The time of the last log line or event."""
    times = tables[ACTIVITY]["last_time"], tables[EVENTS]["time"]
    return max(filter(None, map(latest, times)), default=None)


@signal()
def _goes_on(tables: Tables) -> pl.Expr:
    if (end := last_record(tables)) is None:
        return pl.lit(None, pl.Boolean)
    ends = tables[ACTIVITY].group_by("stream").agg(pl.col("last_time").max()).drop_nulls()
    own_end = pl.element().replace_strict(ends["stream"], ends["last_time"], default=end)
    last = pl.col("last_time")
    outlived = last < pl.col("streams").list.eval(own_end).list.min() - _LAST_WORDS
    return pl.when(outlived).then(False).when(last >= end - COLLECTION_TAKES).then(True)


def program(row: Row) -> str:
    """The best name for whoever wrote a record."""
    return str(row["component"] or row["container"] or "a program")
