"""Parse runs of ordinary goroutines in Polars, one row each.

A goroutine's shape is its text without the arguments. Only the first goroutine of each shape is
parsed line by line. The others reuse its stack and its line count.
"""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analyzer.parsers.goroutines.headers import HEADER
from analyzer.parsers.goroutines.stacks import ARGUMENTS, StackStore, Traceback
from analyzer.parsers.goroutines.wrappers import INSERTED_STAMP, is_plain, pattern_like

# Below these, Polars' fixed costs exceed those of a loop over the lines.
_LEAST_BYTES = 12 << 10
_LEAST_GOROUTINES = 4
# Frame pointers are printed for every frame or for none.
_SAMPLE_BYTES = 16 << 10
_NO_LABELS = pl.lit(None, pl.String)
_SHAPE = {"shape": pl.UInt64, "lines": pl.Int64, "stack": pl.Int64, "has_creator": pl.Boolean}


class Run(NamedTuple):
    """Consecutive goroutines with no other text among them. A header follows the last."""

    first_line: int
    lines: int
    rows: pl.DataFrame
    """Has the columns of a `Record`, except `section`."""
    has_creators: bool
    is_last: bool
    """Whether the header that follows it is the last line of the text."""


class _Shape(NamedTuple):
    lines: int
    stack: int | None = None
    """None if the text must be read line by line."""
    has_creator: bool = False


class BulkReader:
    def __init__(self, stacks: StackStore) -> None:
        self._stacks = stacks
        self._shapes: dict[int, _Shape] = {}

    def runs(self, data: bytes, prefix: str, first_line: int) -> Iterator[Run]:
        """Find the runs in lines that start with `prefix` and `goroutine `, and end in a header."""
        if len(data) < _LEAST_BYTES:
            return
        rows = self._with_stacks(_split(data, prefix))
        lines = rows["lines"].cum_sum() - rows["lines"] + first_line
        rows = rows.with_columns(line=lines, size=pl.lit(1, pl.Int64), labels=_NO_LABELS)
        start = 0
        for end in (rows["stack"].is_null() | ~rows["is_between_headers"]).arg_true():
            if end - start >= _LEAST_GOROUTINES:
                run, count = rows[start:end], lines[end] - lines[start]
                is_last = end == len(rows) - 1 and rows["lines"][end] == 1
                yield Run(lines[start], count, run, run["has_creator"].any(), is_last)
            start = end + 1

    def _with_stacks(self, rows: pl.DataFrame) -> pl.DataFrame:
        distinct = rows["shape", "arguments"].unique("shape").iter_rows()
        shapes = [(key, *self._shape(key, body)) for key, body in distinct]
        known = pl.DataFrame(shapes, _SHAPE, orient="row")
        return rows.join(known, on="shape", maintain_order="left")

    def _shape(self, key: int, body: str | None) -> _Shape:
        if key in self._shapes:
            return self._shapes[key]
        if body is None:
            return _Shape(1)
        traceback, lines = Traceback(), body.split("\n")
        is_stack = all(is_plain(line) and traceback.take(line) for line in _stripped(lines))
        is_ordinary = is_stack and traceback.regular and not traceback.unfinished
        if not is_ordinary or body.count(")\n") != len(traceback.frames):
            return _Shape(1 + len(lines))
        stack = self._stacks.number(traceback.stack)
        self._shapes[key] = _Shape(1 + len(lines), stack, traceback.creator is not None)
        return self._shapes[key]


def _stripped(lines: list[str]) -> Iterator[str]:
    return filter(None, map(str.strip, lines))


def _split(data: bytes, prefix: str) -> pl.DataFrame:
    """Return a row for each line that starts with `goroutine `, with the text up to the next."""
    text = pl.lit(pl.Series([data[len(f"{prefix}goroutine ".encode()) :]])).cast(pl.String)
    if prefix:
        text = text.str.replace_all(f"\n{pattern_like(prefix)}", "\n")
    # Polars finds a pattern faster than a literal.
    chunks = pl.select(text.str.split("\ngoroutine ", literal=False).explode()).to_series()
    head, body = _partition(chunks, "\n")
    header = "goroutine " + head
    is_header = header.str.contains(f"^{HEADER.pattern}")
    if prefix:
        body = body.str.replace_all(INSERTED_STAMP, "")
        is_header &= ~head.str.contains(INSERTED_STAMP)
    shape = body.str.replace_all(f"{ARGUMENTS}\n", "()\n")
    if b" fp=0x" in data[:_SAMPLE_BYTES]:
        shape = shape.str.replace_all(r" fp=0x[0-9a-f]+ sp=0x[0-9a-f]+", "")
    frames, creation = _partition(shape, " in goroutine ")
    parent, creator_location = _partition(creation, "\n")
    columns = {
        "text": header,
        "id": _partition(head, " ")[0].cast(pl.Int64, strict=False),
        "status": _partition(head, " [")[1],
        "parent": parent.cast(pl.Int64, strict=False),
        "arguments": body,
        "shape": frames.hash(1) ^ creator_location.hash(2),
        "is_between_headers": is_header & is_header.shift(-1, fill_value=False),
    }
    return pl.DataFrame(columns)


def _partition(texts: pl.Series, separator: str) -> list[pl.Series]:
    return texts.str.splitn(separator, 2).struct.unnest().get_columns()
