"""Find lines that a terminal wrapped or a pager cut."""

import re
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from analyzer.parsers.exports import syntax
from analyzer.parsers.exports.line_samples import starts_record

_WIDTHS = range(60, 321)
_USUAL_WIDTHS = {80, 120}
_STARTS_A_LINE = rf"{syntax.RECORD}|^{syntax.LEADING_STAMP}|{syntax.PROCESS}"
_OTHER_OUTPUT = rf"^(?:\t|$|goroutine [0-9]|panic: |```|{syntax.COMMAND_OUTPUT})"
_CUT_AT_END = re.compile(r"[^>]>$|…$")
_CUT_INSIDE = re.compile(r"\S(?:\.\.\.|…)\S.{0,40}$")
_CLOSES_A_BRACKET = re.compile(r"<[^<>]*>$")


@dataclass(frozen=True)
class Wrap:
    """How a terminal or a mail program broke long lines."""

    width: int
    at_words: bool
    """Lines were broken between words, as in e-mail, rather than at the last column."""


def find_wrap(lines: list[str]) -> Wrap | None:
    """Return how the records were wrapped, if a full line explains most lines with no header."""
    width = max((len(line) for line in lines if " " in line), default=0)
    pairs = list(pairwise(["", *lines]))
    after_full = (line for previous, line in pairs if _is_full(previous, line, width))
    if width not in _WIDTHS or all(map(starts_record, after_full)):
        return None
    full, others = _continued_lines(pairs, width)
    if not full or len(full) < 2 * others:
        return None
    # The longest line of any log is full by this measure, so one line proves little.
    if all(len(line) == width for line in full):
        is_usual = {width, width + 1} & _USUAL_WIDTHS
        is_repeated = len(full) > 1 and all(line[-1] not in "<{[:" for line in full)
        return Wrap(width, at_words=False) if is_usual or is_repeated else None
    if len({line[-8:] for line in full}) < 3:
        return None
    return Wrap(width, at_words=3 * sum(len(line) == width for line in full) < 2 * len(full))


def _continued_lines(pairs: list[tuple[str, str]], width: int) -> tuple[list[str], int]:
    """Return the full lines that a record goes on after, and how often other text follows one."""
    full: list[str] = []
    others, in_record = 0, False
    for previous, line in pairs:
        if starts_record(line):
            in_record = True
        elif in_record and _is_full(previous, line, width):
            full.append(previous)
        else:
            others += in_record and bool(line)
            in_record = False
    return full, others


def _is_full(line: str, following: str, width: int) -> bool:
    """Return True if the first word of the following line would not have fitted on this one."""
    first_word = following.partition(" ")[0]
    return len(line) + len(first_word) >= width and not re.match(_OTHER_OUTPUT, following)


def join_wrapped(rows: pl.DataFrame, wrap: Wrap) -> pl.DataFrame:
    """Join each wrapped line to the line that it continues."""
    text = pl.col("text")
    previous = text.shift()
    is_start = text.str.contains(_STARTS_A_LINE)
    first_word = text.str.extract("^[^ ]*", 0).str.len_chars()
    # An editor may have trimmed a blank from the last column.
    needed = first_word if wrap.at_words else 1
    is_full = (previous.str.len_chars() + needed >= wrap.width).fill_null(False)
    continues = is_full & ~is_start & ~text.str.contains(_OTHER_OUTPUT)
    has_gap = (previous.str.len_chars() < wrap.width) | wrap.at_words
    blank = pl.when(continues & has_gap & ~previous.str.ends_with(" ")).then(pl.lit(" "))
    rows = rows.with_columns(
        group=(~continues).cum_sum(),
        is_start=is_start,
        padded=pl.concat_str(blank, text, ignore_nulls=True),
    )
    in_record = pl.col("is_start").first().over("group")
    joined = pl.when(in_record).then(pl.col("padded").str.join("").over("group")).otherwise(text)
    kept = rows.with_columns(text=joined).filter(pl.col("is_start") | ~in_record)
    return kept.drop("group", "is_start", "padded")


def are_cut(lines: list[str]) -> bool:
    """Return True if a pager or `journalctl` cut the long records to the terminal's width."""
    if any(line.startswith("Hint: Some lines were ellipsized") for line in lines):
        return True
    by_length = sorted(lines, key=len, reverse=True)[:20]
    records = [line for line in by_length if starts_record(line)]
    if not records or len(records[0]) not in _WIDTHS:
        return False
    longest = [line for line in records if len(line) == len(records[0])]
    if len(longest) > 1 and all(map(_CUT_INSIDE.search, longest)):
        return True
    return all(_CUT_AT_END.search(line) and not _CLOSES_A_BRACKET.search(line) for line in longest)
