"""One axis for rows that have a time and rows that have only an age.

`at` is in seconds: since the epoch where `axis` is empty, and otherwise relative to the pasted
listing that `axis` names. Only rows on one axis can be compared. A printed age is rounded down, so
the true moment is up to `slack` seconds before `at`.
"""

import polars as pl

from analyzer.schema.table import INTEGER, NUMBER, TEXT, TIME

MOMENT = {
    "path": TEXT,
    "line": INTEGER,
    "text": TEXT,
    "time": TIME,
    "axis": TEXT,
    "at": NUMBER,
    "slack": NUMBER,
}


def moment(time: pl.Expr, age: pl.Expr | None = None) -> dict[str, pl.Expr]:
    """The columns `time`, `axis`, `at` and `slack`. `age` needs a table that has listings."""
    seconds = time.dt.epoch("us") / 1e6
    if age is None:
        return {"time": time, "axis": pl.lit(""), "at": seconds, "slack": pl.lit(0.0)}
    aged = time.is_null() & age.is_not_null()
    return {
        "time": time,
        "axis": pl.when(aged).then(pl.coalesce("listing", "path")).otherwise(pl.lit("")),
        "at": pl.coalesce(seconds, -age),
        "slack": pl.col("age_step_seconds").fill_null(0.0),
    }


def event_time() -> dict[str, pl.Expr]:
    """The moment at which an event's message was first true."""
    # A combined event keeps only the message of its last occurrence.
    combined = pl.col("message").str.starts_with("(combined from similar events)")
    time = pl.when(combined).then("time").otherwise(pl.coalesce("first_time", "time"))
    return moment(time, pl.col("age_seconds"))
