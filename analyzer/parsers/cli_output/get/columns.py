"""Split a table's rows into cells: by position, and by content once the spacing is lost."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from analyzer.kinds.declaration import Cells

_HEADER = re.compile(r"\s*[A-Z][A-Z0-9_.-]+(?:\s+[A-Z][A-Z0-9_().:/%-]*)+")
_SPACED_TITLES = (
    "LAST SEEN|FIRST SEEN|NOMINATED NODE|READINESS GATES|MIN AVAILABLE|MAX UNAVAILABLE"
    "|ALLOWED DISRUPTIONS|CREATED AT|NODE NAME|ACCESS MODES|RECLAIM POLICY|NODE SELECTOR"
    "|TRIGGERED BY"
)
_TITLE = re.compile(rf"{_SPACED_TITLES}|\S+")
_GAPPED_TITLE = re.compile(r"\S+(?: \S+)*")
_GAP = re.compile(r"\s*\t\s*|\s{2,}")
# What people write after a row: an arrow, a comment or the end of a tag.
_REMARK = re.compile(r"(?:</(?:pre|code|b)>|\s(?:<[-=<]|←|#|//|\([A-Za-z]).*)$")
_BLANKS = ("", "<none>", "<nil>")
# An event's message could swallow these. They count as blank only if what follows cannot be one.
_SELDOM_BLANK = ("TYPE", "REASON", "SUBOBJECT", "SUBOBJECTPATH", "SOURCE", "FROM")
# Each column that may be blank doubles the ways to read a row that has lost its spacing.
_MAX_COLUMNS = 24


class AmbiguousRowError(Exception):
    """A row that lost its spacing fits the columns in more than one way."""


def is_titles(line: str) -> bool:
    """Return True for a line of capitals, as a table's header is."""
    return bool(_HEADER.fullmatch(line))


def has_gaps(line: str) -> bool:
    """Return True if the line has kept a tab or a run of spaces between its cells."""
    return bool(_GAP.search(line.strip()))


def titles_of(line: str, *, by_gaps: bool = False) -> tuple[list[str], list[int]]:
    """Return the titles of a header line, without spaces or dashes, and their offsets.

    Only the gaps can tell where the titles of an unknown table end.
    """
    title = _GAPPED_TITLE if by_gaps and has_gaps(line) else _TITLE
    found = list(title.finditer(line.expandtabs())) if is_titles(line) else []
    if len(found) > _MAX_COLUMNS:
        return [], []
    return [re.sub("[ _-]", "", each[0]) for each in found], [each.start() for each in found]


class Columns:
    """The columns of one table. `patterns` has a pattern for the cells of each known title.

    Checking every cell against its pattern is what keeps a shifted row from being misread.
    """

    def __init__(
        self,
        titles: Sequence[str],
        patterns: Mapping[str, str],
        unused: Sequence[str],
        fits: Callable[[Cells], bool],
        offsets: Sequence[int] = (),
        *,
        needs_gaps: bool = False,
    ) -> None:
        self.titles = titles
        self._needed = [title for title in titles if title not in unused]
        self._fits = fits
        self._offsets = offsets
        self._needs_gaps = needs_gaps
        self._patterns = [re.compile(patterns.get(title, r"\S+")) for title in titles]
        self._checks = [re.compile(patterns.get(title, ".*")) for title in titles]

    def split(self, line: str) -> Cells | None:
        """Return the row's cells, or None if the line is no row of this table."""
        if cells := self._split(line):
            return cells
        remark = _REMARK.search(line)
        return self._split(line[: remark.start()]) if remark else None

    def _split(self, line: str) -> Cells | None:
        if len(line.split(maxsplit=1)) < 2:
            return None
        cells = self._by_position(line.expandtabs()) or self._by_gaps(line)
        if not cells and not self._needs_gaps:
            cells = self._by_content(line)
        return cells if cells and self._fits(cells) else None

    def fit(self, line: str) -> Cells | None:
        """Return the same as `split`, but None for an ambiguous row."""
        try:
            return self.split(line)
        except AmbiguousRowError:
            return None

    def is_aligned(self, line: str) -> bool:
        """Return True if each cell of the line starts under its title."""
        return self._by_position(line.expandtabs()) is not None

    def _by_position(self, line: str) -> Cells | None:
        if not self._offsets or line[: self._offsets[0]].strip():
            return None
        cells = []
        for start, end in zip(self._offsets, [*self._offsets[1:], None], strict=True):
            cell = line[start:end].rstrip()
            # `oc` starts each cell under its title, and leaves at least two spaces before it.
            if cell and (cell[0] == " " or line[max(start - 2, 0) : start].strip()):
                return None
            cells.append(cell)
        return self._checked(cells)

    def _by_gaps(self, line: str) -> Cells | None:
        cells = _GAP.split(line.strip(), maxsplit=len(self.titles) - 1)
        return self._checked(cells) if len(cells) == len(self.titles) else None

    def _checked(self, cells: list[str]) -> Cells | None:
        for check, cell in zip(self._checks, cells, strict=True):
            if not check.fullmatch(cell):
                return None
        return self._named(cells)

    def _by_content(self, line: str) -> Cells | None:
        words = " " + " ".join(line.split())
        leftmost, rightmost = self._row_patterns
        if not (left := leftmost.fullmatch(words)) or not (right := rightmost.fullmatch(words)):
            return None
        cells, other = self._named(left.groups("")), self._named(right.groups(""))
        if not self._fits(cells):
            return other
        if any(cells[title] != other[title] for title in self._needed):
            raise AmbiguousRowError
        return cells

    @cached_property
    def _row_patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """Patterns for a row with its blank cells as far right as possible, and as far left."""

        def cell(title: str, pattern: re.Pattern[str], optional: str) -> str:
            group = f"(?: ({pattern.pattern}))"
            if not pattern.fullmatch(""):
                return group
            return group + ("?" if title in _SELDOM_BLANK else optional)

        columns = list(zip(self.titles, self._patterns, strict=True))
        greedy, lazy = ("".join(cell(*each, mark) for each in columns) for mark in ("?", "??"))
        return re.compile(greedy), re.compile(lazy)

    def _named(self, cells: Sequence[str]) -> Cells:
        named = zip(self.titles, cells, strict=True)
        return {title: None if cell in _BLANKS else cell for title, cell in named}
