"""Find the tables of `oc get` in a paste, with or without their header."""

import re
from collections.abc import Iterator
from functools import cache

from analyzer.parsers.pastes.columns import Cells, Columns, is_titles, titles_of
from analyzer.parsers.pastes.layout import Layout
from analyzer.parsers.pastes.layouts import DESCRIBED_EVENTS, LAYOUTS, MACHINES
from analyzer.parsers.pastes.paste import Paste
from analyzer.parsers.pastes.patterns import AGE, ISO_DATE, NAME
from analyzer.parsers.pastes.table_body import TableBody

_HAS_TIME = re.compile(rf"(?:^|\s)(?:{AGE}|{ISO_DATE})(?:\s|$)")
_WAITING_MACHINE = re.compile(rf"\s*(?:{NAME}\s+)?(?=\S*-){NAME}\s+{AGE}")
_MOST_WAITING_MACHINES = 100  # In a row, before the first that shows what they are.


def read_table(paste: Paste, index: int) -> int | None:
    header, first_row = paste.lines[index], index + 1
    if not is_titles(header):
        return None
    rest = paste.line(first_row)
    if rest and is_titles(f"{header} {rest}") and not _layout_of(titles_of(rest)[0], paste):
        header, first_row = " ".join(f"{header} {rest}".split()), first_row + 1  # It was wrapped.
    titles, offsets = titles_of(header)
    if not (layout := _layout_of(titles, paste)):
        return None
    body = TableBody(paste, layout, layout.columns(titles, {}, offsets))
    # Namespaces, volumes and much else have the titles that nodes had in old clients.
    if not layout.is_distinct(titles) and not body.has_row_near(first_row):
        return None
    return body.read(index, first_row)


def read_bare_rows(paste: Paste, index: int) -> int | None:
    """Rows whose header `grep` or `--no-headers` removed."""
    if not (found := _bare_table_at(paste, index)):
        return None
    body = TableBody(paste, *found, is_another=lambda at: bool(_bare_table_at(paste, at)))
    return body.read(index, index)


def read_described_events(paste: Paste, header: int, subject: str, namespace: str) -> int:
    """The Events of a description, whose rows do not repeat what they are about."""
    titles, offsets = titles_of(paste.line(header).upper())
    if not {"REASON", "MESSAGE"} <= set(titles):
        return header
    shared: Cells = {"OBJECT": subject, "NAMESPACE": namespace}
    columns = DESCRIBED_EVENTS.columns(titles, {}, offsets)
    return TableBody(paste, DESCRIBED_EVENTS, columns, shared).read(header, header + 1)


def _layout_of(titles: list[str], paste: Paste) -> Layout | None:
    if len(set(titles)) < len(titles):
        return None
    for layout in LAYOUTS:
        if layout.may_have(titles):
            return layout
    return MACHINES if {"NAME", "PHASE"} <= set(titles) and _is_asked_for(MACHINES, paste) else None


def _is_asked_for(layout: Layout, paste: Paste) -> bool:
    return bool(re.search(rf"\bget\s(?:[^|]*\s)?{layout.resource}(?:\s|$)", paste.command))


def _bare_table_at(paste: Paste, index: int) -> tuple[Layout, Columns] | None:
    line = paste.lines[index]
    if not _HAS_TIME.search(line):
        return None
    return next((each for each in _bare_candidates(paste, index) if each[1].fit(line)), None)


def _bare_candidates(paste: Paste, index: int) -> Iterator[tuple[Layout, Columns]]:
    # One machine with a phase vouches for its neighbours that have only a name and an age.
    ahead = paste.lines[index : index + _MOST_WAITING_MACHINES]
    telling = next((line for line in ahead if not _WAITING_MACHINE.fullmatch(line)), "")
    for layout, columns in _certain_rows():
        if layout is not MACHINES:
            yield layout, columns
        elif columns.fit(telling):
            yield layout, layout.columns(columns.titles, {})
    if paste.follows_command(index):
        for layout in LAYOUTS:
            if _is_asked_for(layout, paste):
                yield from ((layout, layout.columns(each.split(), {})) for each in layout.usual)


@cache
def _certain_rows() -> list[tuple[Layout, Columns]]:
    return [
        (layout, layout.columns(titles.split(), stricter))
        for layout in LAYOUTS
        for titles, stricter in layout.bare
    ]
