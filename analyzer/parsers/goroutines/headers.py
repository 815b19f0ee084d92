"""The line that begins a goroutine: `goroutine 7 [chan receive, 3 minutes, locked to thread]:`."""

import re
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import pyparsing

# Go keeps adding fields before the bracket and inside it, so both parts are open-ended.
HEADER_PATTERN = r"goroutine (\d{1,18})(?: [a-z_]+=\S+)* \[(.+)\]:?$"
HEADER = re.compile(HEADER_PATTERN)
_MINUTES = r", (\d{1,9}) minutes?"


def read_headers(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace `status`, the text in the brackets, with `state`, `minutes` and `notes`."""
    status = pl.col("status")
    rows = rows.with_columns(
        minutes=status.str.extract(_MINUTES).cast(pl.Int64), status=status.str.replace(_MINUTES, "")
    )
    distinct = rows["status"].drop_nulls().unique().to_list()
    parsed = pl.DataFrame(
        [(text, *_state_and_notes(text)) for text in distinct],
        schema=dict.fromkeys(("status", "state", "notes"), pl.String),
        orient="row",
    )
    return rows.join(parsed, on="status", how="left", maintain_order="left").drop("status")


def _state_and_notes(status: str) -> tuple[str, str | None]:
    if not re.search(r"[,({]", status):
        return status, None
    state, *notes = _grammar().parse_string(status)
    return state.strip(), ", ".join(note.strip() for note in notes) or None


@cache
def _grammar() -> "pyparsing.ParserElement":
    """Matches any text, so that a state or field from a later Go never loses a goroutine."""
    import pyparsing as pp

    # Other parentheses are part of the state, as in `chan send (nil chan)`.
    mark = pp.Suppress("(") + pp.one_of("leaked scan durable synctest") + pp.Suppress(")")
    labels = pp.Regex(r"labels:\s*\{.*")  # Always last; they may hold commas and brackets.
    words = pp.SkipTo(mark | labels | "," | pp.StringEnd())
    field = pp.Suppress(",") + words
    return words + pp.ZeroOrMore(mark | labels | field) + pp.Opt(pp.Regex(".+"))
