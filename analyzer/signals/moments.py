"""One axis for rows that have a time and rows that have only an age.

`at` is in seconds: since the epoch where `axis` is empty, and otherwise relative to the pasted
listing that `axis` names. Only rows on one axis can be compared. A printed age is rounded down, so
the true moment is up to `slack` seconds before `at`.
"""

from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.inputs import CLOCKS
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS
from analyzer.schema.table import INTEGER, NUMBER, TEXT, TIME
from analyzer.tables import Tables, latest, signal

MOMENT: dict[str, pl.DataType] = {
    "path": TEXT,
    "line": INTEGER,
    "text": TEXT,
    "time": TIME,
    "axis": TEXT,
    "at": NUMBER,
    "slack": NUMBER,
}

COLLECTION_TAKES = timedelta(minutes=10)
"""Collecting a bundle takes about this long, so the logs of running programs end this far apart."""


def moment(time: pl.Expr, printed_age: pl.Expr | None = None) -> dict[str, pl.Expr]:
    """The columns `time`, `axis`, `at` and `slack`. An age needs a table with listings."""
    seconds = time.dt.epoch("us") / 1e6
    if printed_age is None:
        return {"time": time, "axis": pl.lit(""), "at": seconds, "slack": pl.lit(0.0)}
    aged = time.is_null() & printed_age.is_not_null()
    return {
        "time": time,
        "axis": pl.when(aged).then(pl.coalesce("listing", "path")).otherwise(pl.lit("")),
        "at": pl.coalesce(seconds, -printed_age),
        "slack": pl.col("age_step_seconds").fill_null(0.0),
    }


def event_time() -> dict[str, pl.Expr]:
    """The moment at which an event's message was first true."""
    # A combined event keeps only the message of its last occurrence.
    combined = pl.col("message").str.starts_with("(combined from similar events)")
    time = pl.when(combined).then("time").otherwise(pl.coalesce("first_time", "time"))
    return moment(time, pl.col("age_seconds"))


def seconds_between(start: str | pl.Expr, end: str | pl.Expr) -> pl.Expr:
    first, last = (pl.col(time) if isinstance(time, str) else time for time in (start, end))
    return (last - first).dt.total_microseconds() / 1e6


def collection(tables: Tables) -> pl.Series:
    """The times that the input gives for its own collection, which may take minutes."""
    return tables[CLOCKS].filter(kind="collected")["time"]


@signal()
def collected_at(tables: Tables) -> datetime | None:
    return latest(collection(tables))


@signal()
def horizon(tables: Tables) -> datetime | None:
    """When the input was collected or, failing that, the last moment that it shows."""
    if collected := collected_at(tables):
        return collected
    columns = [
        tables[ACTIVITY]["last_time"],
        tables[EVENTS]["time"],
        tables[CONDITIONS]["time"],
        tables[CONDITIONS]["heartbeat"],
        tables[CONTAINERS]["started"],
        tables[CONTAINERS]["finished"],
    ]
    return max(filter(None, map(latest, columns)), default=None)


def age(tables: Tables, since: str) -> pl.Expr:
    """Seconds from the column `since` to the row's listing, or else to the case's horizon."""
    seen = pl.col("seen_at").fill_null(pl.lit(horizon(tables), TIME))
    return pl.coalesce("age_seconds", seconds_between(since, seen).clip(0))


def newest(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Each object as last listed. Of two listings with no time, the one further down is later."""
    ordered = rows.sort("seen_at", "path", "line", maintain_order=True)
    return ordered.unique(keys, keep="last", maintain_order=True)
