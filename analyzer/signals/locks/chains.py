"""Follows waiter to lock to holder until the chain ends, or closes into a cycle."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from analyzer.signals.goroutines.activity import THROTTLED, Activity, activity
from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.inquiry import Inquiry
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.verdicts import Verdict, verdicts

_WORKERS_EXAMINED = 50


@dataclass(frozen=True)
class End:
    """Where a chain ends."""

    lock: Lock
    """The last lock, or the first of the cycle."""
    sure: bool
    """Whether every step on the way is at least probable."""
    cycle: tuple[Lock, ...] = ()


@dataclass(frozen=True, eq=False)
class LockGraph:
    inquiry: Inquiry
    verdicts: Mapping[Lock, Verdict]
    onward: Mapping[Lock, Lock]
    """The lock that this one's holder waits for."""
    ends: Mapping[Lock, End]
    workers: Mapping[Lock, Goroutine]
    """Where the holder only waits for goroutines that it started: a throttled one of them."""

    @property
    def dump(self) -> Dump:
        return self.inquiry.dump

    def root(self, lock: Lock) -> Goroutine | None:
        end = self.ends[lock]
        holder = self.verdicts[end.lock].holder
        return holder.goroutine if holder and end.sure and not end.cycle else None

    def activity(self, lock: Lock) -> Activity | None:
        """What the end of the chain is doing, if all its likeliest holders agree."""
        end = self.ends[lock]
        if end.lock in self.workers:
            return activity(self.workers[end.lock])
        doing = {activity(leader.goroutine) for leader in self.verdicts[end.lock].leaders}
        agreed = len(doing) == 1 or (doing and doing <= THROTTLED)
        return max(doing) if agreed and not end.cycle else None

    @cached_property
    def jams(self) -> list["Jam"]:
        groups: dict[object, list[Lock]] = {}
        for lock, end in self.ends.items():
            groups.setdefault(self.root(end.lock) or end.lock, []).append(lock)
        rank = {lock: index for index, lock in enumerate(self.verdicts)}
        jams = [Jam(self, sorted(locks, key=rank.__getitem__)) for locks in groups.values()]
        return sorted(jams, key=lambda jam: rank[jam.lock])


@dataclass(frozen=True, eq=False)
class Jam:
    """All the locks in one dump whose chains have the same end."""

    graph: LockGraph
    locks: Sequence[Lock]
    """The one with the most waiters first."""

    @property
    def lock(self) -> Lock:
        return self.locks[0]

    @property
    def end(self) -> End:
        return self.graph.ends[self.lock]

    @property
    def root(self) -> Goroutine | None:
        return self.graph.root(self.lock)

    @property
    def activity(self) -> Activity | None:
        return self.graph.activity(self.lock)

    @cached_property
    def waiters(self) -> int:
        return sum(lock.size for lock in self.locks)

    @cached_property
    def minutes(self) -> int:
        return max(lock.minutes for lock in self.locks)

    @cached_property
    def chain(self) -> list[Lock]:
        """From the busiest lock to the end, or once round the cycle."""
        chain = {self.lock: None}
        lock = self.graph.onward.get(self.lock)
        while lock and lock not in chain:
            chain[lock] = None
            lock = self.graph.onward.get(lock)
        return list(chain)


def lock_graph(inquiry: Inquiry) -> LockGraph:
    awaited: dict[object, Lock] = {}
    for lock in inquiry.suspects:
        # A profile has no ids, but there all goroutines with one stack wait for one lock.
        awaited |= dict.fromkeys(lock.waiter_ids or [queue.trace for queue in lock.queues], lock)
    judged = verdicts(inquiry, awaited)
    onward = {}
    for lock, verdict in judged.items():
        leaders = (leader.goroutine for leader in verdict.leaders)
        nexts = {awaited.get(goroutine.id or goroutine.trace) for goroutine in leaders}
        if len(nexts) == 1 and (following := nexts.pop()):
            onward[lock] = following
    workers = dict(_throttled_workers(inquiry.dump, judged))
    return LockGraph(inquiry, judged, onward, _ends(judged, onward), workers)


def _ends(judged: Mapping[Lock, Verdict], onward: Mapping[Lock, Lock]) -> dict[Lock, End]:
    ends: dict[Lock, End] = {}
    for start in judged:
        path: dict[Lock, None] = {}
        lock = start
        while lock in onward and lock not in ends and lock not in path:
            path[lock] = None
            lock = onward[lock]
        walked = list(path)
        if lock in path:
            walked, cycle = walked[: walked.index(lock)], tuple(walked[walked.index(lock) :])
            sure = all(judged[member].sure for member in cycle)
            ends |= dict.fromkeys(cycle, End(lock, sure, cycle))
        elif lock not in ends:
            ends[lock] = End(lock, judged[lock].sure)
        for step in reversed(walked):
            end = ends[onward[step]]
            ends[step] = replace(end, sure=end.sure and judged[step].sure)
    return ends


def _throttled_workers(
    dump: Dump, judged: Mapping[Lock, Verdict]
) -> Iterator[tuple[Lock, Goroutine]]:
    started: dict[str, list[int]] = {}
    for trace in dump.stacks:
        if trace.created_by:
            started.setdefault(trace.created_by.function, []).append(trace.id)
    for lock, verdict in judged.items():
        holder = verdict.holder
        if not holder or activity(holder.goroutine) not in ("wait group", "channel receive"):
            continue
        # Only goroutines started under the lock count. errgroup starts them from its own method.
        functions = [call.function for call in holder.goroutine.trace.calls[: holder.depth + 1]]
        stacks = [stack for function in functions for stack in started.get(function, ())]
        grouped = [
            stack for name, ids in started.items() if "errgroup.(*Group)" in name for stack in ids
        ]
        parent, stack = pl.col("parent"), pl.col("stack")
        own = (parent == pl.lit(holder.goroutine.id, pl.Int64)) & stack.is_in(stacks + grouped)
        rows = dump.rows.filter(own | (parent.is_null() & stack.is_in(stacks)))
        workers = list(goroutines_of(rows.head(_WORKERS_EXAMINED), dump.traces))
        if workers and all(activity(worker) in THROTTLED for worker in workers):
            yield lock, workers[0]
