"""Parse a `goroutine` or `goroutineleak` profile with `debug=1`: stacks and their counts."""

import re

from analyzer.parsers.goroutines.sections import Record, Section, Sections
from analyzer.parsers.goroutines.stacks import Frame, Stack
from analyzer.parsers.goroutines.wrappers import Line

TOTAL = re.compile(r"goroutine(leak)? profile: total (\d{1,15})$")
_GROUP = re.compile(r"(?:^|\s)((\d{1,15}) @(?: 0x[0-9a-f]+)?)(?: 0x[0-9a-f]+)*$")
_FRAME = re.compile(r"#\s*0x[0-9a-f]+\s+(.+?)\+0x[0-9a-f]+\s+(\S.*):(\d{1,9})$")
_BARE_ADDRESS = re.compile(r"#\s*0x[0-9a-f]+$")


class TextProfile:
    def __init__(self, sections: Sections, section: Section, total: int) -> None:
        self._sections = sections
        self._section = section
        self._total = total
        self._counted = 0
        self._group: Record | None = None
        self._frames: list[Frame] = []

    def take(self, line: Line) -> bool:
        if frame := _FRAME.search(line.body):
            self._frames.append(Frame(frame[1], frame[2], int(frame[3])))
        elif self._group and "# labels: " in line.body:
            self._group = self._group._replace(labels=line.body.partition("# ")[2])
        elif " @" in line.body and (group := _GROUP.search(line.body)):
            self._end_group()
            # Past the total, the groups belong to whichever profile was appended to this one.
            if self._counted < self._total:
                number, size = self._section.number, int(group[2])
                self._group = Record(number, line.number, group[1], None, None, 0, size)
                self._counted += size
        else:
            return _BARE_ADDRESS.search(line.body) is not None
        return True

    def end(self) -> None:
        self._end_group()
        if self._counted < self._total and self._section.first:
            lack = f"cut off after {self._counted:,} of {self._total:,} goroutines"
            self._section.damage = (self._section.first.number, lack)

    def _end_group(self) -> None:
        if self._group:
            stack = self._sections.stacks.number(Stack(tuple(self._frames)))
            self._sections.add(self._group._replace(stack=stack))
        self._group, self._frames = None, []
