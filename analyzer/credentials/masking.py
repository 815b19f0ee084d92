"""Replace the credentials in a frame's text with `***`."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple

import polars as pl

from analyzer.credentials import patterns
from analyzer.credentials.patterns import MASK, Family

# Rust's regexes have no look-ahead, so a value is first marked, and then judged as a whole.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # Unicode reserves these for a program's own use.
_MARKED = f"{_OPEN}[^{_CLOSE}]*{_CLOSE}"

_WORD_CHARACTER = "[A-Za-z0-9_.:@%+-]"
_LAST_WORD = f"([^{_WORD_CHARACTER}]){_WORD_CHARACTER}+$"

_LOCATION_COLUMNS = ("path", "listing", "stream", "dump", "copy_of", "function", "file")
_UNSEARCHED_COLUMNS = (*_LOCATION_COLUMNS, "arguments")  # A frame's arguments are only numbers.
# A dump may have a million of these, all distinct.
_PLAIN_GOROUTINE_HEADER = r"^goroutine [0-9]+ \[[A-Za-z .()]+(?:, [0-9]+ minutes)?\]:$"
_TEXT_LIST = pl.List(pl.String)


class _Search(NamedTuple):
    hints: tuple[str, ...]
    pattern: str
    marking: str
    harmless: str


def _search(family: Family) -> _Search:
    pattern = "|".join("({})({})({})".format(*form) for form in family.forms)
    before, secret, after = (
        "".join(f"${{{3 * index + part}}}" for index in range(len(family.forms)))
        for part in (1, 2, 3)
    )
    marking = before + _OPEN + secret + _CLOSE + after
    return _Search(family.hints, pattern, marking, f"{_OPEN}({family.harmless}){_CLOSE}")


_SEARCHES = tuple(map(_search, patterns.FAMILIES))
_HINTS = tuple(dict.fromkeys(hint for each in _SEARCHES for hint in each.hints))


def mask_frame(rows: pl.DataFrame) -> pl.DataFrame:
    """Mask every text column but those that identify a file."""
    columns = _text_columns(rows)
    if changes := _changes(columns):
        rows = rows.with_columns(
            pl.col(each.name).replace(changes)
            if each.dtype == pl.String
            else pl.col(each.name).list.eval(pl.element().replace(changes))
            for each in columns
        )
    return rows.with_columns(
        _mask_split_forms(pl.col(each.name))
        for each in columns
        if each.dtype == pl.String and each.str.contains(patterns.SPLIT_HINT).any()
    )


def holds_any(frames: Iterable[pl.DataFrame]) -> bool:
    """Return whether any of the frames holds a credential, with one search for all of them."""
    return bool(_changes([each for rows in frames for each in _text_columns(rows)]))


def head(text: pl.Expr, characters: int) -> pl.Expr:
    """Return the start of `text`, without a word that the cut splits.

    No pattern would recognise half of a secret or of a host's name.
    """
    start = text.str.head(characters)
    is_split = text.str.slice(characters, 1).str.contains(_WORD_CHARACTER)
    return pl.coalesce(pl.when(is_split).then(start).str.replace(_LAST_WORD, "$1"), start)


def _text_columns(rows: pl.DataFrame) -> list[pl.Series]:
    return [
        each
        for each in (rows if len(rows) else ())
        if (each.dtype == pl.String and each.name not in _UNSEARCHED_COLUMNS)
        or each.dtype == _TEXT_LIST
    ]


def _changes(columns: list[pl.Series]) -> dict[str, str]:
    """Map each text that holds a credential to its masked form.

    Few texts match, and a search is far cheaper than a replacement.
    """
    if not columns:
        return {}
    lists = [each for each in columns if each.dtype == _TEXT_LIST]
    plain = [each for each in columns if each.dtype == pl.String]
    texts = pl.concat([*plain, pl.concat(lists).explode()] if lists else plain)
    texts = texts.filter(~texts.str.contains(_PLAIN_GOROUTINE_HEADER)).unique()
    holds = {hint: texts.str.contains(hint) for hint in _HINTS}
    matches = [
        _matching(texts.filter(reduce(or_, (holds[hint] for hint in each.hints))), each.pattern)
        for each in _SEARCHES
    ]
    original = masked = pl.concat(matches).unique()
    for search, matched in zip(_SEARCHES, matches, strict=True):
        if len(matched):
            marked = masked.str.replace_all(search.pattern, search.marking)
            masked = marked.str.replace_all(search.harmless, "${1}").str.replace_all(_MARKED, MASK)
    return {old: new for old, new in zip(original, masked, strict=True) if old != new}


def _matching(texts: pl.Series, pattern: str) -> pl.Series:
    """Return the texts that match. With no texts, the pattern is not even compiled."""
    return texts.filter(texts.str.contains(pattern)) if len(texts) else texts


def _mask_split_forms(lines: pl.Expr) -> pl.Expr:
    """Mask the value on the line after one such as `name: DB_PASSWORD` or `- --password`."""
    return pl.coalesce(
        *(
            pl.when(lines.shift().str.contains(name)).then(
                lines.str.replace(value, "${1}${2}" + MASK)
            )
            for name, value in patterns.SPLIT_FORMS
        ),
        lines,
    )
