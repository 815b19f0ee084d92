"""Turn the bytes of a saved or pasted file into blocks of clean UTF-8, keeping its line numbers."""

import re
import textwrap
from collections.abc import Iterable, Iterator

import webencodings

from analyzer.sources import limits
from analyzer.sources.source import Block, Notes, Source
from analyzer.sources.stream import Stream
from analyzer.wording import size

_SNIFF_BYTES = 8192
_CONTROL_BYTES = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_MOST_CONTROL_SHARE = 0.04  # Random bytes have 9%, and protobuf far more.
_ESCAPE_CODE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]{0,512}(?:\a|\x1b\\)|[()][0-B])"
)
_QUOTE_MARKS = re.compile(rb"(?m)^>+(?: >+(?= |$))*(?: |$|(?=\t))")
_QUOTED_LINE = re.compile(rb">(?<![^\n]>)")  # Led by the rare byte, which is faster than `^>`.
_INDENTED = re.compile(rb"\n*[ \t]")
_BOM, _NO_BREAK_SPACE, _REPLACEMENT = (each.encode() for each in "\ufeff\xa0\ufffd")


def text_sample(stream: Stream) -> bytes:
    """Return the start of the stream as UTF-8, without consuming it."""
    return b"".join(_as_utf8([stream.peek(_SNIFF_BYTES)]))


def is_binary(sample: bytes) -> bool:
    """Return True if a `text_sample` has too many control characters to be text."""
    # A crash or a rotation leaves runs of NULs in a log, so they do not count.
    text = sample.replace(b"\0", b"")
    controls = len(text) - len(text.translate(None, _CONTROL_BYTES))
    return controls > max(3, _MOST_CONTROL_SHARE * len(text.decode()))


def text_blocks(source: Source, stream: Stream, sample: bytes, notes: Notes) -> Iterator[Block]:
    """Yield the stream's text in blocks of whole lines."""
    is_small = len(stream.peek(limits.PASTE_BYTES + 1)) <= limits.PASTE_BYTES
    chunks = _as_utf8(stream.chunks(limits.BLOCK_BYTES))
    if b"\r" in sample and b"\n" not in sample:
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    is_json = sample.lstrip()[:1] in (b"{", b"[")
    longest = limits.JSON_LINE_BYTES if is_json else limits.LINE_BYTES

    cleaner = _Cleaner(source.path, notes)
    pieces: Iterable[bytes] = map(cleaner.clean, cleaner.whole_lines(chunks, longest))
    if is_small and (not source.origin.log or sample.startswith((b">", b" ", b"\t"))):
        pieces = cleaner.whole_lines(_cut(_without_quoting(b"".join(pieces))), longest)
    first_line = 1
    for piece in pieces:
        block = Block(first_line, piece)
        yield block
        first_line += block.line_count


def _as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Read UTF-8, or the UTF-16 that a byte order mark announces, as PowerShell writes it."""
    texts, _ = webencodings.iter_decode(chunks, "utf-8", errors="replace")
    return (text.encode() for text in texts)


class _Cleaner:
    def __init__(self, path: str, notes: Notes) -> None:
        self._path = path
        self._notes = notes
        self._said: set[str] = set()

    def whole_lines(self, chunks: Iterable[bytes], longest: int) -> Iterator[bytes]:
        """Regroup the chunks so that each ends with a line, and cut lines that are too long."""
        started: list[bytes] = []
        room = longest
        for chunk in chunks:
            end = chunk.rfind(b"\n") + 1
            first_end = chunk.find(b"\n") if end else len(chunk)
            if first_end > room:
                self._cut_line(longest)
                kept = chunk[:room].decode(errors="ignore").encode()  # Whole characters only.
                chunk = kept + chunk[first_end:]
                room = len(kept)
                end = chunk.rfind(b"\n") + 1
            if end:
                whole = not started and end == len(chunk)
                yield chunk if whole else b"".join([*started, memoryview(chunk)[:end]])
                started, room = [], longest
            if rest := chunk[end:]:
                started.append(rest)
                room -= len(rest)
        if started:
            yield b"".join([*started, b"\n"])

    def clean(self, data: bytes) -> bytes:
        """Remove carriage returns, NULs, colour codes and no-break spaces."""
        if b"\r" in data:
            data = data.replace(b"\r", b"")
        if b"\0" in data:
            data = data.replace(b"\0", b"")
            self._assume("NUL bytes were taken for padding and left out")
        if b"\x1b" in data:
            data = _ESCAPE_CODE.sub(b"", data)
        if data.isascii():
            return data
        # A search for one byte is many times faster than a search for several.
        if b"\xef" in data:
            data = data.replace(_BOM, b"")  # Joined files have one each.
            if _REPLACEMENT in data:
                self._assume("bytes that are not UTF-8 were read as \ufffd")
        return data.replace(_NO_BREAK_SPACE, b" ") if b"\xa0" in data else data

    def _assume(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._notes.assume(self._path, message)

    def _cut_line(self, longest: int) -> None:
        message = f"a line longer than {size(longest)} was cut to that length"
        if message not in self._said:
            self._said.add(message)
            self._notes.problem(self._path, None, message)


def _without_quoting(data: bytes) -> bytes:
    """Remove the `>` of a quoted e-mail, and an indent that all lines share."""
    if _QUOTED_LINE.search(data):
        data = _QUOTE_MARKS.sub(b"", data)
    return textwrap.dedent(data.decode()).encode() if _INDENTED.match(data) else data


def _cut(data: bytes) -> Iterator[bytes]:
    step = limits.BLOCK_BYTES
    return (data[start : start + step] for start in range(0, len(data), step))
