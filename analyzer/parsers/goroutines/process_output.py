"""Extract goroutines from the output of one process, line by line."""

import re
from collections import deque
from typing import NamedTuple

from analyzer.parsers.goroutines.bulk import Run
from analyzer.parsers.goroutines.headers import HEADER
from analyzer.parsers.goroutines.profile import TOTAL, TextProfile
from analyzer.parsers.goroutines.sections import Cause, Record, Section, Sections
from analyzer.parsers.goroutines.stacks import Traceback, call_in, is_location
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.sources.source import Source

_CAUSES: dict[Cause, re.Pattern[str]] = {
    "panic": re.compile(r"panic: "),
    "fatal error": re.compile(r"fatal(?: error)?: "),
    "signal": re.compile(r"SIG[A-Z]{3,6}: [a-z]"),
    "fatal log": re.compile(r"F\d{4} \d\d:\d\d:\d\d"),
}
_ANY_CAUSE = re.compile("|".join(pattern.pattern for pattern in _CAUSES.values()))
# A recovered panic is logged with other text before it. These two are never recovered, so they
# count after any prefix.
_FINAL_CAUSE = re.compile(r"panic: test timed out after |fatal error: all goroutines are asleep")
_RUNNING_TEST = re.compile(r"(?:^|\s)((?:Test|Fuzz|Example)\S* \(\d[\w.]*\))$")
_HEADER_LIKE = re.compile(r"^goroutine (\d{1,18})\b|goroutine (\d{1,18}) (?:\S+ ){0,6}\[")
_LOG_LINE = re.compile(r'[IWE]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\{"(?:level|ts)"|time=')
_CRASH_DETAILS = re.compile(
    r"PC=0x|\[signal |runtime stack:$|signal arrived during|exit status \d+$|[a-z]\w{0,6} +0x\w+$"
)
# Prose between two pasted stacks, or a panic's value, is shorter than this.
_MAX_FOREIGN_LINES = 60
# Twice the most frames that Go prints, and a header.
_LONGEST_GOROUTINE = 210


class _Header(NamedTuple):
    line: Line
    id: int
    status: str | None = None


class ProcessOutput:
    def __init__(self, sections: Sections, source: Source, *, may_reverse: bool = True) -> None:
        self._sections = sections
        self._source = source
        self._may_reverse = may_reverse
        self.section: Section | None = None
        self._profile: TextProfile | None = None
        self._header: _Header | None = None
        self._header_like: _Header | None = None
        """The previous line, if it may be a header in an unknown form."""
        self._tests: list[str] = []
        self._traceback = Traceback()
        self._cause: tuple[Cause, Line] | None = None
        self._last_log_line: Line | None = None
        self._foreign_lines = 0
        self._next_thread = False
        self._creators_seen = False
        self._recent: deque[Line] = deque(maxlen=_LONGEST_GOROUTINE)
        self._newest_first: list[Line] | None = None

    @property
    def continues(self) -> bool:
        """Return True if a header on the next line would belong to the open section."""
        is_interrupted = self._foreign_lines or self._cause or self._next_thread
        return self._header is not None and not is_interrupted

    def began_to_crash(self, line: Line) -> bool:
        """Return True if the line gives the cause of a dump that is still to come."""
        return self._cause is not None and self._cause[1] is line

    def take_run(self, run: Run) -> None:
        """Add goroutines that were parsed in bulk. Call it only if `continues`."""
        assert self.section
        self._end_goroutine()
        self._creators_seen |= run.has_creators
        self._sections.add_frame(self.section, run.rows)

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
            self._foreign_lines = 0
            return True
        return self._take_other(line)

    def end(self) -> None:
        """Close the dump that is being read, if any."""
        if self._newest_first is not None:
            replay = ProcessOutput(self._sections, self._source, may_reverse=False)
            # The lines of one escaped string keep their order, as the sort is stable.
            for line in sorted(self._newest_first, key=lambda line: -line.number):
                replay.take(line)
            replay.end()
        elif self._profile:
            self._profile.end()
        elif self.section and self._header and self._is_cut_off():
            header = self._header
            self.section.damage = (header.line.number, f"cut off inside goroutine {header.id}")
        self._end_goroutine()
        if self.section:
            self.section.is_closed = True
        self.section = self._profile = self._newest_first = None
        self._creators_seen = self._next_thread = False
        self._recent.clear()

    def _end_goroutine(self) -> None:
        if self._header and self.section:
            line, goroutine, status = self._header
            traceback = self._traceback
            if traceback.has_extra_frames:
                lost = f"has a stack without a header after goroutine {goroutine}"
                self.section.damage = (line.number, lost)
            self._creators_seen |= traceback.creator is not None
            self._sections.add(
                Record(
                    self.section.number,
                    line.number,
                    _excerpt(line, goroutine),
                    goroutine,
                    status,
                    self._sections.stacks.number(traceback.stack),
                    parent=traceback.parent,
                    arguments="".join(f"{listed}\n" for listed in traceback.arguments),
                )
            )
        self._header, self._traceback = None, Traceback()

    def _take_header(self, line: Line) -> bool:
        if total := TOTAL.search(line.body):
            self.end()
            section = self._open("debug=1", line)
            section.leaks_only = total[1] is not None
            self._profile = TextProfile(self._sections, section, int(total[2]))
        elif header := HEADER.search(line.body):
            if self.section is None and self._is_newest_first():
                self._newest_first = [*self._recent, line]
            else:
                self._begin_goroutine(_Header(line, int(header[1]), header[2]))
        else:
            if like := _HEADER_LIKE.search(line.body):
                self._header_like = _Header(line, int(like[1] or like[2]))
            return False
        self._foreign_lines = 0
        return True

    def _begin_goroutine(self, header: _Header) -> Section:
        # The goroutine that takes a dump comes first, and is running.
        is_running = (header.status or "").startswith("running")
        fresh = self._foreign_lines and is_running and not self._next_thread
        if self.section is None or self._profile or self._cause or fresh:
            orphans = self.section is None and not self._cause and bool(self._traceback.frames)
            self.end()
            self._open("debug=2", header.line).begins_midway = orphans
        self._end_goroutine()
        # Goroutine 0 is a thread's own stack.
        self._header = header if header.id else None
        self._next_thread = False
        assert self.section
        return self.section

    def _open(self, form: str, line: Line) -> Section:
        cause, first = self._cause if self._cause and form == "debug=2" else (None, line)
        form = form if cause is None else "signal" if cause == "signal" else "crash"
        self.section = self._sections.open(self._source.path, self._source.origin, form, first)
        self.section.cause, self.section.before = cause, self._last_log_line
        self.section.tests, self._tests = self._tests, []
        self._cause = None
        return self.section

    def _take_other(self, line: Line) -> bool:
        body = line.body
        if body == "-----" and self.section and self.section.cause:
            self.section.per_thread = self._next_thread = True
        elif _ANY_CAUSE.match(body):
            self._take_cause(line)
        elif final := _FINAL_CAUSE.search(body):
            self._take_cause(line._replace(body=body[final.start() :]))
        elif self._cause and (test := _RUNNING_TEST.search(body)):
            self._tests.append(test[1])
        elif body == "runtime stack:":
            self._end_goroutine()
        elif not (_CRASH_DETAILS.match(body) or is_location(body)):
            self._take_foreign(line)
            return False
        return not _CAUSES["fatal log"].match(body)

    def _take_cause(self, line: Line) -> None:
        cause = next(name for name, pattern in _CAUSES.items() if pattern.match(line.body))
        # A panic may be followed by those that it caused, but the first is the one to report.
        if not self._next_thread and (self._cause is None or self._cause[0] == "fatal log"):
            self._cause = (cause, line)
        self._foreign_lines = 0

    def _take_foreign(self, line: Line) -> None:
        self._foreign_lines += 1
        if _LOG_LINE.match(line.body):
            self._last_log_line = line
        if self._foreign_lines == _MAX_FOREIGN_LINES:
            self._cause, self._tests = None, []
            self.end()

    def _is_newest_first(self) -> bool:
        """Return True if the lines are in reverse order, as from `journalctl -r`.

        The first header then comes right after a location and its call.
        """
        if not self._may_reverse or len(self._recent) < 2:
            return False
        location, call = self._recent[-2], self._recent[-1]
        return is_location(location.body) and call_in(call.body) is not None

    def _is_cut_off(self) -> bool:
        traceback = self._traceback
        if traceback.unfinished:
            return True
        # Only main, and a thread that calls in from C, have no creator.
        assert self._header
        is_locked = "locked to thread" in (self._header.status or "")
        exempt = self._header.id == 1 or is_locked or traceback.partial
        return self._creators_seen and not traceback.creator and not exempt


def _excerpt(line: Line, goroutine: int) -> str | None:
    """Return the header as it stands in the file, or None if escaping or folding changed it."""
    header = line.body[line.body.find(f"goroutine {goroutine} ") :]
    for text in (header, re.split(r" (?:labels:)?\{", header)[0]):
        if line.body is line.raw or text in line.raw:
            return text
    return None
