"""A cited line among its neighbours, cut to what a reader can take in."""

from typing import NamedTuple

from analyzer.render.terminal import shorten
from analyzer.schema.detection import Evidence

_LONGEST_CITED, _LONGEST_NEIGHBOUR = 1200, 300
_TELLING_LENGTH = 100
_MOST_NEIGHBOURS = 12  # On each side.


class Line(NamedTuple):
    text: str
    is_cited: bool


def excerpt(item: Evidence) -> list[Line]:
    cited = (item.text or "").strip()
    lines = [line.rstrip().expandtabs(4) for line in item.context]
    # A line that repeats may match twice; the cited one is the nearest to the middle.
    matches = [at for at, line in enumerate(item.context) if _shows(line, cited)]
    if not matches:
        return [*([_cited(cited)] if cited else []), *_neighbours(lines[:_MOST_NEIGHBOURS])]
    at = min(matches, key=lambda at: abs(at - len(lines) // 2))
    before, after = lines[:at][-_MOST_NEIGHBOURS:], lines[at + 1 :][:_MOST_NEIGHBOURS]
    shown = lines[at] if len(cited) <= len(lines[at]) <= _LONGEST_CITED else cited
    return [*_neighbours(before), _cited(shown), *_neighbours(after)]


def _shows(line: str, cited: str) -> bool:
    """A line of context may have been cut shorter than the citation."""
    return bool(cited) and cited[:_TELLING_LENGTH] in line


def _cited(text: str) -> Line:
    return Line(shorten(text, _LONGEST_CITED), is_cited=True)


def _neighbours(lines: list[str]) -> list[Line]:
    return [Line(shorten(line, _LONGEST_NEIGHBOUR), is_cited=False) for line in lines]
