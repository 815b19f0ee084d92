"""The errors in a case, whether or not a rule knows them."""

import polars as pl

from analyzer.schema.logs import STREAM
from analyzer.schema.table import CLOCK, FLAG, INTEGER, QUOTED, TEXT, TEXTS, TIME, Table

ERROR_LEVELS = ("fatal", "error", "warning", "event")
"""The worst first."""

ERROR_COUNTS = Table(
    "error_counts",
    "How often each log had each error: a row per minute, or per longer period in a large case.",
    {
        **QUOTED,
        "line": (INTEGER, "The line of the last occurrence"),
        "message": (TEXT, "What it says. Only a log's last row of an error has this and `text`"),
        "cause": (pl.UInt64(), "Equal for the errors that have the same cause"),
        "level": (
            TEXT,
            "`fatal`, `error`, `warning`, or `mention` for a failure word with no header",
        ),
        "count": (INTEGER, "Occurrences"),
        "minutes": (INTEGER, "Minutes in which it occurred"),
        "time": (TIME, "The first occurrence"),
        "last_time": (TIME, "The last occurrence"),
        **STREAM,
        **CLOCK,
    },
)

ERRORS = Table(
    "errors",
    "Errors, fatal lines and Warning events, merged by cause, the most important first.",
    {
        "level": (TEXT, "`fatal`, `error`, `warning`, or `event` for a Warning event"),
        "message": (TEXT, "What the cited line or event says, without its header"),
        "count": (INTEGER, "Occurrences"),
        "first_time": (TIME, "The first occurrence"),
        "last_time": (TIME, "The last occurrence"),
        "ongoing": (FLAG, "Whether it goes on at the end of the input; null if that is unknown"),
        "lead": (FLAG, "Whether it is fatal, or frequent and lasting, at the end of the input"),
        "covered_by": (TEXT, "The id of the finding that covers it"),
        "benign": (TEXT, "Why it is usually harmless, if it is known to be"),
        "sources": (TEXTS, "Programs that logged it or objects that it is about, commonest first"),
        "hosts": (TEXTS, "The hosts that had it, the commonest first"),
        **QUOTED,
    },
)
