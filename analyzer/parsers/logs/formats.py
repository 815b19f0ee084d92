"""Recognise a log's format from its first lines."""

import re
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from analyzer.zones import MONTH_PATTERN

_RAW = pl.col("raw")
_MINUTE = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d"
_JOURNAL_MINUTE = rf"{MONTH_PATTERN} [ \d]\d \d\d:\d\d"
_SAMPLE_LINES = 24
_TABLE_HEADER = re.compile(r"[A-Z][A-Z -]*[A-Z]  +[A-Z]")


@dataclass(frozen=True, eq=False)
class LogFormat:
    """A format, and how to group its lines by minute and process without parsing them.

    Parsing only the first and last line of each such group makes the pass several times faster.
    A line that does not fit is parsed on its own, so a wrong guess costs time and nothing else.
    """

    begins: str
    """A pattern for the start of its lines."""
    keys: tuple[pl.Expr, ...]
    """Lines with equal keys are of one minute and process, if the first key matches `regular`."""
    regular: str
    may_be_split: bool = False
    """Whether a container runtime may have split its long lines."""


def _journal_keys(minute_end: int) -> tuple[pl.Expr, ...]:
    """Return the minute, the host and the `tag[pid]:` of a journal's line."""
    words = _RAW.str.slice(minute_end, 160).str.split_exact(" ", 2).struct
    return _RAW.str.head(minute_end), words[1], words[2]


_STAMPED = (_RAW.str.head(16),)
IRREGULAR = LogFormat("", (), "", may_be_split=True)
_FORMATS = [
    LogFormat(rf"{_MINUTE}\S+ std(?:out|err) [FP]", _STAMPED, _MINUTE, may_be_split=True),
    LogFormat(rf"{_MINUTE}\S+ \S+ (?:\S+\[\d+\]|kernel): ", _journal_keys(16), _MINUTE),
    LogFormat(_MINUTE, _STAMPED, _MINUTE),
    LogFormat(_JOURNAL_MINUTE, _journal_keys(12), _JOURNAL_MINUTE),
    LogFormat(r"[IWEF]\d{4} ", (_RAW.str.slice(1, 10), _RAW.str.slice(21, 9)), r"\d{4} \d\d:\d\d"),
    LogFormat(r'\{"level":"', (_RAW.str.head(39),), rf'\{{"level":"[a-z]{{4,5}}","ts":"{_MINUTE}'),
    LogFormat('time="', (_RAW.str.head(22),), f'time="{_MINUTE}'),
    LogFormat(
        r'\{"kind":"Event","apiVersion":"audit',
        (_RAW.str.extract(r'"requestReceivedTimestamp":"[^"]{16}', 0),),
        f'"requestReceivedTimestamp":"{_MINUTE}',
    ),
]
_BEGINNINGS = [(re.compile(log_format.begins), log_format) for log_format in _FORMATS]
_ANY_BEGINNING = re.compile("|".join(log_format.begins for log_format in _FORMATS))


@lru_cache(maxsize=1)  # Asked twice for each file.
def log_format_of(head: bytes) -> LogFormat:
    """Return the format of most of the first lines, or `IRREGULAR`."""
    sample = [
        line[:4096].decode(errors="ignore")
        for line in head.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    ]
    lines = [line for line in sample if line]
    if any(map(_TABLE_HEADER.match, lines)):
        return IRREGULAR  # The rows of a pasted table can begin with a time too.
    if not any(map(_ANY_BEGINNING.match, lines)):
        return IRREGULAR
    for beginning, log_format in _BEGINNINGS:
        # Start-up banners and multi-line records can outnumber the lines that set the format.
        if 3 * sum(beginning.match(line) is not None for line in lines) > len(lines):
            return log_format
    return IRREGULAR
