"""Log messages that rules ask for, and the tables that the log pass leaves."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Literal

from analyzer.schema.inputs import ORIGIN
from analyzer.schema.table import (
    CITATION,
    CLOCK,
    INTEGER,
    NUMBER,
    QUOTED,
    TEXT,
    TEXTS,
    TIME,
    Columns,
    Table,
)

STREAM: Columns = {
    "stream": (TEXT, "One program's log on one host; rotated and previous files share it"),
    **ORIGIN,
    "pid": (INTEGER, "Process id, from the journal or the klog header"),
}

LOGS = Table(
    "logs",
    "Every line of every log. Lazy: it reads the input again.",
    {
        **CITATION,
        "time": (TIME, "When it was written; null for a line with no time of its own"),
        **STREAM,
        "level": (TEXT, "`debug`, `info`, `warning`, `error` or `fatal`"),
        "source": (TEXT, "The code that logged it, such as `kubelet.go:2421`"),
        "message": (TEXT, "The line without its prefixes"),
    },
)

ACTIVITY = Table(
    "activity",
    "When each process was logging: one row per period with no silence over a minute.",
    {
        **CITATION,
        "last_line": (INTEGER, "The period's last line"),
        "time": (TIME, "Start of the period"),
        "last_time": (TIME, "End of the period"),
        "count": (INTEGER, "Lines with a time in it"),
        **STREAM,
        **CLOCK,
    },
)

TEXT_CHARACTERS, CONTEXT_CHARACTERS = 1000, 240
"""How much is quoted of a record's line, and of each line around it."""

HITS: Columns = {
    **QUOTED,
    "context": (TEXTS, "The lines around it; kept for a bounded number of rows"),
    "time": (TIME, "The first occurrence; null for a line with no time"),
    "last_time": (TIME, "The last occurrence"),
    "last_line": (INTEGER, "Line of the last occurrence"),
    "count": (INTEGER, "Occurrences that this row stands for"),
    "least": (NUMBER, "Smallest `value` among them; seconds for a duration"),
    "most": (NUMBER, "Largest `value` among them"),
    **STREAM,
    **CLOCK,
}


@dataclass(frozen=True, eq=False)
class Message:
    """A kind of log record that a rule needs, collected during the one pass over the logs.

    A record matches if it holds one of the `literals`, matches `where` and does not match `unless`.
    Patterns use Rust's regex syntax (no look-around). They see the record without its journal or
    runtime prefix, but with its own header, and with its continuation lines joined by newlines.

    Each record gives a row until the case has more than `most_rows`. Past that, rows that agree in
    file, process and `fields` are folded into ever wider time buckets, so always sum `count` and
    read both `time` and `last_time`.
    """

    name: str
    literals: tuple[str, ...]
    """Case-sensitive. Every line is searched for them, so keep them few, long and specific."""
    _: KW_ONLY
    where: str | None = None
    unless: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """Text columns: each is the first group that took part in its pattern's match, or null."""
    value: str | None = None
    """A pattern that captures a magnitude in the same way, for `least` and `most`."""
    unit: Literal["duration", "number"] = "duration"
    most_rows: int = 10_000
    budget_per: str | None = None
    """A field with `most_rows` for each of its values, so a frequent one leaves the rest whole."""
    in_any_file: bool = False
    """Also match in files that are not logs, such as a list of the kernel's settings."""

    def __post_init__(self) -> None:
        if isinstance(self.literals, str) or not self.literals or not all(self.literals):
            raise ValueError(f"message {self.name}: literals must be a tuple of non-empty strings")
        if taken := sorted(self.fields.keys() & HITS.keys()):
            raise ValueError(f"message {self.name}: {', '.join(taken)} is already a column")
        if self.budget_per and self.budget_per not in self.fields:
            raise ValueError(f"message {self.name}: {self.budget_per} is not one of its fields")

    @cached_property
    def table(self) -> Table:
        own = {name: (TEXT, pattern) for name, pattern in self.fields.items()}
        return Table(self.name, f"Log records holding {self.literals[0]!r}.", {**HITS, **own})
