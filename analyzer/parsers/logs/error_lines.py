"""Find the error lines of any program, whether or not they state a level."""

import polars as pl

from analyzer.credentials import head
from analyzer.parsers.logs.error_causes import error_causes, error_message
from analyzer.parsers.logs.failure_lines import FORMS
from analyzer.parsers.logs.formats import LogFormat
from analyzer.parsers.logs.lines import WRAPPER, parse_lines
from analyzer.parsers.logs.prose import is_prose
from analyzer.parsers.text_columns import copied, key_of
from analyzer.schema.logs import TEXT_CHARACTERS

WRITER = ("track", "host", "tag", "clock")
"""The columns that say whose error a line is."""
_LINE_CHARACTERS = 4000  # An error's cause stands at its end.
_STAMP_CHARACTERS = 240
_ENDING_CHARACTERS = 24

_INFO = (
    r'^(?:[^ ]+ +){0,5}?(?:I[0-9]{4} [0-9]|\{"level":"(?:info|debug)"|level=(?:info|debug) '
    r'|\{"kind":"Event")'
)
_FAILURE = (
    r"err(?:ors?)?|fail(?:s|ed|ing|ure)?|cannot|can't|could not|couldn't|unable to|denied|refused"
    r"|forbidden|unauthorized|timed out|timeout|deadline exceeded|no such|not found|no space"
    r"|unreachable|unhealthy|exception|mismatch"
)
_MAY_BE_AN_ERROR = (
    r"[EF][0-9]{4} [0-9]| [CE] \| |kernel: |^ *\[[ 0-9A-Z]|:[56]0,|FTL|FATA|Caused by|sh: "
    rf"|(?i-u:{_FAILURE}|fatal|panic|crit|emerg|alert|severe|unknown |segmentation|not permitted)"
)
_KLOG_SOURCE = r" [A-Za-z0-9_.-]+:[0-9]+\] "
_HAS_FAILURE_WORD = rf'(?i-u:(?:^|[ \t"(])(?:{_FAILURE})(?:[ :,.!"=]|$))'
_FATAL = "|".join((FORMS["panic"], FORMS["fatal"]))
_ERROR = "|".join(
    (
        *(FORMS[name] for name in ("usage", "exception", "shell", "error")),
        r'"(?:severity|levelname|log\.level|s)": ?"(?i:error|e)"|^Error (?:from server|[a-z]+ing )',
        r"^(?:Failed to|Unable to|Cannot|Could not) .*: |^The connection to the server .* refused",
    )
)
_IN_WORD = r'[[:word:][:^ascii:]"/.-]'  # `\w` would take ten times as long to compile.
# An error that was pasted without its header: `save the order failed: disk is full`.
_BARE_CHAIN = rf"^(?:[a-z]{_IN_WORD}* ){{0,8}}(?:{_FAILURE})(?: {_IN_WORD}+){{0,8}}: [^ ]+ [^ ]"
# Headings and source code lack the colon of an error, and sentences end with a full stop.
_WRITING = r"^[^:]*$|^(?:Failed to|Unable to|Cannot|Could not|[a-z]).*[a-z][.?!]$"
_LEVEL_AND_MESSAGE = r"^(?:error|fatal|panic): |^\[?[A-Z]{4,5}\]? +[A-Za-z\[].* [a-z]+ [a-z]"
_UNIT_FAILED = r"^Failed to (?:start|mount) |: Failed with result |^Dependency failed for "
_OTHER_LEVEL = r"^.{0,60}(?-u:\b)(?:INFO|DEBUG|TRACE|NOTICE|INF|DBG)(?-u:\b)|^.{0,40}\[info\]"
_KERNEL_RATE_LIMIT = " callbacks suppressed"


def error_candidates(lines: pl.DataFrame, log_format: LogFormat) -> pl.DataFrame:
    """Return one line, with a count, for each group of like lines that may be errors.

    Lines are alike if they are of one process and minute, and differ only in their digits. For
    klog it is enough that they come from one line of source code and end alike.
    """
    raw, source = pl.col("raw"), pl.col("source")
    start, ending = raw.str.head(_LINE_CHARACTERS), raw.str.tail(_ENDING_CHARACTERS)
    wording = pl.when(source.is_null()).then(start).otherwise(ending).str.replace_all("[0-9]+", "")
    minute = log_format.keys or (raw.str.head(64).str.replace(r"(:[0-9]{2}):[0-9.,]+", "$1"),)
    # A lazy query would join the two filters, and search the many lines of `_INFO` twice.
    groups = (
        lines["row", "track", "raw", "owned"]
        .filter(pl.col("owned") & ~raw.str.contains(_INFO))
        .lazy()
        .filter(raw.str.contains(_MAY_BE_AN_ERROR))
        .with_columns(source=raw.str.extract(_KLOG_SOURCE, 0))
        .group_by(key_of("track", source, wording, *minute))
        .agg(first=pl.min("row"), last=pl.max("row"), count=pl.len().cast(pl.Int64))
        .collect(engine="in-memory")
    )
    last = raw.gather(groups["last"])
    following = raw.gather(groups["last"] + 1, null_on_oob=True)
    return lines.select(
        pl.col("track", "line", "is_log").gather(groups["last"]),
        copied(head(last, _LINE_CHARACTERS)),
        # klog puts a value of several lines below its key.
        value=copied(pl.when(last.str.ends_with("=<")).then(following).str.head(TEXT_CHARACTERS)),
        first=copied(raw.gather(groups["first"]).str.head(_STAMP_CHARACTERS)),
        count=groups["count"],
    )


def parse_errors(candidates: pl.DataFrame) -> pl.DataFrame | None:
    """Return the candidates that are errors, parsed and with their cause."""
    lines = parse_lines(candidates)
    lines = lines.with_columns(level=_level()).drop_nulls("level")
    is_doubtful = ~pl.any_horizontal("is_log", "wrapped", "headed")
    if not lines.filter(is_doubtful).is_empty():
        doubtful = pl.when(is_doubtful).then("body")
        is_writing = doubtful.str.contains(_WRITING)
        is_writing |= is_prose(doubtful, rf"(?i:{_FAILURE}|fatal|panic)")
        is_writing &= ~doubtful.str.contains(_LEVEL_AND_MESSAGE)
        lines = lines.filter(~is_writing.fill_null(False))
    if lines.is_empty():
        return None
    began = parse_lines(lines.select(raw="first"), ("time",))["time"]
    value = pl.col("value").str.replace(WRAPPER, "").str.strip_chars()
    message = pl.coalesce(pl.col("message").str.head(-1) + '"' + value + '"', "message")
    errors = lines.select(
        *WRITER,
        "level",
        "line",
        "count",
        text=copied(head(pl.col("body"), TEXT_CHARACTERS)),
        message=error_message(message),
        minutes=pl.lit(1, pl.Int64),
        time=pl.when(pl.col("time").is_not_null()).then(pl.min_horizontal("time", began)),
        last_time="time",
    )
    return errors.with_columns(cause=error_causes(errors["message"]))


def _level() -> pl.Expr:
    """Return the level that a line states or else its wording shows; null if it is no error."""
    level, message = pl.col("level"), pl.col("message")
    unmarked = pl.when(level.is_null() & ~message.str.contains(_OTHER_LEVEL)).then(message)
    # In a file that may hold anything, a failure word alone does not make a line an error.
    is_logged = pl.any_horizontal("is_log", "wrapped", "headed") & ~message.str.contains(r"^\s")
    is_unit_failure = (pl.col("tag") == "systemd") & unmarked.str.contains(_UNIT_FAILED)
    is_bare_error = ~is_logged & unmarked.str.contains(_BARE_CHAIN)
    may_warn = (level == "warning") | (unmarked.is_not_null() & is_logged)
    has_header = pl.col("headed") | level.is_not_null()
    # A journal gives each line of a quoted text its own prefix.
    is_quoted = pl.col("tag").is_not_null() & pl.col("body").str.contains(r"^[ \t]")
    return (
        pl.when(is_quoted | message.str.ends_with(_KERNEL_RATE_LIMIT))
        .then(None)
        .when((level == "fatal") | unmarked.str.contains(_FATAL))
        .then(pl.lit("fatal"))
        .when((level == "error") | unmarked.str.contains(_ERROR) | is_unit_failure | is_bare_error)
        .then(pl.lit("error"))
        .when(may_warn & (message.str.contains(_HAS_FAILURE_WORD) | (pl.col("tag") == "kernel")))
        .then(pl.when(has_header).then(pl.lit("warning")).otherwise(pl.lit("mention")))
    )
