"""Walk down the rows of a table, and tell its end from a damaged row."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from analyzer.kinds.declaration import Cells
from analyzer.kinds.patterns import AGE, NAME
from analyzer.parsers.cli_output.get.columns import AmbiguousRowError, Columns, is_titles
from analyzer.parsers.cli_output.get.layout import TableLayout
from analyzer.parsers.cli_output.paste import ELLIPSIS, Paste, distinct_name
from analyzer.parsers.cli_output.prompts import is_prompt

# What is left of a row: a generated name or an age first, a gap, or an age among several words.
_DAMAGED_ROW = re.compile(
    rf"\s*(?:(?=\S*[-0-9]){NAME}(?:\s+\S+){{0,8}}$|{AGE}\s|{NAME}(?:\t|\s{{3}})"
    rf"|{NAME}\s+(?:{AGE}\s|\S+\s.*(?<![\w.]){AGE}(?:\s|$))"
    rf"|(?>\S.*?\s\s+\S).*\s\s{AGE}(?:\s|$))"
)
_ONLY_A_NAME = re.compile(rf"\s*{NAME}")
_FILLER = re.compile(rf"{ELLIPSIS.pattern}|[-=\s.]*", re.IGNORECASE)
# A message can wrap or hold line ends, so a table goes on if a row follows within this many lines.
_MAX_STRAY_LINES = 3
_ROWS_PER_BATCH = 500

_AMBIGUOUS = "its columns no longer line up, so it is unclear which cells were blank"
_UNFIT = "it does not fit the columns; it may be cut off, wrapped or edited"


@dataclass
class TableBody:
    """Reads the rows of one table into a paste's tables."""

    paste: Paste
    layout: TableLayout
    columns: Columns
    shared: Cells = field(default_factory=dict)
    """Cells that belong to every row."""
    is_another: Callable[[int], bool] = lambda _: False
    """Whether a line starts another table without a header."""
    _masks: Counter[str] = field(default_factory=Counter)
    _pending: dict[int, Cells] = field(default_factory=dict)

    def read(self, start: int, first_row: int) -> int:
        """Read the table that begins at `start`; return the index of the line after it."""
        paste, index = self.paste, first_row
        paste.start_listing(start, self.layout.subject)
        moment = paste.moment
        if paste.is_watch:  # Each row was printed at a moment of its own.
            paste.moment = None
        while index < len(paste.lines) and (lines_taken := self._read_line(index)):
            index += lines_taken
        self._add_pending()
        paste.moment = moment
        # A row that looked like a log's line is not among the paste's lines.
        last = min(index, len(paste.lines)) - 1
        paste.is_output_whole &= paste.numbered[last][0] - paste.numbered[start][0] == last - start
        return index

    def has_row_near(self, index: int) -> bool:
        """Return True if one of the next few lines is a row of this table."""
        for line in self.paste.lines[index : index + _MAX_STRAY_LINES]:
            if self.columns.fit(line):
                return True
            # Prose after a blank line introduces something else.
            if _ends_tables(line) or not (_FILLER.fullmatch(line) or self.paste.lines[index - 1]):
                return False
        return False

    def _read_line(self, index: int) -> int:
        """Return how many lines were taken, which is 0 at the end of the table."""
        try:
            cells = self.columns.split(self.paste.lines[index])
        except AmbiguousRowError:
            self._leave_out(index, _AMBIGUOUS)
            return 1
        if not cells:
            return self._read_misfit(index)
        self._add(index, cells)
        return 1

    def _read_misfit(self, index: int) -> int:
        """Deal with a line that is no whole row, and return how many lines were taken."""
        line = self.paste.lines[index]
        if _ends_tables(line):
            return 0
        if ELLIPSIS.match(line):
            self.paste.is_output_whole = False
        if "SINCE" in self.columns.titles and _ONLY_A_NAME.fullmatch(line):
            return 1  # An operator that has not reported yet.
        goes_on = self.has_row_near(index + 1)
        if _FILLER.fullmatch(line) or (not goes_on and self.is_another(index)):
            return int(goes_on)
        if _DAMAGED_ROW.match(line):
            return self._read_damaged(index)
        # Only a message can hold a line end, so elsewhere all that is between two rows was a row.
        if goes_on and "MESSAGE" not in self.columns.titles:
            self._leave_out(index, _UNFIT)
        return int(goes_on)

    def _read_damaged(self, index: int) -> int:
        """Join a wrapped row. Its end, `us-east-2a  8m`, must not pass for a machine."""
        line, rest = self.paste.lines[index], self.paste.line(index + 1)
        may_be_its_end = rest and not _ends_tables(rest) and not self.columns.is_aligned(rest)
        joined = self.columns.fit(f"{line} {rest}") if may_be_its_end else None
        alone = self.columns.fit(rest) if may_be_its_end else None
        if joined and (not alone or all(joined.values())):
            self._add(index, joined)
            return 2
        self._leave_out(index, _UNFIT)
        if alone and "PHASE" in alone and not alone["PHASE"]:
            self._leave_out(index + 1, "it may be the end of the row above")
            return 2
        return 1

    def _add(self, index: int, cells: Cells) -> None:
        if (name := cells.get("NAME")) and not self.paste.is_watch:
            cells = {**cells, "NAME": distinct_name(name, self._masks)}
        self._pending[index] = {**cells, **self.shared}
        if len(self._pending) == _ROWS_PER_BATCH:
            self._add_pending()

    def _add_pending(self) -> None:
        if self._pending:
            for table, index, row in self.layout.rows(self._pending, self.paste):
                self.paste.add(table, index, row)
        self._pending = {}

    def _leave_out(self, index: int, cause: str) -> None:
        message = f"a row of this table of {self.layout.subject} was left out: {cause}"
        self.paste.problem(index, message)


def _ends_tables(line: str) -> bool:
    opens_more = line.lstrip().startswith(("```", "~~~", "Name:", "apiVersion:", "{"))
    return opens_more or is_prompt(line) or is_titles(line)
