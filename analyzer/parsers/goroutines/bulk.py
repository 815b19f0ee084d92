"""Parse a long run of plain goroutines in Polars, one row each.

A goroutine's shape is its text without the arguments. Only the first goroutine of each shape is
parsed line by line. The others reuse its stack and its line count.
"""

import polars as pl

from analyzer.parsers.goroutines.headers import HEADER_PATTERN
from analyzer.parsers.goroutines.sections import RECORD_SCHEMA
from analyzer.parsers.goroutines.stacks import StackStore, Traceback

_SHAPES = pl.Schema({"shape": pl.UInt64, "stack": pl.Int64, "lines": pl.Int64})
# Frame pointers are printed for every frame or for none.
_SAMPLE_BYTES = 16 * 1024


class BulkReader:
    def __init__(self, stacks: StackStore) -> None:
        self._stacks = stacks
        self._shapes = _SHAPES.to_frame()

    def read(self, data: bytes, first_line: int, section: int) -> tuple[pl.DataFrame, int] | None:
        """Return the records and the line count, or None if `data` is not only whole goroutines."""
        rows = _split(data)
        if rows["id"].has_nulls() or not self._learn(rows):
            return None
        rows = rows.join(self._shapes, on="shape", maintain_order="left")
        lines = pl.col("lines")
        records = (
            rows.with_columns(section=section, line=first_line + lines.cum_sum() - lines, size=1)
            .select(RECORD_SCHEMA.names())
            .cast(RECORD_SCHEMA)
        )
        return records.filter(pl.col("id") > 0), int(rows["lines"].sum())

    def _learn(self, rows: pl.DataFrame) -> bool:
        new = rows.select("shape", "body").join(self._shapes, on="shape", how="anti")
        learned = []
        for shape, body in new.unique("shape").iter_rows():
            traceback, lines = Traceback(), body.split("\n")
            if not all(map(traceback.take, filter(None, map(str.strip, lines)))):
                return False
            if traceback.unfinished or not traceback.regular or "\\" in body:
                return False
            if body.count(")\n") != len(traceback.frames):
                return False
            learned.append((shape, self._stacks.number(traceback.stack), len(lines) + 1))
        if learned:
            self._shapes = self._shapes.vstack(pl.DataFrame(learned, _SHAPES, orient="row"))
        return True


def _split(data: bytes) -> pl.DataFrame:
    # Python splits faster than Polars, whose string kernels are made for many short values.
    chunks = data[len(b"goroutine ") : -1].decode(errors="replace").split("\ngoroutine ")
    rows = pl.Series(chunks).str.splitn("\n", 2).struct.rename_fields(["head", "body"])
    shape = pl.col("body").str.replace_all(r"\([0{_][^\n]*", "")
    if b" fp=0x" in data[:_SAMPLE_BYTES]:
        shape = shape.str.replace_all(r" fp=0x[0-9a-f]+ sp=0x[0-9a-f]+", "")
    around, after = pl.col("around").struct, pl.col("after").struct
    return (
        rows.struct.unnest()
        # Joining strings makes a copy, so that the block can be freed.
        .with_columns(pl.col("body").fill_null(""), text="goroutine " + pl.col("head"))
        .with_columns(
            header=pl.col("text").str.extract_groups(f"^{HEADER_PATTERN}"),
            around=shape.str.splitn(" in goroutine ", 2),
        )
        .with_columns(after=around[1].str.splitn("\n", 2))
        .select(
            "text",
            "body",
            id=pl.col("header").struct[0].cast(pl.Int64),
            status=pl.col("header").struct[1],
            labels="labels: " + pl.col("header").struct[2],
            shape=around[0].hash(1) ^ after[1].hash(2),
            parent=after[0].cast(pl.Int64, strict=False),
            arguments="body",
        )
    )
