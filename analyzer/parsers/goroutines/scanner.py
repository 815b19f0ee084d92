"""Find the dumps in one file, and pass their lines to the reader of the process that wrote them."""

import re
from itertools import islice

from analyzer.parsers.goroutines.bulk import BulkReader, Run
from analyzer.parsers.goroutines.process_output import ProcessOutput
from analyzer.parsers.goroutines.sections import Damage, Section
from analyzer.parsers.goroutines.store import DumpStore
from analyzer.parsers.goroutines.wrappers import Line, LineUnwrapper, is_in_pod_log, prefix_of
from analyzer.sources.source import Block, Source

_HEADER_START = re.compile(rb"goroutine(?: \d+ (?:\S+ ){0,6}\[|(?:leak)? profile: total \d)")
_SUPPRESSED = re.compile(r"Suppressed (\d+) messages from")
_NEWLINE = re.compile(b"\n")
# Reading starts this far before a header, to get the panic message or the frames of journalctl -r.
_LOOK_BACK_BYTES = 48 << 10
# Reading stops after this many lines that are not part of a dump.
_LOOK_AHEAD_LINES = 300
# No other process writes to a pod's log, so fewer lines before and after a dump can concern it.
_POD_LOG_LINES = 70
# A piece that is parsed in bulk ends where no header follows within this many bytes.
_LONGEST_GOROUTINE_BYTES = 64 << 10
# net/http/pprof stops growing its buffer here, and does not mark the cut.
_PPROF_LIMIT_BYTES = 64 << 20


class Scanner:
    """Skips through a file to each goroutine header, and reads the lines around it."""

    def __init__(self, store: DumpStore, bulk: BulkReader, source: Source) -> None:
        self._store = store
        self._bulk = bulk
        self._source = source
        self._unwrapper = LineUnwrapper()
        self._outputs: dict[str, ProcessOutput] = {}
        self._look_ahead = _LOOK_AHEAD_LINES
        self._lines_left = 0
        """How many more lines to read before skipping again, unless they are part of a dump."""
        self._skipped = b""
        """The end of the text that was skipped."""
        self._is_only_dump = False
        self._file_bytes = 0

    def feed(self, block: Block) -> bool:
        """Read a block. Return True if it held only plain dump text."""
        data, at, number = block.data, 0, block.first_line
        self._file_bytes += len(data)
        self._is_only_dump = True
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
        return self._is_only_dump

    def end(self) -> None:
        """Close the dumps that reach the end of the file."""
        if self._file_bytes in (_PPROF_LIMIT_BYTES, _PPROF_LIMIT_BYTES + 1):
            for section in self._open_sections():
                section.damage = Damage(None, "cut off at pprof's limit of 64 MiB")
        self._stop_reading()

    def _skip(self, data: bytes, start: int, end: int) -> None:
        skipped = data[max(start, end - _LOOK_BACK_BYTES - 1) : end]
        self._skipped = (self._skipped + skipped)[-_LOOK_BACK_BYTES - 1 :]

    def _start_reading(self, number: int, header: str) -> None:
        """Read the skipped lines that lead up to the header at line `number`."""
        earlier = self._skipped.decode(errors="replace").split("\n")[:-1]
        if len(self._skipped) > _LOOK_BACK_BYTES:  # The first line may have lost its start.
            earlier, self._is_only_dump = earlier[1:], False
        self._look_ahead = _LOOK_AHEAD_LINES
        if is_in_pod_log(header):
            earlier, self._look_ahead = _last_lines_of_pod_log(earlier), _POD_LOG_LINES
        for earlier_number, raw in enumerate(earlier, number - len(earlier)):
            self._take(earlier_number, raw)
        self._skipped, self._lines_left = b"", self._look_ahead

    def _read(self, data: bytes, at: int, number: int) -> tuple[int, int]:
        """Read until the block ends or many lines pass without a dump. Return the new position."""
        runs: dict[int, Run] = {}
        last_header = at
        while at < len(data) and self._lines_left:
            end = _line_end(data, at)
            raw = data[at:end].decode(errors="replace")
            if "goroutine " in raw and (continued := self._continued_by(raw)):
                output, prefix = continued
                if at >= last_header:
                    last_header, runs = self._find_runs(data, at, number, prefix)
                if run := runs.pop(number, None):
                    output.take_run(run)
                    at = last_header if run.is_last else _after_lines(data, at, run.lines)
                    number, self._lines_left = number + run.lines, self._look_ahead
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

    def _find_runs(
        self, data: bytes, at: int, number: int, prefix: str
    ) -> tuple[int, dict[int, Run]]:
        """Parse one piece in bulk. Return the start of its last header, and its runs by line."""
        last_header = _last_header(data, at, prefix)
        piece = data[at + len(f"{prefix}goroutine ".encode()) : _line_end(data, last_header)]
        return last_header, {run.first_line: run for run in self._bulk.runs(piece, prefix, number)}

    def _take(self, number: int, raw: str) -> None:
        self._lines_left = max(0, self._lines_left - 1)
        for line in self._unwrapper.lines(number, raw):
            if line.stream not in self._outputs:
                self._outputs[line.stream] = ProcessOutput(self._store, self._source)
            output = self._outputs[line.stream]
            is_in_dump = output.take(line)
            if (is_in_dump and line.body) or output.began_to_crash(line):
                self._lines_left = self._look_ahead
            self._is_only_dump = self._is_only_dump and is_in_dump and line.body == raw.strip()
            if not is_in_dump:
                self._note_suppression(line)

    def _note_suppression(self, line: Line) -> None:
        if "journal" in line.stream and (suppressed := _SUPPRESSED.search(line.body)):
            lost = f"incomplete: journald dropped {suppressed[1]} lines"
            for section in self._open_sections():
                section.damage = Damage(line.number, lost)

    def _open_sections(self) -> list[Section]:
        return [output.section for output in self._outputs.values() if output.section]

    def _stop_reading(self) -> None:
        for output in self._outputs.values():
            output.end()
        self._outputs, self._unwrapper, self._lines_left = {}, LineUnwrapper(), 0


def _last_lines_of_pod_log(lines: list[str]) -> list[str]:
    """Return the last lines, without counting frames and the names of running tests."""
    counted = [at for at, raw in enumerate(lines) if not raw.endswith(")") and " +0x" not in raw]
    return lines[counted[-_POD_LOG_LINES] :] if len(counted) > _POD_LOG_LINES else lines


def _last_header(data: bytes, start: int, prefix: str) -> int:
    """Return the start of the last header in the piece that begins with the header at `start`."""
    mark = f"\n{prefix}".encode()[-2:] + b"goroutine "
    last = start + len(prefix.encode())
    while (found := data.rfind(mark, last, last + _LONGEST_GOROUTINE_BYTES)) >= 0:
        last = found + len(mark)
    return data.rfind(b"\n", 0, last) + 1


def _line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start)
    return end if end >= 0 else len(data)


def _after_lines(data: bytes, start: int, count: int) -> int:
    return next(islice(_NEWLINE.finditer(data, start), count - 1, None)).end()
