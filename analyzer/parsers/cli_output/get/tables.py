"""Find the tables of `kubectl get` in a paste, with or without their header."""

import re
from collections.abc import Iterator
from functools import lru_cache

from analyzer.kinds import MACHINES, Kind, Kinds
from analyzer.kinds.declaration import Cells
from analyzer.kinds.patterns import AGE, ISO_DATE, NAME
from analyzer.parsers.cli_output.get.body import TableBody
from analyzer.parsers.cli_output.get.columns import Columns, has_gaps, is_titles, titles_of
from analyzer.parsers.cli_output.get.events import DESCRIBED_EVENTS, LISTED_EVENTS
from analyzer.parsers.cli_output.get.layout import (
    TableLayout,
    custom_layout_of,
    has_header,
    layout_of,
)
from analyzer.parsers.cli_output.get.revisions import INSTALLER_PODS, REVISION_REASONS
from analyzer.parsers.cli_output.paste import Paste

_OWN_LAYOUTS = (LISTED_EVENTS, DESCRIBED_EVENTS, REVISION_REASONS, INSTALLER_PODS)
# Other readers take these: they are not rows of `objects`.
_NOT_OBJECTS = re.compile(r"(?:ev|events?|cs|componentstatus(?:es)?)(?:\..*)?", re.IGNORECASE)
_KIND_IN_NAME = re.compile(rf"\s*(?:{NAME}\s+)??([a-z][a-z0-9.-]*)/[a-z0-9]")
_HAS_TIME = re.compile(rf"(?:^|\s)(?:{AGE}|{ISO_DATE})(?:\s|$)")
_WAITING_MACHINE = re.compile(rf"\s*(?:{NAME}\s+)?(?=\S*-){NAME}\s+{AGE}")
_MAX_WAITING_MACHINES = 100  # In a row, before the first that shows what they are.


def read_table(paste: Paste, index: int) -> int | None:
    """Read a table that starts with its header."""
    header, first_row = paste.lines[index], index + 1
    if not is_titles(header):
        return None
    rest = paste.line(first_row)
    if rest and is_titles(f"{header} {rest}") and not _is_known_header(rest, paste.kinds):
        header, first_row = " ".join(f"{header} {rest}".split()), first_row + 1  # It was wrapped.
    for layout, is_certain in _candidates(paste, titles_of(header)[0], index, first_row):
        titles, offsets = titles_of(header, by_gaps=layout.knows_no_cells)
        if len(set(titles)) < len(titles):
            continue
        # Without patterns for its cells, any sentence would pass for a row that lost its spacing.
        needs_gaps = layout.knows_no_cells and has_gaps(header)
        body = TableBody(paste, layout, layout.columns(titles, {}, offsets, needs_gaps=needs_gaps))
        if is_certain or body.has_row_near(first_row):
            paste.has_output |= any(paste.kinds.named(x) is layout.kind for x in paste.asked.types)
            return body.read(index, first_row)
    paste.is_output_whole = False
    return None


def read_bare_rows(paste: Paste, index: int) -> int | None:
    """Read rows whose header `grep` or `--no-headers` removed."""
    if not (found := _bare_table_at(paste, index)):
        return None
    body = TableBody(paste, *found, is_another=lambda at: bool(_bare_table_at(paste, at)))
    return body.read(index, index)


def read_described_events(paste: Paste, header: int, shared: Cells) -> int:
    """Read the Events of a description. `shared` says what they are about."""
    titles, offsets = titles_of(paste.line(header).upper())
    if not {"REASON", "MESSAGE"} <= set(titles):
        return header
    columns = DESCRIBED_EVENTS.columns(titles, {}, offsets)
    return TableBody(paste, DESCRIBED_EVENTS, columns, shared).read(header, header + 1)


def _candidates(
    paste: Paste, titles: list[str], index: int, first_row: int
) -> Iterator[tuple[TableLayout, bool]]:
    """Yield the layouts to try, each with whether it is certain before any row has fitted."""
    for layout in _OWN_LAYOUTS:
        if layout.may_have(titles):
            yield layout, has_header(titles, layout.get.headers)
    if "NAME" not in titles:
        return
    by_header = _kinds_with_header(titles, paste.kinds)
    if named := _named_kind(paste, titles, index, first_row):
        get = named.get
        headers = [*get.headers, *get.shared_headers, *get.asked_headers]
        if has_header(titles, headers) or not headers:
            yield layout_of(named), bool(get.cells)
        elif not by_header:
            yield custom_layout_of(named), False
    yield from ((layout_of(kind), True) for kind in by_header)
    if not named:
        shared = (kind for kind in paste.kinds if has_header(titles, kind.get.shared_headers))
        yield from ((layout_of(kind), False) for kind in shared)


def _kinds_with_header(titles: list[str], kinds: Kinds) -> list[Kind]:
    """Return the best fit first. A DaemonSet has all the titles of a Deployment, and more."""
    fits = {
        kind: len(header.split())
        for kind in kinds
        for header in kind.get.headers
        if has_header(titles, [header])
    }
    return sorted(fits, key=lambda kind: -fits[kind])


def _named_kind(paste: Paste, titles: list[str], index: int, first_row: int) -> Kind | None:
    """Return the kind that the first row's name, or else the command, states."""
    before_name = titles.index("NAME")
    words = paste.line(first_row).split()
    if words[before_name:] and (prefix := _KIND_IN_NAME.match(words[before_name])):
        return paste.kinds.named(prefix[1])
    word = paste.asked.only_type if paste.asked.verb == "get" else None
    if not word or _NOT_OBJECTS.fullmatch(word):
        return None
    kind = paste.kinds.named(word)
    # Further down, the table may come from a command that was not pasted.
    is_its_header = has_header(titles, [*kind.get.headers, *kind.get.asked_headers])
    return kind if paste.follows_command(index) or is_its_header else None


def _is_known_header(line: str, kinds: Kinds) -> bool:
    titles = titles_of(line)[0]
    return any(layout.may_have(titles) for layout in _layouts(kinds))


def _bare_table_at(paste: Paste, index: int) -> tuple[TableLayout, Columns] | None:
    line = paste.lines[index]
    if not _HAS_TIME.search(line):
        return None
    return next((each for each in _bare_candidates(paste, index) if each[1].fit(line)), None)


def _bare_candidates(paste: Paste, index: int) -> Iterator[tuple[TableLayout, Columns]]:
    """Yield the layouts that a row without a header may have."""
    # One machine with a phase shows that its neighbours with only a name and an age are machines.
    ahead = paste.lines[index : index + _MAX_WAITING_MACHINES]
    first_other = next((line for line in ahead if not _WAITING_MACHINE.fullmatch(line)), "")
    for layout, columns in _certain_rows(paste.kinds):
        if layout.kind is not MACHINES:
            yield layout, columns
        elif columns.fit(first_other):
            yield layout, layout.columns(columns.titles)
    prefix = _KIND_IN_NAME.match(paste.lines[index])
    asked = paste.asked_kind if paste.asked.verb == "get" and paste.follows_command(index) else None
    if kind := (prefix and paste.kinds.declared(prefix[1])) or asked:
        layout = layout_of(kind)
        yield from ((layout, layout.columns(titles.split())) for titles in kind.get.usual)


@lru_cache(maxsize=4)
def _layouts(kinds: Kinds) -> list[TableLayout]:
    return [*_OWN_LAYOUTS, *map(layout_of, kinds)]


@lru_cache(maxsize=4)
def _certain_rows(kinds: Kinds) -> list[tuple[TableLayout, Columns]]:
    """Return the layouts whose rows can be told from any other line without a header."""
    return [
        (layout, layout.columns(titles.split(), stricter))
        for layout in _layouts(kinds)
        for titles, stricter in layout.get.headerless
    ]
