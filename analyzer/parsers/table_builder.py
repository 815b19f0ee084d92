"""Collect the parsers' rows into tables."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from analyzer.schema.inputs import ASSUMPTIONS, PROBLEMS
from analyzer.schema.table import Row, Table

# Dicts take several times the memory of a frame, but building a frame has a fixed cost.
_ROWS_PER_FRAME = 20_000


class TableBuilder:
    """Builds the tables of one case. `kinds` says what each file was found to hold."""

    def __init__(self) -> None:
        self._rows: defaultdict[Table, list[Row]] = defaultdict(list)
        self._frames: defaultdict[Table, list[pl.DataFrame]] = defaultdict(list)
        self.kinds: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, table: Table, rows: Iterable[Row]) -> None:
        """Add rows to a table."""
        self._rows[table].extend(rows)
        if len(self._rows[table]) >= _ROWS_PER_FRAME:
            self._pack(table)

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
        """Return every table that has rows."""
        for table in list(self._rows):
            self._pack(table)
        return {table: pl.concat(frames) for table, frames in self._frames.items()}

    def _pack(self, table: Table) -> None:
        self._frames[table].append(table.frame(self._rows.pop(table)))
