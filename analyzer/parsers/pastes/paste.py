"""A paste as its readers share it: the lines, the command being read, and where rows go."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from analyzer.parsers.harvest import Harvest
from analyzer.parsers.pastes import ages
from analyzer.schema.table import Row, Table
from analyzer.sources.source import Origin

_MOST_PROBLEMS = 10
# No tool prints a longer row, and the bound keeps backtracking cheap.
_MOST_LINE_CHARS = 8192
_NAMESPACE = re.compile(r"\s(?:-n[ =]?|--namespace[ =])['\"]?([a-z0-9][a-z0-9-]*)")
_WATCH = re.compile(r"\s(?:-A?w|--watch(?:-only)?)\b")


class Paste:
    def __init__(
        self, path: str, origin: Origin, lines: Sequence[tuple[int, str]], harvest: Harvest
    ) -> None:
        self.path = path
        self.origin = origin
        self.harvest = harvest
        self.numbered = lines
        self.lines = [text[:_MOST_LINE_CHARS].rstrip() for _, text in lines]
        self.command = ""
        self.command_index = -1
        self.moment = origin.taken_at
        self.listing = origin.gather or path
        self._listings: Counter[str] = Counter()
        self._problems = 0

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def follows_command(self, index: int) -> bool:
        return index - self.command_index <= 2 and not any(
            self.lines[self.command_index + 1 : index]
        )

    @property
    def namespace(self) -> str | None:
        found = _NAMESPACE.search(self.command.partition("|")[0])
        return found[1] if found else self.origin.namespace

    @property
    def is_watch(self) -> bool:
        named_so = re.search(r"(?<![a-z])watch(?![a-z])", self.path.rpartition("/")[2])
        return bool(_WATCH.search(self.command.partition("|")[0]) or named_so)

    def start_listing(self, index: int, of: str) -> None:
        """A bundle is one moment, unless a file of it lists the same things twice."""
        self._listings[of] += 1
        gather = self.origin.gather if self._listings[of] == 1 else None
        self.listing = gather or f"{self.path}:{self.numbered[index][0]}"

    def add(self, table: Table, index: int, row: Row) -> None:
        seen = {
            "path": self.path,
            "line": self.numbered[index][0],
            "text": self.numbered[index][1][:_MOST_LINE_CHARS].strip(),
            "listing": self.listing,
            "seen_at": self.moment,
        }
        self.harvest.add(table, [{**seen, **row}])
        self.harvest.recognise(self.path, "paste")

    def problem(self, index: int, message: str) -> None:
        self._problems += 1
        if self._problems < _MOST_PROBLEMS:
            self.harvest.problem(self.path, self.numbered[index][0], message)
        elif self._problems == _MOST_PROBLEMS:
            last = f"{message}; later faults in this file are not listed"
            self.harvest.problem(self.path, self.numbered[index][0], last)

    def time_of(self, age: ages.Age | None) -> datetime | None:
        """The latest time that fits the age; the true one may be up to a step earlier."""
        if age is None or self.moment is None or age.seconds > 50 * 365 * 86400:
            return None
        return self.moment - timedelta(seconds=age.seconds)
