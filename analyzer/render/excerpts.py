"""Choose and shorten the evidence that is shown: citations, quotes and their context."""

import re
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from analyzer.engine.result import Finding
from analyzer.render.terminal import shorten
from analyzer.schema.detection import Evidence

_MAX_CITED_LENGTH, _MAX_CONTEXT_LENGTH = 1200, 300
_COMPARED_LENGTH = 100
_MAX_CONTEXT_LINES = 12  # On each side.
_LEAST_FOLDED = 3
_NAME_OR_NUMBER = re.compile(r"\S*[\d/-]\S*")
# What is left out of a long message, in this order: URLs' queries and paths, and ids.
_ABBREVIATIONS = (
    (re.compile(r'(://[^\s"?]{1,300})\?[^\s"]+'), r"\1?..."),
    (re.compile(r'(://[^\s"/]{1,100})/[^\s"]{20,300}(/[^\s"/]+)'), r"\1/...\2"),
    (re.compile(r"\b([0-9a-f]{8})[0-9a-f-]{24,}"), r"\1..."),
)

SHORT_EVIDENCE = 2
"""The rows of a finding's short form. Rules give the state first, and its cause second."""


class Line(NamedTuple):
    text: str
    is_cited: bool


def key_evidence(finding: Finding) -> list[Evidence]:
    """Return the citations, with one in place of several that differ only in names and numbers."""
    shown = []
    for _, run in groupby(finding.citations, lambda x: (x.label, _NAME_OR_NUMBER.sub("", x.note))):
        first, *others = alike = list(run)
        if len(alike) >= _LEAST_FOLDED:
            alike = [replace(first, note=f"{first.note} (and {len(others)} like it)")]
        shown += alike
    return shown


def shorten_error(message: str, characters: int) -> str:
    """Return a message of at most this length. Its end is kept, since that names the cause."""
    for pattern, replacement in _ABBREVIATIONS:
        if len(message) > characters:
            message = pattern.sub(replacement, message)
    return cut_in_middle(message, characters)


def cut_in_middle(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    start, end = text[: characters * 2 // 5], text[5 - characters * 3 // 5 :]
    # Drop the words that were split, unless they are long.
    return re.sub(r" \S{0,20}$", "", start) + " ... " + re.sub(r"^\S{0,20} ", "", end)


def excerpt(item: Evidence) -> list[Line]:
    """Return a cited line among its context lines."""
    cited = (item.text or "").strip()
    lines = [line.rstrip().expandtabs(4) for line in item.context]
    # A line that repeats may match twice; the cited one is the nearest to the middle.
    matches = [at for at, line in enumerate(item.context) if _is_cited(line, cited)]
    if not matches:
        return [*([_cited(cited)] if cited else []), *_context(lines[:_MAX_CONTEXT_LINES])]
    at = min(matches, key=lambda at: abs(at - len(lines) // 2))
    before, after = lines[:at][-_MAX_CONTEXT_LINES:], lines[at + 1 :][:_MAX_CONTEXT_LINES]
    shown = lines[at] if len(cited) <= len(lines[at]) <= _MAX_CITED_LENGTH else cited
    return [*_context(before), _cited(shown), *_context(after)]


def _is_cited(line: str, cited: str) -> bool:
    """Return whether this is the cited line. As context it may have been cut shorter."""
    return bool(cited) and cited[:_COMPARED_LENGTH] in line


def _cited(text: str) -> Line:
    return Line(shorten(text, _MAX_CITED_LENGTH), is_cited=True)


def _context(lines: list[str]) -> list[Line]:
    return [Line(shorten(line, _MAX_CONTEXT_LENGTH), is_cited=False) for line in lines]
