"""An export's format, and where it can be divided."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from analyzer.parsers.exports.file_formats import Format
from analyzer.parsers.exports.line_damage import Wrap
from analyzer.sources import limits
from analyzer.sources.source import Block, Notes

PART_BYTES = 4 * limits.MIB
"""An export is rewritten in parts of about this size, so it need not fit in memory."""

_ENTRY_STARTS = {
    "yaml": re.compile(rb"\n(?=---|- )"),
    "journal": re.compile(rb"\n(?=__CURSOR=|\S.{20,40} \[s=)"),
    "json": re.compile(rb"\n(?=[ \t]*\{)"),
    None: re.compile(rb"\n(?=\S)"),
}


@dataclass(frozen=True)
class Export:
    """A file that needs rewriting."""

    path: str
    head: str
    format: Format | None
    """None for plain lines of text."""
    wrap: Wrap | None

    def parts(self, blocks: Iterable[Block], notes: Notes) -> Iterator[Block]:
        """Regroup the blocks so that no entry is divided."""
        line, held = 0, b""
        for block in blocks:
            line, held = line or block.first_line, held + block.data
            while len(held) > PART_BYTES and (end := self._part_end(held)) < len(held):
                part, held = Block(line, held[:end]), held[end:]
                line += part.line_count
                yield part
        if self.format == "json" and self.head.startswith(("{", "[{", "[\n")) and _is_cut_off(held):
            notes.problem(self.path, None, "cut off; what came before the cut was read")
        yield Block(line, held)

    def _part_end(self, data: bytes) -> int:
        """Return where the first entry after `PART_BYTES` starts, or a line a little further on."""
        end = data.index(b"\n", PART_BYTES) + 1
        limit = min(len(data), end + limits.MIB)
        if self.format == "csv":
            quotes = data.count(b'"', 0, end)
            while quotes % 2 and end < limit:  # Inside a cell of several lines.
                start, end = end, data.index(b"\n", end) + 1
                quotes += data.count(b'"', start, end)
            return end
        entry = _ENTRY_STARTS[self.format].search(data, end - 1, limit)
        return entry.end() if entry else data.index(b"\n", limit - 1) + 1


def _is_cut_off(json: bytes) -> bool:
    last_line = json.rstrip().rpartition(b"\n")[2]
    return last_line.startswith((b" ", b"\t")) or (
        last_line.startswith((b"{", b"[")) and not last_line.endswith((b"}", b"]"))
    )
