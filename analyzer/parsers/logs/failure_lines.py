"""Choose, from the last lines of a program's output, the one that says why it failed."""

import polars as pl

from analyzer.parsers.logs.lines import WRAPPER, parse_lines
from analyzer.schema.run_ends import EXIT_FORMS

_LAST_LINES = 40
_MOST_CANDIDATES = 12
_EDGE = r"(?-u:\b)"
_WORD = "[A-Za-z0-9_]"

# What follows a failure, at any length, and says nothing about its cause.
_FILLERS = (
    r"[ \t]*(?:[\^~}\]`]+[ \t]*)*$",  # Blank lines, carets and closing brackets
    r"[ \t]+at [^ ]|[ \t]*\.\.\. [0-9]+ (?:more|common frames)|[ \t]*--- End of ",  # JVM, .NET, JS
    r'[ \t]+(?:File "|from [^ ]+:[0-9]+)|[ \t]*#[0-9]+ [/{]',  # Python, Ruby, PHP
    r"[ \t]+[0-9]+: +(?:0x|[^ ]+::)|note: (?:run with|Some details)|[Ss]tack backtrace:",  # Rust
    r"goroutine [0-9]+ .*\]:$|created by [^ ]|[^ :]*(?:\.[^ :]+|panic)\(.*\)$|\[signal SIG",  # Go
    r"(?:[ \t]|#011)*[^ ]+\.(?:go|s):[0-9]+(?: \+0x.*)?$|[^ :]+/[^ :]+\.[^ :]+$",
    rf"[ \t]+--?{_WORD}|(?: {{16}}|[ ]*\t)[ \t]*[A-Za-z][a-z]* [a-z]|[A-Z][A-Za-z ]* [Ff]lags:$",
    r"Usage(?: of [^ ]+)?:$|  [a-z][a-z-]+(?:  +[A-Z]| \[(?:flags|command)\])|Available Commands:$",
    # What kubectl prints beside a log, or instead of it
    r"Default(?:ed|ing) container |unable to retrieve container logs for |Error from server "
    r'\(\w+\): (?:(?:previous terminated )?container "[^ ]+ in pod |a container name must be)',
)
_FILLER = rf"(?:{WRAPPER}|^)(?:{'|'.join(_FILLERS)})"

_ERROR_WORDS = (
    r"(?i:err(?:or|no)|exception|fatal|panic|fail|cannot|can't|could not|couldn't|unable to|denied"
    r"|refused|not found|no such|invalid|unknown|unrecognized|missing|required|not set"
    r"|not permitted|must be|timed out|segmentation fault|illegal|unsupported|in use|read-only)"
)
_MAY_BE_A_FAILURE = (
    rf"{_ERROR_WORDS}|{_EDGE}[EF][0-9]{{4}} | [CE] \| |(?i:crit|emerg|severe)|ERR|FATA|FTL"
    r"|Caused by: |not defined|: line [0-9]+: |sh: |\.rb:[0-9]+:in |:[56]0,"
    r"|    [0-9]: |terminate called|overflowed"
)
# The reason stands on the next line: Rust from 1.73, Rust's anyhow, and Spring Boot.
_ANNOUNCES = r"(?: panicked at [^ ]+|(?:^| )Caused by|(?:^| )Description):$"
_NUMBERED_CAUSE = rf"(?:{WRAPPER}|^) {{4}}[0-9]: "

# The forms in which programs report a failure. The first that matches names a line's form.
FORMS = {
    "panic": r"^(?:panic|fatal error): |^thread '.*' (?:\([0-9]+\) )?(?:panicked at|has overflowed)"
    r"|^terminate called |^Segmentation fault",
    "fatal": rf"^.{{0,60}}{_EDGE}(?:FATAL|CRITICAL|FTL|Fatal error|Fatal:){_EDGE}|^FATA\[|^fatal: "
    r'|^.{0,30}\[emerg\] |^"command failed" err=|"(?:severity|levelname)": ?"(?i:fatal|critical)"'
    r'|^\{"level":60,',
    "usage": r"^(?:(?i:error): )?(?:unknown (?:command|flag|shorthand flag)|required flag"
    r'|flag provided but not defined|invalid (?:argument|value) ".*" for )'
    r"|^[^ ]+: (?:error: (?:unrecognized|the following) arguments|(?:unrecognized|invalid) option)",
    "exception": rf"^(?:Caused by|Exception in thread|Unhandled [Ee]xception|Uncaught){_EDGE}"
    rf"|^ *---> |^ *\[cause\]: |^(?:{_WORD}|[.$:])+(?:Error|Exception)"
    rf"(?: \[{_WORD}+\]| \([^)]*\))?(?::|$)|^Exception: |^Error(?: \[{_WORD}+\])?: "
    r"|^(?:[a-z_][a-z0-9_]*\.)+[A-Z][A-Za-z]+: |^[^ ]+:[0-9]+:in .*: .* \([A-Z][A-Za-z:]*\)$",
    "shell": r"^(?:[^ ]*/)?(?:ba|da|a)?sh: |^[^ ]+: (?:line )?[0-9]+: [^ ]|^exec [^ ]+: "
    r"|exec user process caused|^[^ ]+: error while loading shared libraries"
    r"|^[a-z][a-z0-9]*: (?:cannot|can't) |^[a-z][a-z0-9]*: .*: (?:Permission denied|No such file"
    r"|Operation not permitted|Read-only file system)",
    "error": rf"^.{{0,60}}{_EDGE}(?:ERROR|ERR|ERRO|SEVERE){_EDGE}|^(?:error|npm error){_EDGE}"
    r'|^.{0,40}\[(?:error|crit)\]|^\{"level":50,',
}
# A line counts as if it stood this many lines further from the end.
_DISTANCE = {**dict.fromkeys(EXIT_FORMS, 0), "error": 12, "mention": 24}
_CLOSING_DISTANCE, _SYSTEM_ERROR_DISTANCE, _NO_ERROR_DISTANCE = 10, -4, 1000
# A last word that only refers to an earlier line.
_CLOSING = (
    r"(?i)(?:exiting|aborting|shutting down)[.!]*\W*$|exit(?:ed with)? (?:status|code):? [0-9]+\W*$"
    r"|(?:see|check) .{0,30}(?:above|logs?|details)|^npm (?:ERR!|error)|panicked at [^ ]+:$"
)
_SYSTEM_ERROR = r"(?i)denied|no such|refused|not permitted|in use|no space|not found|missing"


def last_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the last line of each `run`, and those near it that may show a failure.

    `lines` has the columns `run` and `raw`, in order. `lines_after` and `is_announced` are added.
    """
    raw = pl.col("raw")
    from_end = pl.int_range(pl.len(), 0, -1).over("run") - 1
    is_announced = raw.str.contains(_ANNOUNCES).shift().over("run")
    is_candidate = raw.str.contains(_MAY_BE_A_FAILURE) | pl.col("is_announced")
    is_text = ~raw.str.contains(_FILLER)
    # Most runs have enough text near their end, and then their other lines need no search.
    lines = lines.with_columns(is_near=from_end < 2 * _LAST_LINES)
    near = lines.filter("is_near").filter(is_text)
    has_enough = near.filter(pl.len().over("run") >= _LAST_LINES)["run"].implode()
    earlier = lines.filter(~pl.col("is_near"), ~pl.col("run").is_in(has_enough)).filter(is_text)
    return (
        pl.concat([earlier, near])
        .drop("is_near")
        .with_columns(lines_after=from_end)
        .filter(pl.col("lines_after") < _LAST_LINES)
        .with_columns(is_announced=is_announced.fill_null(False))
        .filter(is_candidate | (pl.col("lines_after") == 0))
        .filter(from_end < _MOST_CANDIDATES)
    )


def failure_lines(candidates: pl.DataFrame) -> pl.DataFrame:
    """Return the best of each run's `last_lines`, parsed, with its `form`.

    The last line in a form of exit wins, so of nested Java or .NET exceptions it is the innermost.
    """
    form, message = pl.col("form"), pl.col("message")
    is_weak = ~form.is_in(EXIT_FORMS)
    distance = (
        pl.col("lines_after")
        + form.replace_strict(_DISTANCE, default=_NO_ERROR_DISTANCE, return_dtype=pl.Int64)
        + message.str.contains(_CLOSING) * _CLOSING_DISTANCE
        + (is_weak & message.str.contains(_SYSTEM_ERROR)).fill_null(False) * _SYSTEM_ERROR_DISTANCE
    )
    return (
        parse_lines(candidates)
        .with_columns(form=_form())
        .sort(distance, "lines_after", maintain_order=True)
        .unique("run", keep="first", maintain_order=True)
    )


def _form() -> pl.Expr:
    level, message = pl.col("level"), pl.col("message")
    is_numbered_cause = pl.col("raw").str.contains(_NUMBERED_CAUSE)
    return pl.coalesce(
        pl.when(level == "fatal").then(pl.lit("fatal")),
        pl.when(~level.is_in(["debug", "info"]).fill_null(False)).then(
            pl.coalesce(
                *(pl.when(message.str.contains(x)).then(pl.lit(name)) for name, x in FORMS.items()),
                pl.when(pl.col("is_announced") | is_numbered_cause).then(pl.lit("exception")),
                pl.when(level == "error").then(pl.lit("error")),
                pl.when(message.str.contains(_ERROR_WORDS)).then(pl.lit("mention")),
            )
        ),
    )
