"""Keep records in bounded memory: each one while they are rare, then counts per time bucket.

Every decision depends only on counts that grow, so where the blocks end makes no difference.
"""

from collections.abc import Sequence

import polars as pl

from analyzer.schema.logs import Message

# Each width is a multiple of the one before, so folding early or late gives the same rows.
_WIDTHS = ("1s", "10s", "1m", "10m", "1h", "1d")
# Past this many times its budget at the widest, a message's fields are too varied to keep.
_FIELD_OVERRUN = 3
_ROWS_PER_REVIEW = 30_000
_PROCESS = ("message", "class", "track", "host", "tag", "pid", "clock")
_FIELDS = pl.selectors.starts_with("field")


class Records:
    """The records of all messages. `message` is an index, and fields are `field0`, `field1`, ..."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._rare: list[pl.DataFrame] = []
        self._unreviewed = 0
        self._common: dict[tuple[int, str | None], _Folded] = {}

    def add(self, rows: pl.DataFrame) -> None:
        """Add the records of a batch."""
        self._rare.append(_copied(rows))
        self._unreviewed += len(rows)
        if self._unreviewed >= _ROWS_PER_REVIEW:
            self._review()

    def frame(self) -> pl.DataFrame | None:
        """Return all records. `simplified` is true for the rows that lost their fields."""
        self._review()
        parts = [rows.with_columns(simplified=False) for rows in self._rare]
        parts += [
            each.rows.with_columns(simplified=each.lost_fields) for each in self._common.values()
        ]
        return pl.concat(parts, how="diagonal") if parts else None

    def _review(self) -> None:
        if not self._unreviewed:
            return
        rows, self._unreviewed = pl.concat(self._rare, how="diagonal"), 0
        groups = rows.with_row_index().group_by("message", "class").agg("index")
        moved = []
        for number, kind, indices in zip(*groups.get_columns(), strict=True):
            budget = self._messages[number].most_rows
            if len(indices) > budget or (number, kind) in self._common:
                self._common.setdefault((number, kind), _Folded(budget)).add(rows[indices])
                moved.append(indices)
        if moved:
            rows = _copied(rows.filter(~pl.row_index().is_in(pl.concat(moved).implode())))
        self._rare = [rows]


class _Folded:
    """The records of one frequent message, merged into time buckets that widen as needed."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._level = 0
        self.rows = pl.DataFrame()
        self.lost_fields = False

    def add(self, new: pl.DataFrame) -> None:
        rows = self._fold(pl.concat([self.rows, new], how="diagonal"))
        while len(rows) > self._budget and self._level < len(_WIDTHS) - 1:
            self._level += 1
            rows = self._fold(rows)
        if len(rows) > _FIELD_OVERRUN * self._budget and not self.lost_fields:
            self.lost_fields = any(column.count() for column in rows.select(_FIELDS))
            rows = self._fold(rows)
        # Context is most of a row's size, and of so many rows few will be cited.
        first = pl.col("line").min().over("track", pl.col("time").dt.truncate("10m"))
        self.rows = _copied(rows.with_columns(pl.when(pl.col("line") == first).then("context")))

    def _fold(self, rows: pl.DataFrame) -> pl.DataFrame:
        fields = rows.select(_FIELDS).columns
        if self.lost_fields:
            rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in fields)
        bucket = pl.col("time").dt.truncate(_WIDTHS[self._level])
        return (
            rows.group_by(*_PROCESS, *fields, bucket=bucket)
            .agg(
                pl.col("text", "context").min_by("line"),
                pl.col("line", "time", "least").min(),
                pl.col("last_line", "last_time", "most").max(),
                pl.col("count").sum(),
            )
            .select(rows.columns)
        )


def _copied(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the strings. One that is taken from a frame keeps that frame's whole buffer alive."""
    return rows.with_columns(pl.col(pl.String) + "")
