"""Read YAML and JSON in the middle of a paste, indented or not."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.manifests.cursor import Cursor
from analyzer.parsers.manifests.documents import read_document, starts_document
from analyzer.parsers.manifests.object_sink import ObjectSink
from analyzer.sources.source import Block

_OPENINGS = ("{", "[", "- ", "apiVersion:", "kind:", "items:", "metadata:", "clientVersion:")
_LINES_PER_BLOCK = 1000
# A message's lines can pass for a log, and be missing here; a longer gap is a real log.
_MAX_MISSING_LINES = 1000


def read_embedded(paste: Paste, index: int) -> int | None:
    """Read a YAML or JSON document that starts on this line."""
    line = paste.lines[index]
    if not line.lstrip().startswith(_OPENINGS):
        return None
    margin = line[: len(line) - len(line.lstrip())]
    opening = "".join(each.removeprefix(margin) + "\n" for each in paste.lines[index : index + 8])
    if not starts_document(opening):
        return None
    cursor = Cursor(_blocks(paste, index, margin))
    origin = replace(paste.origin, taken_at=paste.moment)
    sink = ObjectSink(paste.path, origin, paste.builder, paste.kinds, "paste")
    if paste.follows_command(index) or paste.asked.only_name:
        sink.command = paste.asked
    read_document(cursor, sink)
    sink.finish()
    return max(bisect_left(paste.numbered, (cursor.line, "")), index + 1)


def _blocks(paste: Paste, start: int, margin: str) -> Iterator[Block]:
    """Yield the lines from `start` on without their margin, for as long as they have it."""
    first = expected = paste.numbered[start][0]
    pending: list[str] = []
    for index in range(start, len(paste.numbered)):
        number, text = paste.numbered[index]
        if number - expected > _MAX_MISSING_LINES or (text.strip() and not text.startswith(margin)):
            break
        pending += ["\n"] * (number - expected) + [text.removeprefix(margin).rstrip("\n") + "\n"]
        expected = number + 1
        if len(pending) >= _LINES_PER_BLOCK:
            yield Block(first, "".join(pending).encode())
            first, pending = expected, []
    yield Block(first, "".join(pending).encode())
