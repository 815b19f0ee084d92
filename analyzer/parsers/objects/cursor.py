"""A window that moves over the blocks of a file and keeps count of lines."""

import re
from collections.abc import Iterator

from analyzer.sources.source import Block

# etcd stores no object above 1.5 MiB, and indentation multiplies that by less than ten.
MOST_OBJECT_CHARS = 32 << 20
TOO_LARGE = f"is larger than the limit of {MOST_OBJECT_CHARS >> 20} MiB"
_LOOKAHEAD_CHARS = 64 << 10


class Cursor:
    """`text[at:]` is unread and begins on `line`. Any call may move both `text` and `at`."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        first = next(blocks, Block(1, b""))
        self.text = first.data.decode(errors="replace")
        self.at = 0
        self.line = first.first_line

    @property
    def pending(self) -> int:
        return len(self.text) - self.at

    def more(self) -> bool:
        """At least double the unread text, so that retrying after each call takes linear time."""
        added, size = [], 0
        for block in self._blocks:
            added.append(block.data.decode(errors="replace"))
            size += len(block.data)
            if size > self.pending:
                break
        if size:
            self.text, self.at = "".join([self.text[self.at :], *added]), 0
        return size > 0

    def at_end(self) -> bool:
        return self.at == len(self.text) and not self.more()

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def take(self, to: int) -> str:
        taken = self.text[self.at : to]
        self.move(to)
        return taken

    def sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match here, with the same lookahead whatever the size of the blocks."""
        while self.pending < _LOOKAHEAD_CHARS and self.more():
            pass
        return pattern.match(self.text, self.at, self.at + _LOOKAHEAD_CHARS)

    def skip(self, pattern: re.Pattern[str]) -> str:
        match = self.sees(pattern)
        return self.take(match.end()) if match else ""

    def pieces_through(self, stop: re.Pattern[str]) -> Iterator[tuple[int, str]]:
        """Pass on (line, text) up to the end of `stop`, which may span two line ends."""
        while not (found := stop.search(self.text, self.at)):
            settled = self._before_last_lines(3)
            if settled > self.at:
                yield self.line, self.take(settled)
            if not self.more():
                break
        yield self.line, self.take(found.end() if found else len(self.text))

    def take_through(self, stop: re.Pattern[str]) -> str | None:
        """The text up to the end of `stop`; None if it is too large to be an object."""
        if (found := stop.search(self.text, self.at)) and found.end() - self.at < MOST_OBJECT_CHARS:
            return self.take(found.end())
        kept, size = [], 0
        for _, piece in self.pieces_through(stop):
            size += len(piece)
            if size < MOST_OBJECT_CHARS:
                kept.append(piece)
        return "".join(kept) if size < MOST_OBJECT_CHARS else None

    def _before_last_lines(self, count: int) -> int:
        end = len(self.text) - 1
        for _ in range(count):
            end = self.text.rfind("\n", self.at, max(end, 0))
        return end + 1
