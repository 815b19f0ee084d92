"""Parse in batches the small files that hold one YAML object each, as a must-gather has many."""

from analyzer.parsers.manifests.cursor import Cursor
from analyzer.parsers.manifests.object_sink import ObjectSink
from analyzer.parsers.manifests.yaml_stream import (
    BATCH_CHARS,
    is_one_plain_object,
    load_plain_object,
    read_yaml,
)
from analyzer.sources.source import Block

_SMALL_CHARS = 64 << 10


class SmallFiles:
    """Holds files until there is a batch. Doing one step for many keeps its code in the cache."""

    def __init__(self) -> None:
        self._files: list[tuple[ObjectSink, int, str]] = []
        self._chars = 0

    def take(self, cursor: Cursor, sink: ObjectSink) -> bool:
        """Take the rest of a file and return True, if that is one small object and nothing else."""
        text = cursor.peek(_SMALL_CHARS)
        if len(text) == _SMALL_CHARS or not is_one_plain_object(text):
            return False
        self._files.append((sink, cursor.line, text))
        self._chars += len(text)
        if self._chars > BATCH_CHARS:
            self.flush()
        return True

    def flush(self) -> None:
        """Add the rows of the files that are held."""
        files, self._files, self._chars = self._files, [], 0
        values = [load_plain_object(text) for _, _, text in files]
        for (sink, line, text), value in zip(files, values, strict=True):
            if value is None:
                read_yaml(Cursor(iter([Block(line, text.encode())])), sink)
            else:
                sink.take_document(line, value)
            sink.finish()
