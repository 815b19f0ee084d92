"""Find when each process was logging, without parsing most of its lines.

A span is some lines of one process within one minute. Spans are merged into minutes, and minutes
into periods.
"""

from collections import Counter

import polars as pl

from analyzer.parsers.logs.formats import LogFormat
from analyzer.parsers.logs.lines import STAMP, parse_lines
from analyzer.parsers.text_columns import ALL_TEXT_COPIED, key_of

PROCESS = ("track", "host", "tag", "pid", "clock")
_SPAN = [*PROCESS, "wrapped", "line", "last_line", "time", "last_time", "count"]
_LINE = ["track", "line", "raw", "is_log"]
_LONGEST_SILENCE = pl.duration(seconds=60)
_SPANS_PER_MERGE = 50_000


def spans_logged(lines: pl.DataFrame, log_format: LogFormat) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the spans of a batch, and the lines that may not be log records."""
    spans, others = _by_format(lines, log_format)
    if len(others):
        others = parse_lines(others, (*STAMP, "headed", "level"))
        stamped = others.filter(pl.col("wrapped") | pl.col("headed")).with_columns(
            last_line="line", last_time="time", count=pl.lit(1, pl.Int64)
        )
        spans.append(stamped[_SPAN])
        has_level = pl.col("headed") & pl.col("level").is_not_null()
        others = others.filter(~pl.col("is_log"), ~has_level, pl.col("tag").is_null())
    # A container's log is one process; a pid in it shows only on some lines.
    pid = pl.when(~pl.col("wrapped") | pl.col("tag").is_not_null()).then("pid")
    return pl.concat(spans).with_columns(pid, ALL_TEXT_COPIED), others["track", "line", "raw"]


def _by_format(
    lines: pl.DataFrame, log_format: LogFormat
) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    """Return the spans that the format's keys show, and the lines that must be parsed singly."""
    if not log_format.keys:
        return [], lines.filter("owned")[_LINE]
    rows = pl.col("row").list
    groups = (
        lines.lazy()
        .select("row", "owned", key=key_of("track", *log_format.keys))
        .filter("owned")
        .group_by("key")
        .agg("row")
        .select("row", first=rows.first(), last=rows.last(), count=rows.len().cast(pl.Int64))
        .collect(engine="in-memory")
    )
    fits = log_format.keys[0].str.contains(f"^{log_format.regular}").fill_null(False)
    groups = groups.hstack(lines[["raw"]][groups["first"]].select(fits=fits))
    fitting = groups.filter("fits")
    ends = parse_lines(lines[_LINE][pl.concat([fitting["first"], fitting["last"]])], STAMP)
    firsts, lasts = ends[: len(fitting)], ends[len(fitting) :]
    spans = firsts.hstack(
        [lasts["line"].alias("last_line"), lasts["time"].alias("last_time"), fitting["count"]]
    )
    # A key can look right on a line that is not: a mangled second, say.
    is_sound = firsts["time"].is_not_null() & lasts["time"].is_not_null()
    odd = pl.concat([groups["row"].filter(~groups["fits"]), fitting["row"].filter(~is_sound)])
    return [spans[_SPAN].filter(is_sound)], lines[_LINE][odd.explode().drop_nulls().sort()]


class Activity:
    """Merges the spans of all batches into periods."""

    def __init__(self) -> None:
        self._spans: list[pl.DataFrame] = []
        self.periods: list[pl.DataFrame] = []
        """A period that goes on after a merge has two rows, until `periods` is applied to all."""
        self.stamped_lines: Counter[int] = Counter()
        """For each track, the lines that have a prefix or a header."""

    def add(self, spans: pl.DataFrame) -> None:
        """Add the spans of the next batch."""
        self._spans.append(spans)
        if sum(map(len, self._spans)) >= _SPANS_PER_MERGE:
            self.merge()

    def merge(self) -> None:
        """Add the waiting spans to `periods`."""
        waiting, self._spans = self._spans, []
        if not any(map(len, waiting)):
            return
        minutes = _by_minute(pl.concat(waiting))
        self.stamped_lines.update(dict(minutes.group_by("track").agg(pl.sum("count")).rows()))
        self.periods.append(periods(minutes, PROCESS).with_columns(ALL_TEXT_COPIED))


def _by_minute(spans: pl.DataFrame) -> pl.DataFrame:
    return (
        spans.group_by(*PROCESS, minute=pl.col("time").dt.truncate("1m"))
        .agg(
            pl.col("line").min(),
            pl.col("last_line").max(),
            pl.col("time").min_by("line"),
            pl.col("last_time").max_by("last_line"),
            pl.col("count").sum(),
        )
        .drop("minute")
    )


def periods(rows: pl.DataFrame, process: tuple[str, ...]) -> pl.DataFrame:
    """Merge the rows of each process into periods with no long silence."""
    ordered = rows.drop_nulls("time").with_columns(
        time=pl.min_horizontal("time", "last_time"),
        last_time=pl.max_horizontal("time", "last_time"),
        process=key_of(*process),
    )
    reach = pl.col("last_time").cum_max().shift()
    begins = (pl.col("time") - reach > _LONGEST_SILENCE).fill_null(True)
    return (
        ordered.sort("time", "line")
        .with_columns(period=begins.cum_sum().over("process"))
        .group_by("process", "period")
        .agg(
            pl.col(*process, "line", "time").first(),
            pl.col("last_line").max_by("last_time"),
            pl.col("last_time").max(),
            pl.col("count").sum(),
        )
        .select(rows.columns)
    )
