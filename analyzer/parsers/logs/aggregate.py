"""Keep records in bounded memory: each one while they are rare, then counts per time bucket.

Every decision depends only on counts that grow, so where the blocks end makes no difference.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.parsers.logs.frame_store import FrameStore, Stored
from analyzer.schema.logs import Message

# Each width is a multiple of the one before, so folding early or late gives the same rows.
_WIDTHS = ("1s", "10s", "1m", "10m", "1h", "1d")
# Past this many times its budget at the widest, a message's fields are too varied to keep.
_FIELD_OVERRUN = 3
_ROWS_PER_PART = 10_000
_PROCESS = ("message", "class", "track", "host", "tag", "pid", "clock")
_FIELDS = pl.selectors.starts_with("field")


class Records:
    """The records of all messages. `message` is an index, and fields are `field0`, `field1`, ..."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._store = FrameStore()
        self._groups: dict[tuple[int, str | None], _Group] = {}

    def add(self, rows: pl.DataFrame) -> None:
        """Add the records of a batch."""
        for (number, kind), part in rows.partition_by("message", "class", as_dict=True).items():
            budget = self._messages[number].most_rows
            self._groups.setdefault((number, kind), _Group(budget, self._store)).add(part)

    def put_aside(self) -> None:
        """Compress the records so far, to make room for more."""
        for group in self._groups.values():
            group.put_aside()

    def take(self) -> Iterator[pl.DataFrame]:
        """Yield all records in parts, and forget them. No message's class is divided.

        `simplified` is true for the rows that lost their fields.
        """
        part: list[pl.DataFrame] = []
        while self._groups:
            part.append(self._groups.pop(next(iter(self._groups))).rows())
            if sum(map(len, part)) >= _ROWS_PER_PART or not self._groups:
                yield pl.concat(part, how="diagonal", rechunk=True)
                part = []


class _Group:
    """The records that share a budget. Past it, they are merged into ever wider time buckets."""

    def __init__(self, budget: int, store: FrameStore) -> None:
        self._budget = budget
        self._store = store
        self._stored: list[Stored] = []
        self._loose: list[pl.DataFrame] = []
        self._room = budget
        self._level: int | None = None
        self._lost_fields = False

    def add(self, new: pl.DataFrame) -> None:
        self._loose.append(new)
        self._room -= len(new)
        if self._room < 0:
            earlier = map(self._store.get, self._stored)
            if self._level is None:
                earlier = map(_with_little_context, earlier)
            folded = self._folded(pl.concat([*earlier, *self._loose], how="diagonal"))
            self._stored, self._loose, self._room = [], [folded], max(self._budget, len(folded))

    def put_aside(self) -> None:
        for rows in self._loose:
            kept = rows if self._level is None else _with_little_context(rows)
            self._stored.append(self._store.put(kept))
        self._loose = []

    def rows(self) -> pl.DataFrame:
        rows = pl.concat([*map(self._store.get, self._stored), *self._loose], how="diagonal")
        if self._level is not None:
            rows = _with_little_context(self._folded(rows))
        return rows.with_columns(simplified=self._lost_fields)

    def _folded(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Fold the rows into the narrowest buckets that keep them within the budget."""
        for level in range(self._level or 0, len(_WIDTHS)):
            rows, self._level = self._fold(rows, _WIDTHS[level]), level
            if len(rows) <= self._budget:
                break
        if len(rows) > _FIELD_OVERRUN * self._budget and not self._lost_fields:
            self._lost_fields = any(column.count() for column in rows.select(_FIELDS))
            rows = self._fold(rows, _WIDTHS[-1])
        return rows

    def _fold(self, rows: pl.DataFrame, width: str) -> pl.DataFrame:
        fields = rows.select(_FIELDS).columns
        if self._lost_fields:
            rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in fields)
        return (
            rows.group_by(*_PROCESS, *fields, bucket=pl.col("time").dt.truncate(width))
            .agg(
                pl.col("text", "context").min_by("line"),
                pl.col("line", "time", "least").min(),
                pl.col("last_line", "last_time", "most").max(),
                pl.col("count").sum(),
            )
            .select(rows.columns)
        )


def _with_little_context(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep one context in ten minutes. It is most of a row's size, and few rows will be cited."""
    first = pl.col("line").min().over("track", pl.col("time").dt.truncate("10m"))
    # A text that is set to null stays in memory until its column is copied.
    return rows.with_columns(pl.when(pl.col("line") == first).then("context") + "")
