"""Parse log lines: a journal's or runtime's prefix, then the program's own header."""

from functools import cache

import polars as pl

from analyzer.parsers.logs.levels import level_of
from analyzer.schema.table import STAND_IN_YEAR, TIME
from analyzer.zones import MONTH_PATTERN

_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
_ZONE = r"(?:Z|[+-][0-9]{2}:?[0-9]{2})"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_NAME = r"[A-Za-z0-9_.-]+"

_LEAD = r"[ \t]*"  # The indent of a paste.

# 2021-08-03T09:21:42.353811478Z stderr F ...
# Aug 03 09:17:48.066707 master-0 hyperkube[1354]: ...
# 2016-08-21T01:21:50+00:00 localhost haproxy[379]: ...
# Without a pid, `a b: ` after an ISO time is more often a program's own words than a host and tag.
WRAPPER = (
    rf"^(?P<wrapper>{_LEAD}(?:<[0-9]+>)?(?:"
    rf"(?P<iso>{_DATE}T{_CLOCK}{_ZONE}?)"
    rf"(?: std(?:out|err) [FP]| (?P<iso_who>{_NAME} (?:[!-9;-Z^-~]+\[[0-9]+\]|kernel)):)?"
    rf"|(?P<short>{MONTH_PATTERN} +[0-9]{{1,2}} {_CLOCK})(?: (?P<short_who>(?:{_NAME} )?[!-~]+):)?"
    rf")(?:[ \t]|$))"
)

# I0803 09:21:42.353761       1 cmd.go:347] ...
# 2020-03-19 00:37:31.620598 I | etcdmain: ...
# raft2021/01/02 03:04:05 INFO: ...
# [12345.678901] or [Mon Jan  2 15:04:05 2023] ...      (dmesg)
_HEADER = (
    rf"^(?P<header>{_LEAD}(?:"
    rf"(?P<klog_level>[IWEF])(?P<klog>[0-9]{{4}} {_CLOCK})[ \t]+(?P<klog_pid>[0-9]+)"
    rf" (?P<klog_source>[!-\\^-~]+)\] ?"
    rf"|(?:raft)?(?P<plain>[0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}} {_CLOCK}(?: ?{_ZONE})?) "
    rf"(?:(?P<plain_level>[CEWNIDT]) \| (?:(?P<plain_source>[!-9;-~]+): )?)?"
    rf"|\[(?P<dmesg> *[0-9]+\.[0-9]{{6}}"
    rf"|[A-Z][a-z]{{2}} {MONTH_PATTERN} +[0-9]+ {_CLOCK} [0-9]{{4}})\] "
    rf"))"
)

# JSON (zap, audit) and logfmt (logrus) keep the time in a field.
_HAS_FIELDS = r'^[ \t]*(?:\{ ?"|(?:time|ts|level)=)'
_TIME_FIELD = (
    r'(?:"(?:ts|time|@?timestamp)": ?"?|(?:^|[ \t])(?:time|ts)="?)'
    rf"({_DATE}[T ]{_CLOCK}{_ZONE}?|1[0-9]{{9}}(?:[0-9]{{3}})?(?:\.[0-9]+)?)"
)
_AUDIT_TIME = r'"requestReceivedTimestamp": ?"([^"]+)"'
_WHO = r"^(?:(?P<host>[^ ]+) )?(?P<tag>[^\[]+)(?:\[(?P<journal_pid>[0-9]+)\])?"
_MILLISECOND_EPOCH = 1e11  # klog's JSON format once wrote milliseconds, zap writes seconds.

STAMP = ("time", "clock", "wrapped", "host", "tag", "pid")
"""The parts that say when and by whom, which a wrapper often gives without the header."""
PARTS = (*STAMP, "headed", "body", "level", "source", "message")


def parse_lines(lines: pl.DataFrame, parts: tuple[str, ...] = PARTS) -> pl.DataFrame:
    """Add the parts of each `raw` line as columns; fewer parts take less work.

    `body` is the line without its journal or runtime prefix, and `message` is without its header
    too. `wrapped` and `headed` say which of the two it had. `clock` says what `time`
    lacks; `host`, `tag`, `pid`, `level` and `source` are null where the line has none.
    """
    rows = lines[["raw"]].lazy()
    for step in _steps(stamp_only=parts == STAMP):
        rows = rows.with_columns(step)
    parsed = rows.select(_parts()[name].alias(name) for name in parts)
    return lines.hstack(parsed.collect(engine="in-memory"))


@cache
def _steps(*, stamp_only: bool) -> list[list[pl.Expr]]:
    """Return the columns that the parts are made from. Each step uses those before it."""
    body, fields = pl.col("body"), pl.col("fields")
    after_wrapper = _after("raw", "wrapper")
    if stamp_only:
        lacks_pid = pl.col("tag").is_not_null() & pl.col("journal_pid").is_null()
        after_wrapper = pl.when(pl.col("wrapper").is_null() | lacks_pid).then(after_wrapper)
    field_time = pl.coalesce(fields.str.extract(_AUDIT_TIME), fields.str.extract(_TIME_FIELD))
    return [
        [_groups(pl.col("raw"), WRAPPER)],
        [_groups(pl.coalesce("iso_who", "short_who"), _WHO)],
        [after_wrapper.alias("body")],
        [
            _groups(body, _HEADER),
            pl.when(body.str.contains(_HAS_FIELDS)).then(body).alias("fields"),
        ],
        [_after("body", "header").alias("message"), field_time.alias("field_time")],
        *_time_steps(),
    ]


def _time_steps() -> list[list[pl.Expr]]:
    """Return the steps that give a line's time as one of `exact`, `zoneless` and `yearless`."""
    short, written = pl.col("short"), pl.col("written")
    as_iso = (
        pl.when(short.is_null())
        .then(pl.coalesce("iso", "plain", "field_time"))
        .str.replace_many(["/", ",", " +", " -", " Z"], ["-", ".", "+", "-", "Z"])
        .str.replace(" ", "T", literal=True)
    )
    exact = pl.coalesce(_time(written, "%Y-%m-%dT%H:%M:%S%.f%#z"), epoch_time(written))
    zoneless = pl.coalesce(
        _time(pl.when(pl.col("exact").is_null()).then(written), "%Y-%m-%dT%H:%M:%S%.f"),
        _time(pl.col("dmesg"), "%a %b %e %H:%M:%S %Y"),
    )
    yearless = pl.coalesce(
        _yearless(short.str.replace("  ", " ", literal=True), "%b %d"),
        _yearless(pl.when(written.is_null()).then("klog"), "%m%d"),
    )
    return [
        [as_iso.alias("written")],
        [exact.alias("exact")],
        [zoneless.alias("zoneless"), yearless.alias("yearless")],
    ]


@cache
def _parts() -> dict[str, pl.Expr]:
    fields, message = pl.col("fields"), pl.col("message")
    tag = pl.coalesce("tag", pl.when(pl.col("dmesg").is_not_null()).then(pl.lit("kernel")))
    clock = (
        pl.when(pl.col("exact").is_not_null())
        .then(None)
        .when(pl.col("yearless").is_not_null())
        .then(pl.lit("year"))
        .when(pl.col("zoneless").is_not_null())
        .then(pl.lit("zone"))
    )
    caller = fields.str.extract(r'"caller":"([^"]+)"')
    return {
        "time": pl.coalesce("exact", "yearless", "zoneless"),
        "clock": clock,
        "wrapped": pl.col("wrapper").is_not_null(),
        "headed": pl.coalesce("header", "field_time").is_not_null(),
        "host": pl.col("host"),
        "tag": tag,
        "pid": pl.coalesce("journal_pid", "klog_pid").cast(pl.Int64, strict=False),
        "body": pl.col("body"),
        "level": level_of(pl.coalesce("klog_level", "plain_level"), fields, message, tag),
        "source": pl.coalesce("klog_source", "plain_source", caller),
        "message": message,
    }


def _groups(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.extract_groups(pattern).struct.unnest()


def _after(text: str, prefix: str) -> pl.Expr:
    return pl.col(text).str.slice(pl.col(prefix).str.len_bytes().fill_null(0))


def _time(text: pl.Expr, layout: str) -> pl.Expr:
    return text.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False, cache=False)


def _yearless(text: pl.Expr, day: str) -> pl.Expr:
    return _time(f"{STAND_IN_YEAR} " + text, f"%Y {day} %H:%M:%S%.f")


def epoch_time(text: pl.Expr) -> pl.Expr:
    """Return the time for a count of seconds or milliseconds since 1970."""
    number = text.cast(pl.Float64, strict=False)
    microseconds = number * pl.when(number > _MILLISECOND_EPOCH).then(1e3).otherwise(1e6)
    return microseconds.round().cast(pl.Int64, strict=False).cast(TIME)
