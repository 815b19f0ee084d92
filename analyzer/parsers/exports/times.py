"""Choose between a record's own time and its wrapper's stamp."""

import polars as pl

from analyzer.parsers.exports import syntax
from analyzer.parsers.logs.lines import parse_lines
from analyzer.schema.table import STAND_IN_YEAR, TIME
from analyzer.zones import offset_seconds

_QUARTER_HOUR, _LARGEST_OFFSET, _DELAY = 900, 14 * 3600, 2  # Seconds.
_OWN, _STAMPED = pl.col("own"), pl.col("stamped")
_STAMP_PARTS = (
    r"(?:(?P<year>[0-9]{4})[-/](?P<month>[0-9]{2})[-/](?P<day>[0-9]{2})(?:T|,? )"
    r"|(?P<name>[^ ]+) +(?P<named_day>[0-9]{1,2})(?:,? (?P<named_year>[0-9]{4})(?: @|,)?)? "
    r"|(?P<first>[0-9]{1,2})[/.](?P<second>[0-9]{1,2})[/.](?P<last_year>[0-9]{4}),? )"
    r"(?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?)(?: (?P<half>[AP])M)?"
    r" ?(?P<zone>Z|[+-][0-9:]{4,5}|[A-Z]{3,4})?"
)


def with_times(rows: pl.DataFrame) -> pl.DataFrame:
    """Add each row's `time` and `clock`, and whether its text `has_time` of its own.

    A stamp that was made as the record was written differs from the record's own time by a zone's
    offset at most, and then it supplies the year and the zone. Any other stamp was added later,
    as when a CI job prints a log, and is not used: `time` is then null.
    """
    own = parse_lines(rows.select(raw="text"), ("time", "clock", "pid"))
    rows = rows.with_columns(
        own=own["time"],
        own_clock=own["clock"],
        own_pid=own["pid"],
        has_time=own["time"].is_not_null(),
    )
    rows = _with_offsets(_with_stamp_times(rows))
    offset, has_time = pl.col("offset"), pl.col("has_time")
    # A journal is in its host's zone, but a log viewer shows its reader's.
    is_viewers = pl.col("clock").is_not_null() & pl.col("tag").is_null()
    seconds = pl.col("delay").fill_null(0) + pl.when(is_viewers).then(offset).otherwise(0)
    corrected = _STAMPED + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
    is_exact = has_time & pl.col("own_clock").is_null()
    is_usable = pl.col("is_timely") & (~has_time | pl.col("delay").is_not_null())
    # The log parser takes stamped lines for one container, and would not see a host's restarts.
    has_restarts = pl.col("own_pid").drop_nulls().n_unique().over("writer") > 1
    is_of_host = pl.col("pod").is_null() & pl.col("tag").is_null()
    is_usable &= ~(has_restarts & is_of_host & (offset == 0))
    return rows.with_columns(
        time=pl.when(is_exact & _STAMPED.is_not_null()).then(_OWN).when(is_usable).then(corrected),
        clock=pl.when(~is_exact).then("clock"),
        stamped=pl.when(pl.col("clock").ne_missing("year")).then(_STAMPED),
    )


def _with_offsets(rows: pl.DataFrame) -> pl.DataFrame:
    """Add each writer's usual `offset` from its stamps, and whether it `is_timely`.

    `delay` is what is left of a row's difference. It is null unless it is a matter of seconds.
    """
    has_year = pl.col("own_clock").ne_missing("year") & pl.col("clock").ne_missing("year")
    without_year = _in_stand_in_year(_OWN) - _in_stand_in_year(_STAMPED)
    difference = pl.when(has_year).then(_OWN - _STAMPED).otherwise(without_year)
    rows = rows.with_columns(seconds=difference.dt.total_microseconds() / 1e6)
    seconds, offset = pl.col("seconds"), pl.col("offset")
    usual = (seconds.median().over("writer") / _QUARTER_HOUR).round() * _QUARTER_HOUR
    fits = ((seconds - offset).abs() <= _DELAY) & (offset.abs() <= _LARGEST_OFFSET)
    return rows.with_columns(offset=usual.fill_null(0)).with_columns(
        delay=pl.when(fits).then(seconds - offset),
        is_timely=(fits.mean().over("writer") > 0.5).fill_null(True),
    )


def _in_stand_in_year(time: pl.Expr) -> pl.Expr:
    return time.dt.replace(year=STAND_IN_YEAR)


def _with_stamp_times(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the time of each `stamp` as `stamped`, and what it lacks as `clock`."""
    parts = rows["stamp"].str.extract_groups(_STAMP_PARTS).struct.unnest()
    zones = {zone: offset_seconds(zone) for zone in parts["zone"].drop_nulls().unique()}
    parts = parts.with_columns(
        pl.col("hour", "first", "second").cast(pl.Int32),
        offset=pl.col("zone").replace_strict(zones, default=None, return_dtype=pl.Int64),
        stamp=rows["stamp"],
        own_month=rows["own"].dt.month(),
    )
    year = pl.coalesce("year", "named_year", "last_year")
    digits = pl.col("stamp").str.extract(r"^(1[0-9]{9}[0-9.]*)$").str.replace(".", "", literal=True)
    unix = digits.str.pad_end(16, "0").str.head(16).cast(pl.Int64, strict=False).cast(TIME)
    clock = (
        pl.when(unix.is_not_null() | pl.col("offset").is_not_null() & year.is_not_null())
        .then(None)
        .when(year.is_null())
        .then(pl.lit("year"))
        .otherwise(pl.lit("zone"))
    )
    in_utc = _wall_clock(year) - pl.duration(seconds=pl.col("offset").fill_null(0))
    return rows.hstack(parts.select(stamped=pl.coalesce(unix, in_utc), clock=clock))


def _wall_clock(year: pl.Expr) -> pl.Expr:
    """Return the time that the columns of `_STAMP_PARTS` spell, as if it were in UTC."""
    # Whether 04/05 is in April depends on the locale. The records tell, or else a day over 12.
    first, second, own_month = pl.col("first"), pl.col("second"), pl.col("own_month")
    is_day_first = (first > 12).any() | ((second == own_month).sum() > (first == own_month).sum())
    name = pl.col("name").str.to_lowercase()
    month = pl.coalesce(
        "month",
        *(
            pl.when(name.str.contains(f"^(?:{start}|{number}[月월])")).then(pl.lit(str(number)))
            for number, start in enumerate(syntax.MONTH_NAMES, 1)
        ),
        pl.when(is_day_first).then(second).otherwise(first).cast(pl.String),
    )
    day = pl.coalesce("day", "named_day", pl.when(is_day_first).then(first).otherwise(second))
    hour = pl.coalesce(pl.col("hour") % 12 + 12 * (pl.col("half") == "P"), "hour")
    written = pl.format(
        "{}-{}-{} {}{}",
        year.fill_null(str(STAND_IN_YEAR)),
        month.str.zfill(2),
        day.str.zfill(2),
        hour.cast(pl.String).str.zfill(2),
        pl.col("rest").str.replace(",", "."),
    )
    return written.str.to_datetime(
        "%Y-%m-%d %H:%M:%S%.f", time_unit="us", time_zone="UTC", strict=False
    )
