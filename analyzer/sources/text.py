"""Bytes as people save and paste them, to blocks of clean UTF-8 with the line numbers kept."""

import codecs
import re
import textwrap
from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.sources import limits
from analyzer.sources.source import Block, Notes
from analyzer.sources.stream import Stream
from analyzer.wording import size

_SNIFF_BYTES = 8192
# Longest first: the UTF-32 mark begins with the UTF-16 one.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL_BYTES = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_MOST_CONTROL_SHARE = 0.04  # Random bytes have 9%, and protobuf far more.
_ESCAPE_CODE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]{0,512}(?:\a|\x1b\\)|[()][0-B])"
)
_QUOTE_MARKS = re.compile(rb"(?m)^>+(?: >+(?= |$))*(?: |$|(?=\t))")
_QUOTED_LINE = re.compile(rb">(?<![^\n]>)")  # Led by the rare byte, which is faster than `^>`.
_INDENTED = re.compile(rb"\n*[ \t]")
_BOM, _NO_BREAK_SPACE = codecs.BOM_UTF8, "\xa0".encode()


def is_binary(stream: Stream) -> bool:
    sample = stream.peek(_SNIFF_BYTES)
    if _wide_encoding(sample):
        return False
    sample = sample.replace(b"\0", b"")  # A crash or a rotation leaves runs of NULs in a log.
    controls = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    return controls > max(3, _MOST_CONTROL_SHARE * len(sample))


def text_blocks(path: str, stream: Stream, notes: Notes) -> Iterator[Block]:
    sample = stream.peek(_SNIFF_BYTES)
    is_small = len(stream.peek(limits.PASTE_BYTES + 1)) <= limits.PASTE_BYTES
    chunks: Iterable[bytes] = stream.chunks(limits.BLOCK_BYTES)
    if encoding := _wide_encoding(sample):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
    if b"\r" in sample and b"\n" not in sample and not encoding:
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    is_json = sample.lstrip(_BOM + b" \t\r\n")[:1] in (b"{", b"[")
    longest = limits.JSON_LINE_BYTES if is_json else limits.LINE_BYTES

    cleaner = _Cleaner(path, notes)
    pieces: Iterable[bytes] = map(cleaner.clean, cleaner.whole_lines(chunks, longest))
    if is_small:
        pieces = cleaner.whole_lines(_cut(_unpasted(b"".join(pieces))), longest)
    first_line = 1
    for piece in pieces:
        block = Block(first_line, piece)
        yield block
        first_line += block.line_count


class _Cleaner:
    def __init__(self, path: str, notes: Notes) -> None:
        self._path = path
        self._notes = notes
        self._said: set[str] = set()

    def whole_lines(self, chunks: Iterable[bytes], longest: int) -> Iterator[bytes]:
        started: list[bytes] = []
        room = longest
        for chunk in chunks:
            end = chunk.rfind(b"\n") + 1
            first_end = chunk.find(b"\n") if end else len(chunk)
            if first_end > room:
                self._cut_line(longest)
                chunk = chunk[:room] + chunk[first_end:]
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
        if b"\r" in data:
            data = data.replace(b"\r", b"")
        if b"\0" in data:
            data = data.replace(b"\0", b"")
            self._assume("NUL bytes were taken for padding and left out")
        if b"\x1b" in data:
            data = _ESCAPE_CODE.sub(b"", data)
        if data.isascii():
            return data
        if not _is_utf8(data):
            data = data.decode(errors="replace").encode()
            self._assume("bytes that are not UTF-8 were read as \ufffd")
        # A search for one byte is many times faster than a search for several.
        if b"\xef" in data:
            data = data.replace(_BOM, b"")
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


def _is_utf8(data: bytes) -> bool:
    try:
        pl.Series([data]).cast(pl.String)  # Several times faster than `bytes.decode`.
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return False
    return True


def _wide_encoding(sample: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if sample.startswith(mark):
            return encoding
    if b"\0" not in sample:
        return None
    # With no mark, UTF-16 of mostly ASCII text has a NUL in every other byte.
    even, odd, half = sample[0::2].count(0), sample[1::2].count(0), len(sample) // 2
    if half >= 4 and max(even, odd) > 0.9 * half and min(even, odd) < 0.02 * half:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _unpasted(data: bytes) -> bytes:
    """Take off the quoting of an e-mail and the indent of a ticket."""
    if _QUOTED_LINE.search(data):
        data = _QUOTE_MARKS.sub(b"", data)
    return textwrap.dedent(data.decode()).encode() if _INDENTED.match(data) else data


def _cut(data: bytes) -> Iterator[bytes]:
    step = limits.BLOCK_BYTES
    return (data[start : start + step] for start in range(0, len(data), step))
