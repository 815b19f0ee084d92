"""Parse log lines: a journal's or runtime's prefix, then the program's own header."""

from functools import cache

import polars as pl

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
_LEVEL_FIELD = r'(?:"level": ?"|(?:^| )level="?)([a-zA-Z])[a-zA-Z]{3,6}(?:[" ]|$)'
_LEVEL_WORD = r"^\[?(DEBUG|INFO|NOTICE|WARN|ERROR|ALERT|FATAL)(?:ING)?[\]: \t]"
_LEVELS = {
    **dict.fromkeys("DT", "debug"),
    **dict.fromkeys("IN", "info"),
    "W": "warning",
    **dict.fromkeys("EA", "error"),
    **dict.fromkeys("FCP", "fatal"),
}
_KERNEL_LEVELS = {
    "F": r"^Kernel panic",
    "E": r"(?:^|[ :(])(?:BUG:|Oops|[Oo]ut of memory:|I/O [Ee]rror|general protection fault)"
    r"|segfault at|-fs error|[Cc]orruption (?:detected|of)|Remounting filesystem read-only"
    r"|Aborting journal|[Ff]ilesystem has been shut down|Shutting down filesystem"
    r"|blocked for more than [0-9]+ seconds|(?:soft|hard) (?i:lockup) |detected stalls? on"
    r"|table full, dropping|\[Hardware Error\]|critical (?:medium|target) error"
    r"|transmit queue [0-9]+ timed out",
    "W": r"^WARNING:|-fs warning|invoked oom-killer|page allocation failure|Link is Down"
    r"|not responding|table overflow|Possible SYN flooding|I/O .*timeout",
    "I": "",
}
KLOG_JSON = r'^\{(?:"[^"]*": ?"(?:[^"\\]|\\.)*",)*"ts": ?1[0-9.]+[,}]'
"""A record of `--logging-format=json`: its time is a number. Unlike zap's, it has no `level`."""
_MILLISECOND_EPOCH = 1e11  # klog's JSON format once wrote milliseconds, zap writes seconds.


PARTS = (
    "time",
    "clock",
    "wrapped",
    "headed",
    "host",
    "tag",
    "pid",
    "body",
    "level",
    "source",
    "message",
)
STAMP = PARTS[:3] + PARTS[4:7]
"""The parts that say when and by whom, which a wrapper often gives without the header."""


def parse_lines(lines: pl.DataFrame, parts: tuple[str, ...] = PARTS) -> pl.DataFrame:
    """Add the parts of each `raw` line as columns; fewer parts take less work.

    `body` is the line without its journal or runtime prefix, and `message` is without its header
    too. `wrapped` and `headed` say which of the two it had. `clock` says what `time`
    lacks; `host`, `tag`, `pid`, `level` and `source` are null where the line has none.
    """
    if lines.is_empty():
        return lines.hstack(_no_lines()[parts])
    return lines.hstack(_parsed(lines["raw"], parts))


@cache
def _no_lines() -> pl.DataFrame:
    return _parsed(pl.Series(dtype=pl.String), PARTS)


def _parsed(texts: pl.Series, parts: tuple[str, ...]) -> pl.DataFrame:
    lines = _with_wrapper(texts.alias("_text").to_frame().lazy())
    if parts == STAMP:
        lacks_pid = pl.col("tag").is_not_null() & pl.col("journal_pid").is_null()
        lines = lines.with_columns(pl.when(pl.col("wrapper").is_null() | lacks_pid).then("body"))
    return _with_header(lines).select(_columns()).select(parts).collect(engine="in-memory")


def _with_wrapper(lines: pl.LazyFrame) -> pl.LazyFrame:
    who = pl.coalesce("iso_who", "short_who")
    return (
        lines.with_columns(_wrapper=pl.col("_text").str.extract_groups(WRAPPER))
        .unnest("_wrapper")
        .with_columns(
            body=_after("_text", "wrapper"),
            _who=who.str.extract_groups(
                r"^(?:(?P<host>[^ ]+) )?(?P<tag>[^\[]+)(?:\[(?P<journal_pid>[0-9]+)\])?"
            ),
        )
        .unnest("_who")
    )


def _with_header(lines: pl.LazyFrame) -> pl.LazyFrame:
    body, fields = pl.col("body"), pl.col("fields")
    written = pl.col("written")
    return (
        lines.with_columns(
            _header=body.str.extract_groups(_HEADER),
            fields=pl.when(body.str.contains(_HAS_FIELDS)).then(body),
        )
        .unnest("_header")
        .with_columns(
            message=_after("body", "header"),
            field_time=pl.coalesce(
                fields.str.extract(_AUDIT_TIME), fields.str.extract(_TIME_FIELD)
            ),
        )
        .with_columns(
            written=pl.when(pl.col("short").is_null())
            .then(pl.coalesce("iso", "plain", "field_time"))
            .str.replace_many(["/", ",", " +", " -", " Z"], ["-", ".", "+", "-", "Z"])
            .str.replace(" ", "T", literal=True)
        )
        .with_columns(
            exact=pl.coalesce(_time(written, "%Y-%m-%dT%H:%M:%S%.f%#z"), epoch_time(written)),
        )
        .with_columns(
            zoneless=pl.coalesce(
                _time(pl.when(pl.col("exact").is_null()).then(written), "%Y-%m-%dT%H:%M:%S%.f"),
                _time(pl.col("dmesg"), "%a %b %e %H:%M:%S %Y"),
            ),
            yearless=pl.coalesce(
                _yearless(pl.col("short").str.replace("  ", " ", literal=True), "%b %d"),
                _yearless(pl.when(written.is_null()).then("klog"), "%m%d"),
            ),
        )
    )


@cache
def _columns() -> list[pl.Expr]:
    fields = pl.col("fields")
    tag = pl.coalesce("tag", pl.when(pl.col("dmesg").is_not_null()).then(pl.lit("kernel")))
    level = pl.coalesce(
        "klog_level",
        "plain_level",
        fields.str.extract(_LEVEL_FIELD).str.to_uppercase(),
        pl.col("message").str.extract(_LEVEL_WORD).str.head(1),
        _klog_json_level(fields),
        _kernel_level(pl.when(tag == "kernel").then("message")),
    )
    clock = (
        pl.when(pl.col("exact").is_not_null())
        .then(None)
        .when(pl.col("yearless").is_not_null())
        .then(pl.lit("year"))
        .when(pl.col("zoneless").is_not_null())
        .then(pl.lit("zone"))
    )
    return [
        pl.coalesce("exact", "yearless", "zoneless").alias("time"),
        clock.alias("clock"),
        pl.col("wrapper").is_not_null().alias("wrapped"),
        pl.coalesce("header", "field_time").is_not_null().alias("headed"),
        pl.col("host"),
        tag,
        pl.coalesce("journal_pid", "klog_pid").cast(pl.Int64, strict=False).alias("pid"),
        pl.col("body"),
        level.replace_strict(_LEVELS, default=None, return_dtype=pl.String).alias("level"),
        pl.coalesce("klog_source", "plain_source", fields.str.extract(r'"caller":"([^"]+)"')).alias(
            "source"
        ),
        pl.col("message"),
    ]


def _klog_json_level(fields: pl.Expr) -> pl.Expr:
    """Return the level of a klog JSON record. Every record but an error has a verbosity."""
    is_info = fields.str.contains(r'[{,]"v": ?[0-9]')
    letter = pl.when(is_info).then(pl.lit("I")).otherwise(pl.lit("E"))
    return pl.when(fields.str.contains(KLOG_JSON)).then(letter)


def _kernel_level(message: pl.Expr) -> pl.Expr:
    """Neither `dmesg` nor a journal's text shows a line's priority, so its words must tell."""
    return pl.coalesce(
        pl.when(message.str.contains(words)).then(pl.lit(letter))
        for letter, words in _KERNEL_LEVELS.items()
    )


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
