"""Read baselines and configurations. Each states its format's version; a wrong key is an error."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from analyzer.errors import UsageError

Shape = TypeVar("Shape", bound=msgspec.Struct)


def read_versioned(
    path: str | os.PathLike[str], shape: type[Shape], syntax: Literal["JSON", "TOML"], newest: int
) -> Shape:
    """Read a file of a version up to `newest`, or raise `UsageError` with what is wrong."""
    name, what = os.fspath(path), shape.__name__.lower()
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        document = tomllib.loads(text) if syntax == "TOML" else msgspec.json.decode(text)
    except OSError as error:
        raise UsageError(f"{name}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise UsageError(f"{name}: not a {what} in {syntax}: {error}") from error
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise UsageError(f"{name}: not a {what}: it must state `version`, which is now {newest}")
    if version > newest:
        raise UsageError(
            f"{name}: this {what} is of version {version}, and this whystuck reads up to"
            f" version {newest}; upgrade whystuck"
        )
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        raise UsageError(f"{name}: {_explained(str(error), shape)}") from error


def unknown(what: str, given: str, known: Iterable[str]) -> str:
    """Say that a name is wrong, and which was probably meant."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(given.lower(), names, n=1, cutoff=0.5):
        return f"unknown {what} {given!r}; did you mean {nearest[0]}?"
    hint = f"choose from {', '.join(names)}" if names else "there are none"
    return f"unknown {what} {given!r}; {hint}"


def _explained(complaint: str, shape: type[msgspec.Struct]) -> str:
    if stray := re.match(r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", complaint):
        place = f"{stray[2]}: " if stray[2] else ""
        return place + unknown("key", stray[1], set(_keys(msgspec.inspect.type_info(shape))))
    return complaint.replace("`$.", "`")


def _keys(kind: Any) -> Iterator[str]:
    for field in getattr(kind, "fields", ()):
        yield field.name
        yield from _keys(getattr(field.type, "item_type", field.type))
