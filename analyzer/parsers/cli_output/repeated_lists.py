"""Tell a second listing that shows a change from one that someone trimmed."""

import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from analyzer.schema.table import Row

_CHANGES_CLUSTER = re.compile(
    r"(?<![\w/.-])(?:delete|apply|create|patch|edit|scale|rollout|replace|drain|set|uninstall"
    r"|upgrade|use-context)(?:\s|$)"
)


class _Listed(NamedTuple):
    kind: str
    namespace: str | None
    name: str

    @property
    def place(self) -> tuple[str, str | None]:
        return self.kind, self.namespace

    @property
    def family(self) -> tuple[str, str | None, str]:
        """What an object shares with its replacement: all but the generated end of its name."""
        return self.kind, self.namespace, self.name.rsplit("-", 2)[0]


class RepeatedLists:
    """Remembers the objects that a paste has shown since the cluster last changed."""

    def __init__(self) -> None:
        self._earlier: defaultdict[tuple[str, str | None], dict[_Listed, Row]] = defaultdict(dict)
        """The objects of earlier commands, by their kind and namespace."""
        self._current: dict[_Listed, Row] = {}

    def add(self, row: Row) -> None:
        """Take a row of `objects` from the current command's output."""
        self._current[_Listed(row["kind"], row.get("namespace"), row["name"])] = row

    def accept_as_whole(self, scope: Row, moment: datetime | None) -> bool:
        """Return False if the current output lacks an earlier object, and nothing explains why.

        Otherwise the objects that it lacks are gone, and later output need not explain them again.
        """
        replaced = {each.family for each in self._current if each not in self._earlier[each.place]}
        names = {(each.kind, each.name) for each in self._current}
        missing = {
            each: row
            for place in self._places(scope)
            for each, row in self._earlier[place].items()
            if (each.kind, each.name) not in names
        }
        for each, row in missing.items():
            is_later = moment and row["seen_at"] and moment > row["seen_at"]
            if not (each.family in replaced or row.get("terminating") or is_later):
                return False
        for each in missing:
            del self._earlier[each.place][each]
        return True

    def end_command(self, command: str) -> None:
        """Remember the command's output, or forget everything if it changed the cluster."""
        for each, row in self._current.items():
            self._earlier[each.place][each] = row
        if _CHANGES_CLUSTER.search(command):
            self._earlier.clear()
        self._current = {}

    def _places(self, scope: Row) -> list[tuple[str, str | None]]:
        """Return the kinds and namespaces whose objects a row of `object_lists` covers."""
        if scope["namespace"] is None:
            return [place for place in self._earlier if place[0] == scope["kind"]]
        return [(scope["kind"], scope["namespace"]), (scope["kind"], None)]
