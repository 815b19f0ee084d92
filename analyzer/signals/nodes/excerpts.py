"""Find episodes that their log cuts short, and so cannot show to have been brief."""

import polars as pl

from analyzer.schema.logs import ACTIVITY
from analyzer.tables import Tables

# A client that retries logs its next error within this time.
_RETRY_SECONDS = 30


def with_log_extent(tables: Tables, episodes: pl.DataFrame) -> pl.DataFrame:
    """Add `ends_log` (the log stops during the episode) and `fills_log` (it holds little else)."""
    logs = tables[ACTIVITY].group_by("stream").agg(end=pl.max("last_time"), lines=pl.sum("count"))
    after = (pl.col("end") - pl.col("last_time")).dt.total_seconds()
    return (
        episodes.join(logs, on="stream", how="left", maintain_order="left")
        .with_columns(
            ends_log=(after <= _RETRY_SECONDS).fill_null(True),
            fills_log=(2 * pl.col("count") >= pl.col("lines")).fill_null(True),
        )
        .drop("end", "lines")
    )
