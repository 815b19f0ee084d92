"""The fast path: a long run of bare, regular goroutines, one Polars row each.

Only one goroutine of each distinct stack is read line by line.
"""

import polars as pl

from analyzer.parsers.goroutines.headers import HEADER_PATTERN
from analyzer.parsers.goroutines.sections import RECORD_SCHEMA
from analyzer.parsers.goroutines.stacks import StackStore, Traceback

_ARGUMENTS = r"\([^()\n]*\)\n"


class BulkReader:
    def __init__(self, stacks: StackStore) -> None:
        self._stacks = stacks
        self._known: dict[int, int] = {}

    def read(self, text: str, first_line: int, section: int) -> pl.DataFrame | None:
        """The records of `text`, which is whole goroutines; None if it holds anything else."""
        rows = _split(text)
        if rows["id"].has_nulls() or not self._learn(rows):
            return None
        lines = pl.col("lines")
        return (
            rows.filter(pl.col("id").is_not_null())
            .with_columns(
                section=section,
                line=first_line + lines.cum_sum() - lines,
                stack=pl.col("shape").replace_strict(self._known, return_dtype=pl.Int64),
                size=1,
                labels=None,
            )
            .filter(pl.col("id") > 0)
            .select(RECORD_SCHEMA.names())
            .cast(RECORD_SCHEMA)
        )

    def _learn(self, rows: pl.DataFrame) -> bool:
        new = rows.filter(pl.col("shape").is_first_distinct())
        new = new.filter(
            ~pl.col("shape").is_in(pl.Series(list(self._known), dtype=pl.UInt64).implode())
        )
        for shape, body in new.select("shape", "body").iter_rows():
            traceback = Traceback()
            lines = filter(None, map(str.strip, body.split("\n")))
            if not all(map(traceback.take, lines)) or traceback.unfinished or not traceback.regular:
                return False
            if "\\" in body or ") \n" in body:
                return False
            self._known[shape] = self._stacks.number(traceback.stack)
        return True


def _split(text: str) -> pl.DataFrame:
    chunks = text.removeprefix("goroutine ").removesuffix("\n").split("\ngoroutine ")
    halves = pl.col("chunk").str.splitn("\n", 2)
    body = pl.col("body")
    shape = body.str.replace_all(_ARGUMENTS, "\n")
    if " fp=0x" in text:
        shape = shape.str.replace_all(r" fp=0x\w+ sp=0x\w+", "")
    parent: pl.Expr = pl.lit(None)
    if " in goroutine " in text:
        shape = shape.str.replace(r" in goroutine \d+", "")
        parent = body.str.extract(r" in goroutine (\d{1,18})\n")
    header = pl.col("text").str.extract_groups(f"^{HEADER_PATTERN}")
    return (
        pl.DataFrame({"chunk": chunks})
        .select(
            # Adding a string makes a copy, which lets go of the block.
            text="goroutine " + halves.struct[0].str.strip_chars_end(),
            body=halves.struct[1].fill_null(""),
            lines=pl.col("chunk").str.count_matches("\n", literal=True).cast(pl.Int64) + 1,
        )
        .with_columns(
            header=header,
            shape=shape.hash(),
            parent=parent,
            arguments=body.str.extract_all(_ARGUMENTS).list.join(""),
        )
        .with_columns(
            id=pl.col("header").struct[0].cast(pl.Int64), status=pl.col("header").struct[1]
        )
    )
