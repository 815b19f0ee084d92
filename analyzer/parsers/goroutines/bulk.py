"""Parse runs of ordinary goroutines in Polars, one row each.

Work is saved in two steps:

- Many goroutines differ only in their id. The text after the id, their `rest`, is searched once.
- Most others differ only in their arguments and their parent. The stack's text without those, its
  `shape`, is parsed line by line once, and later goroutines reuse the stack and its line count.
"""

from collections.abc import Iterator
from string import digits
from typing import NamedTuple

import polars as pl

from analyzer.parsers.goroutines.headers import AFTER_ID, ID_DIGITS
from analyzer.parsers.goroutines.stacks import ARGUMENTS, StackStore, Traceback
from analyzer.parsers.goroutines.wrappers import INSERTED_STAMP, is_plain, pattern_like

# Below these, Polars' fixed costs exceed those of a loop over the lines.
_LEAST_BYTES = 12 << 10
_LEAST_GOROUTINES = 4
# Frame pointers are printed for every frame or for none, so a sample shows them.
_SAMPLE_BYTES = 16 << 10
_FRAME_POINTERS = r" fp=0x[0-9a-f]+ sp=0x[0-9a-f]+"
_SHAPES = {"shape": pl.UInt64, "lines": pl.Int64, "stack": pl.Int64, "has_creator": pl.Boolean}


class Run(NamedTuple):
    """Consecutive goroutines with no other text among them. A header follows the last."""

    first_line: int
    lines: int
    rows: pl.DataFrame
    """Has the columns of a `Record`, except `section`."""
    is_last: bool
    """Whether the header that follows it is the last line of the text."""

    @property
    def has_creators(self) -> bool:
        return self.rows["has_creator"].any()


class _Shape(NamedTuple):
    lines: int
    stack: int | None = None
    """None if the text must be read line by line."""
    has_creator: bool = False


class BulkReader:
    """Finds the runs in pieces of text, and remembers each shape for the whole case."""

    def __init__(self, stacks: StackStore) -> None:
        self._stacks = stacks
        self._shapes: dict[int, _Shape] = {}

    def runs(self, data: bytes, prefix: str, first_line: int) -> Iterator[Run]:
        """Yield the runs in text that ends with a header, and has `prefix` on each line.

        The text begins just after the `goroutine ` of its first header.
        """
        if len(data) < _LEAST_BYTES:
            return
        rows = self._parse(data, prefix, first_line)
        lines, start = rows["line"], 0
        for end in rows["ends_run"].arg_true():
            if end - start >= _LEAST_GOROUTINES:
                is_last = end == len(rows) - 1 and rows["lines"][end] == 1
                yield Run(lines[start], lines[end] - lines[start], rows[start:end], is_last)
            # The next goroutine may begin another dump, which only the line reader can tell.
            start = end + 2

    def _parse(self, data: bytes, prefix: str, first_line: int) -> pl.DataFrame:
        """Return a row for each line that starts with `goroutine `, and mark where runs end."""
        goroutines = _split(data, prefix)
        rests = _distinct_rests(
            goroutines,
            is_prefixed=bool(prefix),
            has_frame_pointers=b" fp=0x" in data[:_SAMPLE_BYTES],
        )
        goroutine_id = pl.col("id").cast(pl.Int64, strict=False)
        # Goroutine 0 is a thread's own stack, which the line reader leaves out.
        has_id = goroutine_id.is_between(1, 10**ID_DIGITS - 1).fill_null(False)
        is_header = has_id & pl.col("has_status")
        is_between_headers = is_header & is_header.shift(-1, fill_value=False)
        return (
            goroutines["id", "hash"]
            .lazy()
            .join(self._with_stacks(rests), on="hash", maintain_order="left")
            .with_columns(
                goroutine_id,
                text=pl.format("goroutine {}{}", "id", "header"),
                line=first_line + pl.col("lines").cum_sum() - pl.col("lines"),
                arguments="body",
                size=pl.lit(1, pl.Int64),
                labels=pl.lit(None, pl.String),
                ends_run=pl.col("stack").is_null() | pl.col("has_odd_parent") | ~is_between_headers,
            )
            .collect(engine="in-memory")
        )

    def _with_stacks(self, rests: pl.DataFrame) -> pl.LazyFrame:
        """Add the columns of each row's `_Shape`."""
        examples = rests["shape", "body"][rests["shape"].arg_unique()]
        shapes = [(key, *self._shape(key, body)) for key, body in examples.iter_rows()]
        return rests.lazy().join(pl.LazyFrame(shapes, _SHAPES, orient="row"), on="shape")

    def _shape(self, key: int, body: str | None) -> _Shape:
        if key in self._shapes:
            return self._shapes[key]
        if body is None:
            return _Shape(1)
        traceback, lines = Traceback(), body.split("\n")
        stripped = filter(None, map(str.strip, lines))
        is_stack = all(is_plain(line) and traceback.take(line) for line in stripped)
        is_ordinary = is_stack and traceback.is_regular and not traceback.is_unfinished
        if not is_ordinary or body.count(")\n") != len(traceback.frames):
            return _Shape(1 + len(lines))
        stack = self._stacks.number(traceback.stack)
        self._shapes[key] = _Shape(1 + len(lines), stack, traceback.creator is not None)
        return self._shapes[key]


def _split(data: bytes, prefix: str) -> pl.DataFrame:
    """Split the text at each line that starts with `goroutine `, into the id and the rest."""
    text, rest = pl.col("text"), pl.col("rest")
    plain = text.cast(pl.String)
    if prefix:
        plain = plain.str.replace_all(f"\n{pattern_like(prefix)}", "\n")
    id_length = text.str.len_bytes() - rest.str.len_bytes()
    return (
        pl.Series("text", [data])
        .to_frame()
        .lazy()
        # Polars finds a pattern faster than a literal.
        .select(plain.str.split("\ngoroutine ", literal=False).explode())
        .with_columns(rest=text.str.strip_chars_start(digits))
        .select(rest, id=text.str.head(id_length), hash=rest.hash())
        .collect(engine="in-memory")
    )


def _distinct_rests(
    goroutines: pl.DataFrame, *, is_prefixed: bool, has_frame_pointers: bool
) -> pl.DataFrame:
    """Return the header, the status, the shape and the parent of each distinct rest."""
    header, body = pl.col("header"), pl.col("body")
    has_status = header.str.contains(f"^{AFTER_ID}")
    unstamped = body
    if is_prefixed:
        unstamped = body.str.replace_all(INSERTED_STAMP, "")
        has_status &= ~header.str.contains(INSERTED_STAMP)
    shape = body.str.replace_all(f"{ARGUMENTS}\n", "()\n")
    if has_frame_pointers:
        shape = shape.str.replace_all(_FRAME_POINTERS, "")
    parent = pl.col("parent").cast(pl.Int64, strict=False)
    return (
        goroutines["hash", "rest"]
        .lazy()
        .filter(pl.col("hash").is_first_distinct())
        .pipe(_partition, "rest", "\n", into=("header", "body"))
        .with_columns(unstamped)
        .with_columns(shape=shape)
        .pipe(_partition, "shape", " in goroutine ", into=("frames", "creation"))
        .pipe(_partition, "creation", "\n", into=("parent", "creator_location"))
        .select(
            "hash",
            "header",
            "body",
            has_status=has_status,
            status=header.str.splitn(" [", 2).struct[1],
            shape=pl.col("frames").hash(1) ^ pl.col("creator_location").hash(2),
            parent=parent,
            has_odd_parent=pl.col("parent").is_not_null() & parent.is_null(),
        )
        .collect(engine="in-memory")
    )


def _partition(
    rows: pl.LazyFrame, column: str, separator: str, *, into: tuple[str, str]
) -> pl.LazyFrame:
    """Replace a column with its text before and after the first separator."""
    parts = pl.col(column).str.splitn(separator, 2).struct.rename_fields(into)
    return rows.with_columns(parts).unnest(column)
