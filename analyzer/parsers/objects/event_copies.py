"""One event can be an object in several files, a row of several tables and lines of a log.

The fullest record of it is kept. Another stays only for an occurrence that the first lacks, and
then shares its `event`; each occurrence is in the `count` of one row.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import polars as pl

# An event's times are whole seconds, and its recorder logs it a moment later.
_LOG_SLACK_SECONDS = 2.0
# A table's moment is that of its folder or prompt, and the command may have run later.
_TABLE_SLACK_SECONDS = 60.0
# Only so many events with one text are compared with a copy, which keeps the time linear.
_MOST_RIVALS = 50

_FIRST_LINE = (
    pl.col("message")
    .str.strip_prefix("(combined from similar events): ")
    .str.extract(r"^\s*([^\n]*)")
    .str.replace_all(r"\s\s+|\t", " ")
    .str.strip_chars_end(". ")
)
_SAYING = pl.struct(pl.col("kind").str.to_lowercase(), "name", "reason", _FIRST_LINE).hash()
_SECONDS = {
    "_first": pl.coalesce("first_time", "time").dt.epoch("us") / 1e6,
    "_last": pl.col("time").dt.epoch("us") / 1e6,
}


def merge_events(events: pl.DataFrame) -> pl.DataFrame:
    columns = events.columns
    events = (
        events.sort("path", "line", maintain_order=True)
        .with_row_index("_row")
        .with_columns(pl.col("count").fill_null(1), event=pl.col("_row").cast(pl.Int64))
    )
    objects, earlier = _newest_copies(events.filter(form="object"))
    others = pl.concat([earlier, events.filter(pl.col("form").ne_missing("object"))])
    merged = objects if others.is_empty() else _add_news(objects, others)
    return (
        merged.sort("time", "_row", nulls_last=True)
        .with_columns(event=pl.col("event").rank("dense").cast(pl.Int64))
        .select(columns)
    )


def count_events(events: pl.DataFrame) -> int:
    return events["event"].n_unique()


def _newest_copies(objects: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The newest copy of each object, and the older ones that hold a time which it has lost."""
    content = ("namespace", "event_name", "kind", "name", "reason", "message", "first_time")
    # Without a uid, events that are alike within one file are still separate events.
    anonymous = pl.struct(*content, pl.int_range(pl.len()).over("listing", "path", *content))
    identity = pl.col("uid").hash()
    if objects["uid"].has_nulls():
        unnamed = pl.when(pl.col("event_name").is_null()).then(anonymous.hash())
        by_name = pl.struct(
            "namespace", "event_name", "kind", "name", "reason", "first_time"
        ).hash()
        identity = (
            pl.when(pl.col("uid").is_null()).then(unnamed.otherwise(by_name)).otherwise(identity)
        )
    keyed = objects.with_columns(_identity=identity)
    if not keyed["_identity"].is_duplicated().any():
        return objects, objects.clear()
    keyed = keyed.sort(
        "count", "time", "seen_at", descending=True, nulls_last=True, maintain_order=True
    )
    is_newest = pl.col("_identity").is_first_distinct()
    earlier = keyed.filter(
        ~is_newest,
        pl.struct("_identity", "time").is_first_distinct(),
        pl.col("time") > pl.col("first_time"),
    ).with_columns(first_time="time", count=pl.lit(1, pl.Int64))
    return keyed.filter(is_newest).drop("_identity"), earlier.drop("_identity")


@dataclass(slots=True)
class _Record:
    """The columns of a row that decide whether it is a copy."""

    row: int
    event: int
    form: str
    listing: str | None
    namespace: str | None
    count: int
    first: float | None
    last: float | None
    step: float | None
    listed_in: set[str | None] = field(default_factory=set)

    def spans(self, time: float | None, slack: float) -> bool:
        if time is None or self.first is None or self.last is None:
            return True
        return self.first - slack <= time <= self.last + slack


class _Saying:
    """The records kept so far of events with one subject, reason and message."""

    def __init__(self) -> None:
        self.records: list[_Record] = []
        self._starts: list[float] = []

    def keep(self, record: _Record) -> None:
        at = bisect_right(self._starts, record.first or 0.0)
        self._starts.insert(at, record.first or 0.0)
        self.records.insert(at, record)
        record.listed_in.add(record.listing)

    def offer(self, copy: _Record) -> None:
        is_news = self._lists_news(copy) if copy.form == "table" else self._times_news(copy)
        if is_news:
            self.keep(copy)

    def _rivals(self, copy: _Record) -> list[_Record]:
        at = bisect_left(self._starts, copy.last or 0.0)
        near = self.records[max(at - _MOST_RIVALS, 0) : at + _MOST_RIVALS]
        if at > _MOST_RIVALS:  # The oldest may be the one that all the others repeat.
            near.insert(0, self.records[0])
        if copy.namespace is None:
            return near
        return [each for each in near if each.namespace in (None, copy.namespace)]

    def _times_news(self, copy: _Record) -> bool:
        """A log line or an older copy: news unless a record has that very time."""
        if copy.last is None:
            return not any(each.form == "object" for each in self._rivals(copy))
        around = None
        for rival in self._rivals(copy):
            if rival.form != "object":
                if (rival.first, rival.last) == (copy.first, copy.last):
                    return False
            elif rival.spans(copy.last, _LOG_SLACK_SECONDS):
                ends = (rival.first or copy.last, rival.last or copy.last)
                if min(abs(copy.last - end) for end in ends) <= _LOG_SLACK_SECONDS:
                    return False
                around = rival
        if around is None:
            return copy.form != "object"
        # The event folded this occurrence into its count, and kept only its first and last time.
        copy.event = around.event
        around.count = max(around.count - copy.count, min(around.count, 2))
        return True

    def _lists_news(self, copy: _Record) -> bool:
        """A table's row: a copy of an event that no other row of its table stands for."""
        rivals = [each for each in self._rivals(copy) if copy.listing not in each.listed_in]
        slack = _TABLE_SLACK_SECONDS + (copy.step or 0)
        has_last = [each for each in rivals if each.spans(copy.last, slack + (each.step or 0))]
        early = slack + _first_step(copy)
        has_first = [each for each in rivals if each.spans(copy.first, early + (each.step or 0))]
        if not (same := has_last or has_first):
            return True
        original = min(same, key=lambda each: abs((each.last or 0) - (copy.last or 0)))
        original.listed_in.add(copy.listing)
        known = sum(each.count for each in rivals)
        if has_last and has_first and (copy.count <= known or copy.last is not None):
            original.count += max(copy.count - known, 0)
            return False
        copy.event, copy.count = original.event, max(copy.count - known, 1)
        if not has_last:
            copy.first = copy.last
        elif not has_first:
            copy.last = copy.first
        return True


def _first_step(record: _Record) -> float:
    """The first age is the greater, so it is rounded more: by less than half of itself."""
    return (record.last - record.first) / 2 if record.first and record.last else 0.0


def _add_news(objects: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    others = others.with_columns(_saying=_SAYING).sort(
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
    rivals = objects.filter(pl.col("reason").is_in(others["reason"].implode(), nulls_equal=True))
    rivals = rivals.with_columns(_saying=_SAYING).join(others, on="_saying", how="semi")
    sayings: defaultdict[int, _Saying] = defaultdict(_Saying)
    for saying, *values in _records(rivals.sort("first_time", "_row")):
        sayings[saying].keep(_Record(*values))
        sayings[saying].records[-1].listed_in.clear()
    for saying, *values in _records(others):
        sayings[saying].offer(_Record(*values))
    kept = pl.DataFrame(
        [
            (each.row, each.event, each.count, each.first, each.last)
            for saying in sayings.values()
            for each in saying.records
        ],
        schema={
            "_row": objects.schema["_row"],
            **dict.fromkeys(("event", "count"), pl.Int64),
            **dict.fromkeys(("_kept_first", "_kept_last"), pl.Float64),
        },
        orient="row",
    )
    news = others.drop("_saying").join(kept.select("_row", "_kept_first", "_kept_last"), on="_row")
    news = news.with_columns(
        first_time=pl.when(pl.col("_kept_first") > _SECONDS["_first"] + 1)
        .then("time")
        .otherwise("first_time"),
        time=pl.when(pl.col("_kept_last") < _SECONDS["_last"] - 1)
        .then("first_time")
        .otherwise("time"),
    ).select(objects.columns)
    return pl.concat([objects, news]).update(kept.select("_row", "event", "count"), on="_row")


def _records(frame: pl.DataFrame) -> list[tuple[Any, ...]]:
    return frame.select(
        *("_saying", "_row", "event", "form", "listing", "namespace", "count"),
        *(seconds.alias(name) for name, seconds in _SECONDS.items()),
        "age_step_seconds",
    ).rows()
