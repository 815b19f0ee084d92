"""Keep records within a budget: each one while they are rare, then counts per time bucket.

Every decision depends only on counts that grow, so where the parts end makes no difference.
"""

from collections.abc import Iterable

import polars as pl

from analyzer.parsers.logs.activity import PROCESS
from analyzer.parsers.logs.contexts import PLACE_OF_CONTEXT
from analyzer.parsers.text_columns import ALL_TEXT_COPIED, key_of

_FIELDS = pl.selectors.starts_with("field")
# Each width is a multiple of the one before, so folding early or late gives the same rows.
_WIDTHS = ("1s", "10s", "1m", "10m", "1h", "1d")
# Past this many times its budget at the widest, a message's fields are too varied to keep.
_FIELD_OVERRUN = 3
_ONE_CONTEXT_IN = "10m"


def within_budget(parts: Iterable[pl.DataFrame], budget: int) -> pl.DataFrame:
    """Return the records, folded if they are too many. Those of a track must be in order.

    `simplified` is true for the rows that lost their fields.
    """
    folder = _Folder(budget)
    held: list[pl.DataFrame] = []
    room = budget
    for part in parts:
        held.append(part)
        room -= len(part)
        if room < 0:
            held = [folder.fold(pl.concat(held))]
            room = max(budget, len(held[0])) // 4  # Less would be slow, and more takes memory.
    if not folder.has_folded:
        return pl.concat(held) if held else pl.DataFrame()
    rows = folder.fold(pl.concat(held)) if len(held) > 1 else held[0]
    first = pl.col("line").min().over("track", pl.col("time").dt.truncate(_ONE_CONTEXT_IN))
    return rows.with_columns(pl.when(pl.col("line") == first).then(pl.col(PLACE_OF_CONTEXT)))


class _Folder:
    """Merges records into time buckets, which only ever become wider."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._widths = list(_WIDTHS)
        self._lost_fields = False
        self.has_folded = False

    def fold(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Fold the rows into the narrowest buckets that keep them within the budget."""
        self.has_folded = True
        rows = self._merged(rows)
        while len(rows) > self._budget and len(self._widths) > 1:
            del self._widths[0]
            rows = self._merged(rows)
        if len(rows) > _FIELD_OVERRUN * self._budget and not self._lost_fields:
            self._lost_fields = any(column.count() for column in rows.select(_FIELDS))
            rows = self._merged(rows)
        return rows.with_columns(ALL_TEXT_COPIED, simplified=self._lost_fields)

    def _merged(self, rows: pl.DataFrame) -> pl.DataFrame:
        fields = pl.selectors.expand_selector(rows, _FIELDS)
        if self._lost_fields:
            rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in fields)
        key = key_of(*PROCESS, *fields, pl.col("time").dt.truncate(self._widths[0]))
        return rows.group_by(key=key, maintain_order=True).agg(
            pl.col("message", *PROCESS, *fields, "line", "text", *PLACE_OF_CONTEXT).first(),
            pl.col("time", "least").min(),
            pl.col("last_line", "last_time", "most", "simplified").max(),
            pl.col("count").sum(),
        )[rows.columns]
