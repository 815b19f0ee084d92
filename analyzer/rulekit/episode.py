"""Find the episodes of a message, as objects that a rule can judge, cite and draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeAlias

import polars as pl

from analyzer.schema.detection import Evidence, cite, cite_first
from analyzer.schema.picture import Lanes, Span
from analyzer.schema.table import NUMBER, TEXT, Row
from analyzer.signals.episodes import (
    number_episodes,
    ongoing_after,
    summarize,
    without_stray_undated,
)
from analyzer.signals.rollouts import rollouts
from analyzer.signals.streams import of_log, program
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables
from analyzer.wording import span

MOST_CITED = 5
"""How many similar records one finding cites. More would hide the rest of its evidence."""

ValueMeaning: TypeAlias = Literal["elapsed", "wait", "count"]
"""What a message's `value` states: how long the fault has lasted so far (`blocked for 120 s`), how
long it will go on (`Retry-After: 900`), or how many times it happened (`57 requests dropped`)."""

# Someone who pastes a fault picks its lines, and includes a few of their neighbours.
_EXCERPT_SHARE = 1 / 3
_MOST_LANES = 20
# A larger number in a message is a mistake, and would overflow a time or a count.
_LARGEST_STATED = 1e9
_NO_MENTIONS = pl.Schema({"found_in": TEXT, "stated_seconds": NUMBER}).to_frame()


@dataclass(frozen=True, kw_only=True, eq=False)
class Episode:
    """Records of a message with no long pause between them."""

    first: Row
    """The first record. `episode["name"]` gives the first value that any record has for a field."""
    last: Row
    """The last record, for citing."""
    count: int
    most: float
    """The largest `value` of the message, or 0."""
    start: datetime | None
    end: datetime | None
    seconds: float
    """Its length, including what the records state. With no times and no statement it is 0."""
    ongoing: bool | None
    """True if it lasts to the end of the input, false if it was seen to end, else None."""
    is_excerpt: bool
    """Whether the input holds little else, and so cannot show that the episode was brief."""
    nodes: list[str]
    group: dict[str, Any]
    """The values of the columns that the rule groups by."""
    others: Sequence["Episode"] = ()
    """Episodes that began at about the same time and are reported with this one."""
    tables: Tables = field(repr=False)
    _all_records: pl.DataFrame = field(repr=False)
    _positions: list[int] = field(repr=False)

    @cached_property
    def records(self) -> pl.DataFrame:
        """Its records in time order. A row can stand for many, so sum `count`."""
        return self._all_records[self._positions]

    def __getitem__(self, column: str) -> Any:
        if self.first[column] is not None:
            return self.first[column]
        return next((value for value in self.records[column] if value is not None), None)

    @cached_property
    def rollout(self) -> str | None:
        """The install, upgrade or rollout that covers the episode, in words."""
        return rollouts(self.tables).explains(self.first["time"], self.end, self.group.get("node"))

    def peak(self, window_seconds: float) -> int:
        """Return the most records in any window of this length; 0 if nothing shows their length."""
        length = pl.coalesce(seconds_between("time", "last_time"), "stated_seconds")
        # Only a part of a row that is longer than the window can lie in it.
        share = pl.col("count") * (window_seconds / length).clip(upper_bound=1).fill_nan(1)
        if self.start:
            window = f"{max(1, round(window_seconds * 1000))}ms"
            share = share.rolling_sum_by("time", window, closed="both")
        return int(self.records.select(share.max()).item() or 0)

    def lasting(self, preposition: str = "for") -> str:
        """Return ` for 5m02s` to end a title with, or nothing if it took under a second."""
        return f" {preposition} {span(self.seconds)}" if self.seconds >= 1 else ""

    def evidence(self, first: str, longest: str | None = None) -> list[Evidence]:
        """Cite the first record, the one with the largest value if it has a note, and the last."""
        cited = [cite(self.first, "First", first)]
        if longest:
            cited += cite_first(self.records.filter(most=self.most), "Longest", longest)
        cited.append(cite(self.last, "Last", "the last of them"))
        by_line: dict[tuple[str, int | None], Evidence] = {}
        for item in cited:
            by_line.setdefault((item.path, item.line), item)
        also = [cite(each.first, "Also", _origin(each.first)) for each in self.others]
        return [*by_line.values(), *also[: MOST_CITED - 1]]

    def picture(self) -> Lanes | None:
        """Return a bar for each program and node, from its first record to its last."""
        if self.first["time"] is None:
            return None
        records = pl.concat(each.records for each in (self, *self.others[:_MOST_LANES]))
        lanes = records.group_by("component", "container", "node", maintain_order=True).agg(
            pl.min("time"), pl.max("last_time")
        )
        bars = [
            Span(_origin(lane), lane["time"], lane["last_time"], "failing", "fault")
            for lane in lanes.head(_MOST_LANES).iter_rows(named=True)
        ]
        return Lanes(tuple(bars))


def find_episodes(
    tables: Tables,
    records: pl.DataFrame,
    *,
    gap_seconds: float,
    by: Sequence[str] = (),
    value_is: ValueMeaning | None = None,
) -> list[Episode]:
    """Group the rows of `mentions`, or of a message, into episodes. The longest comes first."""
    if records.is_empty():
        return []
    # In a log that has times, a line with none continues a record that is already counted.
    records = without_stray_undated(_with_source(tables, records, value_is), ["stream"])
    records = number_episodes(records, gap_seconds, by)
    start, end, stated_seconds = _extent(value_is)
    is_in_condition = (pl.col("found_in") == "condition").any()
    rows = summarize(
        records,
        start=start,
        last_time=end,
        seconds=pl.max_horizontal(seconds_between(start, end), stated_seconds, 0),
        ongoing=ongoing_after(end, tables, gap_seconds) | is_in_condition,
        in_excerpt=pl.col("in_excerpt").all(),
        positions=pl.col("position"),
    )
    found = [
        Episode(
            first=row,
            last=row["final"],
            count=row["count"],
            most=row["most"] or 0,
            start=row["start"],
            end=row["last_time"],
            seconds=row["seconds"],
            ongoing=row["ongoing"],
            is_excerpt=_is_excerpt(row),
            nodes=row["nodes"],
            group={column: row[column] for column in by},
            tables=tables,
            _all_records=records,
            _positions=row["positions"],
        )
        for row in rows.iter_rows(named=True)
    ]
    return sorted(found, key=lambda each: (-each.seconds, -each.count))


def _with_source(
    tables: Tables, records: pl.DataFrame, value_is: ValueMeaning | None
) -> pl.DataFrame:
    """Add `in_excerpt`, and the columns of `mentions` to records that came another way."""
    share = pl.col("count").sum().over("stream") / of_log(tables, "lines")
    # An event says how often it happened. A condition, a goroutine or a line with no time does not.
    in_excerpt = pl.col("found_in").ne_missing("event") & (share >= _EXCERPT_SHARE).fill_null(True)
    stated = pl.col("least").fill_null(1).clip(1, _LARGEST_STATED).cast(pl.Int64)
    return pl.concat([records, _NO_MENTIONS], how="diagonal").with_columns(
        in_excerpt=in_excerpt, count=pl.col("count") * (stated if value_is == "count" else 1)
    )


def _extent(value_is: ValueMeaning | None) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """Return the aggregates for an episode's start, its end and the seconds that it states."""
    if value_is not in ("elapsed", "wait"):
        return pl.min("time"), pl.max("last_time"), pl.max("stated_seconds")
    seconds = pl.col("most").fill_null(0).clip(0, _LARGEST_STATED)
    value = pl.duration(microseconds=(seconds * 1e6).cast(pl.Int64))
    stated = pl.max_horizontal("stated_seconds", "most").max()
    if value_is == "wait":
        return pl.min("time"), (pl.col("last_time") + value).max(), stated
    return pl.min_horizontal("time", pl.col("last_time") - value).min(), pl.max("last_time"), stated


def _is_excerpt(episode: Row) -> bool:
    if not episode["in_excerpt"] or episode["ongoing"] is False:
        return False
    # Some collectors keep only a log's errors. One such line, long ago, is not worth a lead.
    return episode["ongoing"] or episode["time"] is None or episode["count"] != 1


def _origin(record: Row) -> str:
    return program(record) + (f" on {record['node']}" if record["node"] else "")
