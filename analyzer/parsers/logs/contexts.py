"""Keep the lines around each candidate, and fetch them for the records that remain at the end.

A context is most of a record's size, and a flood of records keeps few of them. So a record holds
only two numbers until then: `context_frame` and `context_row`.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.parsers.logs.spool import FrameStore, split_by
from analyzer.schema.logs import CONTEXT_CHARACTERS
from analyzer.schema.table import TEXT

PLACE_OF_CONTEXT = ("context_frame", "context_row")
_MOST_CONTEXTS = 30_000  # In a whole case. Each takes about a kilobyte.
_STEPS = range(-2, 3)  # Two lines before, and two after.
# One more than is quoted, so that masking can tell a word that was cut from a whole one.
_CHARACTERS = CONTEXT_CHARACTERS + 1


class Contexts:
    """The lines near the candidates of all batches."""

    def __init__(self) -> None:
        self._store = FrameStore()

    def keep(self, lines: pl.DataFrame, rows: pl.Series) -> dict[str, pl.Expr]:
        """Store the lines around these rows of a batch. Return the columns that find them again."""
        around = pl.concat(pl.lit(rows).cast(pl.Int64) + step for step in _STEPS)
        wanted = around.clip(0, len(lines) - 1).unique().sort()
        nearby = lines.select(pl.col("row", "piece", "raw").gather(wanted))
        offset = self._store.put(nearby.select("piece", pl.col("raw").str.head(_CHARACTERS)))
        return {
            "context_frame": pl.lit(offset, pl.Int64),
            "context_row": pl.lit(nearby["row"]).search_sorted(rows),
        }

    def added_to(self, parts: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Take each part of the records out of the list, and yield it with its `context`."""
        if not parts:
            return
        records = pl.concat(rows["message", "time", "line", *PLACE_OF_CONTEXT] for rows in parts)
        found = [pl.DataFrame(schema={**records[PLACE_OF_CONTEXT].schema, "context": TEXT})]
        for offset, places in split_by(_wanted(records), "context_frame").items():
            found.append(places.hstack(_context(self._store.get(offset), places["context_row"])))
        # Split only now: each split reserves many times the memory of its text.
        contexts = pl.concat(found, rechunk=True).with_columns(pl.col("context").str.split("\n"))
        while parts:
            yield parts.pop(0).join(contexts, PLACE_OF_CONTEXT, "left", maintain_order="left")


def _wanted(records: pl.DataFrame) -> pl.DataFrame:
    """Return the places to fetch. If they are too many, each message keeps its latest."""
    records = records.drop_nulls("context_frame")
    if len(records) > _MOST_CONTEXTS:
        age = pl.struct("time", "line").rank("ordinal", descending=True).over("message")
        records = records.filter(age <= age.bottom_k(_MOST_CONTEXTS).max())
    return records[PLACE_OF_CONTEXT].unique()


def _context(nearby: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    def neighbour(step: int) -> pl.Expr:
        is_same_piece = pl.col("piece").shift(-step) == pl.col("piece")
        return pl.when(is_same_piece).then(pl.col("raw").shift(-step)).gather(rows)

    # Joining copies the text, which frees the lines that no record needs.
    joined = pl.concat_str(map(neighbour, _STEPS), separator="\n", ignore_nulls=True)
    return nearby.select(context=joined)
