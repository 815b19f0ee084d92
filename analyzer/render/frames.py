"""Any frame as a table for the terminal, as CSV or as JSON."""

from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.render.json import dumps
from analyzer.render.terminal import Screen, safe, shorten

_NARROWEST_CELL = 16
_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"
_FORMULA = r"^(\s*[=+@-]|[\t\r])"  # What makes a spreadsheet run a cell.
_CONTROL = r"[\p{Cc}\p{Bidi_Control}--[\t\n]]"


def as_table(rows: pl.DataFrame, screen: Screen, *, fit: bool) -> str:
    """Format rows as a table. With `fit`, cut the widest columns until a row fits the screen."""
    cells = [rows.columns, *([safe(cell or "") for cell in row] for row in _as_text(rows).rows())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cap = max(widths, default=0)
    while (
        fit
        and cap > _NARROWEST_CELL
        and sum(min(cap, each) + 2 for each in widths) - 2 > screen.width
    ):
        cap = min(cap - 1, screen.width)
    screen.table([shorten(cell, cap) for cell in row] for row in cells)
    return screen.text()


def as_csv(batches: Iterable[pl.DataFrame], columns: list[str]) -> Iterator[str]:
    yield _csv_lines(pl.DataFrame([columns], [str(n) for n in range(len(columns))], orient="row"))
    yield from map(_csv_lines, batches)


def as_json(batches: Iterable[pl.DataFrame]) -> Iterator[str]:
    """Yield one JSON array of objects, a batch at a time."""
    separator = "["
    for rows in filter(len, batches):
        awkward = pl.selectors.duration() | pl.selectors.decimal() | pl.selectors.binary()
        objects = rows.with_columns(_as_text(rows.select(awkward))).to_dicts()
        yield separator + dumps(objects)[1:].rstrip("]\n")
        separator = ","
    yield "[]\n" if separator == "[" else "\n]\n"


def _csv_lines(rows: pl.DataFrame) -> str:
    texts = _as_text(rows.select(~pl.selectors.numeric()))
    inert = pl.all().str.replace(_FORMULA, "'$1").str.replace_all(_CONTROL, "\ufffd")
    return rows.with_columns(texts.select(inert)).write_csv(include_header=False)


def _as_text(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_text_of(column) for column in rows])


def _text_of(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string(_TIME)
    if isinstance(column.dtype, pl.Duration):
        return column.dt.to_string("polars")
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        cells = [
            " ".join(map(str, x)) if isinstance(x, list) else x and str(x) for x in column.to_list()
        ]
        return pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String)
