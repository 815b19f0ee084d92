"""Group a message's records into episodes: periods with no long pause between records.

`bursts` and `episodes` return a row for each. `rulekit.find_episodes` returns an object for each,
and also judges excerpts and the lengths that records state.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

import polars as pl

from analyzer.schema.logs import HITS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, TEXTS
from analyzer.signals.collection_time import COLLECTION_DURATION, objects_listed_at
from analyzer.signals.streams import last_record, of_log
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables

T = TypeVar("T")

# An error that is retried with back-off can be silent for this long and still go on.
_SHORTEST_PROOF_OF_END = timedelta(minutes=2)
# An event that keeps repeating is written only once in this time.
_EVENT_DELAY = timedelta(minutes=5)

_FINAL = {name: HITS[name][0] for name in ("path", "line", "text", "context", "time")}
_NO_EPISODES = pl.Schema(
    {"streams": TEXTS, "nodes": TEXTS, "final": pl.Struct(_FINAL), "seconds": NUMBER}
).to_frame()


def bursts(hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str] = ()) -> pl.DataFrame:
    """Return one row per episode of `hits`. A pause longer than `gap_seconds` ends an episode.

    An episode keeps the columns of its first record, so it can be cited. `last_time`, `count`,
    `least` and `most` cover the whole episode; `seconds` is its length, `streams` and `nodes` list
    who logged it, and `final` is its last record as a struct. Records with no time are left out.
    """
    if hits.is_empty():
        return pl.concat([hits, _NO_EPISODES], how="diagonal")
    dated = hits.drop_nulls("time") if hits["time"].has_nulls() else hits
    return summarize(number_episodes(dated, gap_seconds, by))


def episodes(
    tables: Tables, hits: pl.DataFrame, *, gap_seconds: float, by: Sequence[str] = ()
) -> pl.DataFrame:
    """Return `bursts` with the column `ongoing`; see `ongoing_after`.

    A group that has only records with no time gets one episode, with no time and a length of zero.
    """
    if hits.is_empty():
        return bursts(hits, gap_seconds=gap_seconds).hstack([pl.Series("ongoing", dtype=FLAG)])
    records = number_episodes(without_stray_undated(hits, by), gap_seconds, by)
    return summarize(records, ongoing=ongoing_after(pl.max("last_time"), tables, gap_seconds))


def split_at_pauses(
    items: Iterable[T], gap: timedelta, period: Callable[[T], tuple[datetime, datetime]]
) -> list[list[T]]:
    """Group items that are in time order, and are not a message's records, into episodes."""
    groups: list[list[T]] = []
    for item in items:
        if not groups or period(item)[0] - period(groups[-1][-1])[1] > gap:
            groups.append([])
        groups[-1].append(item)
    return groups


def group_by_start(
    items: Iterable[T],
    start_of: Callable[[T], datetime | None],
    seconds: float,
    rank: Callable[[T], Any],
) -> list[list[T]]:
    """Group what began within `seconds` of a group's first. Those with no start are one group.

    Each group is sorted by `rank`, and the groups by their first.
    """
    groups: list[list[T]] = []
    dated = [(start_of(item), item) for item in items]
    first: datetime | None = None
    for start, item in sorted(((at, it) for at, it in dated if at), key=lambda pair: pair[0]):
        if first is None or (start - first).total_seconds() > seconds:
            first = start
            groups.append([])
        groups[-1].append(item)
    undated = [item for start, item in dated if start is None]
    ranked = (sorted(group, key=rank) for group in (*groups, undated) if group)
    return sorted(ranked, key=lambda group: rank(group[0]))


def may_overlap(
    start: datetime | None, end: datetime | None, since: datetime | None, until: datetime | None
) -> bool:
    """Return True if two periods overlap, or if one of their times is unknown."""
    return not (start and end and since and until) or (start <= until and since <= end)


def without_stray_undated(records: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Drop the records that have no time, except in groups in which none has one."""
    if not records["time"].has_nulls():
        return records
    is_undated = pl.col("time").is_null()
    return records.filter(~is_undated | _within(by, is_undated.all()))


def number_episodes(records: pl.DataFrame, gap_seconds: float, by: Sequence[str]) -> pl.DataFrame:
    """Return the records in time order, each with its `position` and its episode's `episode_id`.

    A group's records with no time come last, and are an episode of their own.
    """
    gap = timedelta(seconds=gap_seconds)
    ordered = _split_sparse_rows(records, gap).sort(
        "time", "path", "line", nulls_last=[True, False, False], maintain_order=True
    )
    is_undated = pl.col("time").is_null()
    begins = (_pause_before() > gap).fill_null(is_undated.is_first_distinct())
    first_position = pl.when(begins).then("position").forward_fill()
    return ordered.with_row_index("position").with_columns(episode_id=_within(by, first_position))


def summarize(records: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    """Return one row per episode of `number_episodes`, as `bursts` does, with `more` aggregates."""
    totals = {
        "last_time": pl.max("last_time"),
        "count": pl.sum("count"),
        "least": pl.min("least"),
        "most": pl.max("most"),
        "streams": pl.col("stream").drop_nulls().unique().sort(),
        "nodes": pl.col("node").drop_nulls().unique().sort(),
        "final": pl.struct(*_FINAL).last(),
        "seconds": seconds_between(pl.first("time"), pl.max("last_time")).fill_null(0),
        **more,
    }
    groups = records.group_by("episode_id", maintain_order=True)
    rows = groups.agg(pl.exclude("position", *totals).first(), **totals)
    return rows[[name for name in rows.columns if name != "episode_id"]]


def ongoing_after(end: pl.Expr, tables: Tables, gap_seconds: float) -> pl.Expr:
    """Return the aggregate that says whether an episode goes on after its `end`.

    It is false if every log with the error goes on without it for longer than a retry would take.
    It is true if the error is still there at the end of the input, and null if the input cannot
    tell, as when a log stops with the error long before the others do.
    """
    if (case_end := last_record(tables)) is None:
        return pl.lit(None, FLAG)
    events_end = min(case_end, objects_listed_at(tables) or case_end) - _EVENT_DELAY
    source_end = pl.when(pl.col("stream").is_not_null()).then(
        of_log(tables, "end").fill_null(events_end)
    )
    # A back-off doubles, so the next retry can come after twice the longest pause so far.
    retry = (_pause_before().max() * 2).clip(upper_bound=timedelta(seconds=gap_seconds))
    has_ended = source_end.min() - end > pl.max_horizontal(retry, _SHORTEST_PROOF_OF_END)
    return pl.when(has_ended).then(False).when(end >= case_end - COLLECTION_DURATION).then(True)


def _pause_before() -> pl.Expr:
    """Return the time from the end of all earlier records to the start of this one."""
    return pl.col("time") - pl.col("last_time").cum_max().shift()


def _within(by: Sequence[str], expression: pl.Expr) -> pl.Expr:
    return expression.over(by) if by else expression


def _split_sparse_rows(records: pl.DataFrame, gap: timedelta) -> pl.DataFrame:
    """Split a row into its first and last record if it has too few to be one episode."""
    if records["time"].equals(records["last_time"]):
        return records
    is_sparse = pl.col("last_time") - pl.col("time") > gap * (pl.col("count") - 1)
    sparse = records.filter(is_sparse)
    if sparse.is_empty():
        return records
    firsts = sparse.with_columns(last_time="time", last_line="line", count=pl.col("count") - 1)
    lasts = sparse.with_columns(time="last_time", count=pl.lit(1, INTEGER))
    return pl.concat([records.remove(is_sparse), firsts, lasts])
