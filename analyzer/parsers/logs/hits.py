"""Turn the records that the log pass kept into a table for each message."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import polars as pl

from analyzer.schema.logs import HITS, Message


def by_message(
    parts: Iterable[pl.DataFrame], messages: Sequence[Message]
) -> dict[Message, pl.DataFrame]:
    """Return the records of each message in time order, with its own field names."""
    found: defaultdict[Message, list[pl.DataFrame]] = defaultdict(list)
    for records in parts:
        # Both steps copy the text, which frees the records that were dropped.
        split = records.with_columns(
            pl.col("text", "^field.*$") + "", pl.col("context").str.split("\n")
        )
        for (number,), rows in split.partition_by("message", as_dict=True).items():
            found[messages[number]].append(_own_columns(rows, messages[number]))
    return {
        message: pl.concat(found.pop(message)).sort("time", "path", "line", nulls_last=True)
        if message in found
        else message.table.frame()
        for message in messages
    }


def _own_columns(rows: pl.DataFrame, message: Message) -> pl.DataFrame:
    fields = [rows[f"field{index}"].alias(name) for index, name in enumerate(message.fields)]
    return pl.DataFrame([*(rows[name] for name in HITS), *fields])
