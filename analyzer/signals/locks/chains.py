"""Follow each lock to its holder, and on to the lock that the holder waits for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from analyzer.signals.goroutines.activity import THROTTLED, Activity, activity
from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.running_tests import is_hung_test
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.cycles import two_lock_cycles
from analyzer.signals.locks.dump_analysis import DumpAnalysis
from analyzer.signals.locks.fallback_candidates import with_fallback_candidates
from analyzer.signals.locks.holder_selection import HolderSelection, select_holders
from analyzer.signals.locks.locks import Lock

_WORKERS_EXAMINED = 50


@dataclass(frozen=True)
class ChainEnd:
    """The end of a chain of locks."""

    lock: Lock
    """The last lock, or the first lock of the cycle."""
    is_probable: bool
    """Whether every holder on the way is at least probable."""
    cycle: tuple[Lock, ...] = ()


@dataclass(frozen=True, eq=False)
class LockGraph:
    """The locks of one dump, their holders, and the chains that they form."""

    analysis: DumpAnalysis
    selections: Mapping[Lock, HolderSelection]
    next_lock: Mapping[Lock, Lock]
    """For each lock, the lock that its holder waits for."""
    ends: Mapping[Lock, ChainEnd]
    workers: Mapping[Lock, Goroutine]
    """For a holder that waits only for throttled goroutines that it started: one of them."""

    @property
    def dump(self) -> Dump:
        return self.analysis.dump

    @cached_property
    def is_hung_test(self) -> bool:
        return is_hung_test(self.dump)

    def root(self, lock: Lock) -> Goroutine | None:
        """Return the last holder in this lock's chain, if it is known."""
        end = self.ends[lock]
        holder = self.selections[end.lock].holder
        return holder.goroutine if holder and end.is_probable and not end.cycle else None

    def activity(self, lock: Lock) -> Activity | None:
        """Return what the last holder is doing, if all of its best candidates do the same."""
        end = self.ends[lock]
        if end.lock in self.workers:
            return activity(self.workers[end.lock])
        doing = {activity(best_fit.goroutine) for best_fit in self.selections[end.lock].best_fits}
        agreed = len(doing) == 1 or (doing and doing <= THROTTLED)
        return max(doing) if agreed and not end.cycle else None

    @cached_property
    def chains(self) -> list["BlockedChain"]:
        groups: dict[object, list[Lock]] = {}
        for lock, end in self.ends.items():
            groups.setdefault(self.root(end.lock) or end.lock, []).append(lock)
        rank = {lock: index for index, lock in enumerate(self.selections)}
        chains = [
            BlockedChain(self, sorted(locks, key=rank.__getitem__)) for locks in groups.values()
        ]
        return sorted(chains, key=lambda chain: rank[chain.lock])


@dataclass(frozen=True, eq=False)
class BlockedChain:
    """All the locks of one dump that are blocked by the same last holder or cycle."""

    graph: LockGraph
    locks: Sequence[Lock]
    """The lock with the most waiters comes first."""

    @property
    def lock(self) -> Lock:
        return self.locks[0]

    @property
    def end(self) -> ChainEnd:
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
    def path(self) -> list[Lock]:
        """Return the locks from the first one to the end of the chain, or once around the cycle."""
        path = {self.lock: None}
        lock = self.graph.next_lock.get(self.lock)
        while lock and lock not in path:
            path[lock] = None
            lock = self.graph.next_lock.get(lock)
        return list(path)


def lock_graph(analysis: DumpAnalysis) -> LockGraph:
    awaited: dict[object, Lock] = {}
    for lock in analysis.candidates:
        # A profile has no ids, so its waiters are looked up by stack.
        awaited |= dict.fromkeys(lock.waiter_ids or [group.trace for group in lock.groups], lock)
    selections = select_holders(analysis)
    selections |= two_lock_cycles(selections, awaited)
    selections |= with_fallback_candidates(analysis.dump, analysis.contexts, selections)
    next_lock = {}
    for lock, selection in selections.items():
        best_fits = (best_fit.goroutine for best_fit in selection.best_fits)
        nexts = {awaited.get(goroutine.id or goroutine.trace) for goroutine in best_fits}
        if len(nexts) == 1 and (following := nexts.pop()):
            next_lock[lock] = following
    workers = dict(_throttled_workers(analysis.dump, selections))
    return LockGraph(analysis, selections, next_lock, _ends(selections, next_lock), workers)


def _ends(
    selections: Mapping[Lock, HolderSelection], next_lock: Mapping[Lock, Lock]
) -> dict[Lock, ChainEnd]:
    ends: dict[Lock, ChainEnd] = {}
    for start in selections:
        path: dict[Lock, None] = {}
        lock = start
        while lock in next_lock and lock not in ends and lock not in path:
            path[lock] = None
            lock = next_lock[lock]
        walked = list(path)
        if lock in path:
            walked, cycle = walked[: walked.index(lock)], tuple(walked[walked.index(lock) :])
            is_probable = all(selections[member].is_probable for member in cycle)
            ends |= dict.fromkeys(cycle, ChainEnd(lock, is_probable, cycle))
        elif lock not in ends:
            ends[lock] = ChainEnd(lock, selections[lock].is_probable)
        for step in reversed(walked):
            end = ends[next_lock[step]]
            ends[step] = replace(end, is_probable=end.is_probable and selections[step].is_probable)
    return ends


def _throttled_workers(
    dump: Dump, selections: Mapping[Lock, HolderSelection]
) -> Iterator[tuple[Lock, Goroutine]]:
    """Find holders that wait for their own worker goroutines, all of which are throttled."""
    started: dict[str, list[int]] = {}
    for trace in dump.stacks:
        if trace.created_by:
            started.setdefault(trace.created_by.function, []).append(trace.id)
    for lock, selection in selections.items():
        holder = selection.holder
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
