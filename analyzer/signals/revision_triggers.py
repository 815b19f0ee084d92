"""Find the static pod revisions that each operator created, and what triggered each."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.rollouts import REVISIONS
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

_OBJECT = r'(?i)\b(configmap|secret)s?(?:/| \\*")([a-z0-9][a-z0-9.-]*)'
_COLUMNS = (*TIME_AXIS, "operand", "revision", "reason")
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
    config_maps = tables[REVISIONS].with_columns(
        operand=operand_of("namespace"), **on_time_axis(pl.col("created"), pl.col("age_seconds"))
    )
    quoted = without_printed_tables(tables[_TRIGGER_TEXT]).with_columns(
        operand=pl.coalesce("operator", log_operand()),
        revision=pl.col("revision").cast(pl.Int64, strict=False),
        **on_time_axis(pl.col("time")),
    )
    sources = (_from_events(tables[EVENTS]), config_maps, quoted)
    revisions = pl.concat(each.select(_COLUMNS) for each in sources)
    part, named = pl.col("part"), pl.col("part").str.extract_groups(_OBJECT).struct
    # An operator that misses its copy of an input names the copy, which ends in the last revision.
    name = named["2"].str.strip_suffix("-" + (pl.col("revision") - 1).cast(pl.String))
    trigger = pl.coalesce(named["1"].str.to_lowercase() + "/" + name, "reason")
    return (
        revisions.drop_nulls(["operand", "revision", "at", "reason"])
        .with_columns(part=pl.col("reason").str.split(","))
        .explode("part")
        .filter(part.str.contains(_OBJECT) | ~pl.col("reason").str.contains(_OBJECT))
        .with_columns(trigger=trigger, missing=part.str.contains("not found", literal=True))
        .sort("axis", "at", "revision", "trigger", "path", "line")
        .unique(["axis", "operand", "revision", "trigger"], keep="first", maintain_order=True)
    )


def _from_events(events: pl.DataFrame) -> pl.DataFrame:
    reason, message = pl.col("reason"), pl.col("message")
    # `RevisionCreate` prints the previous number in 4.6 to 4.14, so it is never mixed with others.
    exact = reason != "RevisionCreate"
    return (
        events.filter(reason.is_in(["RevisionTriggered", "StartingNewRevision", "RevisionCreate"]))
        .with_columns(operand=event_operand(), **event_time())
        .filter(exact | ~exact.any().over("operand", "axis"))
        .with_columns(
            revision=message.str.extract(_NUMBER).cast(pl.Int64, strict=False),
            reason=message.str.extract(_CAUSE),
        )
    )
