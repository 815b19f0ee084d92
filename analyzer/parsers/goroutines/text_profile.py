"""Parse a `goroutine` or `goroutineleak` profile with `debug=1`: stacks and their counts."""

import re
from typing import NamedTuple

from analyzer.parsers.goroutines.sections import Damage, Record, Section
from analyzer.parsers.goroutines.stacks import Frame, Stack
from analyzer.parsers.goroutines.store import DumpStore
from analyzer.parsers.goroutines.wrappers import Line

TOTAL = re.compile(r"goroutine(leak)? profile: total (\d{1,15})$")
_GROUP = re.compile(r"(?:^|\s)((\d{1,15}) @(?: 0x[0-9a-f]+)?)(?: 0x[0-9a-f]+)*$")
_FRAME = re.compile(r"#\s*0x[0-9a-f]+\s+(.+?)\+0x[0-9a-f]+\s+(\S.*):(\d{1,9})$")
_BARE_ADDRESS = re.compile(r"#\s*0x[0-9a-f]+$")


class _Group(NamedTuple):
    line: int
    text: str
    size: int
    labels: str | None = None


class TextProfile:
    """Reads the lines below `goroutine profile: total N`, and adds a record for each group."""

    def __init__(self, store: DumpStore, section: Section, total: int) -> None:
        self._store = store
        self._section = section
        self._total = total
        self._counted = 0
        self._group: _Group | None = None
        self._frames: list[Frame] = []

    def take(self, line: Line) -> bool:
        """Read one line. Return False if it is not part of the profile."""
        if frame := _FRAME.search(line.body):
            self._frames.append(Frame(frame[1], frame[2], int(frame[3])))
        elif self._group and "# labels: " in line.body:
            self._group = self._group._replace(labels=line.body.partition("# ")[2])
        elif " @" in line.body and (group := _GROUP.search(line.body)):
            self._end_group()
            # Past the total, the groups belong to whichever profile was appended to this one.
            if self._counted < self._total:
                self._group = _Group(line.number, group[1], int(group[2]))
                self._counted += self._group.size
        else:
            return _BARE_ADDRESS.search(line.body) is not None
        return True

    def end(self) -> None:
        """Add the last group, and note if the groups fall short of the total."""
        self._end_group()
        if self._counted < self._total and self._section.first:
            lack = f"cut off after {self._counted:,} of {self._total:,} goroutines"
            self._section.damage = Damage(self._section.first.number, lack)

    def _end_group(self) -> None:
        if group := self._group:
            stack = self._store.stacks.number(Stack(tuple(self._frames)))
            self._store.add(Record(self._section.number, stack, **group._asdict()))
        self._group, self._frames = None, []
