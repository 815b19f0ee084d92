"""Citations on the text screen. Each can be pasted into `whystuck show`."""

import shlex

from analyzer.render.phrases import Place, place
from analyzer.render.terminal import Screen

_LONGEST_IN_MARGIN = 40


class Footnotes:
    """A short citation stands in the margin, and a long one in a numbered footnote."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def cite(self, item: Place) -> str:
        citation = shlex.quote(place(item))
        if len(citation) <= _LONGEST_IN_MARGIN:
            return citation
        return f"[{self._numbers.setdefault(citation, len(self._numbers) + 1)}]"

    def write(self, screen: Screen) -> None:
        if self._numbers:
            screen.gap()
            screen.put(screen.styled("Open a citation with `whystuck show`:", dim=True))
        for citation, number in self._numbers.items():
            screen.put(screen.styled(f"[{number}] {citation}", dim=True))
