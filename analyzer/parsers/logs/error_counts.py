"""Count the error lines of all logs by cause and minute, in bounded memory."""

from collections import Counter

import polars as pl

from analyzer.parsers.logs.error_lines import WRITER, parse_errors
from analyzer.parsers.text_columns import copied, key_of

MOST_ERRORS = 20_000
"""So many pairs of a log and a cause are kept. Past that, the rarest are dropped."""
_MOST_ROWS = 100_000  # Past this, minutes are folded into ever wider buckets.
_WIDTHS = ("1m", "10m", "1h", "1d", "1y")
# Both steps have a fixed cost, and parsing takes many times its input in memory.
_CANDIDATES_PER_PARSE = 8_000
_ERRORS_PER_MERGE = 25_000
_ERROR = (*WRITER, "cause", "level")


class ErrorCounts:
    """Merges the candidates of all batches into counts for each log, cause and minute."""

    def __init__(self) -> None:
        self._candidates: list[pl.DataFrame] = []
        self._parsed: list[pl.DataFrame] = []
        self._widths = list(_WIDTHS)
        self.rows = pl.DataFrame()
        self.incomplete: set[int] = set()
        """The tracks that lost errors to `MOST_ERRORS`."""

    def add(self, candidates: pl.DataFrame) -> None:
        """Add the candidates of the next batch."""
        self._candidates.append(candidates)
        if sum(map(len, self._candidates)) >= _CANDIDATES_PER_PARSE:
            self._parse()
        if sum(map(len, self._parsed)) >= _ERRORS_PER_MERGE:
            self._merge()

    def finish(self) -> None:
        """Add what is still waiting to `rows`."""
        self._parse()
        self._merge()

    def untimed(self) -> Counter[int]:
        """Return for each track how many of its errors have no time."""
        if self.rows.is_empty() or not self.rows["time"].null_count():
            return Counter()
        untimed = self.rows.filter(pl.col("time").is_null())
        return Counter(dict(untimed.group_by("track").agg(pl.sum("count")).rows()))

    def _parse(self) -> None:
        waiting, self._candidates = self._candidates, []
        if any(map(len, waiting)) and (errors := parse_errors(pl.concat(waiting))) is not None:
            self._parsed.append(errors.with_columns(error=key_of(*_ERROR)))

    def _merge(self) -> None:
        parsed, self._parsed = self._parsed, []
        if not parsed:
            return
        rows = self._frequent(self._fold(pl.concat([self.rows, *parsed], how="diagonal")))
        while len(rows) > _MOST_ROWS and self._widths[1:]:
            del self._widths[0]
            rows = self._fold(rows)
        is_last = pl.col("line") == pl.max("line").over("error")
        self.rows = rows.with_columns(copied(pl.when(is_last).then(pl.col("text", "message"))))

    def _fold(self, rows: pl.DataFrame) -> pl.DataFrame:
        bucket = pl.col("time").dt.truncate(self._widths[0])
        lasted = (pl.col("last_time") - pl.col("time")).dt.total_minutes().fill_null(0)
        return (
            rows.sort("line")
            .group_by("error", bucket=bucket)
            .agg(
                pl.col(*_ERROR, "line", "text", "message").last(),
                pl.col("count", "minutes").sum(),
                pl.min("time"),
                pl.max("last_time"),
            )
            .with_columns(pl.col("minutes").clip(upper_bound=lasted + 1))
            .drop("bucket")
        )

    def _frequent(self, rows: pl.DataFrame) -> pl.DataFrame:
        if len(rows) <= MOST_ERRORS:
            return rows
        totals = rows.group_by("error").agg(
            pl.first("level", "track"), pl.sum("count"), pl.max("line")
        )
        order = pl.col("level") == "fatal", "count", "line", "track"
        rare = totals.sort(order, descending=True)[MOST_ERRORS:]
        self.incomplete.update(rare["track"].unique())
        return rows.join(rare, on="error", how="anti")
