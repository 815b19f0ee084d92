"""Extract goroutines from the output of one process, line by line."""

import re
from collections import deque
from typing import NamedTuple

from analyzer.parsers.goroutines.bulk import Run
from analyzer.parsers.goroutines.crashes import Crash, crash_in, is_crash_detail
from analyzer.parsers.goroutines.headers import HEADER
from analyzer.parsers.goroutines.sections import Damage, Record, Section
from analyzer.parsers.goroutines.stacks import Traceback, call_in, is_location
from analyzer.parsers.goroutines.store import DumpStore
from analyzer.parsers.goroutines.text_profile import TOTAL, TextProfile
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Source

_HEADER_LIKE = re.compile(r"^goroutine (\d{1,18})\b|goroutine (\d{1,18}) (?:\S+ ){0,6}\[")
_LOG_LINE = re.compile(r'[IWE]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\{"(?:level|ts)"|time=')
# Prose between two pasted stacks, or a panic's value, is shorter than this.
_MOST_OTHER_LINES = 60
# Twice the most frames that Go prints, and a header.
_LONGEST_GOROUTINE_LINES = 210


class _Header(NamedTuple):
    line: Line
    id: int
    status: str | None = None
    """None if the header is in an unknown form."""


class ProcessOutput:
    """Reads the lines of one process, and adds its sections and goroutines to the store.

    A section begins at a header. It ends at a crash message, at a profile, at a running goroutine
    that follows other text, or after many lines of other text.
    """

    def __init__(self, store: DumpStore, source: Source, *, may_reverse: bool = True) -> None:
        self._store = store
        self._source = source
        self._may_reverse = may_reverse

        # The section that is being read.
        self.section: Section | None = None
        self._profile: TextProfile | None = None
        self._has_creators = False
        self._is_next_thread = False

        # The goroutine that is being read.
        self._header: _Header | None = None
        self._traceback = Traceback()

        # What came before the next header.
        self._crash: Crash | None = None
        self._last_log_line: Line | None = None
        self._other_lines = 0
        self._header_like: _Header | None = None
        """The previous line, if it may be a header in an unknown form."""
        self._recent: deque[Line] = deque(maxlen=_LONGEST_GOROUTINE_LINES)
        self._newest_first: list[Line] | None = None
        """Lines in reverse order, which are read when the last one has arrived."""

    @property
    def continues(self) -> bool:
        """Return True if a header on the next line would belong to the open section."""
        is_interrupted = self._other_lines or self._crash or self._is_next_thread
        return self._header is not None and not is_interrupted

    def began_to_crash(self, line: Line) -> bool:
        """Return True if the line gives the cause of a dump that is still to come."""
        return self._crash is not None and self._crash.line == line

    def take_run(self, run: Run) -> None:
        """Add goroutines that were parsed in bulk. Call it only if `continues`."""
        assert self.section
        self._end_goroutine()
        self._has_creators |= run.has_creators
        self._store.add_frame(self.section, run.rows)

    def take(self, line: Line) -> bool:
        """Read one line. Return False if it is not part of a dump."""
        if not line.body:
            return True
        if self._newest_first is not None:
            self._newest_first.append(line)
            return is_location(line.body)
        header_like, self._header_like = self._header_like, None
        if "goroutine" in line.body and self._take_header(line):
            return True
        if header_like and call_in(line.body):
            self._begin_goroutine(header_like).unread_headers.append(header_like.line.number)
        if self.section is None:
            self._recent.append(line)
        if self._profile.take(line) if self._profile else self._traceback.take(line.body):
            self._other_lines = 0
            return True
        return self._take_outside_stack(line)

    def end(self) -> None:
        """Close the section that is being read, if any."""
        if self._newest_first is not None:
            self._read_reversed(self._newest_first)
        elif self._profile:
            self._profile.end()
        elif self.section and (header := self._header) and self._is_cut_off(header):
            self.section.damage = Damage(
                header.line.number, f"cut off inside goroutine {header.id}"
            )
        self._end_goroutine()
        if self.section:
            self.section.is_closed = True
        self.section = self._profile = self._newest_first = None
        self._has_creators = self._is_next_thread = False
        self._recent.clear()

    def _take_header(self, line: Line) -> bool:
        if total := TOTAL.search(line.body):
            self.end()
            section = self._open("debug=1", line)
            section.leaks_only = total[1] is not None
            self._profile = TextProfile(self._store, section, int(total[2]))
        elif header := HEADER.search(line.body):
            if self.section is None and self._is_newest_first():
                self._newest_first = [*self._recent, line]
            else:
                self._begin_goroutine(_Header(line, int(header[1]), header[2]))
        else:
            if like := _HEADER_LIKE.search(line.body):
                self._header_like = _Header(line, int(like[1] or like[2]))
            return False
        self._other_lines = 0
        return True

    def _take_outside_stack(self, line: Line) -> bool:
        """Read a line that is no header and no frame. Return False if it is not part of a dump."""
        body = line.body
        if crash := crash_in(line):
            self._take_crash(crash)
            return crash.cause != "fatal log"  # That one belongs to the log.
        if body == "-----" and self.section and self.section.crash:
            self.section.per_thread = self._is_next_thread = True
        elif body == "runtime stack:":
            self._end_goroutine()
        elif self._crash and self._crash.take_test(body):
            pass
        elif not (is_crash_detail(body) or is_location(body)):
            self._take_other(line)
            return False
        return True

    def _take_crash(self, crash: Crash) -> None:
        # A panic may be followed by those that it caused, but the first is the one to report.
        if not self._is_next_thread and (self._crash is None or self._crash.cause == "fatal log"):
            self._crash = crash
        self._other_lines = 0

    def _take_other(self, line: Line) -> None:
        self._other_lines += 1
        if _LOG_LINE.match(line.body):
            self._last_log_line = line
        if self._other_lines == _MOST_OTHER_LINES:
            self._crash = None
            self.end()

    def _begin_goroutine(self, header: _Header) -> Section:
        # The goroutine that takes a dump comes first, and is running.
        is_running = (header.status or "").startswith("running")
        is_next_dump = self._other_lines and is_running and not self._is_next_thread
        section = self.section
        if section is None or self._profile or self._crash or is_next_dump:
            section = self._open_dump(header.line)
        self._end_goroutine()
        # Goroutine 0 is a thread's own stack.
        self._header = header if header.id else None
        self._is_next_thread = False
        return section

    def _end_goroutine(self) -> None:
        header, traceback, section = self._header, self._traceback, self.section
        self._header, self._traceback = None, Traceback()
        if header is None or section is None:
            return
        if traceback.has_extra_frames:
            lost = f"has a stack without a header after goroutine {header.id}"
            section.damage = Damage(header.line.number, lost)
        self._has_creators |= traceback.creator is not None
        record = Record(
            section.number,
            self._store.stacks.number(traceback.stack),
            line=header.line.number,
            text=_excerpt(header),
            id=header.id,
            status=header.status,
            parent=traceback.parent,
            arguments="".join(f"{listed}\n" for listed in traceback.arguments),
        )
        self._store.add(record)

    def _open_dump(self, header: Line) -> Section:
        crash, follows_frames = self._crash, self.section is None and bool(self._traceback.frames)
        self.end()
        if crash:
            section = self._open("signal" if crash.cause == "signal" else "crash", crash.line)
            section.crash = crash
        else:
            section = self._open("debug=2", header)
            section.begins_midway = follows_frames
        return section

    def _open(self, form: str, first: Line) -> Section:
        self.section = self._store.open(self._source.path, self._source.origin, form, first)
        self.section.before, self._crash = self._last_log_line, None
        return self.section

    def _is_newest_first(self) -> bool:
        """Return True if the lines are in reverse order, as from `journalctl -r`.

        The first header then comes right after a location and its call.
        """
        if not self._may_reverse or len(self._recent) < 2:
            return False
        location, call = self._recent[-2], self._recent[-1]
        return is_location(location.body) and call_in(call.body) is not None

    def _read_reversed(self, lines: list[Line]) -> None:
        output = ProcessOutput(self._store, self._source, may_reverse=False)
        # The lines of one escaped string keep their order, as the sort is stable.
        for line in sorted(lines, key=lambda line: -line.number):
            output.take(line)
        output.end()

    def _is_cut_off(self, header: _Header) -> bool:
        """Return True if the last goroutine lacks the end of its stack."""
        traceback = self._traceback
        if traceback.is_unfinished:
            return True
        # Only main, and a thread that calls in from C, have no creator.
        is_locked = "locked to thread" in (header.status or "")
        needs_creator = self._has_creators and not (
            header.id == 1 or is_locked or traceback.partial
        )
        return needs_creator and not traceback.creator


def _excerpt(header: _Header) -> str | None:
    """Return the header as it stands in the file, or None if escaping or folding changed it."""
    line = header.line
    whole = line.body[line.body.find(f"goroutine {header.id} ") :]
    without_labels = re.split(r" (?:labels:)?\{", whole)[0]
    return next((text for text in (whole, without_labels) if text in line.raw), None)
