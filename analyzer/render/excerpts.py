"""Choose the evidence that is shown: the main citations, and the lines around each."""

import re
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from analyzer.engine.result import Finding
from analyzer.render.quoting import shorten
from analyzer.schema.detection import Evidence

_MAX_CITED_LENGTH, _MAX_CONTEXT_LENGTH = 1200, 300
_COMPARED_LENGTH = 100
_MAX_CONTEXT_LINES = 12  # On each side.
_LEAST_FOLDED = 3
_NAME_OR_NUMBER = re.compile(r"\S*[\d/-]\S*")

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
