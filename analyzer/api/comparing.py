"""`compare`: set two cases, or their saved results, side by side."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from analyzer.api.case import Case
from analyzer.api.loading import load
from analyzer.errors import UsageError
from analyzer.gate.compared import Side
from analyzer.gate.comparison import compare_sides
from analyzer.render.json import SCHEMA, plain

Comparable: TypeAlias = Case | Mapping[str, Any] | str | os.PathLike[str]

_SAVED_RESULT = re.compile(rb'[\x80-\xff]{0,3}\s*\{\s*"schema"\s*:')


def compare(before: Comparable, after: Comparable, **options: Any) -> dict[str, Any]:
    """Sort the findings of two cases into `gone`, `new`, `remaining` and `unchecked`.

    Each side is a case, a result saved as JSON, or a path to `load` with these options.
    """
    return plain({"schema": SCHEMA, **compare_sides(_side(before, options), _side(after, options))})


def _side(given: Comparable, options: Mapping[str, Any]) -> Side:
    if isinstance(given, str | os.PathLike):
        given = _saved_result(Path(given)) or load(given, **options)
    try:
        return msgspec.convert(given.to_dict() if isinstance(given, Case) else given, Side)
    except msgspec.ValidationError as error:
        raise UsageError(f"a saved result is incomplete: {error}") from error


def _saved_result(path: Path) -> Mapping[str, Any] | None:
    """Return the document in a file that `--format json` wrote, or None for any other path."""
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
