"""Find the dumps in one file. Text that is not near a `goroutine N` header is skipped."""

import re

from analyzer.parsers.goroutines.bulk import BulkReader
from analyzer.parsers.goroutines.process_output import ProcessOutput
from analyzer.parsers.goroutines.sections import Sections
from analyzer.parsers.goroutines.wrappers import Line, Unwrapper
from analyzer.sources.source import Block, Source

_HEADER_START = re.compile(rb"goroutine(?: \d+ (?:\S+ ){0,6}\[|(?:leak)? profile: total \d)")
_SUPPRESSED = re.compile(r"Suppressed (\d+) messages from")
# Reading starts this far before a header, to get the panic message or the frames of journalctl -r.
_LOOK_BACK_BYTES = 48 * 1024
_QUIET_LINES = 300
# Below this, Polars' fixed costs exceed those of a loop over the lines.
_LEAST_BULK_BYTES = 64 * 1024
# net/http/pprof stops growing its buffer here, and does not mark the cut.
_PPROF_LIMIT = 64 * 1024 * 1024


class Scanner:
    def __init__(self, sections: Sections, bulk: BulkReader, source: Source) -> None:
        self._sections = sections
        self._bulk = bulk
        self._source = source
        self._unwrapper = Unwrapper()
        self._outputs: dict[str, ProcessOutput] = {}
        self._lines_left = 0
        """How many more lines to read before skipping again, unless they are part of a dump."""
        self._unread = b""
        """The end of the text that was skipped."""
        self._bare = False
        self._size = 0

    def feed(self, block: Block) -> bool:
        """Read a block. Return True if it held only plain dump text."""
        data, at, number = block.data, 0, block.first_line
        self._size += len(data)
        self._bare = True
        while at < len(data):
            if not self._lines_left:
                header = (
                    _HEADER_START.search(data, at) if data.find(b"goroutine", at) >= 0 else None
                )
                if header is None:
                    self._skip(data, at, len(data))
                    return False
                start = data.rfind(b"\n", 0, header.start()) + 1
                number += data.count(b"\n", at, start)
                self._skip(data, at, start)
                self._start_reading(number)
                at = start
            at, number = self._read(data, at, number)
        return self._bare

    def end(self) -> None:
        for output in self._outputs.values():
            if output.section and self._size in (_PPROF_LIMIT, _PPROF_LIMIT + 1):
                output.section.damage = (None, "cut off at pprof's limit of 64 MiB")
        self._stop_reading()

    def _skip(self, data: bytes, start: int, end: int) -> None:
        skipped = data[max(start, end - _LOOK_BACK_BYTES - 1) : end]
        self._unread = (self._unread + skipped)[-_LOOK_BACK_BYTES - 1 :]

    def _start_reading(self, number: int) -> None:
        earlier = self._unread.decode(errors="replace").split("\n")[:-1]
        if len(self._unread) > _LOOK_BACK_BYTES:
            earlier, self._bare = earlier[1:], False
        for offset, raw in enumerate(earlier, number - len(earlier)):
            self._take(offset, raw)
        self._unread, self._lines_left = b"", _QUIET_LINES

    def _read(self, data: bytes, at: int, number: int) -> tuple[int, int]:
        """Read from `at` until the block ends or many lines have passed without a dump."""
        last_header = data.rfind(b"\ngoroutine ", at) + 1
        while at < len(data) and self._lines_left:
            if last_header - at >= _LEAST_BULK_BYTES and self._may_read_in_bulk(data, at):
                if lines := self._read_in_bulk(data[at:last_header], number):
                    at, number = last_header, number + lines
                last_header = 0
            end = data.find(b"\n", at) % (len(data) + 1)
            self._take(number, data[at:end].decode(errors="replace"))
            at, number = end + 1, number + 1
        if not self._lines_left:
            self._stop_reading()
        return at, number

    def _may_read_in_bulk(self, data: bytes, at: int) -> bool:
        output = self._outputs.get("")
        return bool(output and output.continues and data.startswith(b"goroutine ", at))

    def _read_in_bulk(self, data: bytes, number: int) -> int:
        output = self._outputs[""]
        assert output.section
        read = self._bulk.read(data, number, output.section.number)
        if read is None:
            return 0
        records, lines = read
        output.end_goroutine()
        self._sections.add_frame(records)
        return lines

    def _take(self, number: int, raw: str) -> None:
        self._lines_left = max(0, self._lines_left - 1)
        for line in self._unwrapper.lines(number, raw):
            if line.stream not in self._outputs:
                self._outputs[line.stream] = ProcessOutput(self._sections, self._source)
            if self._outputs[line.stream].take(line):
                self._lines_left = _QUIET_LINES if line.body else self._lines_left
                self._bare = self._bare and line.body == raw.strip()
            else:
                self._bare = False
                self._note_suppression(line)

    def _note_suppression(self, line: Line) -> None:
        if "journal" in line.stream and (suppressed := _SUPPRESSED.search(line.body)):
            for output in self._outputs.values():
                if output.section:
                    lost = f"incomplete: journald dropped {suppressed[1]} lines"
                    output.section.damage = (line.number, lost)

    def _stop_reading(self) -> None:
        for output in self._outputs.values():
            output.end()
        self._outputs, self._unwrapper, self._lines_left = {}, Unwrapper(), 0
