"""What has been read so far: stretches of dump text and their goroutines."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from analyzer.parsers.goroutines.headers import read_headers
from analyzer.parsers.goroutines.stacks import StackStore
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Origin

Cause: TypeAlias = Literal["panic", "fatal error", "fatal log", "signal"]

_ROWS_PER_FRAME = 20_000


@dataclass(eq=False)
class Section:
    """Goroutines with nothing between them that begins a dump. Repeated ids may yet split it."""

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
    begins_midway: bool = False
    damage: tuple[int | None, str] | None = None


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
    labels: str | None = None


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
        self._frames: list[pl.DataFrame] = []

    def open(self, path: str, origin: Origin, form: str, first: Line | None) -> Section:
        self.all.append(Section(len(self.all), path, origin, form, first))
        return self.all[-1]

    def add(self, record: Record) -> None:
        self._records.append(record)
        if len(self._records) >= _ROWS_PER_FRAME:
            self._pack()

    def add_frame(self, records: pl.DataFrame) -> None:
        self._pack()
        self._keep(records)

    def take_goroutines(self) -> pl.DataFrame:
        """All records; those of one section are in the order in which Go printed them."""
        self._pack()
        frames, self._frames = self._frames, []
        return pl.concat(frames, rechunk=False) if frames else pl.DataFrame()

    def _pack(self) -> None:
        if self._records:
            self._keep(pl.DataFrame(self._records, schema=RECORD_SCHEMA, orient="row"))
            self._records = []

    def _keep(self, records: pl.DataFrame) -> None:
        rows = read_headers(records).with_columns(notes=pl.coalesce("notes", "labels"))
        self._frames.append(rows.drop("labels").rename({"size": "count"}))
