"""A column of a kind's table, and where each form of an object keeps its value."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from operator import attrgetter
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

_CONVERSIONS: dict[pl.DataType, Convert] = {
    TEXT: text,
    TEXTS: texts,
    INTEGER: integer,
    NUMBER: quantity,
    FLAG: flag,
    TIME: parse_time,
}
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

    def reader(self, form: type) -> Convert:
        """Return a function that gives the value in an object of this form, or `NOT_SHOWN`."""
        convert = _CONVERSIONS[self.dtype]
        source, finder = self._source_for(form)
        if source is None:
            return lambda _: NOT_SHOWN
        is_key, empty = isinstance(source, str), self.empty
        find = _find_function(source, finder)

        def read(shown: Any) -> Any:
            value = find(shown)
            if value is NOT_SHOWN:
                return value
            # A function's None stands: a null selector is not an empty one.
            if value is not None or is_key:
                value = convert(value)
            return empty if value is None else value

        return read

    def _source_for(self, form: type) -> tuple[Source, Callable[[str], Convert]]:
        if issubclass(form, TableRow):
            return self.get, lambda title: partial(_cell, title)
        if issubclass(form, Description):
            read = _lines if self.dtype == TEXTS else attrgetter("value")
            return self.describe, lambda path: partial(_described, path, read)
        return self.manifest, field_reader


def _find_function(
    source: str | tuple[str, Convert] | Convert, finder: Callable[[str], Convert]
) -> Convert:
    """Return any source as a function of the whole object. `finder` makes one for a key."""
    if isinstance(source, str):
        return finder(source)
    if isinstance(source, tuple):
        find, compute = finder(source[0]), source[1]
        return lambda shown: value if (value := find(shown)) is NOT_SHOWN else compute(value)
    return source


@cache
def field_reader(path: str) -> Convert:
    """Return a function that gives the value at a manifest's path.

    It gives `NOT_SHOWN` if the whole `spec` or `status` is missing.
    """
    first, *steps = (bracketed or plain for bracketed, plain in _STEP.findall(path))
    if_missing = NOT_SHOWN if first in ("spec", "status") else None

    def find(fields: Fields) -> Any:
        return _follow(fields[first], steps) if first in fields else if_missing

    return find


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


def _follow(value: Any, steps: list[str]) -> Any:
    """Return the value below some keys. An empty key stands for every item of a list."""
    for step in steps:
        if not step:
            below = steps[steps.index(step) + 1 :]
            found = (_follow(each, below) for each in get_maps(value))
            return [item for each in found for item in (each if type(each) is list else [each])]
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def _described(path: str, read: Callable[[Section], str], description: Description) -> Any:
    if (section := section_at(description, path.removesuffix("?"))) is not None:
        return read(section)
    return "" if path.endswith("?") and description.is_whole else NOT_SHOWN


def _lines(section: Section) -> str:
    return "\n".join(section.items)


def _cell(title: str, row: TableRow) -> Any:
    return (row[title] or "") if title in row else NOT_SHOWN
