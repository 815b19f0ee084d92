"""Dense stretches among rows that lie on one axis."""

import polars as pl

from analyzer.rulekit import Moment
from analyzer.schema.table import Row


def densest(rows: pl.DataFrame, seconds: float) -> pl.DataFrame:
    """The most rows within `seconds` of each other, the earliest such; `rows` are in order."""
    sizes = _window_sizes(rows, seconds)
    start = sizes.arg_max() or 0
    return rows.slice(start, sizes[start])


def longest_run(rows: pl.DataFrame, seconds: float, least: float) -> pl.DataFrame:
    """The longest chain of overlapping windows of `seconds` that each hold `least` rows."""
    best = current = range(0)
    for start, size in enumerate(_window_sizes(rows, seconds)):
        if size >= least:
            current = range(current.start if start in current else start, start + size)
            best = max(best, current, key=len)
    return rows.slice(best.start, len(best))


def longest_span(rows: pl.DataFrame) -> float:
    """The most seconds that can lie between the first row and the last, given rounded ages."""
    return float(rows["at"][-1] - rows["at"][0] + rows["slack"][0])


def when(row: Row) -> Moment:
    moment: Moment = row["time"] or row["at"]
    return moment


def _window_sizes(rows: pl.DataFrame, seconds: float) -> pl.Series:
    ends = rows["at"].search_sorted(rows["at"] + seconds, side="right")
    return ends.cast(pl.Int64) - pl.int_range(rows.height, eager=True)
