"""The forms in which an object arrives, besides decoded YAML or JSON: `describe` and `get`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeAlias

from analyzer.kinds.values import Age, Fields

_MAX_AGE_SECONDS = 50 * 365 * 86400


@dataclass
class Section:
    """A `Key: value` line of `kubectl describe` with all that is indented below it."""

    value: str = ""
    children: list[tuple[str, "Section"]] = field(default_factory=list)
    more: list[str] = field(default_factory=list)
    """The lines below it that have no key: more items of a list, or a table."""
    index: int = 0
    """Which line of the paste it is."""
    indent: int = -1

    def __getitem__(self, key: str) -> "Section":
        """Return the first child with this key, or an empty section."""
        return next((child for name, child in self.children if name == key), Section())

    def __contains__(self, key: str) -> bool:
        return any(name == key for name, _ in self.children)

    @property
    def items(self) -> list[str]:
        """The value and the lines that continue it, or else the children as `key=value`."""
        pairs = [f"{key}={child.value}" for key, child in self.children]
        return [each for each in (self.value, *self.more) if each] or pairs

    def walk(self) -> Iterator[tuple[str, "Section"]]:
        """Yield the children at every depth, from top to bottom."""
        pending = self.children[::-1]
        while pending:
            key, child = pending.pop()
            yield key, child
            pending += reversed(child.children)


@dataclass
class Description(Section):
    """All that `kubectl describe` printed for one object."""

    lines: list[str] = field(default_factory=list)
    is_whole: bool = False
    """Whether nothing was cut out of it, so that a missing key means an empty field."""


class TableRow(dict[str, str | None]):
    """A row of `kubectl get`: its cells by title, without spaces or dashes. Blank is None."""

    def __init__(self, cells: Mapping[str, str | None], moment: datetime | None, group: str | None):
        super().__init__(cells)
        self.moment = moment
        self.group = group
        """The API group, if the command or the row's name states it."""


Shown: TypeAlias = Fields | Description | TableRow
"""An object in any of its forms."""


def time_before(moment: datetime | None, age: Age | None) -> datetime | None:
    """Return the latest time that fits the age; the true one may be up to a step earlier."""
    if age is None or moment is None or age.seconds > _MAX_AGE_SECONDS:
        return None
    return moment - timedelta(seconds=age.seconds)
