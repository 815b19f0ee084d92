"""Find the episodes of an error, and decide whether each one has ended."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import INTEGER, Row
from analyzer.signals.bursts import number_episodes, pause_before, summarize
from analyzer.signals.time_axis import COLLECTION_DURATION, objects_listed_at
from analyzer.tables import Tables, latest, signal

# An error that is retried with back-off can be silent for this long and still go on.
_SHORTEST_PROOF_OF_END = timedelta(minutes=2)
# An event that keeps repeating is written only once in this time.
_EVENT_DELAY = timedelta(minutes=5)


def episodes(
    tables: Tables, hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str] = ()
) -> pl.DataFrame:
    """Return `bursts` with the column `ongoing`; see `with_ongoing`.

    A group that has only records with no time gets one episode, with no time and a length of zero.
    """
    undated = pl.col("time").is_null().all()
    records = pl.concat(
        [
            number_episodes(hits, gap_seconds=gap_seconds, by=by),
            number_undated(hits.filter(undated.over(by) if by else undated), by),
        ]
    )
    rows = summarize(records, longest_pause=pause_before().max())
    return (
        with_ongoing(tables, rows, gap_seconds)
        .with_columns(pl.col("seconds").fill_null(0))
        .drop("episode_id", "longest_pause")
    )


def number_undated(hits: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Give records with no time one `episode_id` per group. These ids are negative."""
    position = pl.col("episode_id").first()
    return (
        hits.sort("path", "line")
        .with_columns(episode_id=-1 - pl.int_range(pl.len(), dtype=INTEGER))
        .with_columns(episode_id=position.over(by) if by else position)
    )


def with_ongoing(tables: Tables, rows: pl.DataFrame, gap_seconds: float) -> pl.DataFrame:
    """Add `ongoing` to episodes that have `last_time`, `streams` and `longest_pause`.

    It is false if every log with the error goes on without it for longer than a retry would take.
    It is true if the error is still there at the end of the input, and null if the input cannot
    tell, as when a log stops with the error long before the others do.
    """
    if (case_end := last_record(tables)) is None or rows.is_empty():
        return rows.with_columns(ongoing=pl.lit(None, pl.Boolean))
    ends = _log_ends(tables)
    events_end = min(case_end, objects_listed_at(tables) or case_end) - _EVENT_DELAY
    log_end = pl.element().replace_strict(ends["stream"], ends["last_time"], default=events_end)
    silence = pl.col("streams").list.eval(log_end).list.min() - pl.col("last_time")
    # A back-off doubles, so the next retry can come after twice the longest pause so far.
    retry = (pl.col("longest_pause") * 2).clip(upper_bound=timedelta(seconds=gap_seconds))
    has_ended = silence > pl.max_horizontal(retry, _SHORTEST_PROOF_OF_END)
    is_recent = pl.col("last_time") >= case_end - COLLECTION_DURATION
    return rows.with_columns(ongoing=pl.when(has_ended).then(False).when(is_recent).then(True))


def last_record(tables: Tables) -> datetime | None:
    """Return the time of the last log line or event."""
    times = tables[ACTIVITY]["last_time"], tables[EVENTS]["time"]
    return max(filter(None, map(latest, times)), default=None)


@signal()
def _log_ends(tables: Tables) -> pl.DataFrame:
    return tables[ACTIVITY].group_by("stream").agg(pl.col("last_time").max()).drop_nulls()


def program(row: Row, unknown: str = "a program") -> str:
    """Return the name of the program that wrote a record, or `unknown`."""
    return str(row["component"] or row["container"] or unknown)
