"""Where the decoded values of one file go: to the reader of their kind, and on to the harvest."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from analyzer.parsers.harvest import Harvest
from analyzer.parsers.objects import kinds
from analyzer.parsers.objects.fields import Fields
from analyzer.parsers.objects.refusals import RefusedError
from analyzer.sources.source import Origin
from analyzer.wording import counted

# A file that is broken throughout needs no problem for each item.
_MOST_PROBLEMS = 10


class Intake:
    def __init__(self, path: str, origin: Origin, harvest: Harvest, label: str) -> None:
        self._path = path
        self._gather = origin.gather
        self._harvest = harvest
        self._label = label
        self._seen = {"path": path, "listing": origin.gather or path, "seen_at": origin.taken_at}
        self._list_kind: str | None = None
        self._refused = 0

    @contextmanager
    def list_at(self, line: int, kind: str | None) -> Iterator[None]:
        """Each list of a file is a moment of its own; the file's single objects share one."""
        outer = self._seen
        self._seen = {**outer, "listing": self._gather or f"{self._path}:{line}"}
        self._list_kind = kind
        if kind:
            self.pass_over(kinds.item_kind(kind) or kind)
        try:
            yield
        finally:
            self._seen, self._list_kind = outer, None

    def take(self, line: int, value: Any) -> None:
        for kind, fields in kinds.identify(value, kinds.item_kind(self._list_kind)):
            self.pass_over(kind)
            try:
                for table, row in kinds.rows(kind, fields):
                    self._harvest.add(table, [{**self._seen, "line": line, **row}])
            except RefusedError as error:
                self.refuse(line, error)

    def salvage(self, line: int, sound_part: Fields, error: RefusedError) -> None:
        """Keep what was sound in a broken object, unless a missing field would be evidence."""
        found = [kind for kind, _ in kinds.identify(sound_part, None)]
        if found and kinds.stands_in_part(found[0], sound_part):
            self.take(line, sound_part)
            self._problem(line, f"the object here {error}; its sound part was read")
            return
        for kind in found:
            self.pass_over(kind)
        self.refuse(line, error)

    def pass_over(self, kind: str) -> None:
        self._harvest.recognise(self._path, "secret" if kind in kinds.SECRET else self._label)

    def refuse(self, line: int, error: RefusedError) -> None:
        self._problem(line, f"the object here {error}; it was left out")

    def cut_off(self, line: int, items_read: int) -> None:
        message = f"cut off inside a list; {counted(items_read, 'item')} read"
        self._harvest.problem(self._path, line, message)

    def finish(self) -> None:
        if (untold := self._refused - _MOST_PROBLEMS) > 0:
            message = f"{counted(untold, 'more object')} could not be read"
            self._harvest.problem(self._path, None, message)

    def _problem(self, line: int, message: str) -> None:
        self._refused += 1
        if self._refused <= _MOST_PROBLEMS:
            self._harvest.problem(self._path, line, message)
