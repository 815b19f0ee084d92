"""Hold the dump sections and goroutines that have been read so far."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from analyzer.parsers.goroutines.crash_loops import CrashLoops
from analyzer.parsers.goroutines.headers import read_headers
from analyzer.parsers.goroutines.stacks import StackStore
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Origin

Cause: TypeAlias = Literal["panic", "fatal error", "fatal log", "signal"]

_ARGUMENT_LIST = r"\([^()\n]*\)\n"
# Records are packed between two dumps once they hold this much text, or else at four times as much.
_PENDING_BYTES = 2 << 20
_RECORD_BYTES = 500  # About what a record takes as Python objects.
# Arguments are most of a dump's memory. Past this many goroutines, well over what pprof can print,
# they are kept only for those that wait for a lock and for the first few with each stack.
_FULL_DETAIL = 150_000
_DETAIL_PER_STACK = 100


@dataclass(eq=False)
class Section:
    """Consecutive goroutines in a file. Repeated ids may later split it into several dumps."""

    number: int
    path: str
    origin: Origin
    form: str
    first: Line | None
    """The line that gives the cause, or else the first header. None in a binary profile."""
    cause: Cause | None = None
    before: Line | None = None
    """The last log line before it, for the time of a dump that has none of its own."""
    per_thread: bool = False
    """GOTRACEBACK=crash: each thread prints its goroutine again."""
    leaks_only: bool = False
    tests: list[str] = field(default_factory=list)
    begins_midway: bool = False
    damage: tuple[int | None, str] | None = None
    """The line and the reason, if goroutines are missing."""
    unread_headers: list[int] = field(default_factory=list)
    """The lines of headers in an unknown form."""
    is_closed: bool = False
    packed: int = 0
    """How many of its records have been packed."""
    is_shortened: bool = False
    """Whether only its first goroutine was kept, as it repeats a crash."""


class Record(NamedTuple):
    section: int
    line: int | None
    text: str | None
    id: int | None
    status: str | None
    stack: int
    size: int = 1
    parent: int | None = None
    arguments: str | None = None
    """Any text whose lines end in the argument lists."""
    labels: str | None = None
    """Only in a profile. A header's labels are part of its status."""


RECORD_SCHEMA = pl.Schema(
    {
        name: pl.String if name in ("text", "status", "arguments", "labels") else pl.Int64
        for name in Record._fields
    }
)


class Sections:
    def __init__(self) -> None:
        self.all: list[Section] = []
        self.stacks = StackStore()
        self._records: list[Record] = []
        self._pending: list[pl.DataFrame] = []
        """Records that still hold the text of their stacks. Many small dumps are packed at once."""
        self._pending_bytes = 0
        self._frames: list[pl.DataFrame] = []
        self._crash_loops = CrashLoops()
        self._crowds: Counter[tuple[int, int]] = Counter()
        """For each section and stack, the goroutines past `_FULL_DETAIL` that kept arguments."""

    def open(self, path: str, origin: Origin, form: str, first: Line | None) -> Section:
        if self._pending_bytes >= _PENDING_BYTES:
            self._pack()
        self.all.append(Section(len(self.all), path, origin, form, first))
        return self.all[-1]

    def add(self, record: Record) -> None:
        self._records.append(record)
        self._count(_RECORD_BYTES)

    def add_frame(self, section: Section, rows: pl.DataFrame) -> None:
        """Add rows that have the other columns of a `Record`."""
        rows = rows.with_columns(section=pl.lit(section.number, pl.Int64))[RECORD_SCHEMA.names()]
        self._pending += [self._take_records(), rows]
        self._count(int(rows["arguments"].estimated_size()))

    def take_goroutines(self) -> pl.DataFrame:
        """Remove and return all records. Those of one section are in the order that Go printed."""
        if self._records or self._pending:
            self._pack()
        frames, self._frames = self._frames, []
        return pl.concat(frames, rechunk=False) if frames else pl.DataFrame()

    def _take_records(self) -> pl.DataFrame:
        records, self._records = self._records, []
        return pl.DataFrame(records, schema=RECORD_SCHEMA, orient="row")

    def _count(self, size: int) -> None:
        self._pending_bytes += size
        if self._pending_bytes >= 4 * _PENDING_BYTES:
            self._pack()

    def _pack(self) -> None:
        """Parse the pending records' headers, and keep only the argument lists of their text."""
        records = pl.concat([*self._pending, self._take_records()])
        self._pending, self._pending_bytes = [], 0
        # Goroutine 0 is a thread's own stack.
        rows = self._without_repeats(read_headers(records.remove(pl.col("id") == 0)))
        detailed = pl.when(self._in_detail(rows)).then("arguments")
        rows = rows.with_columns(
            pl.col("text") + "",  # A copy, so that the text that was dropped can be freed.
            notes=pl.coalesce("notes", "labels"),
            arguments=detailed.str.extract_all(_ARGUMENT_LIST).list.join(""),
        )
        self._frames.append(rows.drop("labels").rename({"size": "count"}))

    def _without_repeats(self, rows: pl.DataFrame) -> pl.DataFrame:
        crashes = {
            section.number: section.origin
            for section in map(self.all.__getitem__, rows["section"].unique())
            if section.cause and section.origin.pod and section.is_closed and not section.packed
        }
        if not crashes:
            return rows
        held = sum(map(len, self._frames))
        repeats = self._crash_loops.repeats(rows, crashes, list(self.stacks.locking), held)
        for number in repeats:
            self.all[number].is_shortened = True
        section = pl.col("section")
        return rows.filter(section.is_first_distinct() | ~section.is_in(repeats))

    def _in_detail(self, rows: pl.DataFrame) -> pl.Expr | pl.Series:
        """Return which rows keep their arguments."""
        crowded = []
        for number, count in rows["section"].value_counts().iter_rows():
            if self.all[number].packed >= _FULL_DETAIL:
                crowded.append(number)
            self.all[number].packed += count
        if not crowded:
            return pl.lit(True)
        in_detail = ~rows["section"].is_in(crowded) | rows["stack"].is_in(list(self.stacks.locking))
        others = rows.select("section", "stack").with_row_index().filter(~in_detail)
        groups = others.group_by("section", "stack").agg(pl.col("index").head(_DETAIL_PER_STACK))
        kept: list[int] = []
        for number, stack, indexes in groups.iter_rows():
            firsts = indexes[: _DETAIL_PER_STACK - self._crowds[number, stack]]
            self._crowds[number, stack] += len(firsts)
            kept += firsts
        return in_detail.scatter(kept, True)
