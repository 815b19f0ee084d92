"""Find when each process was logging, without parsing most of its lines."""

import polars as pl

from analyzer.parsers.logs.formats import LogFormat
from analyzer.parsers.logs.lines import STAMP, parse_lines

PROCESS = ("track", "host", "tag", "pid", "clock")
_LONGEST_SILENCE = pl.duration(seconds=60)


def minutes_logged(lines: pl.DataFrame, log_format: LogFormat) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a row for each process and minute, and the lines that may not be log records."""
    owned = lines.filter("owned")
    regular, singles = _by_format(owned, lines, log_format)
    singles = parse_lines(singles.select("track", "line", "raw"))
    stamped = singles.filter(pl.col("wrapped") | pl.col("headed")).with_columns(
        last_line="line", last_time="time", count=pl.lit(1, pl.Int64)
    )
    columns = [*PROCESS, "wrapped", "line", "last_line", "time", "last_time", "count"]
    rows = pl.concat(part.select(columns) for part in (regular, stamped) if part is not None)
    # A container's log is one process; a pid in it shows only on some lines.
    in_container = pl.col("wrapped") & pl.col("tag").is_null()
    rows = rows.with_columns(pl.when(~in_container).then("pid"), pl.col("host", "tag") + "")

    is_plain_log = pl.col("tag").is_not_null() | pl.col("level").is_not_null() & pl.col("headed")
    non_log = singles.filter(~is_plain_log).select("track", "line", pl.col("raw") + "")
    return by_minute(rows), non_log


def _by_format(
    owned: pl.DataFrame, lines: pl.DataFrame, log_format: LogFormat
) -> tuple[pl.DataFrame | None, pl.DataFrame]:
    if not log_format.keys:
        return None, owned
    keys = {f"key{index}": key for index, key in enumerate(log_format.keys)}
    groups = (
        owned.lazy()
        .select("row", "track", **keys)
        .group_by("track", *keys)
        .agg("row")
        .with_columns(
            regular=pl.col("key0").str.contains(f"^{log_format.regular}").fill_null(False)
        )
        .collect(engine="in-memory")
    )
    rows = groups.filter("regular")["row"]
    edges = pl.concat([rows.list.first(), rows.list.last()])
    parsed = parse_lines(lines.select("track", "line", "raw")[edges], STAMP)
    firsts, lasts = parsed[: len(rows)], parsed[len(rows) :]
    regular = firsts.with_columns(
        last_line=lasts["line"], last_time=lasts["time"], count=rows.list.len().cast(pl.Int64)
    )
    # A key can look right on a line that is not: a mangled second, say.
    sound = firsts["time"].is_not_null() & lasts["time"].is_not_null()
    odd = pl.concat([groups.filter(~pl.col("regular"))["row"], rows.filter(~sound)])
    return regular.filter(sound), lines[odd.explode().drop_nulls().sort()]


def by_minute(rows: pl.DataFrame) -> pl.DataFrame:
    """Merge the rows of each process and minute. The result does not depend on block size."""
    return (
        rows.group_by(*PROCESS, minute=pl.col("time").dt.truncate("1m"))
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
        # Grouping by the columns themselves would copy a long path for every row.
        process=pl.struct(pl.col(process).hash()).hash(),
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
