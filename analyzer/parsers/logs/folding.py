"""Keep a message's records in bounded memory: whole while they are rare, then in time buckets."""

import polars as pl

from analyzer.schema.logs import Message

# Each width is a multiple of the one before, so folding early or late gives the same rows.
_WIDTHS = ("1s", "10s", "1m", "10m", "1h", "1d")
# Past this many times its budget at the widest, a message's fields are too varied to keep.
_FIELD_OVERRUN = 10
_PROCESS = ("track", "_host", "_tag", "pid", "clock")


class Records:
    def __init__(self, message: Message) -> None:
        self._message = message
        self._frames: list[pl.DataFrame] = []
        self._level = -1
        self._room = message.most_rows
        self.lost_fields = False

    def add(self, rows: pl.DataFrame) -> None:
        self._frames.append(_copied(rows))
        self._room -= len(rows)
        if self._room < 0:
            self._frames = [_copied(self.frame())]
            self._room = max(self._message.most_rows, len(self._frames[0]))

    def frame(self) -> pl.DataFrame:
        rows = self._fold(pl.concat(self._frames))
        while len(rows) > self._message.most_rows and self._level < len(_WIDTHS) - 1:
            self._level += 1
            rows = self._fold(rows)
        if self._message.fields and len(rows) > _FIELD_OVERRUN * self._message.most_rows:
            self.lost_fields = True
            rows = self._fold(rows)
        return rows

    def _fold(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self._level < 0:
            return rows
        fields = list(self._message.fields)
        if self.lost_fields:
            rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in fields)
        bucket = pl.col("time").dt.truncate(_WIDTHS[self._level])
        return (
            rows.group_by(*_PROCESS, *fields, _bucket=bucket)
            .agg(
                pl.col("text", "context").min_by("line"),
                pl.col("line", "time", "least").min(),
                pl.col("last_line", "last_time", "most").max(),
                pl.col("count").sum(),
            )
            .select(rows.columns)
        )


def _copied(rows: pl.DataFrame) -> pl.DataFrame:
    """A string picked from a frame keeps that frame's whole buffer alive, until it is copied."""
    return rows.with_columns(pl.col(pl.String) + "")
