"""Find the tables of `oc get` in a paste, with or without their header, and read their rows."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from analyzer.parsers.pastes.columns import AmbiguousRowError, Cells, Columns, titles_of
from analyzer.parsers.pastes.layouts import DESCRIBED_EVENTS, LAYOUTS, MACHINES, NODES, Layout
from analyzer.parsers.pastes.paste import Paste
from analyzer.parsers.pastes.patterns import AGE, ISO_DATE, NAME
from analyzer.parsers.pastes.prompts import is_prompt

_HAS_TIME = re.compile(rf"(?:^|\s)(?:{AGE}|{ISO_DATE})(?:\s|$)")
# What is left of a row: a generated name or an age first, a gap, or an age among several words.
_DAMAGED_ROW = re.compile(
    rf"\s*(?:(?=\S*[-0-9]){NAME}(?:\s+\S+){{0,8}}$|{AGE}\s|{NAME}(?:\t|\s{{3}})"
    rf"|{NAME}\s+(?:{AGE}\s|\S+\s.*\b{AGE}(?:\s|$)))"
)
_FILLER = re.compile(r"\s*(?:[.…]{1,3}|\[\.\.\.\]|<?snip>?|[-= ]+|)", re.IGNORECASE)
_WAITING_MACHINE = re.compile(rf"\s*(?:{NAME}\s+)?(?=\S*-){NAME}\s+{AGE}")
# A message can wrap or hold line ends, so a table goes on if a row follows within this many lines.
_MOST_STRAY_LINES = 3


def read_table(paste: Paste, index: int) -> int | None:
    titled = titles_of(paste.lines[index])
    titles = [title for title, _ in titled]
    if not titles or not (layout := _layout_of(titles, paste)):
        return None
    columns = _columns(layout, titles, {}, [offset for _, offset in titled])
    # Namespaces, and much else, have these three titles too.
    if titles == ["NAME", "STATUS", "AGE"] and not _row_follows(paste, index + 1, columns):
        return None
    return _read_rows(paste, index, index + 1, layout, columns)


def read_bare_rows(paste: Paste, index: int) -> int | None:
    """Rows whose header `grep` or `--no-headers` removed."""
    if not _HAS_TIME.search(paste.lines[index]):
        return None
    for layout, columns in _bare_candidates(paste, index):
        if _cells(columns, paste.lines[index]):
            return _read_rows(paste, index, index, layout, columns, is_bare=True)
    return None


def read_described_events(paste: Paste, header: int, subject: str, namespace: str) -> int:
    """The Events of a description, whose rows do not repeat what they are about."""
    titled = titles_of(paste.line(header).upper())
    titles = [title for title, _ in titled]
    if not {"REASON", "MESSAGE"} <= set(titles):
        return header
    columns = _columns(DESCRIBED_EVENTS, titles, {}, [offset for _, offset in titled])
    known: Cells = {"OBJECT": subject, "NAMESPACE": namespace}
    return _read_rows(paste, header, header + 1, DESCRIBED_EVENTS, columns, known=known)


def _read_rows(
    paste: Paste,
    start: int,
    index: int,
    layout: Layout,
    columns: Columns,
    *,
    is_bare: bool = False,
    known: Cells | None = None,
) -> int:
    """Read from `index` to the end of the table. `known` adds cells that all its rows share."""
    paste.start_listing(start, layout.subject)
    moment = paste.moment
    if paste.is_watch:  # Each row was printed at a moment of its own.
        paste.moment = None
    while index < len(paste.lines):
        try:
            cells = columns.split(paste.lines[index]) if paste.lines[index] else None
        except AmbiguousRowError:
            cause = "its columns no longer line up, so it is unclear which cells were blank"
            _leave_out(paste, index, layout, cause)
        else:
            if cells:
                for table, row in layout.rows({**cells, **(known or {})}, paste):
                    paste.add(table, index, row)
            elif not _passes_over(paste, index, layout, columns, is_bare):
                break
        index += 1
    paste.moment = moment
    return index


def _passes_over(paste: Paste, index: int, layout: Layout, columns: Columns, is_bare: bool) -> bool:
    """Whether a line that is no row is still inside the table; a damaged row is a problem."""
    line = paste.lines[index]
    if _ends_tables(line):
        return False
    if "SINCE" in columns.titles and re.fullmatch(rf"\s*{NAME}", line):
        return True  # An operator that has not reported yet.
    goes_on = _row_follows(paste, index + 1, columns)
    if _FILLER.fullmatch(line):
        return goes_on
    if is_bare and not goes_on and any(_cells(c, line) for _, c in _bare_candidates(paste, index)):
        return False
    # Only a message can hold a line end, so elsewhere all that is between two rows was a row.
    if _DAMAGED_ROW.match(line) or (goes_on and "MESSAGE" not in columns.titles):
        cause = "it does not fit the columns; it may be cut off, wrapped or edited"
        _leave_out(paste, index, layout, cause)
        return True
    return goes_on


def _leave_out(paste: Paste, index: int, layout: Layout, cause: str) -> None:
    paste.problem(index, f"a row of this table of {layout.subject} was left out: {cause}")


def _ends_tables(line: str) -> bool:
    return bool(
        line.lstrip().startswith(("```", "~~~", "Name:", "apiVersion:", "{"))
        or is_prompt(line)
        or titles_of(line)
    )


def _row_follows(paste: Paste, index: int, columns: Columns) -> bool:
    for line in paste.lines[index : index + _MOST_STRAY_LINES]:
        if _ends_tables(line):
            return False
        if _cells(columns, line):
            return True
        if not _FILLER.fullmatch(line) and not paste.lines[index - 1]:
            return False  # Prose after a blank line introduces something else.
    return False


def _cells(columns: Columns, line: str) -> Cells | None:
    try:
        return columns.split(line) if line else None
    except AmbiguousRowError:
        return None


def _layout_of(titles: list[str], paste: Paste) -> Layout | None:
    present = set(titles)
    if len(present) < len(titles):
        return None
    for layout in LAYOUTS:
        if any(present.issuperset(marks.split()) for marks in layout.marks):
            # Only nodes have these titles and no others but the ones that `-o wide` adds.
            is_other = (
                layout is NODES and "ROLES" not in present and titles[:2] != ["NAME", "STATUS"]
            )
            return None if is_other else layout
    return MACHINES if {"NAME", "PHASE"} <= present and _is_asked_for(MACHINES, paste) else None


def _is_asked_for(layout: Layout, paste: Paste) -> bool:
    return bool(re.search(rf"\bget\s(?:[^|]*\s)?{layout.resource}(?:\s|$)", paste.command))


def _bare_candidates(paste: Paste, index: int) -> Iterator[tuple[Layout, Columns]]:
    for layout, columns in _certain_rows():
        if layout is not MACHINES:
            yield layout, columns
        elif _cells(columns, _first_with_phase(paste, index)):
            # One row with a phase vouches for its neighbours that have only a name and an age.
            yield layout, _columns(layout, list(columns.titles), {})
    for layout in LAYOUTS:
        if layout.usual and paste.follows_command(index) and _is_asked_for(layout, paste):
            yield from ((layout, _columns(layout, titles.split(), {})) for titles in layout.usual)


def _first_with_phase(paste: Paste, index: int) -> str:
    ahead = paste.lines[index : index + 200]
    return next((line for line in ahead if not _WAITING_MACHINE.fullmatch(line)), "")


@cache
def _certain_rows() -> list[tuple[Layout, Columns]]:
    return [
        (layout, _columns(layout, titles.split(), stricter))
        for layout in LAYOUTS
        for titles, stricter in layout.bare
    ]


def _columns(
    layout: Layout, titles: list[str], stricter: Mapping[str, str], offsets: list[int] | None = None
) -> Columns:
    needed = frozenset(layout.needed.split())
    return Columns(titles, {**layout.forms, **stricter}, needed, layout.fits, offsets or ())
