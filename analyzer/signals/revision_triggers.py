"""Find the static pod revisions that each operator created, and what triggered each."""

from collections.abc import Iterator

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.rollouts import REVISIONS
from analyzer.schema.table import FLAG, INTEGER, TEXT
from analyzer.signals.installs import (
    OPERAND,
    QUOTES_AN_EVENT,
    event_operand,
    log_operand,
    operand_of,
    without_printed_tables,
)
from analyzer.signals.time_axis import TIME_AXIS, event_time, on_time_axis
from analyzer.tables import Tables, signal

_OBJECT = r'(?i)\b(?<kind>configmap|secret)s?(?:/| \\*")(?<name>[a-z0-9][a-z0-9.-]*)'
_COLUMNS = {**TIME_AXIS, "operand": TEXT, "revision": INTEGER, "reason": TEXT}
_REASONS = ["RevisionTriggered", "StartingNewRevision", "RevisionCreate"]
_NUMBER = r"[Rr]evision (\d+)"
_CAUSE = r'(?s)(?:triggered by|created because) "?(.*?)"?\s*$'

# An event as `jq`, a CI job or a person printed it: any line with a time and the message.
_TRIGGER_TEXT = Message(
    "revision-triggered",
    (' triggered by "',),
    where=r"new revision \d+ triggered by",
    unless=QUOTES_AN_EVENT,
    fields={"operator": f"{OPERAND}-operator", "revision": _NUMBER, "reason": _CAUSE},
)


@signal(_TRIGGER_TEXT)
def triggers(tables: Tables) -> pl.DataFrame:
    """Return one row per operand, revision and `trigger`, such as `secret/serving-cert`.

    The oldest comes first. `missing` is True if the object did not exist.
    """
    if not (sources := [each.select(*_COLUMNS) for each in _revisions(tables)]):
        return pl.DataFrame(schema={**_COLUMNS, "trigger": TEXT, "missing": FLAG})
    part = pl.col("part")
    named = part.str.extract_groups(_OBJECT).struct
    # An operator that misses its copy of an input names the copy, which ends in the last revision.
    name = named["name"].str.strip_suffix("-" + (pl.col("revision") - 1).cast(TEXT))
    return (
        pl.concat(sources)
        .drop_nulls(["operand", "revision", "at", "reason"])
        .with_columns(part=pl.col("reason").str.split(","))
        .explode("part")
        .filter(part.str.contains(_OBJECT) | ~pl.col("reason").str.contains(_OBJECT))
        .select(
            *_COLUMNS,
            trigger=pl.coalesce(named["kind"].str.to_lowercase() + "/" + name, "reason"),
            missing=part.str.contains("not found", literal=True),
        )
        .sort("axis", "at", "revision", "trigger", "path", "line")
        .unique(["axis", "operand", "revision", "trigger"], keep="first", maintain_order=True)
        .collect(engine="in-memory")
    )


def _revisions(tables: Tables) -> Iterator[pl.LazyFrame]:
    """Yield the revisions that events, config maps and quoted events announce."""
    if (events := tables.where(EVENTS, pl.col("reason").is_in(_REASONS))).height:
        yield _from_events(events.lazy())
    if (config_maps := tables[REVISIONS]).height:
        created = on_time_axis(pl.col("created"), pl.col("age_seconds"))
        yield config_maps.lazy().with_columns(operand=operand_of("namespace"), **created)
    if tables[_TRIGGER_TEXT].height:
        quoted = without_printed_tables(tables[_TRIGGER_TEXT])
        yield quoted.lazy().with_columns(
            operand=pl.coalesce("operator", log_operand()),
            revision=pl.col("revision").cast(INTEGER, strict=False),
            **on_time_axis(pl.col("time")),
        )


def _from_events(events: pl.LazyFrame) -> pl.LazyFrame:
    message = pl.col("message")
    # `RevisionCreate` prints the previous number in 4.6 to 4.14, so it is never mixed with others.
    is_exact = pl.col("reason") != "RevisionCreate"
    return (
        events.with_columns(operand=event_operand(), **event_time())
        .filter(is_exact | ~is_exact.any().over("operand", "axis"))
        .with_columns(
            revision=message.str.extract(_NUMBER).cast(INTEGER, strict=False),
            reason=message.str.extract(_CAUSE),
        )
    )
