"""Parse a goroutine header: `goroutine 7 [chan receive, 3 minutes, locked to thread]:`."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import pyparsing

ID_DIGITS = 18
# Go keeps adding fields before the bracket and inside it, so both parts are open-ended.
AFTER_ID = r"(?: [a-z_]+=[!-~]+)* \[(.+\](?: \{.*\})?:?)$"
HEADER = re.compile(rf"goroutine ([0-9]{{1,{ID_DIGITS}}}){AFTER_ID}")
# Go 1.26 prints labels inside the bracket, and Go 1.27 after it. A label may hold any character.
_BRACKET_AND_LABELS = re.compile(r"(.+?)\](?: (\{.*\}))?:?")
_MINUTES = re.compile(r"^[^{]*?(, ([0-9]{1,9}) minutes?)")
_MARKS = ("leaked", "scan", "durable", "synctest")
_STATUS = {"status": pl.String, "state": pl.String, "notes": pl.String, "minutes": pl.Int64}


def read_headers(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace `status`, the text after the first `[`, with `state`, `notes` and `minutes`."""
    distinct = rows["status"].drop_nulls().unique()
    parsed = pl.DataFrame([_read(status) for status in distinct], schema=_STATUS, orient="row")
    return rows.join(parsed, on="status", how="left", maintain_order="left").drop("status")


def _read(status: str) -> tuple[str, str, str | None, int | None]:
    """Return a row of `_STATUS`."""
    parts = _BRACKET_AND_LABELS.fullmatch(status)
    assert parts, "it is the end of a header"
    bracket, labels = parts.groups()
    minutes = _MINUTES.search(bracket)
    state, notes = _state_and_notes(bracket.replace(minutes[1], "", 1) if minutes else bracket)
    notes = ", ".join(filter(None, (notes, labels and f"labels: {labels}"))) or None
    return status, state, notes, int(minutes[2]) if minutes else None


@lru_cache(maxsize=4096)
def _state_and_notes(status: str) -> tuple[str, str | None]:
    is_plain = not re.search(rf"\( *(?:{'|'.join(_MARKS)})|labels:", status)
    # Nearly all are plain, and importing pyparsing takes longer than reading a small dump.
    state, *notes = status.split(",") if is_plain else _grammar().parse_string(status)
    return state.strip(), ", ".join(note.strip() for note in notes) or None


@cache
def _grammar() -> "pyparsing.ParserElement":
    """Return a grammar that accepts any text, so that a field from a newer Go loses nothing."""
    import pyparsing as pp

    # Other parentheses are part of the state, as in `chan send (nil chan)`.
    mark = pp.Suppress("(") + pp.one_of(_MARKS) + pp.Suppress(")")
    labels = pp.Regex(r"labels:\s*\{.*")  # Always last; they may hold commas and brackets.
    words = pp.SkipTo(mark | labels | "," | pp.StringEnd())
    field = pp.Suppress(",") + words
    return words + pp.ZeroOrMore(mark | labels | field) + pp.Opt(pp.Regex(".+"))
