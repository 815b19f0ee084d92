"""A table's name and documented columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import orjson
import polars as pl

Row: TypeAlias = Mapping[str, Any]
Columns: TypeAlias = Mapping[str, tuple[pl.DataType, str]]
ColumnValues: TypeAlias = dict[str, list[Any]]
"""Rows, kept as the values of each column."""

TEXT = pl.String()
TEXTS = pl.List(pl.String)
INTEGER = pl.Int64()
NUMBER = pl.Float64()
FLAG = pl.Boolean()
TIME = pl.Datetime("us", "UTC")

CITATION: Columns = {
    "path": (TEXT, "The file; an archive member is `bundle.tar.gz!/dir/file`"),
    "line": (INTEGER, "Line in that file, counted from 1 after decompression"),
}
QUOTED: Columns = {
    **CITATION,
    "text": (TEXT, "That line or a part of it; null for a YAML or JSON object"),
}

# A parser that meets a time with no zone, or no year, stores the wall clock as if it were UTC
# (in `STAND_IN_YEAR` if need be) and says so in this column. `TimeResolver` completes the times of
# such rows once the whole case has been read.
CLOCK: Columns = {"clock": (TEXT, "What the time lacked as written: `zone`, `year` or null")}
STAND_IN_YEAR = 2000  # A leap year, so that 29 February parses.


@dataclass(frozen=True, eq=False)
class Table:
    """A table. Each column has a type, and a meaning that the docs print."""

    name: str
    summary: str
    columns: Columns

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: dtype for name, (dtype, _) in self.columns.items()})

    def described(self) -> list[tuple[str, str, str]]:
        """Return the name, type and meaning of each column."""
        return [
            (name, _type_name(dtype), meaning) for name, (dtype, meaning) in self.columns.items()
        ]

    def frame(self, rows: Iterable[Row] = ()) -> pl.DataFrame:
        """Build a frame from dicts; a column that a row leaves out is null."""
        listed = list(rows)
        if not listed:
            return self._empty.clone()
        lists = {name: [row.get(name) for row in listed] for name in self._list_columns}
        return self._with_lists(pl.DataFrame(listed, schema=self._scalars), lists)

    def frame_of(self, columns: ColumnValues) -> pl.DataFrame:
        """Build a frame from the values of all its columns."""
        scalars = [
            pl.Series(name, columns[name], dtype, strict=False)
            for name, dtype in self._scalars.items()
        ]
        lists = {name: columns[name] for name in self._list_columns}
        return self._with_lists(pl.DataFrame(scalars), lists)

    def _with_lists(self, scalars: pl.DataFrame, lists: ColumnValues) -> pl.DataFrame:
        if not lists:
            return scalars
        # Polars reads lists 25 times faster from JSON than from Python.
        schema = dict.fromkeys(lists, pl.List(TEXTS))
        one_row = pl.read_json(orjson.dumps(lists, default=list), schema=schema)
        return scalars.hstack([one_row[name][0].alias(name) for name in lists])[list(self.columns)]

    @cached_property
    def _scalars(self) -> dict[str, pl.DataType]:
        return {name: dtype for name, (dtype, _) in self.columns.items() if dtype != TEXTS}

    @cached_property
    def _list_columns(self) -> list[str]:
        return [name for name in self.columns if name not in self._scalars]

    @cached_property
    def _empty(self) -> pl.DataFrame:
        return pl.DataFrame([_no_values(name, dtype) for name, (dtype, _) in self.columns.items()])

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Give `frame` exactly this table's columns, in order; missing ones are null."""
        present = dict(zip(frame.columns, frame.dtypes, strict=True))
        changed = [
            pl.col(name).cast(dtype) if name in present else pl.lit(None, dtype).alias(name)
            for name, dtype in self.schema.items()
            if name not in present or present[name] != dtype
        ]
        return (frame.with_columns(changed) if changed else frame)[list(self.columns)]


@cache
def _no_values(name: str, dtype: pl.DataType) -> pl.Series:
    return pl.Series(name, dtype=dtype)


def _type_name(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.List):
        return f"{_type_name(dtype.inner)} list"  # type: ignore[arg-type]
    names = {TEXT: "text", INTEGER: "integer", NUMBER: "number", FLAG: "boolean", TIME: "time"}
    return next((name for known, name in names.items() if known == dtype), str(dtype))
