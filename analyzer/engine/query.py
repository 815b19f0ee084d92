"""SQL over the public tables, with errors that say what to try."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl

from analyzer.errors import UsageError
from analyzer.kinds import PUBLIC_TABLES
from analyzer.schema.table import Table

_UNKNOWN_TABLE = re.compile(r"(?:relation|table|alias)[^'\"]*['\"]([^'\"]+)['\"]")
_UNKNOWN_COLUMN = re.compile(r"column[^'\"]*['\"]([^'\"]+)['\"]|^([\w.]+)$")


def plan(query: str, rows_of: Callable[[Table], pl.DataFrame | pl.LazyFrame]) -> pl.LazyFrame:
    """Only the tables that the query names are built, since some take work to derive."""
    with explained(query):
        frames = {table.name: rows_of(table) for table in _named_in(query)}
        planned = pl.SQLContext(frames).execute(query)
        planned.collect_schema()
    return planned


def check_query(query: str) -> None:
    """Find a mistake before a large bundle has been read for nothing."""
    plan(query, Table.frame)


@contextmanager
def explained(query: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).strip().partition("\n")[0].partition("; valid columns")[0]
        raise UsageError(f"the query failed: {cause}\n{_hint(query, error, cause)}") from error


def _named_in(query: str) -> list[Table]:
    words = set(re.findall(r"\w+", query))
    return [table for table in PUBLIC_TABLES if table.name in words]


def _hint(query: str, error: Exception, cause: str) -> str:
    named = _named_in(query)
    if isinstance(error, pl.exceptions.ColumnNotFoundError) and named:
        match = _UNKNOWN_COLUMN.search(cause)
        columns = [name for table in named for name in table.columns]
        listings = " ".join(f"{each.name} has {', '.join(each.columns)}." for each in named)
        return (
            _suggest(match and (match[1] or match[2]), columns)
            + listings
            + " Text goes in 'single quotes'."
        )
    if "not found" in cause and (match := _UNKNOWN_TABLE.search(cause)):
        names = [table.name for table in PUBLIC_TABLES]
        return _suggest(match[1], names) + f"The tables are {', '.join(names)}."
    return "`whystuck query --tables` lists the tables and their columns."


def _suggest(word: str | None, choices: list[str]) -> str:
    nearest = difflib.get_close_matches((word or "").lower(), choices, n=1)
    return f"Did you mean {nearest[0]}? " if nearest else ""
