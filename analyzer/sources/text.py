"""Turn a file's bytes into a `Source`: blocks of clean UTF-8 that keep the file's line numbers."""

import re
import textwrap
from collections.abc import Iterable, Iterator

import webencodings

from analyzer.sources import limits
from analyzer.sources.bundle_paths import origin_of
from analyzer.sources.source import Block, Notes, Source, with_head
from analyzer.sources.stream import Stream
from analyzer.wording import size

_SNIFF_BYTES = 8192
_CONTROL_BYTES = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_STRAY_CONTROLS = 3  # So many are allowed in a text of any length.
_MOST_CONTROL_SHARE = 0.04  # Random bytes have 9%, and protobuf far more.
_ESCAPE_CODE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]{0,512}(?:\a|\x1b\\)|[()][0-B])"
)
_QUOTE_MARKS = re.compile(rb"(?m)^>+(?: >+(?= |$))*(?: |$|(?=\t))")
_QUOTED_LINE = re.compile(rb">(?<![^\n]>)")  # Led by the rare byte, which is faster than `^>`.
_INDENTED = re.compile(rb"\n*[ \t]")
_BOM, _NO_BREAK_SPACE, _REPLACEMENT = (each.encode() for each in "\ufeff\xa0\ufffd")


def is_small(size: int) -> bool:
    """Return True if a file of so many bytes may be a paste, and is read as one block."""
    return size <= min(limits.PASTE_BYTES, limits.BLOCK_BYTES)


def read_whole(path: str, data: bytes, notes: Notes) -> Source:
    """Return the source for a small file."""
    origin, sample = origin_of(path), _as_utf8(data[:_SNIFF_BYTES])
    if _is_binary(sample):
        return Source(path, origin, data[: limits.HEAD_BYTES], iter([Block(1, data)]), binary=True)
    text = _with_line_feeds(sample if len(data) <= _SNIFF_BYTES else _as_utf8(data), sample)
    if text and not text.endswith(b"\n"):
        text += b"\n"
    text = _cleaned(text, path, notes)
    if not origin.log or sample.startswith((b">", b" ", b"\t")):
        text = _without_quoting(text)
    return Source(path, origin, text[: limits.HEAD_BYTES], iter([Block(1, text)] if text else []))


def read_stream(path: str, stream: Stream, notes: Notes) -> Source:
    """Return the source for a file of any size. A large one is read as its blocks are asked for."""
    start = stream.peek(limits.PASTE_BYTES + 1)
    if is_small(len(start)):
        return read_whole(path, start, notes)
    origin, sample = origin_of(path), _as_utf8(start[:_SNIFF_BYTES])
    if _is_binary(sample):
        blocks = (Block(1, chunk) for chunk in stream.chunks(limits.BLOCK_BYTES))
        return Source(path, origin, start[: limits.HEAD_BYTES], blocks, binary=True)
    chunks = stream.chunks(min(limits.PIECE_BYTES, limits.BLOCK_BYTES))
    texts, _ = webencodings.iter_decode(chunks, webencodings.UTF8, errors="replace")
    pieces = (_with_line_feeds(text.encode(), sample) for text in texts)
    is_json = sample.lstrip().startswith((b"{", b"["))
    longest = limits.JSON_LINE_BYTES if is_json else limits.LINE_BYTES
    lines = (_cleaned(each, path, notes) for each in _whole_lines(pieces, longest, path, notes))
    return with_head(Source(path, origin, b"", iter(())), _blocks(lines))


def _as_utf8(data: bytes) -> bytes:
    """Read UTF-8, or the UTF-16 that a byte order mark announces, as PowerShell writes it."""
    if data.isascii():  # It would come back as it is, after two copies.
        return data
    text, _ = webencodings.decode(data, webencodings.UTF8, errors="replace")
    return text.encode()


def _is_binary(sample: bytes) -> bool:
    """Return True if the start of a file has too many control characters to be text."""
    controls = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    if controls <= _STRAY_CONTROLS:
        return False
    # A crash or a rotation leaves runs of NULs in a log, so they do not count.
    return controls > _MOST_CONTROL_SHARE * len(sample.replace(b"\0", b"").decode())


def _blocks(pieces: Iterable[bytes]) -> Iterator[Block]:
    """Join pieces of whole lines into blocks."""
    held: list[bytes] = []
    first_line, length = 1, 0
    for piece in pieces:
        if held and length + len(piece) > limits.BLOCK_BYTES:
            block, held, length = Block(first_line, b"".join(held)), [], 0
            yield block
            first_line += block.line_count
        held.append(piece)
        length += len(piece)
    if length:
        yield Block(first_line, b"".join(held))


def _with_line_feeds(data: bytes, sample: bytes) -> bytes:
    """Return the text with line feeds, if the file ends its lines with a CR alone."""
    return data.replace(b"\r", b"\n") if b"\n" not in sample and b"\r" in sample else data


def _whole_lines(pieces: Iterable[bytes], longest: int, path: str, notes: Notes) -> Iterator[bytes]:
    """Regroup the pieces so that each ends with a line, and cut lines that are too long."""
    started: list[bytes] = []
    room = longest
    for piece in pieces:
        first_end = piece.find(b"\n") if b"\n" in piece else len(piece)
        if first_end > room:
            notes.problem(path, None, f"a line longer than {size(longest)} was cut to that length")
            kept = piece[:room].decode(errors="ignore").encode()  # Whole characters only.
            piece, room = kept + piece[first_end:], len(kept)
        end = piece.rfind(b"\n") + 1
        if end:
            yield b"".join([*started, memoryview(piece)[:end]])
            started, room = [], longest
        if rest := piece[end:]:
            started.append(rest)
            room -= len(rest)
    if started:
        yield b"".join([*started, b"\n"])


def _cleaned(data: bytes, path: str, notes: Notes) -> bytes:
    """Remove carriage returns, NULs, colour codes and no-break spaces."""
    data = data.replace(b"\r", b"")
    if b"\0" in data:
        data = data.replace(b"\0", b"")
        notes.assume(path, "NUL bytes were taken for padding and left out")
    if b"\x1b" in data:
        data = _ESCAPE_CODE.sub(b"", data)
    if data.isascii():
        return data
    # A search for one byte is many times faster than a search for several.
    if b"\xef" in data:
        data = data.replace(_BOM, b"")  # Joined files have one each.
        if _REPLACEMENT in data:
            notes.assume(path, "bytes that are not UTF-8 were read as \ufffd")
    return data.replace(_NO_BREAK_SPACE, b" ") if b"\xa0" in data else data


def _without_quoting(data: bytes) -> bytes:
    """Remove the `>` of a quoted e-mail, and an indent that all lines share."""
    if b">" in data and _QUOTED_LINE.search(data):
        data = _QUOTE_MARKS.sub(b"", data)
    return textwrap.dedent(data.decode()).encode() if _INDENTED.match(data) else data
