"""Which dumps show one process, and in what order.

A dump rarely names its process. But a process's old goroutines keep their ids and their objects,
which another run of the same program does not repeat.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from statistics import median
from typing import TypeAlias

import polars as pl

from analyzer.schema.goroutines import DUMPS, GOROUTINES
from analyzer.schema.table import Row
from analyzer.signals.goroutines.traces import Goroutine, Trace, goroutines_of, traces
from analyzer.tables import Tables, signal

_Mark: TypeAlias = tuple[int | None, str, frozenset[int]]

_ELDERS = 60  # The goroutines with the lowest ids: a process starts its lasting ones first.
_LEAST_LIKENESS = 0.5
_RECENT_PROCESSES = 20  # A crash loop leaves thousands, and only the latest can go on.


@dataclass(frozen=True, eq=False)
class Dump:
    about: Row
    """Its row of `dumps`."""
    rows: pl.DataFrame
    """Its rows of `goroutines`."""
    traces: Mapping[int, Trace]

    @property
    def time(self) -> datetime | None:
        time: datetime | None = self.about["time"]
        return time

    @property
    def has_ids(self) -> bool:
        return self.about["form"] not in ("debug=1", "pprof")

    @cached_property
    def longest_wait(self) -> int:
        """In minutes. Zero means that headers cannot be relied on to show a long wait."""
        longest = self.rows["minutes"].max()
        return longest if isinstance(longest, int) else 0

    @cached_property
    def stacks(self) -> list[Trace]:
        return [self.traces[stack] for stack in self.rows["stack"].unique().sort()]

    @cached_property
    def elders(self) -> list[Goroutine]:
        own = [trace.id for trace in self.stacks if trace.own]
        ids = self.rows["id"].filter(self.rows["stack"].is_in(own)).bottom_k(_ELDERS)
        return list(goroutines_of(self.rows.filter(pl.col("id").is_in(ids.implode())), self.traces))

    @cached_property
    def marks(self) -> set[_Mark]:
        marks = {_mark(goroutine) for goroutine in self.elders if goroutine.trace.own}
        return {mark for mark in marks if mark[2]} or marks

    @cached_property
    def entries(self) -> set[str]:
        return {trace.own[-1].function for trace in self.stacks if trace.own}


@dataclass(eq=False)
class Process:
    dumps: list[Dump] = field(default_factory=list)
    """Oldest first."""

    def said(self, column: str) -> str | None:
        """What any of its dumps says of its `node`, `component`, `pod` or `namespace`."""
        return next(filter(None, (dump.about[column] for dump in self.dumps)), None)

    @property
    def with_ids(self) -> list[Dump]:
        return [dump for dump in self.dumps if dump.has_ids]


@signal()
def processes(tables: Tables) -> list[Process]:
    """Every dump of several goroutines, by process. A lone stack says nothing about the others."""
    found: list[Process] = []
    nearby: defaultdict[tuple[str, ...], list[Process]] = defaultdict(list)
    for dump in sorted(
        _dumps(tables, lone=False), key=lambda dump: (not dump.has_ids, _order(dump))
    ):
        local = nearby[dump.about["node"], dump.about["pod"], dump.about["path"].rpartition("/")[0]]
        candidates = local[-_RECENT_PROCESSES:][::-1]
        if dump.has_ids:  # Ids identify a process in any folder. Profiles have only their place.
            candidates += found[-_RECENT_PROCESSES:][::-1]
        process = max(candidates, key=lambda other: _likeness(other, dump), default=None)
        if process is None or _likeness(process, dump) < _LEAST_LIKENESS:
            found.append(process := Process())
        if process not in local[-_RECENT_PROCESSES:]:
            local.append(process)
        process.dumps.append(dump)
    for process in found:
        timed = all(dump.time for dump in process.dumps)
        process.dumps.sort(key=_order if timed else _order_by_age)
    return found


def lone_stacks(tables: Tables) -> list[Process]:
    """The dumps that `processes` leaves out, such as the stack of each recovered panic."""
    return [Process([dump]) for dump in _dumps(tables, lone=True)]


def seconds_between(earlier: Dump, later: Dump) -> float | None:
    """By their times, or else by how much longer the same goroutines have waited."""
    if earlier.time and later.time:
        return (later.time - earlier.time).total_seconds()
    if earlier.rows.drop("path", "line", "dump").equals(later.rows.drop("path", "line", "dump")):
        return 0
    before = {each.id: each.minutes for each in earlier.elders if each.id and each.minutes}
    gains = [
        each.minutes - before[each.id]
        for each in later.elders
        if each.minutes and each.id in before
    ]
    return 60 * median(gains) if gains else None


def _dumps(tables: Tables, *, lone: bool) -> Iterator[Dump]:
    dumps = {row["dump"]: row for row in tables[DUMPS].iter_rows(named=True)}
    if not dumps:
        return
    # The rows of a dump are contiguous, and a slice copies nothing.
    start, goroutines = 0, tables[GOROUTINES]
    for length, name in goroutines["dump"].rle().struct.unnest().iter_rows():
        about = dumps[name]
        if lone == (about["goroutines"] == 1 and not about["cause"] and len(dumps) > 1):
            yield Dump(about, goroutines.slice(start, length), traces(tables))
        start += length


def _order(dump: Dump) -> tuple[object, ...]:
    return (dump.time is None, dump.time, *_order_by_age(dump))


def _order_by_age(dump: Dump) -> tuple[object, ...]:
    name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), dump.about["path"])
    final = dump.about["cause"] is not None
    return (dump.has_ids, final, dump.longest_wait, name, dump.about["line"] or 0)


def _likeness(process: Process, dump: Dump) -> float:
    other = (process.with_ids or process.dumps)[-1]
    for column in ("node", "pod", "pid"):
        mine, theirs = dump.about[column], other.about[column]
        if mine and theirs and mine != theirs:
            return 0
    if not dump.has_ids:
        return _overlap(dump.entries, other.entries)
    if dump.about["cause"] and other.about["cause"] and seconds_between(other, dump) != 0:
        return 0  # A process ends once.
    return _overlap(dump.marks, other.marks)


def _overlap(one: set[_Mark] | set[str], other: set[_Mark] | set[str]) -> float:
    return len(one & other) / max(1, min(len(one), len(other)))


def _mark(goroutine: Goroutine) -> _Mark:
    entry = goroutine.trace.own[-1]
    depth = max(depth for depth, call in enumerate(goroutine.trace.calls) if call is entry)
    return goroutine.id, entry.function, frozenset(goroutine.pointers(depth))
