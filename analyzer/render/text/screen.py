"""Collect lines for a terminal, in which text from the input stays text."""

import shlex
import textwrap
from collections.abc import Iterable

import click

from analyzer.render.quoting import Place, place, safe

SEVERITY_COLOURS = {
    "critical": "red",
    "high": "red",
    "medium": "yellow",
    "low": "cyan",
    "info": "blue",
}
_LONGEST_IN_MARGIN = 40


class Screen:
    """Collects lines. Styles only repeat what the words say, so it reads without colour."""

    def __init__(self, width: int = 100, *, colour: bool = False) -> None:
        self.width = width
        self._colour = colour
        self._lines: list[str] = []
        self._footnotes: dict[str, int] = {}

    def styled(
        self, text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False
    ) -> str:
        """Return the text made safe and, if the screen has colour, styled."""
        text = safe(text)
        if not self._colour or not text or not (colour or bold or dim):
            return text
        return click.style(text, fg=colour, bold=bold or None, dim=dim or None)

    def put(self, *styled_parts: str) -> None:
        """Add a line as it is; each part must have been through `styled` or `safe`."""
        self._lines.append("".join(styled_parts).rstrip())

    def gap(self) -> None:
        """Add a blank line, unless there is one already."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self.paragraph(text, bold=True)

    def paragraph(
        self,
        text: str,
        *,
        lead: str = "",
        indent: str | None = None,
        margin: str = "",
        bold: bool = False,
    ) -> None:
        """Wrap `text` after `lead`, which is styled already, and put `margin` at the right edge.

        Further lines begin with `indent`, or else under the text's first word.
        """
        below_lead = " " * len(click.unstyle(lead))
        indent = below_lead if indent is None else indent
        # Names and addresses stay whole, so that they can be copied.
        lines = textwrap.wrap(
            safe(text),
            self.width,
            initial_indent=below_lead,
            subsequent_indent=" " * len(indent),
            break_long_words=False,
            break_on_hyphens=False,
        ) or [below_lead]
        margin = safe(margin)
        if margin and len(lines[-1]) + 2 + len(margin) > self.width:
            lines.append(" " * min(len(indent), max(0, self.width - len(margin) - 1)))
        for number, line in enumerate(lines):
            start = indent[: len(line)] if number else lead
            parts = [start, self.styled(line.lstrip(), bold=bold)]
            if number == len(lines) - 1:
                padding = " " * max(1, self.width - len(line) - len(margin))
                parts += [padding, self.styled(margin, dim=True)]
            self.put(*parts)

    def note(self, label: str, text: str, colour: str | None = None) -> None:
        """Add a paragraph such as `Problem: the file is cut off`."""
        self.paragraph(text, lead=self.styled(f"{label}: ", colour, bold=True), indent="  ")

    def table(self, rows: Iterable[Iterable[str]], *, header: bool = True) -> None:
        cells = [[safe(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for number, row in enumerate(cells):
            line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            self.put(self.styled(line.rstrip(), bold=header and number == 0))

    def cite(self, item: Place) -> str:
        """Return a citation for the margin, as `whystuck show` takes it, or a footnote's number."""
        citation = shlex.quote(place(item))
        if len(citation) <= _LONGEST_IN_MARGIN:
            return citation
        return f"[{self._footnotes.setdefault(citation, len(self._footnotes) + 1)}]"

    def finish(self) -> str:
        """Add the footnotes, and return all the lines."""
        if self._footnotes:
            self.gap()
            self.put(self.styled("Open a citation with `whystuck show`:", dim=True))
        for citation, number in self._footnotes.items():
            self.put(self.styled(f"[{number}] {citation}", dim=True))
        return "\n".join(self._lines).rstrip("\n") + "\n"
