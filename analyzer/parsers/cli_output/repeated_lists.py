"""Tell a second listing that shows a change from one that someone trimmed."""

import re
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
    def family(self) -> tuple[str, str | None, str]:
        """What an object shares with its replacement: all but the generated end of its name."""
        return self.kind, self.namespace, self.name.rsplit("-", 2)[0]


class RepeatedLists:
    """Remembers the objects that a paste has shown since the cluster last changed."""

    def __init__(self) -> None:
        self._earlier: dict[_Listed, Row] = {}
        self._current: dict[_Listed, Row] = {}

    def add(self, row: Row) -> None:
        """Take a row of `objects` from the current command's output."""
        self._current[_Listed(row["kind"], row.get("namespace"), row["name"])] = row

    def looks_trimmed(self, scope: Row, moment: datetime | None) -> bool:
        """Return True if the current output lacks an earlier object, and nothing explains why."""
        replaced = {each.family for each in self._current.keys() - self._earlier.keys()}
        names = {(each.kind, each.name) for each in self._current}
        return any(
            each.kind == scope["kind"]
            and (scope["namespace"] is None or each.namespace in (None, scope["namespace"]))
            and (each.kind, each.name) not in names
            and each.family not in replaced
            and not row.get("terminating")
            and not (moment and row["seen_at"] and moment > row["seen_at"])
            for each, row in self._earlier.items()
        )

    def end_command(self, command: str) -> None:
        self._earlier |= self._current
        if _CHANGES_CLUSTER.search(command):
            self._earlier = {}
        self._current = {}
