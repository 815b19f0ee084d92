"""The newest events of each object, and log lines that say the same as an event."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import TIME, Row
from analyzer.signals.mentions import without_copies
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables

_KEPT_PER_REASON = 4
_KEY = ("kind", "namespace", "name")


@dataclass(frozen=True, eq=False)
class LoggedEvent:
    """A log message or an error of kubectl that is read as a Warning event of an object.

    The message has the field `message`, and may have `object_namespace` and `object_name`.
    """

    message: Message
    kind: str
    reason: str
    name: pl.Expr | None = None
    """The object's name, where it is not `object_name` as it stands."""
    is_bare: bool = False
    """True if it counts only outside a log: a program's own log may use the same words."""


def recent_events(
    tables: Tables, logged: Iterable[LoggedEvent], listed_at: datetime | None
) -> pl.DataFrame:
    """Return each object's last few events of each reason, the newest first.

    `ago` and `first_ago` are the seconds since the last and the first occurrence, if known.
    """
    from_logs = [_as_events(tables, each) for each in logged if len(tables[each.message])]
    events = tables[EVENTS]
    if from_logs:
        own = EVENTS.conform(pl.concat(from_logs).collect(engine="in-memory"))
        events = pl.concat([events, without_copies(own, events)])
    if events.is_empty():
        return events
    now = pl.col("seen_at").fill_null(pl.lit(listed_at, TIME))
    ago = pl.coalesce("age_seconds", seconds_between("time", now).clip(0))
    first_ago = pl.coalesce("first_age_seconds", seconds_between("first_time", now).clip(0), ago)
    return (
        events.with_columns(
            pl.col("kind").fill_null("Pod"),
            pl.col("message").fill_null("").str.strip_prefix("(combined from similar events): "),
            ago=ago,
            first_ago=first_ago,
        )
        .sort("ago", "path", "line", descending=[False, False, True], nulls_last=True)
        .filter(pl.int_range(pl.len()).over(*_KEY, "reason") < _KEPT_PER_REASON)
    )


def hides_repeats(event: Row) -> bool:
    """Return True if a table gives only the last occurrence, so `first_ago` is a lower bound."""
    return event["age_seconds"] is not None and event["first_age_seconds"] is None


def _as_events(tables: Tables, logged: LoggedEvent) -> pl.LazyFrame:
    """Return an event for each object and text of a message, with its count."""
    fields = tables[logged.message].columns
    records = tables[logged.message].lazy().sort("time", "path", "line")
    if logged.is_bare:
        records = records.filter(pl.col("time").is_null(), pl.col("pod").is_null())
    names = {
        column: pl.col(field) if field in fields else pl.lit(None, pl.String)
        for column, field in (("namespace", "object_namespace"), ("name", "object_name"))
    }
    if logged.name is not None:
        names["name"] = logged.name
    repeats = records.with_columns(**names).group_by(*names, "message", maintain_order=True)
    events = repeats.agg(
        pl.col("path", "line", "text").last(),
        pl.sum("count"),
        host=pl.col("node").last(),
        first_time=pl.min("time"),
        time=pl.max("last_time"),
    )
    constants = {"kind": logged.kind, "reason": logged.reason, "type": "Warning", "form": "log"}
    return events.with_columns(**{name: pl.lit(value) for name, value in constants.items()})
