"""Refuse an output that would replace a file of the input."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from analyzer.errors import UsageError

_HEAD_BYTES = 1024
# How each kind of file that whystuck writes begins.
_SIGNATURES = {
    "report": re.compile(
        rb'\{\s*"schema": ?\d+,\s*"cluster":|# whystuck report\b'
        rb'|<\?xml [^>]*>\s*<testsuites name="whystuck"|<!DOCTYPE html>(?s:.*?)<title>whystuck: '
    ),
    "baseline": re.compile(rb'\{\s*(?:"version": ?\d+,\s*)?"entries": ?\['),
}


def check_output(
    path: str | os.PathLike[str],
    inputs: Iterable[str | os.PathLike[str]],
    *,
    replaces: Literal["report", "baseline"] | None = None,
) -> None:
    """Raise `UsageError` if writing `path` would replace an input, or a file in an input folder.

    In a folder, an earlier output of the kind `replaces` may be replaced, so that the same command
    can be run twice.
    """
    name, target = os.fspath(path), Path(os.path.realpath(path))
    # The file may be in an input folder, or only a link to it may be.
    named_in = Path(os.path.realpath(Path(path).parent))
    folders = *target.parents, named_in, *named_in.parents
    for given in inputs:
        if _is_same(target, given):
            raise UsageError(f"{name}: this would overwrite another file of this run")
        is_inside = given != "-" and any(_is_same(each, given) for each in folders)
        if is_inside and not _may_be_replaced(target, replaces):
            raise UsageError(
                f"{name}: this would overwrite a file in an input folder; choose another name"
            )


def _is_same(resolved: Path, given: str | os.PathLike[str]) -> bool:
    """Compare files as well as names, since some file systems ignore case."""
    with suppress(OSError):
        status = os.fstat(0) if given == "-" else Path(given).stat()
        return resolved.exists() and os.path.samestat(resolved.stat(), status)
    return given != "-" and resolved == Path(os.path.realpath(given))


def _may_be_replaced(path: Path, kind: str | None) -> bool:
    """Return True if there is no such file, or if it is an earlier output of this kind."""
    with suppress(OSError):
        if not path.is_file():
            return True
        with path.open("rb") as file:
            return kind is not None and bool(_SIGNATURES[kind].match(file.read(_HEAD_BYTES)))
    return False
