"""Find the dumps in one file. Text that is not near a `goroutine N` header is skipped."""

import re
from itertools import islice

from analyzer.parsers.goroutines.bulk import BulkReader, Run
from analyzer.parsers.goroutines.process_output import ProcessOutput
from analyzer.parsers.goroutines.sections import Sections
from analyzer.parsers.goroutines.wrappers import Line, Unwrapper, is_in_pod_log, prefix_of
from analyzer.sources.source import Block, Source

_HEADER_START = re.compile(rb"goroutine(?: \d+ (?:\S+ ){0,6}\[|(?:leak)? profile: total \d)")
_SUPPRESSED = re.compile(r"Suppressed (\d+) messages from")
# Reading starts this far before a header, to get the panic message or the frames of journalctl -r.
_LOOK_BACK_BYTES = 48 * 1024
_QUIET_LINES = 300
# No other process writes to a pod's log, so fewer lines before and after a dump can concern it.
_POD_LOG_LINES = 70
# Text is parsed in bulk in pieces of this size, as it is copied several times.
_BULK_BYTES = 4 << 20
_LONGEST_GOROUTINE_BYTES = 64 << 10
_NEWLINE = re.compile(b"\n")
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
        self._quiet_lines = _QUIET_LINES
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
                word = data.find(b"goroutine", at)  # Twice as fast as the pattern.
                header = _HEADER_START.search(data, word) if word >= 0 else None
                if header is None:
                    self._skip(data, at, len(data))
                    return False
                start = data.rfind(b"\n", 0, header.start()) + 1
                number += data.count(b"\n", at, start)
                self._skip(data, at, start)
                self._start_reading(number, data[start : header.end()].decode(errors="replace"))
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

    def _start_reading(self, number: int, header: str) -> None:
        earlier = self._unread.decode(errors="replace").split("\n")[:-1]
        if len(self._unread) > _LOOK_BACK_BYTES:
            earlier, self._bare = earlier[1:], False
        self._quiet_lines = _QUIET_LINES
        if is_in_pod_log(header):
            earlier, self._quiet_lines = _lead_in(earlier), _POD_LOG_LINES
        for offset, raw in enumerate(earlier, number - len(earlier)):
            self._take(offset, raw)
        self._unread, self._lines_left = b"", self._quiet_lines

    def _read(self, data: bytes, at: int, number: int) -> tuple[int, int]:
        """Read from `at` until the block ends or many lines have passed without a dump."""
        runs: dict[int, Run] = {}
        last_header = at
        while at < len(data) and self._lines_left:
            end = data.find(b"\n", at) % (len(data) + 1)
            raw = data[at:end].decode(errors="replace")
            if "goroutine " in raw and (continued := self._continued_by(raw)):
                output, prefix = continued
                if at >= last_header:
                    last_header, stop = _last_header(data, at, prefix)
                    found = self._bulk.runs(data[at:stop], prefix, number)
                    runs = {run.first_line: run for run in found}
                if run := runs.pop(number, None):
                    output.take_run(run)
                    at = last_header if run.is_last else _after_lines(data, at, run.lines)
                    number, self._lines_left = number + run.lines, self._quiet_lines
                    continue
            self._take(number, raw)
            at, number = end + 1, number + 1
        if not self._lines_left:
            self._stop_reading()
        return at, number

    def _continued_by(self, raw: str) -> tuple[ProcessOutput, str] | None:
        """If the line may begin the next goroutine of a dump, return its output and its prefix."""
        prefix, stream = prefix_of(raw)
        output = self._outputs.get(stream)
        is_header = self._unwrapper.is_between_lines and raw.startswith("goroutine ", len(prefix))
        return (output, prefix) if is_header and output and output.continues else None

    def _take(self, number: int, raw: str) -> None:
        self._lines_left = max(0, self._lines_left - 1)
        for line in self._unwrapper.lines(number, raw):
            if line.stream not in self._outputs:
                self._outputs[line.stream] = ProcessOutput(self._sections, self._source)
            output = self._outputs[line.stream]
            if output.take(line):
                self._lines_left = self._quiet_lines if line.body else self._lines_left
                self._bare = self._bare and line.body == raw.strip()
            else:
                if output.began_to_crash(line):
                    self._lines_left = self._quiet_lines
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


def _lead_in(lines: list[str]) -> list[str]:
    """Return a pod log's last lines. Frames and the names of running tests are not counted."""
    counted = [at for at, raw in enumerate(lines) if not raw.endswith(")") and " +0x" not in raw]
    return lines[counted[-_POD_LOG_LINES] :] if len(counted) > _POD_LOG_LINES else lines


def _last_header(data: bytes, start: int, prefix: str) -> tuple[int, int]:
    """Return the start and end of the last header line in the group that begins at `start`."""
    mark = f"\n{prefix}".encode()[-2:] + b"goroutine "
    last = start + len(prefix.encode())
    while last - start < _BULK_BYTES:
        found = data.rfind(mark, last, last + _LONGEST_GOROUTINE_BYTES)
        if found < 0:
            break
        last = found + len(mark)
    return data.rfind(b"\n", 0, last) + 1, data.find(b"\n", last) % (len(data) + 1)


def _after_lines(data: bytes, start: int, count: int) -> int:
    return next(islice(_NEWLINE.finditer(data, start), count - 1, None)).end()
