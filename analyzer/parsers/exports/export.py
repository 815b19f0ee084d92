"""One file that may be an export: its format, and where it can be divided."""

import re
from collections.abc import Iterable, Iterator

from analyzer.parsers.exports import detection
from analyzer.parsers.exports.line_damage import are_cut, find_wrap
from analyzer.sources import limits
from analyzer.sources.source import Block, Notes

PART_BYTES = 4 * limits.MIB
"""An export is rewritten in parts of about this size, so it need not fit in memory."""

_CHECKED_LINES = 200
_CLOCK = re.compile(r":\d\d:\d\d")
_ENTRY_STARTS = {
    "yaml": re.compile(rb"\n(?=---|- )"),
    "journal": re.compile(rb"\n(?=__CURSOR=|\S.{20,40} \[s=)"),
    "json": re.compile(rb"\n(?=[ \t]*\{)"),
    None: re.compile(rb"\n(?=\S)"),
}


class Export:
    """What a file's first lines show. `format` is None for plain lines of text."""

    def __init__(self, path: str, head: str) -> None:
        self.path = path
        self.head = head
        self.holds_objects = detection.holds_kubernetes_objects(head)
        self.format = None if self.holds_objects else detection.format_of(head)
        # Output with no time in it is no log, and a bundle has much of it.
        lines = head.split("\n", _CHECKED_LINES)[:-1] if _CLOCK.search(head) else []
        self.wrap = find_wrap(lines)
        self.has_cut_lines = not self.wrap and are_cut(lines)

    def needs_rewriting(self, data: bytes) -> bool:
        """Return True if this text of the file cannot be read as it is. Notes JSON in `format`."""
        if self.format:
            return True
        sample = detection.sample_lines(data)
        start = data[: limits.HEAD_BYTES].decode(errors="ignore")
        if not self.holds_objects and detection.is_json_export(start, sample):
            self.format = "json"
        return bool(self.format or self.wrap) or detection.needs_rewriting(sample)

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
