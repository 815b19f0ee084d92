"""The public functions other than `load` and `scan`: `show`, `compare` and the rule manual."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from analyzer.case import Case
from analyzer.credentials import mask_manifests
from analyzer.engine.registry import Registry, RulePack
from analyzer.errors import UsageError
from analyzer.gate.comparison import compare_documents
from analyzer.loading import load
from analyzer.parsers.excerpts import read_excerpt
from analyzer.render.json import SCHEMA
from analyzer.render.manual import rule_page

Comparable: TypeAlias = Case | Mapping[str, Any] | str | os.PathLike[str]

# How many lines above an excerpt to look for `env:` or `data:`. A ConfigMap holds at most 1 MiB.
_LONGEST_SECTION = 50_000
_SAVED_RESULT = re.compile(rb'[\x80-\xff]{0,3}\s*\{\s*"schema"\s*:')


def show(path: str | os.PathLike[str], line: int, *, context: int = 5) -> pl.DataFrame:
    """Return the `line` and `text` of a cited line and those around it, inside archives too.

    Credentials, environment values and the data of ConfigMaps are masked.
    """
    rows = read_excerpt(os.fspath(path), line, context + _LONGEST_SECTION)
    rows = rows.filter(pl.col("line") <= line + context + 1)  # `describe` underlines a key.
    rows = rows.with_columns(text=pl.Series(mask_manifests(rows["text"].to_list())))
    return rows.filter(pl.col("line").is_between(line - context, line + context))


def list_rules(*, rule_packs: Iterable[RulePack] = ()) -> pl.DataFrame:
    """Return the `id`, `area` and `summary` of every rule."""
    rows = [(each.rule.id, each.area, each.sheet.summary) for each in Registry(rule_packs)]
    return pl.DataFrame(rows, ["id", "area", "summary"], orient="row").sort("area", "id")


def explain(rule: str, *, rule_packs: Iterable[RulePack] = ()) -> str:
    """Return a rule's manual page, in Markdown."""
    return rule_page(Registry(rule_packs)[rule])


def compare(before: Comparable, after: Comparable, **options: Any) -> dict[str, Any]:
    """Sort the findings of two cases into `gone`, `new`, `remaining` and `unchecked`.

    Each side is a case, a result saved as JSON, or a path to `load` with these options.
    """
    documents = _document(before, options), _document(after, options)
    try:
        return compare_documents(*documents)
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"a saved result is incomplete ({error!r})") from error


def _document(side: Comparable, options: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(side, Case):
        return side.to_dict()
    if isinstance(side, Mapping):
        return side
    return _saved_result(Path(side)) or load(side, **options).to_dict()


def _saved_result(path: Path) -> Mapping[str, Any] | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            if not _SAVED_RESULT.match(file.read(128).replace(b"\0", b"")):
                return None
        # Unlike orjson, this reads the UTF-16 that PowerShell's `>` writes.
        document: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{path}: cannot be read as a saved result: {error}") from error
    if document["schema"] != SCHEMA:
        raise UsageError(
            f"{path}: a result of schema {document['schema']}; upgrade whystuck to read it"
        )
    return document
