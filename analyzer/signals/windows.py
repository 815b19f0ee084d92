"""Find the windows of time that hold the most rows, for rules that judge a rate.

The rows have the columns of `TIME_AXIS`, and are in order on one axis. Unlike `episodes`, this
works for pasted rows that have only an age.
"""

import polars as pl

from analyzer.schema.picture import Moment
from analyzer.schema.table import Row


def densest_window(rows: pl.DataFrame, seconds: float) -> pl.DataFrame:
    """Return the rows of the earliest window of `seconds` that holds the most rows."""
    sizes = _window_sizes(rows, seconds)
    start = sizes.arg_max() or 0
    return rows.slice(start, sizes[start])


def longest_episode(rows: pl.DataFrame, seconds: float, least: float) -> pl.DataFrame:
    """Return the rows of the longest chain of overlapping windows that each hold `least` rows."""
    best = current = range(0)
    for start, size in enumerate(_window_sizes(rows, seconds)):
        if size >= least:
            current = range(current.start if start in current else start, start + size)
            best = max(best, current, key=len)
    return rows.slice(best.start, len(best))


def longest_duration(rows: pl.DataFrame) -> float:
    """Return the most seconds that can lie between the first and last row, as ages are rounded."""
    return float(rows["at"][-1] - rows["at"][0] + rows["slack"][0])


def plot_position(row: Row) -> Moment:
    """Return a row's time or, if it has only an age, its seconds before the listing."""
    moment: Moment = row["time"] or row["at"]
    return moment


def _window_sizes(rows: pl.DataFrame, seconds: float) -> pl.Series:
    ends = rows["at"].search_sorted(rows["at"] + seconds, side="right")
    return ends.cast(pl.Int64) - pl.int_range(rows.height, eager=True)
