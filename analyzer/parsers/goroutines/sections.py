"""What the parsers record: sections of a file, and the goroutines in them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from analyzer.parsers.goroutines.crashes import Crash
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Origin


class Damage(NamedTuple):
    """Where and why goroutines are missing from a section."""

    line: int | None
    reason: str


@dataclass(eq=False)
class Section:
    """Consecutive goroutines in a file. Repeated ids may later split it into several dumps."""

    number: int
    path: str
    origin: Origin
    form: str
    first: Line | None
    """The line that gives the cause, or else the first header. None in a binary profile."""
    crash: Crash | None = None
    before: Line | None = None
    """The last log line before it, for the time of a dump that has none of its own."""
    per_thread: bool = False
    """GOTRACEBACK=crash: each thread prints its goroutine again."""
    leaks_only: bool = False
    begins_midway: bool = False
    """Whether frames with no header come before it."""
    damage: Damage | None = None
    unread_headers: list[int] = field(default_factory=list)
    """The lines of headers in an unknown form."""
    is_closed: bool = False
    is_shortened: bool = False
    """Whether only its first goroutine was kept, as it repeats a crash."""


class Record(NamedTuple):
    """One goroutine, or `size` equal goroutines of a profile."""

    section: int
    stack: int
    line: int | None = None
    text: str | None = None
    id: int | None = None
    status: str | None = None
    """The header after its first `[`."""
    size: int = 1
    parent: int | None = None
    arguments: str | None = None
    """Text whose lines end in the argument lists, such as the whole stack."""
    labels: str | None = None
    """Only in a profile. A header's labels are part of its status."""


RECORD_SCHEMA = pl.Schema(
    {
        name: pl.String if name in ("text", "status", "arguments", "labels") else pl.Int64
        for name in Record._fields
    }
)
