"""Read a kind's columns from objects in any one form, a column at a time."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import repeat
from operator import attrgetter
from typing import Any, TypeAlias

import polars as pl

from analyzer.kinds.columns import NOT_SHOWN, Column, Convert, Source
from analyzer.kinds.declaration import Kind
from analyzer.kinds.forms import Description, Section, Shown, TableRow
from analyzer.kinds.metadata import SET_BY_THE_CLUSTER
from analyzer.kinds.values import flag, get_maps, integer, parse_time, quantity, text, texts
from analyzer.schema.table import FLAG, INTEGER, NUMBER, TEXT, TEXTS, TIME, ColumnValues

_Keys: TypeAlias = tuple[str, ...]

_CONVERSIONS: dict[pl.DataType, Convert] = {
    TEXT: text,
    TEXTS: texts,
    INTEGER: integer,
    NUMBER: quantity,
    FLAG: flag,
    TIME: parse_time,
}
_KEY = re.compile(r"\[([^\]]*)\]|([^.\[]+)")
_EVERY_ITEM = ""  # The key that `[]` stands for.
# If a manifest lacks one of these altogether, the fields below it are not shown, rather than empty.
_SECTIONS = ("spec", "status")


def read_columns(kind: Kind, objects: Sequence[Shown], *, is_authored: bool) -> ColumnValues:
    """Return the kind's columns, and as `not_shown` the names of those that each object lacks."""
    sources = kind.sources.items()
    if reader := _TEXT_READERS.get(type(objects[0])):
        columns = {name: list(map(reader(column), objects)) for name, column in sources}
    else:
        manifests = _Manifests(objects)
        columns = {name: manifests.read(*_manifest_reader(column)) for name, column in sources}
    if is_authored:
        columns |= {name: [NOT_SHOWN] * len(objects) for name in SET_BY_THE_CLUSTER}
    not_shown: list[list[str]] = [[] for _ in objects]
    for name, values in columns.items():
        if NOT_SHOWN in values:
            default = kind.sources[name].if_not_shown
            for number, value in enumerate(values):
                if value is NOT_SHOWN:
                    values[number] = default
                    not_shown[number].append(name)
    return columns | {"not_shown": not_shown}


def _key_and_reader(column: Column, source: Source) -> tuple[str | None, Convert]:
    """Split a source into its key, if it has one, and the function of what is found there."""
    convert, empty = _CONVERSIONS[column.dtype], column.empty
    if source is None:
        return None, lambda _: NOT_SHOWN
    if isinstance(source, str):
        if empty is None:
            return source, convert
        return source, lambda found: empty if (value := convert(found)) is None else value
    key, compute = source if isinstance(source, tuple) else (None, source)

    def read(found: Any) -> Any:
        value = compute(found)
        # A function's None stands: a null selector is not an empty one.
        if value is not None and value is not NOT_SHOWN:
            value = convert(value)
        return empty if value is None else value

    return key, read


@cache
def _table_reader(column: Column) -> Convert:
    title, read = _key_and_reader(column, column.get)
    if title is None:
        return read
    return lambda row: read(row[title] or "") if title in row else NOT_SHOWN


@cache
def _description_reader(column: Column) -> Convert:
    path, read = _key_and_reader(column, column.describe)
    if path is None:
        return read
    keys, is_omitted_if_empty = path.removesuffix("?").split("."), path.endswith("?")
    text_of = _lines if column.dtype == TEXTS else attrgetter("value")

    def read_description(description: Description) -> Any:
        if (section := _section_at(description, keys)) is not None:
            return read(text_of(section))
        return read("") if is_omitted_if_empty and description.is_whole else NOT_SHOWN

    return read_description


_TEXT_READERS: dict[type, Callable[[Column], Convert]] = {
    TableRow: _table_reader,
    Description: _description_reader,
}


def _lines(section: Section) -> str:
    return "\n".join(section.items)


def _section_at(description: Description, keys: Sequence[str]) -> Section | None:
    section: Section = description
    for key in keys:
        # Where a paste has lost its indentation, the children stand beside their parent.
        parent = section if section.children or section.value else description
        if key not in parent:
            return None
        section = parent[key]
    return section


@cache
def _manifest_reader(column: Column) -> tuple[_Keys | None, Convert]:
    """Return the keys that lead to a column's field, and the function of that field."""
    path, read = _key_and_reader(column, column.manifest)
    if column.manifest is None:
        return None, read
    keys = tuple(bracketed or plain for bracketed, plain in _KEY.findall(path or ""))
    if _EVERY_ITEM in keys:
        start = keys.index(_EVERY_ITEM)
        return keys[:start], partial(_read_below, read, keys[start:])
    return keys, read


class _Manifests:
    """Finds a field in many manifests at once. The maps on the way to it are found only once."""

    def __init__(self, manifests: Sequence[Any]) -> None:
        self._manifests = manifests
        self._maps: dict[_Keys, Sequence[dict[str, Any]]] = {(): manifests}
        self._lacking = {
            section: [number for number, each in enumerate(manifests) if section not in each]
            for section in _SECTIONS
        }

    def read(self, keys: _Keys | None, read: Convert) -> list[Any]:
        if keys is None:
            return [NOT_SHOWN] * len(self._manifests)
        if not keys:
            return list(map(read, self._manifests))
        found = self._values_at(keys)
        is_absent = found.count(None) == len(found)
        values = [read(None)] * len(found) if is_absent else list(map(read, found))
        for number in self._lacking.get(keys[0], ()):
            values[number] = NOT_SHOWN
        return values

    def _values_at(self, keys: _Keys) -> list[Any]:
        above = keys[:-1]
        if above not in self._maps:
            self._maps[above] = [x if isinstance(x, dict) else {} for x in self._values_at(above)]
        return list(map(dict.get, self._maps[above], repeat(keys[-1])))


def _read_below(read: Convert, keys: Sequence[str], value: Any) -> Any:
    return read(_follow(value, keys))


def _follow(value: Any, keys: Sequence[str]) -> Any:
    """Return the value below some keys, or a list of them if a key is `_EVERY_ITEM`."""
    for number, key in enumerate(keys):
        if key == _EVERY_ITEM:
            found = (_follow(each, keys[number + 1 :]) for each in get_maps(value))
            return [item for each in found for item in (each if type(each) is list else [each])]
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
