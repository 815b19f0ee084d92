"""Follow each lock to its holder, and on to the lock that the holder waits for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from analyzer.signals.goroutines.activity import THROTTLED, Activity, activity
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.running_tests import is_hung_test
from analyzer.signals.locks.cycles import two_lock_cycles
from analyzer.signals.locks.dump_analysis import DumpAnalysis
from analyzer.signals.locks.fallback_candidates import with_fallback_candidates
from analyzer.signals.locks.holder_selection import HolderSelection, select_holders
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.workers import throttled_workers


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
        """Return the locks grouped by what blocks them, in the order of `selections`."""
        groups: dict[Goroutine | Lock, list[Lock]] = {}
        for lock in self.selections:
            last = self.ends[lock].lock
            groups.setdefault(self.root(last) or last, []).append(lock)
        return [BlockedChain(self, locks) for locks in groups.values()]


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
    def dump(self) -> Dump:
        return self.graph.dump

    @property
    def selection(self) -> HolderSelection:
        """Return what was inferred about the holder of `lock`."""
        return self.graph.selections[self.lock]

    @property
    def last_selection(self) -> HolderSelection:
        """Return what was inferred about the holder of the last lock."""
        return self.graph.selections[self.end.lock]

    @property
    def stuck_goroutine(self) -> Goroutine | None:
        """Return the goroutine at the end of the chain, or one of several that fit equally."""
        best_fit = next((each.goroutine for each in self.last_selection.best_fits), None)
        return self.graph.workers.get(self.end.lock, best_fit)

    @property
    def was_seen_to_lock(self) -> bool:
        """Return True if the last holder is past the lock call. Any other may hold nothing."""
        return any(each.past_lock for each in self.last_selection.best_fits[:1])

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
    """Select the holder of each lock in a dump, and link it to the lock that it waits for."""
    awaited = {key: lock for lock in analysis.candidates for key in lock.waiter_keys}
    selections = select_holders(analysis)
    selections |= two_lock_cycles(selections, awaited)
    selections |= with_fallback_candidates(analysis.dump, analysis.contexts, selections)
    next_lock = {}
    for lock, selection in selections.items():
        nexts = {awaited.get(each.goroutine.key) for each in selection.best_fits}
        if len(nexts) == 1 and (following := nexts.pop()):
            next_lock[lock] = following
    workers = throttled_workers(analysis.dump, selections)
    return LockGraph(analysis, selections, next_lock, _ends(selections, next_lock), workers)


def _ends(
    selections: Mapping[Lock, HolderSelection], next_lock: Mapping[Lock, Lock]
) -> dict[Lock, ChainEnd]:
    """Return where the chain from each lock ends. Each lock is visited once."""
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
