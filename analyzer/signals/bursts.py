"""Records of a message, grouped into runs without a break."""

from collections.abc import Sequence

import polars as pl

from analyzer.signals.moments import seconds_between


def bursts(hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str] = ()) -> pl.DataFrame:
    """One row per run of `hits` in which no silence is longer than `gap_seconds`.

    A run keeps the columns of its first row, so it can be cited. `last_time`, `count`, `least` and
    `most` cover the whole run; `seconds` is its length, `streams` and `nodes` list who logged it,
    and `final` is its last row as a struct. Rows with no time are left out.
    """
    gap = pl.duration(microseconds=round(gap_seconds * 1e6))
    timed = _without_sparse_folds(hits.drop_nulls("time"), gap).sort("time", "path", "line")
    reach = pl.col("last_time").cum_max().shift()
    begins = (pl.col("time") - reach > gap).fill_null(True).cum_sum()
    summed = {
        "last_time": pl.col("last_time").max(),
        "count": pl.col("count").sum(),
        "least": pl.col("least").min(),
        "most": pl.col("most").max(),
    }
    return (
        timed.with_columns(_run=begins.over(by) if by else begins)
        .group_by(*by, "_run", maintain_order=True)
        .agg(
            pl.exclude(*summed).first(),
            **summed,
            streams=pl.col("stream").drop_nulls().unique().sort(),
            nodes=pl.col("node").drop_nulls().unique().sort(),
            final=pl.struct("path", "line", "text", "context", "time").last(),
        )
        .drop("_run")
        .with_columns(seconds=seconds_between("time", "last_time"))
    )


def _without_sparse_folds(hits: pl.DataFrame, gap: pl.Expr) -> pl.DataFrame:
    """Split a folded row whose records are too few to have filled it into its first and last."""
    sparse = pl.col("last_time") - pl.col("time") > gap * (pl.col("count") - 1)
    folds = hits.filter(sparse)
    one = pl.lit(1, pl.Int64)
    return pl.concat(
        [
            hits.filter(~sparse),
            folds.with_columns(last_time="time", last_line="line", count=pl.col("count") - 1),
            folds.with_columns(time="last_time", count=one),
        ]
    )
