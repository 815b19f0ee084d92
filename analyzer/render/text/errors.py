"""Write the errors: a few on the first screen, or all for `whystuck errors`."""

import textwrap
from collections.abc import Sequence

from analyzer.engine.result import ErrorEntry, Result
from analyzer.render.errors import error_quote, error_summary, unexplained_title
from analyzer.render.phrases import reading_sentence
from analyzer.render.text.screen import Screen

_MOST_UNEXPLAINED, _MOST_OTHERS = 20, 5  # Under each title
_INDENT = " " * 4


def render_error_list(result: Result, screen: Screen, *, everything: bool) -> str:
    """Return the screen of `whystuck errors`."""
    screen.paragraph(reading_sentence(result))
    write_errors(screen, result, everything=everything)
    if not result.errors:
        screen.paragraph("No error lines and no Warning events were found.")
    return screen.finish()


def write_errors(screen: Screen, result: Result, *, everything: bool) -> None:
    """Write the unexplained errors, those that a finding covers, and the harmless ones."""
    covered = [each for each in result.errors if each.covered_by]
    harmless = [each for each in result.errors if each.benign and not each.covered_by]
    unexplained = [each for each in result.errors if not (each.benign or each.covered_by)]
    left_out = result.counts.errors
    for title, entries, most in (
        ("Errors that no rule explains:", unexplained, _MOST_UNEXPLAINED),
        ("Errors that a finding covers:", covered, _MOST_OTHERS),
        ("Usually harmless:", harmless, _MOST_OTHERS),
    ):
        if entries:
            screen.heading(title)
        for entry in entries if everything else entries[:most]:
            _write(screen, entry, error_summary(entry), lines=12 if everything else 4)
            left_out -= 1
    if left_out:
        screen.gap()
        screen.paragraph(f"{left_out:,} more: `whystuck errors --all` lists them.")


def write_unexplained(screen: Screen, entries: Sequence[ErrorEntry], total: int) -> None:
    """Write the first screen's few errors, of a `total` that the case has."""
    if not entries:
        return
    screen.heading(unexplained_title(entries))
    for entry in entries:
        summary = error_summary(entry, brief=True)
        _write(screen, entry, summary, lines=3 if entry.lead else 2)
    if more := total - len(entries):
        screen.put(screen.styled(f"  `whystuck errors` lists {more:,} more.", dim=True))


def _write(screen: Screen, entry: ErrorEntry, summary: str, *, lines: int) -> None:
    """Write an error's summary, and as much of its message as fits into `lines`."""
    screen.paragraph(summary, lead="  ", margin=screen.cite(entry), bold=entry.lead)
    width = screen.width - len(_INDENT)
    # Wrapping leaves lines partly empty, so take the longest quote that fits.
    for characters in range(lines * width, 0, -10):
        wrapped = textwrap.wrap(error_quote(entry, characters), width, break_on_hyphens=False)
        if len(wrapped) <= lines:
            break
    for line in wrapped:
        screen.put(_INDENT, screen.styled(line, "cyan"))
    if entry.benign:
        screen.paragraph(f"({entry.benign})", lead=_INDENT)
