"""A window that moves over the blocks of a file and keeps count of lines."""

import re
from collections import deque
from collections.abc import Iterator

from analyzer.parsers.manifests.errors import MAX_OBJECT_CHARS
from analyzer.sources.source import Block

_LOOKAHEAD_CHARS = 64 << 10


class Cursor:
    """`text[at:]` is unread and begins on `line`. Any call may move both `text` and `at`."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        first = next(blocks, Block(1, b""))
        self.text = first.data.decode(errors="replace")
        self.at = 0
        self.line = first.first_line
        self.passed = 0
        """The characters read so far."""
        self._stopped_at: re.Match[str] | None = None

    def at_end(self) -> bool:
        return self.at == len(self.text) and not self._read_more()

    def peek(self, size: int) -> str:
        """Return the next characters without moving."""
        self._fill(size)
        return self.text[self.at : self.at + size]

    def move(self, to: int) -> None:
        """Move forward to an index of `text`."""
        self.line += self.text.count("\n", self.at, to)
        self.passed += to - self.at
        self.at = to

    def take(self, to: int) -> str:
        """Move forward to an index of `text`, and return what was passed."""
        taken = self.text[self.at : to]
        self.move(to)
        return taken

    def sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match here, with the same lookahead whatever the size of the blocks."""
        self._fill(_LOOKAHEAD_CHARS)
        return pattern.match(self.text, self.at, self.at + _LOOKAHEAD_CHARS)

    def skip(self, pattern: re.Pattern[str]) -> str:
        """Move past the pattern if it matches here, and return what was passed."""
        match = self.sees(pattern)
        return self.take(match.end()) if match else ""

    def pieces_through(self, stop: re.Pattern[str]) -> Iterator[tuple[int, str]]:
        """Yield (line, text) up to the end of `stop`, which may span two line ends."""
        while not (found := stop.search(self.text, self.at)):
            settled = self._before_last_lines(3)
            if settled > self.at:
                yield self.line, self.take(settled)
            if not self._read_more():
                break
        self._stopped_at = found
        yield self.line, self.take(found.end() if found else len(self.text))

    def skip_through(self, stop: re.Pattern[str]) -> re.Match[str] | None:
        """Move to the end of `stop` or else of the file, and return its match."""
        deque(self.pieces_through(stop), maxlen=0)
        return self._stopped_at

    def take_through(self, stop: re.Pattern[str]) -> str | None:
        """Return the text up to the end of `stop`; None if it is too large to be an object."""
        kept, size = [], 0
        for _, piece in self.pieces_through(stop):
            size += len(piece)
            if size < MAX_OBJECT_CHARS:
                kept.append(piece)
        return "".join(kept) if size < MAX_OBJECT_CHARS else None

    def _fill(self, size: int) -> None:
        while len(self.text) - self.at < size and self._read_more():
            pass

    def _read_more(self) -> bool:
        """Read at least as much again, so that retrying after each call takes linear time."""
        added, size = [], 0
        for block in self._blocks:
            added.append(block.data.decode(errors="replace"))
            size += len(block.data)
            if size > len(self.text) - self.at:
                break
        if size:
            self.text, self.at = "".join([self.text[self.at :], *added]), 0
        return size > 0

    def _before_last_lines(self, count: int) -> int:
        end = len(self.text) - 1
        for _ in range(count):
            end = self.text.rfind("\n", self.at, max(end, 0))
        return end + 1
