"""`show`: open a citation."""

import os

import polars as pl

from analyzer.credentials import mask_manifests
from analyzer.parsers.excerpts import read_excerpt

# How many lines above an excerpt to look for `env:` or `data:`. A ConfigMap holds at most 1 MiB.
_LONGEST_SECTION = 50_000


def show(path: str | os.PathLike[str], line: int, *, context: int = 5) -> pl.DataFrame:
    """Return the `line` and `text` of a cited line and those around it, inside archives too.

    Credentials, environment values and the data of ConfigMaps are masked.
    """
    rows = read_excerpt(os.fspath(path), line, context + _LONGEST_SECTION)
    rows = rows.filter(pl.col("line") <= line + context + 1)  # `describe` underlines a key.
    rows = rows.with_columns(text=pl.Series(mask_manifests(rows["text"].to_list())))
    return rows.filter(pl.col("line").is_between(line - context, line + context))
