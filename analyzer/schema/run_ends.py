"""How each run of a program ended, as far as its log shows."""

from analyzer.schema.logs import STREAM
from analyzer.schema.table import CLOCK, FLAG, INTEGER, QUOTED, TEXT, TIME, Table

EXIT_FORMS = ("fatal", "panic", "exception", "shell", "usage")
"""The forms in which programs say why they exit. `error` and `mention` are only errors."""

RUN_ENDS = Table(
    "run_ends",
    "For each run of a program, the one of its last lines that best says why it ended. A run is a "
    "file, a container's or a command's part of a file, or a process in a journal.",
    {
        **QUOTED,
        "time": (TIME, "When the line was written"),
        "message": (TEXT, "The line without its prefixes"),
        "form": (TEXT, "One of `EXIT_FORMS`, `error` or `mention`; null for a plain last line"),
        "lines_after": (INTEGER, "The run's later lines, without stack frames and usage text"),
        "in_journal": (FLAG, "Whether the run is a process in a journal"),
        "is_previous": (FLAG, "Whether its path or command says that it is a previous run"),
        "workload": (TEXT, "The workload, where a command asked for the log by that name"),
        **STREAM,
        **CLOCK,
    },
)
