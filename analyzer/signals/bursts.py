"""Group a message's records into episodes: periods with no long pause between records."""

from collections.abc import Sequence

import polars as pl

from analyzer.signals.time_axis import seconds_between


def bursts(hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str] = ()) -> pl.DataFrame:
    """Return one row per episode of `hits`. A pause longer than `gap_seconds` ends an episode.

    An episode keeps the columns of its first record, so it can be cited. `last_time`, `count`,
    `least` and `most` cover the whole episode; `seconds` is its length, `streams` and `nodes` list
    who logged it, and `final` is its last record as a struct. Records with no time are left out.
    """
    return summarize(number_episodes(hits, gap_seconds=gap_seconds, by=by)).drop("episode_id")


def number_episodes(hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str]) -> pl.DataFrame:
    """Return the records that have a time, in time order, each with its `episode_id`."""
    gap = pl.duration(microseconds=round(gap_seconds * 1e6))
    dated = _split_sparse_rows(hits.drop_nulls("time"), gap).sort("time", "path", "line")
    begins = (pause_before() > gap).fill_null(True)
    # An episode's id is the position of its first record.
    episode = pl.when(begins).then("episode_id").forward_fill()
    return dated.with_columns(episode_id=pl.int_range(pl.len())).with_columns(
        episode_id=episode.over(by) if by else episode
    )


def pause_before() -> pl.Expr:
    """Return the time from the end of all earlier records to the start of this one."""
    return pl.col("time") - pl.col("last_time").cum_max().shift()


def summarize(records: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    """Return one row per `episode_id`, as `bursts` describes it, with `more` aggregates."""
    totals = {
        "last_time": pl.col("last_time").max(),
        "count": pl.col("count").sum(),
        "least": pl.col("least").min(),
        "most": pl.col("most").max(),
        **more,
    }
    return (
        records.group_by("episode_id", maintain_order=True)
        .agg(
            pl.exclude(*totals).first(),
            **totals,
            streams=pl.col("stream").drop_nulls().unique().sort(),
            nodes=pl.col("node").drop_nulls().unique().sort(),
            final=pl.struct("path", "line", "text", "context", "time").last(),
        )
        .with_columns(seconds=seconds_between("time", "last_time"))
    )


def _split_sparse_rows(hits: pl.DataFrame, gap: pl.Expr) -> pl.DataFrame:
    """Split a row into its first and last record if it has too few to be one episode."""
    is_sparse = pl.col("last_time") - pl.col("time") > gap * (pl.col("count") - 1)
    sparse = hits.filter(is_sparse)
    return pl.concat(
        [
            hits.filter(~is_sparse),
            sparse.with_columns(last_time="time", last_line="line", count=pl.col("count") - 1),
            sparse.with_columns(time="last_time", count=pl.lit(1, pl.Int64)),
        ]
    )
