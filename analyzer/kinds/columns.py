"""A column of a kind's table, and where each form of an object keeps its value."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Final, TypeAlias

import polars as pl

from analyzer.kinds.forms import Description
from analyzer.kinds.values import text

NOT_SHOWN: Final = object()
"""What a source returns if this form of the object does not show the value."""

Convert: TypeAlias = Callable[[Any], Any]
Source: TypeAlias = str | tuple[str, Convert] | Convert | None
"""A key, a key and a function of its value, or a function of the whole object."""

_NEXT_KEY = re.compile(r"\s*(?:\S+[./]\S+|CreationTimestamp|Finalizers)[:=]")


@dataclass(frozen=True, eq=False)
class Column:
    """A column, and the source of its value in each form. The keys are written as follows.

    manifest: `spec.nodeName`, `spec.schedulingGates[].name`, `metadata.labels[example.com/key]`
    describe: `System Info.Boot ID`; with `?` at the end if kubectl omits the key when it is empty
    get:      the title without spaces or dashes, such as `NOMINATEDNODE`
    """

    dtype: pl.DataType
    meaning: str
    manifest: Source = None
    _: KW_ONLY
    describe: Source = None
    get: Source = None
    empty: Any = None
    """The value of an empty field. The API omits a zero or a false."""
    if_not_shown: Any = None
    """The value in a form that does not show it. Null, unless a released column had another."""


def annotation(dtype: pl.DataType, meaning: str, key: str) -> Column:
    """Return a column for one annotation. No others are kept, since they may hold secrets."""
    pattern = rf"(?:^|\s){re.escape(key)}[:=]\s*(.*)"

    def describe(description: Description) -> Any:
        lines = description.lines
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            if key in line and (found := re.search(pattern, line)):
                # A long value goes on the next line; after an empty one comes the next key.
                return found[1] or ("" if _NEXT_KEY.match(following) else following.strip())
        return None if "Annotations" in description and description.is_whole else NOT_SHOWN

    return Column(dtype, meaning, f"metadata.annotations[{key}]", describe=describe)


def matching(pattern: str) -> Convert:
    """Return a function that gives the first group of `pattern` in a text."""
    return lambda value: found[1] if (found := re.search(pattern, text(value) or "")) else None


BEFORE_SLASH, AFTER_SLASH = matching(r"(\d+)/"), matching(r"/(\d+)")
"""The two numbers of a cell such as `1/3`."""
