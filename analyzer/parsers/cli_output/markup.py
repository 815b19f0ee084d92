"""Remove the markup that tickets, chats and web pages put around pasted output."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile, zip_longest

from analyzer.parsers.cli_output.patterns import MARKDOWN_HEADER, OPENING_TAGS

# The start or the end of a code block, typed on a line of the output.
_FENCE = re.compile(r"^(\s*)`+(?=[A-Z$][^`]*`*$)|(?<=[^`\s])\s*```$|^([^`]*[^`\s])`$")
# What points at a line or a cell: an arrow, or bold type as Markdown and Jira write it.
_ARROW = re.compile(r"^(\s*)(?:[-=]+>+|>>+|→) ?|\s(?:<--|<==|<<<|←).*")
_BOLD = re.compile(r"(?<!\S)(\*\*?)(\w[^*]*)(?<!\s)\1(?!\S)")
_OPENING_TAGS = re.compile(OPENING_TAGS)
_CLOSING_TAGS = re.compile(r"(?:</code>)?</pre>.*")
_MARKDOWN_HEADER = re.compile(rf"\s*{MARKDOWN_HEADER}")
_MARKDOWN_RULE = re.compile(r"\s*\|[\s:|-]+")
_MARKDOWN_BORDER = re.compile(r"(?<!\\)\|")


def without_markup(lines: Iterable[str]) -> list[str]:
    """Return as many lines, as the terminal showed them."""
    plain = list(_without_html(lines))
    for start, line in enumerate(plain[:-1]):
        if _MARKDOWN_HEADER.match(line) and _MARKDOWN_RULE.fullmatch(plain[start + 1]):
            rows = (plain[index] for index in range(start + 2, len(plain)))
            header, *body = _aligned([line, *takewhile(_is_markdown_row, rows)])
            plain[start : start + 2 + len(body)] = ["", header, *body]
    return list(map(_without_marks, plain))


def _without_html(lines: Iterable[str]) -> Iterator[str]:
    is_inside = False
    for line in lines:
        opening = _OPENING_TAGS.match(line)
        if not opening and not is_inside:
            yield line
            continue
        text, closed = _CLOSING_TAGS.subn("", line[opening.end() if opening else 0 :])
        is_inside = not closed
        yield html.unescape(text)


def _is_markdown_row(line: str) -> bool:
    return line.lstrip().startswith("|")


def _aligned(rows: list[str]) -> list[str]:
    """Lay out Markdown rows as kubectl does, so that a blank cell keeps its place."""
    cells = [
        [_cell(text) for text in _MARKDOWN_BORDER.split(row.strip().removesuffix("|"))[1:]]
        for row in rows
    ]
    widths = [max(map(len, column)) + 3 for column in zip_longest(*cells, fillvalue="")]
    return ["".join(map(str.ljust, row, widths)) for row in cells]


def _cell(text: str) -> str:
    unescaped = re.sub(r"\\([|<>_])", r"\1", html.unescape(text))
    return _BOLD.sub(r"\2", unescaped).strip(" `")


def _without_marks(line: str) -> str:
    line = line.rstrip()
    line = _FENCE.sub(r"\1\2", line) if "`" in line else line
    line = _BOLD.sub(r"\2", line) if "*" in line else line
    return _ARROW.sub(r"\1", line).rstrip()
