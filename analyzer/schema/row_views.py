"""Rows that are views of columns. They cost little to make, and nothing for an unread column."""

from collections.abc import Collection, Iterator, Mapping
from itertools import repeat
from typing import Any

import polars as pl

from analyzer.schema.table import ColumnValues, Row


def row_views(columns: ColumnValues, count: int) -> list[Row]:
    """Return the rows of columns that have `count` values each."""
    return list(map(_RowView, repeat(columns), repeat(columns.keys()), range(count)))


def frame_rows(frame: pl.DataFrame) -> list[Row]:
    """Return what `frame.to_dicts()` would, but convert a column to Python only if it is read."""
    columns, names = _LazyColumns(frame), dict.fromkeys(frame.columns)
    return list(map(_RowView, repeat(columns), repeat(names), range(len(frame))))


class _LazyColumns(dict[str, list[Any]]):
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __missing__(self, name: str) -> list[Any]:
        if name not in self._frame:
            raise KeyError(name)
        self[name] = self._frame.get_column(name).to_list()
        return self[name]


class _RowView(Mapping[str, Any]):
    __slots__ = ("_columns", "_index", "_names")

    def __init__(self, columns: ColumnValues, names: Collection[str], index: int) -> None:
        self._columns = columns
        self._names = names
        self._index = index

    def __getitem__(self, name: str) -> Any:
        return self._columns[name][self._index]

    def get(self, name: str, default: Any = None) -> Any:
        return self._columns[name][self._index] if name in self._names else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))
