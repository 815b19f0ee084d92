"""Finds the dumps in one file. It sleeps through everything that is far from a header."""

import re

from analyzer.parsers.goroutines.bulk import BulkReader
from analyzer.parsers.goroutines.printout import Printout
from analyzer.parsers.goroutines.sections import Sections
from analyzer.parsers.goroutines.wrappers import Line, Unwrapper
from analyzer.sources.source import Block, Source

_WAKE = re.compile(rb"goroutine (?:\d+ (?:[a-z_]+=\S+ )*\[|profile: total \d)")
_SUPPRESSED = re.compile(r"Suppressed (\d+) messages from")
# A header wakes the scanner this far back: for the panic before it, or the frames of journalctl -r.
_LOOK_BACK_BYTES = 48 * 1024
_QUIET_LINES = 300
# Below this, Polars' fixed costs exceed those of a loop over the lines.
_LEAST_BULK_BYTES = 64 * 1024
# net/http/pprof stops growing its buffer here, and says nothing.
_PPROF_LIMIT = 64 * 1024 * 1024


class Scanner:
    def __init__(self, sections: Sections, bulk: BulkReader, source: Source) -> None:
        self._sections = sections
        self._bulk = bulk
        self._source = source
        self._unwrapper = Unwrapper()
        self._printouts: dict[str, Printout] = {}
        self._patience = 0
        """Lines still to be read without a sign of a dump."""
        self._unread = b""
        """The end of the earlier blocks, as far as it was skipped."""
        self._bare = False
        self._size = 0

    def feed(self, block: Block) -> bool:
        """Read a block; true if it held nothing but bare dump text."""
        data, at, number = block.data, 0, block.first_line
        self._size += len(data)
        self._bare = True
        while at < len(data):
            if not self._patience:
                header = _WAKE.search(data, at) if data.find(b"goroutine ", at) >= 0 else None
                if header is None:
                    self._skip(data, at, len(data))
                    return False
                start = data.rfind(b"\n", 0, header.start()) + 1
                number += data.count(b"\n", at, start)
                self._skip(data, at, start)
                self._wake(number)
                at = start
            at, number = self._read(data, at, number)
        return self._bare

    def end(self) -> None:
        for printout in self._printouts.values():
            if printout.section and self._size in (_PPROF_LIMIT, _PPROF_LIMIT + 1):
                printout.section.damage = (None, "cut off at pprof's limit of 64 MiB")
        self._sleep()

    def _skip(self, data: bytes, start: int, end: int) -> None:
        skipped = data[max(start, end - _LOOK_BACK_BYTES - 1) : end]
        self._unread = (self._unread + skipped)[-_LOOK_BACK_BYTES - 1 :]

    def _wake(self, number: int) -> None:
        earlier = self._unread.decode(errors="replace").split("\n")[:-1]
        if len(self._unread) > _LOOK_BACK_BYTES:
            earlier, self._bare = earlier[1:], False
        for offset, raw in enumerate(earlier, number - len(earlier)):
            self._take(offset, raw)
        self._unread, self._patience = b"", _QUIET_LINES

    def _read(self, data: bytes, at: int, number: int) -> tuple[int, int]:
        """Read from `at` until the block ends or the dump is long past."""
        last_header = data.rfind(b"\ngoroutine ", at) + 1
        while at < len(data) and self._patience:
            if last_header - at >= _LEAST_BULK_BYTES and self._may_read_in_bulk(data, at):
                if lines := self._read_in_bulk(data[at:last_header], number):
                    at, number = last_header, number + lines
                last_header = 0
            end = data.find(b"\n", at) % (len(data) + 1)
            self._take(number, data[at:end].decode(errors="replace"))
            at, number = end + 1, number + 1
        if not self._patience:
            self._sleep()
        return at, number

    def _may_read_in_bulk(self, data: bytes, at: int) -> bool:
        printout = self._printouts.get("")
        return bool(printout and printout.continues and data.startswith(b"goroutine ", at))

    def _read_in_bulk(self, data: bytes, number: int) -> int:
        printout = self._printouts[""]
        assert printout.section
        read = self._bulk.read(data, number, printout.section.number)
        if read is None:
            return 0
        records, lines = read
        printout.end_goroutine()
        self._sections.add_frame(records)
        return lines

    def _take(self, number: int, raw: str) -> None:
        self._patience = max(0, self._patience - 1)
        for line in self._unwrapper.lines(number, raw):
            if line.stream not in self._printouts:
                self._printouts[line.stream] = Printout(self._sections, self._source)
            if self._printouts[line.stream].take(line):
                self._patience = _QUIET_LINES if line.body else self._patience
                self._bare = self._bare and line.body == raw.strip()
            else:
                self._bare = False
                self._note_suppression(line)

    def _note_suppression(self, line: Line) -> None:
        if "journal" in line.stream and (suppressed := _SUPPRESSED.search(line.body)):
            for printout in self._printouts.values():
                if printout.section:
                    lost = f"incomplete: journald dropped {suppressed[1]} lines"
                    printout.section.damage = (line.number, lost)

    def _sleep(self) -> None:
        for printout in self._printouts.values():
            printout.end()
        self._printouts, self._unwrapper, self._patience = {}, Unwrapper(), 0
