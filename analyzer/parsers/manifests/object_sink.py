"""Take the decoded values of one file, and add their rows and problems to the tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from analyzer.kinds import Kind, Kinds
from analyzer.kinds.values import Fields, get_map, text
from analyzer.parsers.kubectl import Command
from analyzer.parsers.manifests.errors import UnreadableError
from analyzer.parsers.manifests.identify import Identified, identify, item_kind
from analyzer.parsers.manifests.manifest_rows import (
    CREDENTIALS,
    identity_of,
    is_api_object,
    other_rows,
)
from analyzer.parsers.manifests.whole_lists import folder_lists, manifest_lists
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.objects import OBJECT_LISTS
from analyzer.schema.table import Row
from analyzer.sources.source import Origin
from analyzer.wording import counted

# A file that is broken throughout needs no problem for each item.
_MAX_PROBLEMS = 10
NO_COMMAND = Command()


class ObjectSink:
    """Takes the values of one file. `label` is what the file is then said to hold."""

    def __init__(
        self, path: str, origin: Origin, builder: TableBuilder, kinds: Kinds, label: str
    ) -> None:
        self.command = NO_COMMAND
        """The command that printed the next document, if one is shown."""
        self._path = path
        self._gather = origin.gather
        self._builder = builder
        self._kinds = kinds
        self._label = label
        self._seen = {"path": path, "listing": origin.gather or path, "seen_at": origin.taken_at}
        self._list_kind: str | None = None
        self._listed: dict[tuple[Kind, str | None], None] = {}
        self._is_list_damaged = False
        self._refused = 0

    @contextmanager
    def list_at(self, line: int, kind: str | None) -> Iterator[None]:
        """Read a list's items. Each list is a moment of its own; single objects share one."""
        outer = self._seen
        self._seen = {**outer, "listing": self._gather or f"{self._path}:{line}"}
        self._list_kind, self._listed, self._is_list_damaged = kind, {}, False
        if kind:
            self._recognise(item_kind(kind) or kind)
        try:
            yield
        finally:
            self._seen, self._list_kind = outer, None

    def end_list(self, line: int, fields: Fields) -> None:
        """Record what the list just read holds whole. `fields` are all but its items."""
        if self._is_list_damaged or text(get_map(fields, "metadata").get("continue")):
            return
        name, api = item_kind(text(fields.get("kind"))), text(fields.get("apiVersion"))
        stated = self._kinds.of(name, api and api.rpartition("/")[0]) if name else None
        lists = manifest_lists(self._path, self.command, self._kinds, stated, self._listed)
        self._add_lists(line, lists)

    def take(self, line: int, value: Any, chars: int) -> None:
        """Add the rows of an item of a list. `chars` is the length of its text."""
        for found in identify(value, item_kind(self._list_kind), self._kinds):
            self._recognise(found.kind)
            try:
                self._add(line, found, chars)
            except UnreadableError as error:
                self.refuse(line, error)

    def take_document(self, line: int, value: Any, chars: int) -> None:
        """Add the rows of a whole document: one object, or a list that is empty or inline."""
        self._listed, self._is_list_damaged = {}, False
        self.take(line, value, chars)
        fields = get_map(value)
        if "items" in fields and (text(fields.get("kind")) or "").endswith("List"):
            self.end_list(line, fields)

    def salvage(self, line: int, valid_part: Fields, chars: int, error: UnreadableError) -> None:
        """Keep the valid part of a broken object, unless a missing field would be evidence."""
        found = next(identify(valid_part, None, self._kinds), None)
        has_name = text(get_map(valid_part, "metadata").get("name"))
        if found and has_name and self._kinds.of(found.kind, found.group).usable_if_truncated:
            self.take(line, valid_part, chars)
            self._problem(line, f"the object here {error}; its valid part was read")
            return
        if found:
            self._recognise(found.kind)
        self.refuse(line, error)

    def refuse(self, line: int, error: UnreadableError) -> None:
        """Report an object that was left out."""
        self._problem(line, f"the object here {error}; it was left out")

    def cut_off(self, line: int, items_read: int) -> None:
        """Report a list that ends too early."""
        self._is_list_damaged = True
        message = f"cut off inside a list; {counted(items_read, 'item')} read"
        self._builder.problem(self._path, line, message)

    def finish(self) -> None:
        """Sum up the problems, and record what the file's folder holds whole."""
        if (unreported := self._refused - _MAX_PROBLEMS) > 0:
            message = f"{counted(unreported, 'more object')} could not be read"
            self._builder.problem(self._path, None, message)
        if not self._refused:
            self._add_lists(1, folder_lists(self._path, self._kinds))

    def _add(self, line: int, found: Identified, chars: int) -> None:
        place: dict[str, Any] = {**self._seen, "line": line}
        if not is_api_object(found):
            for table, row in other_rows(found, self._kinds, self.command):
                self._builder.add(table, [{**place, **row}])
            return
        kind = self._kinds.of(found.kind, found.group)
        if identity := identity_of(found, kind, self._kinds):
            self._builder.add_manifest(self._kinds, kind, found.fields, place | identity, chars)
            self._listed[kind, identity["namespace"] if kind.namespaced else None] = None

    def _add_lists(self, line: int, rows: list[Row]) -> None:
        if rows:
            self._builder.add(OBJECT_LISTS, ({**self._seen, "line": line, **row} for row in rows))

    def _recognise(self, kind: str) -> None:
        is_secret = kind in CREDENTIALS or kind == "Secret"
        self._builder.recognise(self._path, "secret" if is_secret else self._label)

    def _problem(self, line: int, message: str) -> None:
        self._is_list_damaged = True
        self._refused += 1
        if self._refused <= _MAX_PROBLEMS:
            self._builder.problem(self._path, line, message)
