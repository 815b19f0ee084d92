"""Lines for a terminal, in which text from the input stays text."""

import textwrap
from collections.abc import Iterable

import click

SEVERITY_COLOURS = {
    "critical": "red",
    "high": "red",
    "medium": "yellow",
    "low": "cyan",
    "info": "blue",
}


def safe(text: str) -> str:
    """Return one line with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    spaced = text.replace("\t", " ").replace("\n", " ")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in spaced)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(0, width - 3)] + "..."


class Screen:
    """Collects lines. Styles only repeat what the words say, so it reads without colour."""

    def __init__(self, width: int = 100, *, colour: bool = False) -> None:
        self.width = width
        self._colour = colour
        self._lines: list[str] = []

    def styled(
        self, text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False
    ) -> str:
        text = safe(text)
        if not self._colour or not text or not (colour or bold or dim):
            return text
        return click.style(text, fg=colour, bold=bold or None, dim=dim or None)

    def put(self, *styled_parts: str) -> None:
        """Add a line as it is; each part must have been through `styled` or `safe`."""
        self._lines.append("".join(styled_parts).rstrip())

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def paragraph(
        self,
        text: str,
        *,
        lead: str = "",
        hang: int | None = None,
        margin: str = "",
        bold: bool = False,
    ) -> None:
        """Wrap `text` after `lead`, which is styled already. `margin` goes at the right edge."""
        lead_width = len(click.unstyle(lead))
        indent = lead_width if hang is None else hang
        lines = self._wrap(safe(text), lead_width, indent)
        margin = safe(margin)
        if margin and len(lines[-1]) + 2 + len(margin) > self.width:
            lines.append("")
        for number, line in enumerate(lines):
            words = self.styled(line.lstrip(), bold=bold)
            start = lead if number == 0 else " " * indent if line else ""
            is_last = number == len(lines) - 1
            padding = " " * max(1, self.width - len(line) - len(margin))
            self.put(start, words, *((padding, self.styled(margin, dim=True)) if is_last else ()))

    def note(self, label: str, text: str, colour: str | None = None) -> None:
        self.paragraph(text, lead=self.styled(f"{label}: ", colour, bold=True), hang=2)

    def table(self, rows: Iterable[Iterable[str]], *, header: bool = True) -> None:
        cells = [[safe(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for number, row in enumerate(cells):
            line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            self.put(self.styled(line.rstrip(), bold=header and number == 0))

    def text(self) -> str:
        return "\n".join(self._lines).rstrip("\n") + "\n"

    def _wrap(self, text: str, first: int, rest: int) -> list[str]:
        # Names and addresses stay whole, so that they can be copied.
        return textwrap.wrap(
            text,
            self.width,
            initial_indent=" " * first,
            subsequent_indent=" " * rest,
            break_long_words=False,
            break_on_hyphens=False,
        ) or [" " * first]
