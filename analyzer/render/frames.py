"""Write any frame as a table for the terminal, as CSV or as JSON."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from analyzer.render.json import dumps
from analyzer.render.quoting import safe, shorten
from analyzer.render.text.screen import Screen

_NARROWEST_CELL = 16
_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"
_FORMULA = r"^(\s*[=+@-]|[\t\r])"  # What makes a spreadsheet run a cell.
_CONTROL = r"[\p{Cc}\p{Bidi_Control}--[\t\n]]"


def as_table(rows: pl.DataFrame, screen: Screen, *, fit: bool) -> str:
    """Format rows as a table. With `fit`, cut the widest columns until a row fits the screen."""
    cells = [rows.columns, *([safe(cell or "") for cell in row] for row in _as_text(rows).rows())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    widest = _widest_cell(widths, screen.width) if fit else max(widths, default=0)
    screen.table([shorten(cell, widest) for cell in row] for row in cells)
    return screen.finish()


def as_csv(batches: Iterable[pl.DataFrame], columns: list[str]) -> Iterator[str]:
    """Yield the header, and then a batch at a time. No cell is a formula to a spreadsheet."""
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


def _widest_cell(widths: Sequence[int], room: int) -> int:
    """Return the greatest width of a cell at which a row of these columns fits."""
    for widest in range(room, _NARROWEST_CELL, -1):
        if sum(min(widest, each) + 2 for each in widths) - 2 <= room:
            return widest
    return _NARROWEST_CELL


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
        return pl.Series(column.name, [_cell(each) for each in column.to_list()], pl.String)
    return column.cast(pl.String)


def _cell(value: object) -> str | None:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return None if value is None else str(value)
