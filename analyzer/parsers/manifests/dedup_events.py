"""Merge the copies of an event: objects in files, rows of tables and lines of logs.

The fullest record of it is kept. Another stays only for an occurrence that the first lacks, and
then shares its `event`; each occurrence is in the `count` of one row.
"""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from analyzer.parsers.manifests.event_occurrences import Occurrences, Record

_FIRST_LINE = (
    pl.col("message")
    .str.strip_prefix("(combined from similar events): ")
    .str.extract(r"^\s*([^\n]*)")
    .str.replace_all(r"\s\s+|\t", " ")
    .str.strip_chars_end(". ")
)
_CONTENT = pl.struct(pl.col("kind").str.to_lowercase(), "name", "reason", _FIRST_LINE).hash()


def merge_events(events: pl.DataFrame) -> pl.DataFrame:
    """Return the events without their copies, in the order of time."""
    columns = events.columns
    # Numbers, because ranking by the path itself copies it for every row.
    file = pl.col("path").cast(pl.Enum(events["path"].unique().sort())).to_physical()
    place = (file.cast(pl.Int64) * 2**40 + pl.col("line").fill_null(0)).rank("ordinal")
    events = events.with_columns(pl.col("count").fill_null(1), _row=place)
    events = events.with_columns(event=pl.col("_row").cast(pl.Int64))
    rendered = events.filter(pl.col("form").ne_missing("object"))
    objects, earlier = _newest_copies(events.filter(form="object") if len(rendered) else events)
    others = pl.concat([earlier, rendered])
    merged = objects if others.is_empty() else _add_new_occurrences(objects, others)
    merged = merged.with_columns(event=pl.col("event").rank("dense").cast(pl.Int64))
    order = merged.select(pl.arg_sort_by("time", "_row", nulls_last=True)).to_series()
    # A column at a time, which needs far less room than sorting the frame.
    return pl.DataFrame([merged[name].gather(order) for name in columns])


def count_events(events: pl.DataFrame) -> int:
    """Count the distinct events in what `merge_events` returned."""
    return events["event"].n_unique()


def _newest_copies(objects: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the newest copy of each event, and the older ones with a time that it has lost."""
    keyed = objects.with_columns(_identity=_identity(objects))
    if keyed["_identity"].hash().n_unique() == len(keyed):
        return objects, objects.clear()
    keyed = keyed.sort(
        "count", "time", "seen_at", "_row", descending=[True, True, True, False], nulls_last=True
    )
    is_newest = pl.col("_identity").is_first_distinct()
    earlier = keyed.filter(
        ~is_newest,
        pl.struct("_identity", "time").is_first_distinct(),
        pl.col("time") > pl.col("first_time"),
    ).with_columns(first_time="time", count=pl.lit(1, pl.Int64))
    return keyed.filter(is_newest).drop("_identity"), earlier.drop("_identity")


def _identity(objects: pl.DataFrame) -> pl.Expr:
    """Return what the copies of one Event object share: its uid, or else its content."""
    if not objects["uid"].has_nulls():
        return pl.col("uid")
    content = ("namespace", "event_name", "kind", "name", "reason", "message", "first_time")
    # With no uid, events that are alike within one listing of one file are still separate events.
    turn = pl.int_range(pl.len()).over("path", "listing", *content, "time")
    return pl.coalesce("uid", pl.struct(*content, turn).hash().cast(pl.String))


def _add_new_occurrences(objects: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Add those of the other records that show an occurrence which no object does."""
    others = others.with_columns(_content=_CONTENT).sort(
        # Exact times first; then the tables that say most.
        pl.col("form") == "table",
        pl.col("form") == "log",
        pl.when(form="table").then(-pl.col("count")),
        pl.col("component").is_null(),
        pl.col("time").is_null(),
        pl.when(form="table").then("age_step_seconds"),
        pl.when(pl.col("form") != "table").then("time"),
        "_row",
    )
    candidates = objects.filter(
        pl.col("reason").is_in(others["reason"].implode(), nulls_equal=True)
    )
    candidates = candidates.with_columns(_content=_CONTENT).join(others, on="_content", how="semi")
    by_content: defaultdict[int, Occurrences] = defaultdict(Occurrences)
    for content, record in _records(candidates.sort("first_time", "_row")):
        by_content[content].keep(record)
    for content, record in _records(others):
        by_content[content].offer(record)
    kept = pl.DataFrame(
        [
            (each.row, each.event, each.count, each.only)
            for content in by_content.values()
            for each in content.records()
        ],
        schema={"_row": pl.UInt32, "event": pl.Int64, "count": pl.Int64, "_only": pl.String},
        orient="row",
    )
    new = _narrowed(others.join(kept.select("_row", "_only"), on="_row")).select(objects.columns)
    return pl.concat([objects, new]).update(kept.drop("_only"), on="_row")


def _narrowed(new: pl.DataFrame) -> pl.DataFrame:
    """Leave a row just its first or its last occurrence, if another row has the other."""
    return new.with_columns(
        pl.when(_only=end).then(kept).otherwise(dropped).alias(dropped)
        for first, last in (("first_time", "time"), ("first_age_seconds", "age_seconds"))
        for end, kept, dropped in (("first", first, last), ("last", last, first))
    )


def _records(events: pl.DataFrame) -> Iterator[tuple[int, Record]]:
    columns = events.select(
        "_content",
        "_row",
        "event",
        "form",
        pl.struct("path", "listing").hash(),
        "namespace",
        "count",
        pl.coalesce("first_time", "time").dt.epoch("us") / 1e6,
        pl.col("time").dt.epoch("us") / 1e6,
        pl.col("age_step_seconds").fill_null(0),
    )
    return ((content, Record(*values)) for content, *values in columns.rows())
