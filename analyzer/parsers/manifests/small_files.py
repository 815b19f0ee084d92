"""Read the small files that hold one YAML object and nothing else, as a must-gather has many.

No other parser needs to see such a file, and it need not be cut into pieces. The files are read in
batches, since doing one step for many keeps its code in the processor's cache.
"""

import re

from analyzer.kinds import Kinds
from analyzer.parsers.manifests.cursor import Cursor
from analyzer.parsers.manifests.object_sink import ObjectSink
from analyzer.parsers.manifests.yaml_stream import BATCH_CHARS, read_yaml, without_managed_fields
from analyzer.parsers.manifests.yaml_values import load_quickly
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.limits import HEAD_BYTES
from analyzer.sources.source import Block, Source

_START = re.compile(rb"(---\n)?(?=apiVersion: (?!audit\.)[\w./-]+\n)")
# The key of each line that starts in column 0, or nothing if it has none.
_TOP_LEVEL = re.compile(rb"\n(?=[^ \n])(?:([a-z][\w.-]*):(?=\s))?")


class SmallFiles:
    """Holds such files until there is a batch."""

    def __init__(self, builder: TableBuilder, kinds: Kinds) -> None:
        self._builder = builder
        self._kinds = kinds
        self._files: list[tuple[Source, Block]] = []
        self._size = 0

    def take(self, source: Source) -> bool:
        """Take the file and return True, if it is one small object and nothing else."""
        start = _START.match(source.head) if len(source.head) < HEAD_BYTES else None
        if not start or not _is_one_object(data := source.head[start.end() :]):
            return False
        self._files.append((source, Block(2 if start[1] else 1, data)))
        self._size += len(data)
        if self._size > BATCH_CHARS:
            self.flush()
        return True

    def flush(self) -> None:
        """Add the rows of the files that are held."""
        files, self._files, self._size = self._files, [], 0
        values = [load_quickly(without_managed_fields(block.data.decode())) for _, block in files]
        for (source, block), value in zip(files, values, strict=True):
            sink = ObjectSink(source.path, source.origin, self._builder, self._kinds, "objects")
            if value is None:
                read_yaml(Cursor(iter([block])), sink)
            else:
                sink.take_document(block.first_line, value, len(block.data))
            sink.finish()


def _is_one_object(data: bytes) -> bool:
    """Return True if `read_yaml` would parse all of the text in one piece."""
    keys = [b"apiVersion", *_TOP_LEVEL.findall(data)]
    has_distinct_keys = len({*keys} - {b"", b"items"}) == len(keys)
    # A field may hold a goroutine dump, such as a pod's termination message.
    holds_other_text = b"```" in data or b"goroutine" in data
    return has_distinct_keys and b"\nmetadata:\n  " in data and not holds_other_text
