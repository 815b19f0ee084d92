"""Turn the records that the log pass kept into a table for each message."""

from collections.abc import Sequence

import polars as pl

from analyzer.schema.logs import HITS, Message


def by_message(records: pl.DataFrame, messages: Sequence[Message]) -> dict[Message, pl.DataFrame]:
    """Return the records of each message in time order, with its own field names."""
    ordered = records.sort("time", "path", "line", nulls_last=True)
    parts = ordered.with_columns(pl.col("context").str.split("\n")).partition_by(
        "message", as_dict=True
    )
    return {
        message: _own_columns(parts[number,], message)
        if (number,) in parts
        else message.table.frame()
        for number, message in enumerate(messages)
    }


def _own_columns(rows: pl.DataFrame, message: Message) -> pl.DataFrame:
    fields = [rows[f"field{index}"].alias(name) for index, name in enumerate(message.fields)]
    return pl.DataFrame([*(rows[name] for name in HITS), *fields])
