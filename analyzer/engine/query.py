"""SQL over the public tables, with errors that say what to try."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl

from analyzer.errors import UsageError
from analyzer.kinds import BUILT_IN, Kinds, public_tables
from analyzer.schema.table import Table

_UNKNOWN_TABLE = re.compile(r"(?:relation|table|alias)[^'\"]*['\"]([^'\"]+)['\"]")
_UNKNOWN_COLUMN = re.compile(r"column[^'\"]*['\"]([^'\"]+)['\"]|^([\w.]+)$")


def plan_query(
    query: str, rows_of: Callable[[Table], pl.DataFrame | pl.LazyFrame], kinds: Kinds = BUILT_IN
) -> pl.LazyFrame:
    """Plan a query. Only the tables that it names are built, since some take work to derive."""
    with explained(query, kinds):
        frames = {table.name: rows_of(table) for table in _named_in(query, kinds)}
        planned = pl.SQLContext(frames).execute(query)
        planned.collect_schema()
    return planned


def check_query(query: str, kinds: Kinds = BUILT_IN) -> None:
    """Raise `UsageError` for a wrong query, before any input is read."""
    plan_query(query, Table.frame, kinds)


@contextmanager
def explained(query: str, kinds: Kinds = BUILT_IN) -> Iterator[None]:
    """Turn an error of Polars into a `UsageError` with a hint."""
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).strip().partition("\n")[0].partition("; valid columns")[0]
        hint = _hint(query, error, cause, kinds)
        raise UsageError(f"the query failed: {cause}\n{hint}") from error


def _named_in(query: str, kinds: Kinds) -> list[Table]:
    words = set(re.findall(r"\w+", query))
    return [table for table in public_tables(kinds) if table.name in words]


def _hint(query: str, error: Exception, cause: str, kinds: Kinds) -> str:
    named = _named_in(query, kinds)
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
        names = [table.name for table in public_tables(kinds)]
        return _suggest(match[1], names) + f"The tables are {', '.join(names)}."
    return "`whystuck query --tables` lists the tables and their columns."


def _suggest(word: str | None, choices: list[str]) -> str:
    nearest = difflib.get_close_matches((word or "").lower(), choices, n=1)
    return f"Did you mean {nearest[0]}? " if nearest else ""
