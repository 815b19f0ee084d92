"""Put rows with a time and rows with only an age on one time axis.

`at` is in seconds: since the epoch where `axis` is empty, and otherwise relative to the pasted
listing that `axis` names. Only rows on one axis can be compared. A printed age is rounded down, so
the true time is up to `slack` seconds before `at`.
"""

import polars as pl

from analyzer.schema.table import INTEGER, NUMBER, TEXT, TIME

TIME_AXIS: dict[str, pl.DataType] = {
    "path": TEXT,
    "line": INTEGER,
    "text": TEXT,
    "time": TIME,
    "axis": TEXT,
    "at": NUMBER,
    "slack": NUMBER,
}


def on_time_axis(time: pl.Expr, printed_age: pl.Expr | None = None) -> dict[str, pl.Expr]:
    """Return the columns `time`, `axis`, `at` and `slack`. An age needs a table with listings."""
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
    """Return the time at which an event's message was first true."""
    # A combined event keeps only the message of its last occurrence.
    combined = pl.col("message").str.starts_with("(combined from similar events)")
    time = pl.when(combined).then("time").otherwise(pl.coalesce("first_time", "time"))
    return on_time_axis(time, pl.col("age_seconds"))


def seconds_between(start: str | pl.Expr, end: str | pl.Expr) -> pl.Expr:
    """Return the seconds from one time column to another."""
    first, last = (pl.col(time) if isinstance(time, str) else time for time in (start, end))
    return (last - first).dt.total_microseconds() / 1e6
