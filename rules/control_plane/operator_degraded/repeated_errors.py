"""Find the error that an operator keeps repeating, in its log or its events."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import EVENTS, Evidence, KubeObject, Limits, Message, cite
from analyzer.signals.blockers.operators import related_namespaces
from analyzer.signals.mentions import OPERATOR_STATUS

# How library-go, client-go and controller-runtime report a sync that will be retried.
SYNC_FAILED = Message(
    "operator-sync-failed",
    (" reconciliation failed: ", " failed with : ", "Reconciler error", "got retryable error"),
    unless=rf"{OPERATOR_STATUS}|the object has been modified|synthetic requeue",
    fields={
        "message": r"(?:reconciliation failed:|failed with :) (.+)"
        r'|\berr(?:or)?"?[=:] ?"((?:[^"\\]|\\.)+)'
    },
    most_rows=3000,
)
_CITED = ("path", "line", "text", "time", "count", "message")


def cite_repeated_error(operator: KubeObject, limits: Limits) -> Iterator[Evidence]:
    """Cite the error that the operator repeated most often, of those that go on."""
    tables, now = operator.snapshot.tables, operator.snapshot.now
    is_own = pl.col("namespace").is_in(related_namespaces(operator))
    logged = tables[SYNC_FAILED].filter(is_own, pl.col("pod").str.contains("operator"))
    warnings = tables[EVENTS].filter(
        is_own, pl.col("name").str.ends_with("operator"), type="Warning"
    )
    rows = pl.concat(
        [logged.with_columns(time="last_time").select(_CITED), warnings.select(_CITED)]
    ).drop_nulls("message")
    same = pl.col("message").str.replace_all(r"\d+", "")
    rows = rows.with_columns(count=pl.col("count").fill_null(1).sum().over(same))
    if now:
        rows = rows.filter(pl.col("time") >= now - timedelta(seconds=limits["recent_seconds"]))
    repeated = rows.filter(pl.col("count") >= limits["repeats"])
    for row in repeated.sort("count", "time", "path", "line").tail(1).iter_rows(named=True):
        message = " ".join(row["message"].replace('\\"', '"').split())
        yield cite(row, "Repeats", f"{row['count']:,} times: {message}")
