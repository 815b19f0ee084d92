"""Find a message wherever it appears: in logs, events and conditions."""

import polars as pl

from analyzer.parsers.regex_fields import Patterns
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import INTEGER, NUMBER, TEXT
from analyzer.signals.collection_time import newest
from analyzer.tables import Tables

_COMPARED_CHARACTERS = 200  # Records and rows are cut to different lengths.
_FOUND_IN = {"found_in": TEXT, "stated_seconds": NUMBER}

OPERATOR_STATUS = r'Status for clusteroperator/|clusteroperator/\S+ diff |"lastTransitionTime":'
"""Matches an operator's report of a status change, which repeats old errors. For `unless`."""


def mentions(tables: Tables, message: Message) -> pl.DataFrame:
    """Return the log records of `message`, and the events and conditions that quote it.

    The rows have the message's columns and two more. `found_in` is `log`, `event` or `condition`.
    `stated_seconds` is the length of an event that has only ages, as in `5m (x40 over 20m)`.
    The `stream` of an event or condition is the kind and name of its object.
    """
    if tables.are_empty(message, EVENTS, CONDITIONS):
        return pl.DataFrame(schema={**message.table.schema, **_FOUND_IN})
    repeats = pl.col("text").str.extract(r"message repeated (\d{1,9}) times: \[").cast(INTEGER)
    records = tables[message].with_columns(
        count=pl.col("count") * repeats.fill_null(1),  # rsyslog's summary of identical lines
        found_in=pl.lit("log"),
        stated_seconds=pl.lit(None, NUMBER),
    )
    quotes = pl.col("message").str.contains("|".join(map(pl.escape_regex, message.literals)))
    objects = []
    if not (events := tables.where(EVENTS, quotes)).is_empty():
        objects.append(_as_records(_event_rows(events), message))
    # A pod's condition repeats its events.
    quotes &= pl.col("kind") != "Pod"
    if not tables.where(CONDITIONS, quotes).is_empty():
        objects.append(_as_records(_condition_rows(tables[CONDITIONS], quotes), message))
    for rows in objects:
        records = without_copies(records, rows)
    return pl.concat([records, *objects])


def without_copies(records: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the records that were also read as one of `rows`, such as the row of a pasted table.

    One line of an export may hold many records, so a row that has a text must match it too.
    """
    place, start = ["path", "line"], pl.col("text").str.strip_chars().str.head(_COMPARED_CHARACTERS)
    whole_lines = rows.filter(pl.col("text").is_null())
    records = records.join(whole_lines, on=place, how="anti", maintain_order="left")
    return records.join(rows, on=[*place, start], how="anti", maintain_order="left")


def _event_rows(events: pl.DataFrame) -> pl.DataFrame:
    # The log pass has already seen the events that were written into logs.
    return events.filter(pl.col("form") != "log").with_columns(
        time=pl.coalesce("first_time", "time"),
        last_time="time",
        count=pl.col("count").fill_null(1),
        found_in=pl.lit("event"),
        stated_seconds=pl.col("first_age_seconds") - pl.col("age_seconds"),
    )


def _condition_rows(conditions: pl.DataFrame, quotes: pl.Expr) -> pl.DataFrame:
    """Return the matching conditions. One that a later listing replaces counts as an event."""
    numbered = conditions.with_row_index("row")
    current = newest(numbered, "kind", "namespace", "name", "type")["row"].implode()
    return numbered.filter(quotes).with_columns(
        last_time="time",
        count=1,
        component="name",
        found_in=pl.when(pl.col("row").is_in(current))
        .then(pl.lit("condition"))
        .otherwise(pl.lit("event")),
        stated_seconds=pl.lit(None, NUMBER),
    )


def _as_records(objects: pl.DataFrame, message: Message) -> pl.DataFrame:
    patterns = Patterns(objects["message"])
    fields = {name: patterns.captured(pattern) for name, pattern in message.fields.items()}
    rows = patterns.keep(objects, message).with_columns(
        **fields,
        least=patterns.value(message),
        most=patterns.value(message),
        stream=pl.concat_str("kind", "name", separator="/", ignore_nulls=True),
        node=pl.when(kind="Node").then("name"),
        last_line="line",
    )
    return message.table.conform(rows).hstack(rows[[*_FOUND_IN]])
