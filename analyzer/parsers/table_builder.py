"""Collect the parsers' rows into tables."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from analyzer.kinds import Kind, Kinds
from analyzer.kinds.values import Fields
from analyzer.parsers.object_batches import ObjectBatches
from analyzer.schema.inputs import ASSUMPTIONS, PROBLEMS
from analyzer.schema.table import ColumnValues, Row, Table

# Python values take several times the memory of a frame, but building a frame has a fixed cost.
_ROWS_PER_FRAME = 2000


class TableBuilder:
    """Builds the tables of one case. `kinds` says what each file was found to hold."""

    def __init__(self) -> None:
        self._rows: defaultdict[Table, list[Row]] = defaultdict(list)
        self._objects = ObjectBatches()
        self._columns: dict[Table, ColumnValues] = {}
        self._frames: defaultdict[Table, list[pl.DataFrame]] = defaultdict(list)
        self.kinds: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, table: Table, rows: Iterable[Row]) -> None:
        """Add rows to a table."""
        self._rows[table].extend(rows)
        if len(self._rows[table]) >= _ROWS_PER_FRAME:
            self._pack(table)

    def add_manifest(
        self, kinds: Kinds, kind: Kind, fields: Fields, identity: Row, chars: int
    ) -> None:
        """Add all the rows of an object whose text had so many characters."""
        self._objects.add(kinds, kind, fields, identity, chars)
        while self._objects.is_full:
            self._read_batch()

    def add_frame(self, table: Table, frame: pl.DataFrame) -> None:
        """Add a frame's rows to a table."""
        self._frames[table].append(table.conform(frame))

    def recognise(self, path: str, kind: str) -> None:
        """Note that a file held something known: `log`, `dump`, `objects`, `paste`, ..."""
        self.kinds[path].add(kind)

    def problem(self, path: str, line: int | None, message: str, *, blind: bool = False) -> None:
        """Record what could not be read. `blind` means that it could have been of any kind."""
        self.add(PROBLEMS, [{"path": path, "line": line, "message": message, "blind": blind}])

    def assume(self, path: str, message: str) -> None:
        """Record something that had to be assumed about a file."""
        self.add(ASSUMPTIONS, [{"path": path, "message": message}])

    def frames(self) -> dict[Table, pl.DataFrame]:
        """Remove and return every table that has rows."""
        while self._objects:
            self._read_batch()
        for table in list(self._columns):
            self._pack_columns(table)
        for table in list(self._rows):
            self._pack(table)
        return {table: pl.concat(self._frames.pop(table)) for table in list(self._frames)}

    def _read_batch(self) -> None:
        for table, columns in self._objects.take_largest():
            if table not in self._columns:
                self._columns[table] = {name: [] for name in table.columns}
            nulls = [None] * len(columns["path"])
            for name, held in self._columns[table].items():
                held += columns.get(name, nulls)
            if len(held) >= _ROWS_PER_FRAME:
                self._pack_columns(table)

    def _pack_columns(self, table: Table) -> None:
        self._frames[table].append(table.frame_of(self._columns.pop(table)))

    def _pack(self, table: Table) -> None:
        self._frames[table].append(table.frame(self._rows.pop(table)))
