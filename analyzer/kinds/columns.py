"""A column of a kind's table, and where each form of an object keeps its value."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache, cached_property
from typing import Any, Final, TypeAlias

import polars as pl

from analyzer.kinds.forms import Description, Section, TableRow
from analyzer.kinds.values import Fields, flag, get_maps, integer, parse_time, quantity, text, texts
from analyzer.schema.table import FLAG, INTEGER, NUMBER, TEXT, TEXTS, TIME

NOT_SHOWN: Final = object()
"""What a source returns if this form of the object does not show the value."""

Convert: TypeAlias = Callable[[Any], Any]
Source: TypeAlias = str | tuple[str, Convert] | Convert | None
"""A key, a key and a function of its value, or a function of the whole object."""

_CONVERSIONS: list[tuple[pl.DataType, Convert]] = [
    (TEXT, text),
    (TEXTS, texts),
    (INTEGER, integer),
    (NUMBER, quantity),
    (FLAG, flag),
    (TIME, parse_time),
]
_NEXT_KEY = re.compile(r"\s*(?:\S+[./]\S+|CreationTimestamp|Finalizers)[:=]")
_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


@dataclass(frozen=True)
class Column:
    """The keys are written as follows.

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

    def read(self, shown: Fields | Description | TableRow) -> Any:
        """Return the column's value in one object, or `NOT_SHOWN`."""
        source, look_up = self._source_for(shown)
        if source is None:
            return NOT_SHOWN
        if isinstance(source, str):
            value = look_up(shown, source)
        elif isinstance(source, tuple):
            value = look_up(shown, source[0])
            value = value if value is NOT_SHOWN else source[1](value)
        else:
            value = source(shown)
        if value is NOT_SHOWN:
            return value
        # A function's None stands: a null selector is not an empty one.
        if value is not None or isinstance(source, str):
            value = self._convert(value)
        return self.empty if value is None else value

    def _source_for(self, shown: Any) -> tuple[Source, Callable[[Any, str], Any]]:
        if isinstance(shown, TableRow):
            return self.get, _cell
        if isinstance(shown, Description):
            return self.describe, _described_lines if self._convert is texts else _described_value
        return self.manifest, field_at

    @cached_property
    def _convert(self) -> Convert:
        return next(convert for dtype, convert in _CONVERSIONS if dtype == self.dtype)


def field_at(fields: Fields, path: str) -> Any:
    """Return the value at a manifest's path; `NOT_SHOWN` if its `spec` or `status` is missing."""
    steps = _steps(path)
    if steps[0] in ("spec", "status") and steps[0] not in fields:
        return NOT_SHOWN
    return _follow(fields, steps)


def section_at(description: Description, path: str) -> Section | None:
    """Return the section at a path of keys, or None if the description does not have it."""
    section: Section = description
    for key in path.split("."):
        # Where a paste has lost its indentation, the children stand beside their parent.
        parent = section if section.children or section.value else description
        if key not in parent:
            return None
        section = parent[key]
    return section


def annotation(dtype: pl.DataType, meaning: str, key: str) -> Column:
    """Return a column for one annotation. No others are kept, since they may hold secrets."""
    pattern = re.compile(rf"(?:^|\s){re.escape(key)}[:=]\s*(.*)")

    def describe(description: Description) -> Any:
        lines = description.lines
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            if key in line and (found := pattern.search(line)):
                # A long value goes on the next line; after an empty one comes the next key.
                return found[1] or ("" if _NEXT_KEY.match(following) else following.strip())
        return None if "Annotations" in description and description.is_whole else NOT_SHOWN

    return Column(dtype, meaning, f"metadata.annotations[{key}]", describe=describe)


def matching(pattern: str) -> Convert:
    """Return a function that gives the first group of `pattern` in a text."""
    compiled = re.compile(pattern)
    return lambda value: found[1] if (found := compiled.search(text(value) or "")) else None


@cache
def _steps(path: str) -> tuple[str, ...]:
    return tuple(bracketed or plain for bracketed, plain in _STEP.findall(path))


def _follow(value: Any, steps: tuple[str, ...]) -> Any:
    for number, step in enumerate(steps):
        if not step:
            found = [_follow(each, steps[number + 1 :]) for each in get_maps(value)]
            return [item for each in found for item in (each if type(each) is list else [each])]
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def _described(description: Description, path: str, read: Callable[[Section], str]) -> Any:
    if (section := section_at(description, path.removesuffix("?"))) is not None:
        return read(section)
    return "" if path.endswith("?") and description.is_whole else NOT_SHOWN


def _described_value(description: Description, path: str) -> Any:
    return _described(description, path, lambda section: section.value)


def _described_lines(description: Description, path: str) -> Any:
    return _described(description, path, lambda section: "\n".join(section.items))


def _cell(row: TableRow, title: str) -> Any:
    return (row[title] or "") if title in row else NOT_SHOWN
