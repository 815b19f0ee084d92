"""Hold the sections, stacks and goroutines of a case until all of it has been read."""

import polars as pl

from analyzer.parsers.goroutines.headers import read_headers
from analyzer.parsers.goroutines.memory_limits import MemoryLimits
from analyzer.parsers.goroutines.sections import RECORD_SCHEMA, Record, Section
from analyzer.parsers.goroutines.stacks import ARGUMENTS, StackStore
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Origin

# A batch of the first size ends between two dumps, and one of the second size anywhere.
_BATCH = 4_000
_LARGEST_BATCH = 25_000


class DumpStore:
    """Collects goroutines in batches, so that many small dumps cost no more than a large one."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.stacks = StackStore()
        self._limits = MemoryLimits(self.sections, self.stacks)
        self._records: list[Record] = []
        """The end of the batch, which is not in a frame yet."""
        self._batch: list[pl.DataFrame] = []
        self._batch_size = 0
        self._finished: list[pl.DataFrame] = []

    def open(self, path: str, origin: Origin, form: str, first: Line | None) -> Section:
        """Begin a section."""
        if self._batch_size >= _BATCH:
            self._end_batch()
        self.sections.append(Section(len(self.sections), path, origin, form, first))
        return self.sections[-1]

    def add(self, record: Record) -> None:
        self._records.append(record)
        self._count(1)

    def add_frame(self, section: Section, rows: pl.DataFrame) -> None:
        """Add rows that have the other columns of a `Record`."""
        rows = rows.with_columns(section=pl.lit(section.number, pl.Int64))[RECORD_SCHEMA.names()]
        self._batch += [self._take_records(), rows]
        self._count(len(rows))

    def take_goroutines(self) -> pl.DataFrame:
        """Remove and return all goroutines. Those of a section are in the order that Go printed."""
        if self._batch_size:
            self._end_batch()
        frames, self._finished = self._finished, []
        return pl.concat(frames, rechunk=False) if frames else pl.DataFrame()

    def _take_records(self) -> pl.DataFrame:
        records, self._records = self._records, []
        return pl.DataFrame(list(map(tuple, records)), schema=RECORD_SCHEMA, orient="row")

    def _count(self, goroutines: int) -> None:
        self._batch_size += goroutines
        if self._batch_size >= _LARGEST_BATCH:
            self._end_batch()

    def _end_batch(self) -> None:
        records = pl.concat([*self._batch, self._take_records()])
        self._batch, self._batch_size = [], 0
        rows = self._limits.apply(read_headers(records))
        rows = rows.with_columns(
            notes=pl.coalesce("notes", "labels"), arguments=_argument_lists(rows["arguments"])
        )
        self._finished.append(rows.drop("labels").rename({"size": "count"}))


def _argument_lists(texts: pl.Series) -> pl.Series:
    """Keep only the argument list of each frame. Equal texts are searched once."""
    distinct = texts.unique()
    lists = distinct.str.extract_all(f"{ARGUMENTS}\n").list.join("")
    return texts.replace_strict(distinct, lists)
