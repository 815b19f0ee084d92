"""Collect the lines that are not log records, and search them for pasted command output."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import polars as pl

from analyzer.kinds import Kinds
from analyzer.parsers.cli_output import TRIGGER, read_paste
from analyzer.parsers.logs.formats import LogFormat
from analyzer.parsers.logs.spool import split_by
from analyzer.parsers.logs.tracks import Track
from analyzer.parsers.table_builder import TableBuilder
from analyzer.parsers.text_columns import ALL_TEXT_COPIED
from analyzer.sources.limits import MIB
from analyzer.wording import size

_PASTE_BYTES = 128 * MIB  # A table of 500,000 events.
_LEAD_IN_LINES = 200  # Kept from before the first sign of a paste: its prompt, title or date.


class NonLogLines:
    """Keeps each file's other lines, from shortly before the first sign of command output."""

    def __init__(self, builder: TableBuilder, kinds: Kinds) -> None:
        self._kinds = kinds
        self._builder = builder
        self._pastes: defaultdict[Track, list[pl.DataFrame]] = defaultdict(list)
        self._bytes: Counter[Track] = Counter()
        # The files of one format arrive one after another, so only the latest can go on.
        self._lead_ins: defaultdict[LogFormat, dict[Track, pl.DataFrame]] = defaultdict(dict)

    def add(self, tracks: Sequence[Track], lines: pl.DataFrame) -> None:
        """Take the `track`, `line` and `raw` of the next batch's lines."""
        marked = lines.with_columns(is_sign=pl.col("raw").str.contains(TRIGGER))
        for number, rows in split_by(marked, "track").items():
            track = tracks[number]
            if track in self._pastes:
                self._keep(track, rows)
            else:
                self._watch(track, rows)

    def finish(self) -> None:
        """Parse the command output that was kept."""
        for track, frames in self._pastes.items():
            lines = pl.concat(frames).rows()
            read_paste(track.path, track.origin, lines, self._builder, self._kinds)

    def _watch(self, track: Track, rows: pl.DataFrame) -> None:
        """Start a paste at the first sign of one. Until then, keep only the latest lines."""
        lead_ins = self._lead_ins[track.log_format]
        if lead_ins and next(iter(lead_ins)).path != track.path:
            lead_ins.clear()
        if track in lead_ins:
            rows = pl.concat([lead_ins.pop(track), rows])
        if rows["is_sign"].any():
            first_sign = rows["is_sign"].arg_true()[0]
            self._keep(track, rows[max(0, first_sign - _LEAD_IN_LINES) :])
        else:
            lead_ins[track] = rows[-_LEAD_IN_LINES:].with_columns(ALL_TEXT_COPIED)

    def _keep(self, track: Track, rows: pl.DataFrame) -> None:
        if self._bytes[track] > _PASTE_BYTES:
            return
        self._pastes[track].append(rows.select("line", ALL_TEXT_COPIED))
        self._bytes[track] += int(rows["raw"].str.len_bytes().sum()) + len(rows)
        if self._bytes[track] > _PASTE_BYTES:
            message = f"only the first {size(_PASTE_BYTES)} were searched for pasted output"
            self._builder.problem(track.path, rows["line"][-1], message)
