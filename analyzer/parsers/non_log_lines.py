"""Collect the lines that are not log records, and search them for pasted command output."""

from collections import Counter, defaultdict

import polars as pl

from analyzer.kinds import Kinds
from analyzer.parsers.cli_output import TRIGGER, read_paste
from analyzer.parsers.logs.file_sections import Track
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.limits import MIB
from analyzer.wording import size

_PASTE_BYTES = 128 * MIB  # A table of 500,000 events.
_LEAD_IN_LINES = 200  # Kept from before the first sign of a paste: its prompt, title or date.


class NonLogLines:
    """Keeps each file's other lines, from shortly before the first sign of command output."""

    def __init__(self, builder: TableBuilder, kinds: Kinds) -> None:
        self._kinds = kinds
        self._builder = builder
        self._held: defaultdict[Track, list[pl.DataFrame]] = defaultdict(list)
        self._bytes: Counter[Track] = Counter()

    def add(self, track: Track, lines: pl.DataFrame) -> None:
        """Take the next lines of a track."""
        if track.origin.log or self._bytes[track] > _PASTE_BYTES:
            return
        if not self._bytes[track]:
            lines = pl.concat([*self._held.pop(track, []), lines])
            signs = lines["raw"].str.contains(TRIGGER).arg_true()
            start = max(0, (signs[0] if len(signs) else len(lines)) - _LEAD_IN_LINES)
            lines = lines[start:].with_columns(pl.col("raw") + "")
            if signs.is_empty():
                self._held[track] = [lines]
                return
        self._held[track].append(lines)
        self._bytes[track] += int(lines["raw"].str.len_bytes().sum()) + len(lines)
        if self._bytes[track] > _PASTE_BYTES:
            message = f"only the first {size(_PASTE_BYTES)} were searched for pasted output"
            self._builder.problem(track.path, lines["line"][-1], message)

    def finish(self) -> None:
        """Parse the command output that was kept."""
        for track, frames in self._held.items():
            if self._bytes[track]:
                lines = pl.concat(frames).rows()
                read_paste(track.path, track.origin, lines, self._builder, self._kinds)
