"""Find episodes that their log cuts short, and so cannot show to have been brief."""

import polars as pl

from analyzer.schema.table import Row
from analyzer.signals.streams import of_log
from analyzer.tables import Tables

# A client that retries logs its next error within this time.
_RETRY_SECONDS = 30


def with_log_extent(tables: Tables, episodes: pl.DataFrame) -> list[Row]:
    """Add `ends_log` (the log stops during the episode) and `fills_log` (it holds little else)."""
    if episodes.is_empty():
        return []
    seconds_after = (of_log(tables, "end") - pl.col("last_time")).dt.total_seconds()
    rows = episodes.with_columns(
        ends_log=(seconds_after <= _RETRY_SECONDS).fill_null(True),
        fills_log=(2 * pl.col("count") >= of_log(tables, "lines")).fill_null(True),
    )
    return [*rows.iter_rows(named=True)]
