"""Group dumps by process, and put them in order.

A dump rarely names its process. But the oldest goroutines of a process keep their ids and their
pointer arguments, and another run of the same program does not repeat them.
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

_Identity: TypeAlias = tuple[int | None, str, frozenset[int]]

_OLDEST_GOROUTINES = 60  # Those with the lowest ids: long-lived goroutines start first.
_MIN_SIMILARITY = 0.5
_RECENT_PROCESSES = 20  # A crash loop leaves thousands. Only the latest are compared.
# Matched against the functions that goroutines start in.
_PROGRAMS = {
    "kubelet": re.compile(r"k8s\.io/kubernetes/pkg/kubelet\."),
    "crio": re.compile(r"github\.com/cri-o/cri-o/server\."),
    "dockerd": re.compile(r"github\.com/(?:docker/docker|moby/moby(?:/v2)?)/daemon\."),
    "containerd": re.compile(r"github\.com/containerd/containerd(?:/v2)?/cmd/containerd/"),
}


@dataclass(frozen=True, eq=False)
class Dump:
    """One goroutine dump or profile."""

    info: Row
    """Its row of `dumps`."""
    rows: pl.DataFrame
    """Its rows of `goroutines`."""
    traces: Mapping[int, Trace]

    @property
    def time(self) -> datetime | None:
        time: datetime | None = self.info["time"]
        return time

    @property
    def has_ids(self) -> bool:
        return self.info["form"] not in ("debug=1", "pprof")

    @property
    def is_test_timeout(self) -> bool:
        return str(self.info["text"]).startswith("panic: test timed out")

    @property
    def is_all_asleep(self) -> bool:
        """Return True if the runtime ended the process because no goroutine could ever run."""
        return str(self.info["text"]).startswith("fatal error: all goroutines are asleep")

    @cached_property
    def longest_wait(self) -> int:
        """Return the longest wait in minutes. If it is 0, long waits may not be shown."""
        longest = self.rows["minutes"].max()
        return longest if isinstance(longest, int) else 0

    @cached_property
    def stacks(self) -> list[Trace]:
        return [self.traces[stack] for stack in self.rows["stack"].unique().sort()]

    @cached_property
    def is_test_run(self) -> bool:
        return self.is_test_timeout or any(trace.is_test for trace in self.stacks)

    @cached_property
    def oldest_goroutines(self) -> list[Goroutine]:
        own = [trace.id for trace in self.stacks if trace.user_calls]
        ids = self.rows["id"].filter(self.rows["stack"].is_in(own)).bottom_k(_OLDEST_GOROUTINES)
        return list(goroutines_of(self.rows.filter(pl.col("id").is_in(ids.implode())), self.traces))

    @cached_property
    def identities(self) -> set[_Identity]:
        """Return the id, entry function and arguments of its oldest goroutines."""
        identities = {
            _identity(goroutine)
            for goroutine in self.oldest_goroutines
            if goroutine.trace.user_calls
        }
        return {identity for identity in identities if identity[2]} or identities

    @cached_property
    def entry_functions(self) -> set[str]:
        return {trace.user_calls[-1].function for trace in self.stacks if trace.user_calls}


@dataclass(eq=False)
class Process:
    """The dumps of one running program."""

    dumps: list[Dump] = field(default_factory=list)
    """Oldest first."""

    def attribute(self, column: str) -> str | None:
        """Return its `node`, `component`, `pod` or `namespace`, from any dump that has it."""
        return next(filter(None, (dump.info[column] for dump in self.dumps)), None)

    @cached_property
    def program(self) -> str | None:
        """Name the program from its stacks if it is a known one, or else from its log."""
        entries = self.dumps[-1].entry_functions
        known = (name for name, pattern in _PROGRAMS.items() if any(map(pattern.match, entries)))
        return next(known, self.attribute("component"))

    @property
    def dumps_with_ids(self) -> list[Dump]:
        return [dump for dump in self.dumps if dump.has_ids]

    @property
    def comparable_dumps(self) -> list[Dump]:
        """Return its dumps of the most detailed kind: with ids, full profiles or leak profiles."""
        full = [dump for dump in self.dumps if not dump.info["leaks_only"]]
        return self.dumps_with_ids or full or self.dumps


@signal()
def processes(tables: Tables) -> list[Process]:
    """Group the dumps by process. A single stack among several dumps is left out."""
    found: list[Process] = []
    nearby: defaultdict[tuple[str, ...], list[Process]] = defaultdict(list)
    for dump in sorted(
        _dumps(tables, single=False), key=lambda dump: (not dump.has_ids, _order(dump))
    ):
        local = nearby[dump.info["node"], dump.info["pod"], dump.info["path"].rpartition("/")[0]]
        candidates = local[-_RECENT_PROCESSES:][::-1]
        if dump.has_ids:  # Ids identify a process in any folder. Profiles match by folder.
            candidates += found[-_RECENT_PROCESSES:][::-1]
        process = max(candidates, key=lambda other: _similarity(other, dump), default=None)
        if process is None or _similarity(process, dump) < _MIN_SIMILARITY:
            found.append(process := Process())
        if process not in local[-_RECENT_PROCESSES:]:
            local.append(process)
        process.dumps.append(dump)
    for process in found:
        timed = all(dump.time for dump in process.dumps)
        process.dumps.sort(key=_order if timed else _order_by_age)
    return found


def single_stacks(tables: Tables) -> list[Process]:
    """Return the dumps that `processes` leaves out, such as the stack of each recovered panic."""
    return [Process([dump]) for dump in _dumps(tables, single=True)]


def seconds_between(earlier: Dump, later: Dump) -> float | None:
    """Return the time between two dumps, from their timestamps or else from their wait minutes."""
    if earlier.time and later.time:
        return (later.time - earlier.time).total_seconds()
    places = ("path", "line", "dump")
    if earlier is later or earlier.rows.drop(places).equals(later.rows.drop(places)):
        return 0
    before = {
        each.id: each.minutes for each in earlier.oldest_goroutines if each.id and each.minutes
    }
    gains = [
        each.minutes - before[each.id]
        for each in later.oldest_goroutines
        if each.minutes and each.id in before
    ]
    return 60 * median(gains) if gains else None


def _dumps(tables: Tables, *, single: bool) -> Iterator[Dump]:
    dumps = {row["dump"]: row for row in tables[DUMPS].iter_rows(named=True)}
    if not dumps:
        return
    # The rows of a dump are contiguous, and a slice copies nothing.
    start, goroutines = 0, tables[GOROUTINES]
    for length, name in goroutines["dump"].rle().struct.unnest().iter_rows():
        info = dumps[name]
        is_one_stack = info["goroutines"] == 1 and not (info["cause"] or info["leaks_only"])
        if single == (is_one_stack and len(dumps) > 1):
            yield Dump(info, goroutines.slice(start, length), traces(tables))
        start += length


def _order(dump: Dump) -> tuple[object, ...]:
    return (dump.time is None, dump.time, *_order_by_age(dump))


def _order_by_age(dump: Dump) -> tuple[object, ...]:
    name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), dump.info["path"])
    final = dump.info["cause"] is not None
    return (dump.has_ids, final, dump.longest_wait, name, dump.info["line"] or 0)


def _similarity(process: Process, dump: Dump) -> float:
    other = (process.dumps_with_ids or process.dumps)[-1]
    for column in ("node", "pod", "pid"):
        mine, theirs = dump.info[column], other.info[column]
        if mine and theirs and mine != theirs:
            return 0
    if not dump.has_ids:
        return _overlap(dump.entry_functions, other.entry_functions)
    if dump.info["cause"] and other.info["cause"] and seconds_between(other, dump) != 0:
        return 0  # Two crashes are two processes.
    return _overlap(dump.identities, other.identities)


def _overlap(one: set[_Identity] | set[str], other: set[_Identity] | set[str]) -> float:
    return len(one & other) / max(1, min(len(one), len(other)))


def _identity(goroutine: Goroutine) -> _Identity:
    entry = goroutine.trace.user_calls[-1]
    depth = max(depth for depth, call in enumerate(goroutine.trace.calls) if call is entry)
    return goroutine.id, entry.function, frozenset(goroutine.pointers(depth))
