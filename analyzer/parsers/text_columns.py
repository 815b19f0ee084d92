"""Polars expressions that keep the memory of large text columns small."""

import polars as pl


def copied(texts: pl.Expr) -> pl.Expr:
    """Return a copy of the texts. A filtered or sliced text keeps its whole source in memory."""
    return texts + ""


ALL_TEXT_COPIED = copied(pl.col(pl.String))


def key_of(*columns: str | pl.Expr) -> pl.Expr:
    """Return a hash to group by. Grouping by the columns would copy their text for each row."""
    hashes = ((pl.col(each) if isinstance(each, str) else each).hash() for each in columns)
    return pl.struct(each.alias(str(index)) for index, each in enumerate(hashes)).hash()
