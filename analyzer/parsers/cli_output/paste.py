"""The state that the readers of a paste share: its lines, the last command and the time."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from analyzer.kinds import OBJECTS, Kind, Kinds
from analyzer.kinds.patterns import MASKED_NAME
from analyzer.parsers.cli_output.markup import without_markup
from analyzer.parsers.cli_output.repeated_lists import RepeatedLists
from analyzer.parsers.kubectl import Command, parse_command
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.table import Row, Table
from analyzer.sources.source import Origin

_MAX_PROBLEMS = 10
# No tool prints a longer row, and the bound keeps backtracking cheap.
_MAX_LINE_CHARS = 8192
ELLIPSIS = re.compile(r"\s*(?:\.{2,}|…+|[\[(<](?:\.\.\.|…|snip\w*)[\])>]|snip)\s*$", re.IGNORECASE)
"""A line that stands for lines that someone left out."""
_BEFORE_OUTPUT = re.compile(rf"$|```|Warning: |(?i:{ELLIPSIS.pattern})")
_SSH_HOST = re.compile(r"\bssh (?:-[a-zA-Z] ?\S+ )*(?:[\w.-]+@)?(\w[\w.-]*) |\bnode/(\w[\w.-]*) ")
_PROMPT_HOST = re.compile(r"\s*\[?[\w.-]+@(\w[\w.-]*)")
_MASKED_NAME = re.compile(MASKED_NAME)
_WATCH = re.compile(r"\s(?:-A?w|--watch(?:-only)?)\b")


class Paste:
    """One file's lines that are not log records. A reader refers to a line by its index here."""

    def __init__(
        self,
        path: str,
        origin: Origin,
        lines: Sequence[tuple[int, str]],
        builder: TableBuilder,
        kinds: Kinds,
    ) -> None:
        self.path = path
        self.origin = origin
        self.builder = builder
        self.kinds = kinds
        self.numbered = lines
        """The number of each line in the file, and its text as it stands there."""
        self.lines = without_markup(text[:_MAX_LINE_CHARS] for _, text in lines)
        """The text of each line as the terminal showed it."""
        self.command = ""
        self.command_index = -1
        self.has_output = False
        """Whether a table or a description has been read since the command."""
        self.is_output_whole = True
        """Whether none of that output was cut out, refused or replaced by an error."""
        self.searched_to = 0
        """No description without a head begins before this line."""
        self.moment = origin.taken_at
        """When the current output was printed, if that is known."""
        self.listing = origin.gather or path
        self.described_masks: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """For each kind, how often its descriptions have used each masked name."""
        self.repeated_lists = RepeatedLists()
        self._listings: Counter[str] = Counter()
        self._problems = 0

    def line(self, index: int) -> str:
        """Return a line, or an empty one past the end."""
        return self.lines[index] if index < len(self.lines) else ""

    def follows_command(self, index: int) -> bool:
        """Return True if only blank lines, dots and warnings stand between the command and here."""
        start = self.command_index + 1
        return index - start <= 3 and all(map(_BEFORE_OUTPUT.match, self.lines[start:index]))

    @property
    def asked(self) -> Command:
        """What the last command asked for."""
        return parse_command(self.command)

    @property
    def asked_kind(self) -> Kind | None:
        return self.kinds.named(word) if (word := self.asked.only_type) else None

    @property
    def namespace(self) -> str | None:
        return self.asked.namespace or self.origin.namespace

    @property
    def host(self) -> str | None:
        """The host on which the last command ran, from the command, its prompt or the path."""
        if remote := _SSH_HOST.search(self.command):
            return remote[1] or remote[2]
        prompt = _PROMPT_HOST.match(self.lines[self.command_index]) if self.command else None
        return prompt[1] if prompt and prompt[1] != "localhost" else self.origin.node

    @property
    def is_watch(self) -> bool:
        """Whether the rows were printed one by one, as their objects changed."""
        named_so = re.search(r"(?<![a-z])watch(?![a-z])", self.path.rpartition("/")[2])
        return bool(_WATCH.search(self.command.partition("|")[0]) or named_so)

    def start_listing(self, index: int, of: str) -> None:
        """Begin a listing. A bundle is one, unless a file of it lists the same things twice."""
        self._listings[of] += 1
        gather = self.origin.gather if self._listings[of] == 1 else None
        self.listing = gather or f"{self.path}:{self.numbered[index][0]}"

    def add(self, table: Table, index: int, row: Row) -> None:
        """Add a row that cites this line, in the current listing."""
        seen = {
            "path": self.path,
            "line": self.numbered[index][0],
            "text": self.numbered[index][1][:_MAX_LINE_CHARS].strip(),
            "listing": self.listing,
            "seen_at": self.moment,
        }
        row = {**seen, **row}
        self.builder.add(table, [row])
        if table is OBJECTS and row.get("name"):
            self.repeated_lists.add(row)
        self.recognise()

    def recognise(self) -> None:
        """Record that the file holds command output. An empty list is an answer too."""
        self.builder.recognise(self.path, "paste")

    def problem(self, index: int, message: str) -> None:
        """Report a line that could not be read."""
        self._problems += 1
        self.is_output_whole = False
        if self._problems == _MAX_PROBLEMS:
            message += "; later faults in this file are not listed"
        if self._problems <= _MAX_PROBLEMS:
            self.builder.problem(self.path, self.numbered[index][0], message)


def distinct_name(name: str, uses: Counter[str]) -> str:
    """Keep apart the objects behind one masked name, by numbering its later uses: `<node>#2`."""
    if _MASKED_NAME.fullmatch(name):
        uses[name] += 1
    return f"{name}#{uses[name]}" if uses[name] > 1 else name
