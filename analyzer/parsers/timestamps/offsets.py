"""Find the offset from UTC of each log whose times have no zone."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import Table
from analyzer.zones import offset_seconds

# A log and a `describe` that are collected by hand end about this far apart.
_COLLECTED_APART = timedelta(minutes=15)
_SOS_COMMANDS = "sos_commands/"


class Offset(NamedTuple):
    """How far a log's clock is ahead of UTC."""

    seconds: int | None
    """None for the zone that the user named, whose offset depends on the date."""
    basis: str | None
    """What was assumed; None if the file itself says."""


_ASSUMED_UTC = Offset(0, "UTC assumed (set with --tz)")


class Offsets:
    """The offset of each file: its own, its host's, the user's, or one that fits the case."""

    def __init__(self, clocks: pl.DataFrame, tz: str | None) -> None:
        self._tz = tz
        self._stated: defaultdict[str, list[int]] = defaultdict(list)
        self._of_sosreports: dict[str, int] = {}
        self._fitted: dict[str, int] = {}
        self.others: set[int] = set()
        """The offsets besides UTC that the case shows anywhere."""
        stated = [row for row in clocks.iter_rows(named=True) if row["offset_seconds"] is not None]
        for row in sorted(stated, key=lambda row: row["time"]):
            path, kind, seconds = row["path"], row["kind"], row["offset_seconds"]
            self.others |= {seconds} - {0}
            if kind != "described":  # That is the zone of the machine that ran `describe`.
                self._stated[path].append(seconds)
        for row in stated:
            if row["kind"] == "collected" and _SOS_COMMANDS in row["path"]:
                self._of_sosreports[row["path"].partition(_SOS_COMMANDS)[0]] = row["offset_seconds"]

    def of(self, path: str) -> Offset:
        """Return the offset of a file."""
        stated = self._stated.get(path, [])
        named = self._tz and Offset(offset_seconds(self._tz), f"{self._tz} taken from --tz")
        if len(set(stated)) == 1:
            return Offset(stated[0], None)
        if stated:  # Summer time began or ended, and only a named zone knows when.
            taken = f"{_as_text(stated[-1])} taken from its end (set with --tz)"
            basis = f"its clock was changed, so early times may be off; {taken}"
            return named or Offset(stated[-1], basis)
        for root, seconds in self._of_sosreports.items():
            if path.startswith(root):
                return Offset(seconds, f"{_as_text(seconds)} taken from the host's `date` output")
        if fitted := self._fitted.get(path):
            return Offset(fitted, f"{_as_text(fitted)} assumed from other files (set with --tz)")
        return named or _ASSUMED_UTC

    def fit(self, activity: pl.DataFrame, frames: Mapping[Table, pl.DataFrame]) -> None:
        """Give one of `others` to each log that agrees with the nodes' times only with it.

        `activity` is that of the logs with no zone, with their offsets so far.
        """
        node_times = _node_times(frames)
        periods = activity.group_by("path").agg(pl.min("time"), pl.max("last_time"))
        self._fitted = {
            path: seconds
            for path, start, end in periods.rows()
            for seconds in sorted(self.others)
            if self.of(path) == _ASSUMED_UTC
            and _fits_better_than_utc(timedelta(seconds=seconds), start, end, node_times)
        }


def _node_times(frames: Mapping[Table, pl.DataFrame]) -> pl.Series:
    """Return the exact times at which nodes changed or sent a heartbeat."""
    conditions = frames.get(CONDITIONS, CONDITIONS.frame()).filter(kind="Node")
    events = frames.get(EVENTS, EVENTS.frame()).filter(pl.col("clock").is_null(), kind="Node")
    return pl.concat([conditions["time"], conditions["heartbeat"], events["time"]]).drop_nulls()


def _fits_better_than_utc(
    offset: timedelta, start: datetime, end: datetime, node_times: pl.Series
) -> bool:
    """Return True if a log's period agrees with the nodes' times only after this offset."""

    def overlaps(shift: timedelta) -> bool:
        period = start - shift - _COLLECTED_APART, end - shift + _COLLECTED_APART
        return node_times.is_between(*period).any()

    if node_times.is_empty() or not overlaps(offset):
        return False
    # A long log overlaps either way, but read as UTC it ends hours after everything else.
    ends_too_late = offset > timedelta() and (node_times <= end - offset + _COLLECTED_APART).all()
    return ends_too_late or not overlaps(timedelta())


def _as_text(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"UTC{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if seconds else "UTC"
