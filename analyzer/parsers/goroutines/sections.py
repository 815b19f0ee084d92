"""Hold the dump sections and goroutines that have been read so far."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from analyzer.parsers.goroutines.headers import read_headers
from analyzer.parsers.goroutines.stacks import StackStore
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Origin

Cause: TypeAlias = Literal["panic", "fatal error", "fatal log", "signal"]

_ARGUMENT_LIST = r"\([^()\n]*\)\n"
_ROWS_PER_FRAME = 20_000
_PENDING_BYTES = 4 << 20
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
        self._seen: defaultdict[int, Counter[int]] = defaultdict(Counter)

    def open(self, path: str, origin: Origin, form: str, first: Line | None) -> Section:
        self.all.append(Section(len(self.all), path, origin, form, first))
        return self.all[-1]

    def add(self, record: Record) -> None:
        self._records.append(record)
        if len(self._records) >= _ROWS_PER_FRAME:
            self._pack()

    def add_frame(self, section: Section, rows: pl.DataFrame) -> None:
        """Add rows that have the other columns of a `Record`."""
        rows = rows.with_columns(section=pl.lit(section.number, pl.Int64))[RECORD_SCHEMA.names()]
        self._pending += [self._take_records(), rows]
        self._pending_bytes += int(rows["arguments"].estimated_size())
        if self._pending_bytes >= _PENDING_BYTES:
            self._pack()

    def take_goroutines(self) -> pl.DataFrame:
        """Remove and return all records. Those of one section are in the order that Go printed."""
        if self._records or self._pending:
            self._pack()
        frames, self._frames = self._frames, []
        return pl.concat(frames, rechunk=False) if frames else pl.DataFrame()

    def _take_records(self) -> pl.DataFrame:
        records, self._records = self._records, []
        return pl.DataFrame(records, schema=RECORD_SCHEMA, orient="row")

    def _pack(self) -> None:
        # Goroutine 0 is a thread's own stack.
        records = pl.concat([*self._pending, self._take_records()]).remove(pl.col("id") == 0)
        self._pending, self._pending_bytes = [], 0
        detailed = pl.when(self._in_detail(records)).then("arguments")
        rows = read_headers(records).with_columns(
            notes=pl.coalesce("notes", "labels"),
            arguments=detailed.str.extract_all(_ARGUMENT_LIST).list.join(""),
        )
        self._frames.append(rows.drop("labels").rename({"size": "count"}))

    def _in_detail(self, records: pl.DataFrame) -> pl.Series:
        counts = records.group_by("section", "stack").len().rows()
        totals = {section: self._seen[section].total() for section in records["section"].unique()}
        earlier = pl.DataFrame(
            [(s, stack, totals[s], self._seen[s][stack]) for s, stack, _ in counts],
            schema=dict.fromkeys(("section", "stack", "in_section", "with_stack"), pl.Int64),
            orient="row",
        )
        for section, stack, count in counts:
            self._seen[section][stack] += count
        index = pl.int_range(pl.len())
        return (
            records.select("section", "stack")
            .join(earlier, on=("section", "stack"), maintain_order="left")
            .select(
                (pl.col("in_section") + index.over("section") < _FULL_DETAIL)
                | (pl.col("with_stack") + index.over("section", "stack") < _DETAIL_PER_STACK)
                | pl.col("stack").is_in(list(self.stacks.locking))
            )
            .to_series()
        )
