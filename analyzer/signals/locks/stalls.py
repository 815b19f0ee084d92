"""Follow a blocked lock through all the dumps of its process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

from analyzer.signals.goroutines.activity import THROTTLED, sleep_seconds
from analyzer.signals.goroutines.dumps import seconds_between
from analyzer.signals.goroutines.processes import Process, processes
from analyzer.signals.locks.chains import BlockedChain, LockGraph, lock_graph
from analyzer.signals.locks.dump_analysis import analyse_dumps, no_waiter_left
from analyzer.tables import Tables, signal

# Go collects garbage at least every two minutes, so a wait this long shows in its header.
_SHOWS_MINUTES_SECONDS = 300
# A holder in a shorter sleep has probably released the lock and taken it again.
_BRIEF_SLEEP_SECONDS = 1

_History: TypeAlias = dict[LockGraph, BlockedChain]


@dataclass(frozen=True, eq=False)
class LockStall:
    """One blocked chain of locks, in every dump that shows it."""

    process: Process
    chains: Sequence[BlockedChain]
    """One for each of those dumps, oldest first."""

    @cached_property
    def best(self) -> BlockedChain:
        """Return the chain from the dump that gives the most information."""

        def information(chain: BlockedChain) -> tuple[object, ...]:
            shown = (chain.dump.has_ids, chain.minutes > 0)
            known = (chain.end.is_probable, bool(chain.root), bool(chain.selection.holder))
            return (*shown, *known, chain.minutes, chain.waiters)

        return max(self.chains, key=information)

    @property
    def minutes(self) -> int:
        return max(chain.minutes for chain in self.chains)

    @property
    def waiters(self) -> int:
        """Return the most waiters in one dump."""
        return max(chain.waiters for chain in self.chains)

    @property
    def duration_words(self) -> str:
        """Return ` for 9 min`, or nothing if no header shows minutes."""
        return f" for {self.minutes} min" if self.minutes else ""

    @property
    def period(self) -> tuple[datetime | None, datetime | None]:
        """Return when the longest wait began and when it was last seen, if the dumps are dated."""
        seen = [(chain.dump.time, chain.minutes) for chain in self.chains if chain.dump.time]
        starts = (time - timedelta(minutes=minutes) for time, minutes in seen)
        return min(starts, default=None), max((time for time, _ in seen), default=None)

    @cached_property
    def is_permanent(self) -> bool:
        """Return True if Go's runtime proved that the waiters can never get the lock."""
        return any(chain.lock.leaked or chain.dump.is_all_asleep for chain in self.chains)

    @property
    def hangs_test(self) -> bool:
        """Return True if a test timed out with these goroutines waiting and none working."""
        return self.chains[-1].graph.is_hung_test

    @property
    def has_waited(self) -> bool:
        """Return True if one dump alone shows that the wait was not brief."""
        return self.minutes > 0 or self.is_permanent or self.hangs_test

    @property
    def ongoing(self) -> bool:
        """Return True if the process's last complete dump still shows it."""
        dumps = self.process.comparable_dumps
        last = next((dump for dump in reversed(dumps) if not dump.is_truncated), None)
        is_shown = last is None or any(chain.dump is last for chain in self.chains)
        return is_shown or self.is_permanent

    @cached_property
    def made_progress(self) -> bool:
        """Return True if a waiter got the lock between two dumps, or none waits in the last."""
        chains = self.chains_with_ids
        return not self.ongoing or not all(_same_waiters(*pair) for pair in pairwise(chains))

    @property
    def is_transient(self) -> bool:
        """Return True for ordinary contention: the queue moved, and no wait is certainly long."""
        # Garbage collection can stamp a brief wait with one minute.
        is_long = self.minutes > 1 or self.is_permanent or self.hangs_test
        return self.made_progress and not is_long

    @property
    def may_have_lasted(self) -> bool:
        """Return False if the wait was brief. Where other headers show minutes, its own would."""
        shows_minutes = self.best.dump.longest_wait > 0
        return not self.is_transient and (self.has_waited or not shows_minutes)

    def is_lasting(self, limits: Mapping[str, float]) -> bool:
        """Return True if the wait is long enough for an alarm, by a lock rule's thresholds."""
        return (
            self.minutes >= limits["lasting"]
            or self.is_permanent
            or self.hangs_test
            or self.stood_still(limits["dumps_apart"])
        )

    def stood_still(self, least_seconds: float) -> bool:
        """Return True if dumps this far apart show the same waiters behind the same holder."""
        chains = self.chains_with_ids or self.chains
        if len(chains) < 2 or self.made_progress:
            return False
        first, last = chains[0], chains[-1]
        seconds = seconds_between(first.dump, last.dump)
        if seconds is not None and seconds < least_seconds:
            return False
        if not self.chains_with_ids:  # Profiles have no ids, so look for a growing queue.
            return last.waiters > first.waiters and all(
                chain.activity in THROTTLED for chain in chains
            )
        shows_minutes = last.dump.longest_wait and (seconds or 0) >= _SHOWS_MINUTES_SECONDS
        return not (shows_minutes and not last.minutes) and _same_holder(first, last)

    @cached_property
    def chains_with_ids(self) -> list[BlockedChain]:
        return [chain for chain in self.chains if chain.dump.has_ids]


@signal(processes)
def lock_graphs(tables: Tables) -> dict[Process, list[LockGraph]]:
    """Return, for each process, the graph of each dump that has lock waiters."""
    return {
        process: [lock_graph(analysis) for analysis in analyse_dumps(process) if analysis.locks]
        for process in processes(tables)
    }


@signal(lock_graphs)
def stalls(tables: Tables) -> list[LockStall]:
    """Return all lock stalls, the longest wait first."""
    found = [
        LockStall(process, chains)
        for process, graphs in lock_graphs(tables).items()
        for chains in _chains_by_lock(graphs)
    ]
    return sorted(found, key=lambda stall: (-stall.minutes, -stall.waiters))


def _chains_by_lock(graphs: Sequence[LockGraph]) -> Iterator[list[BlockedChain]]:
    """Group the chains of several dumps by the lock that they are about.

    Dumps with ids match by the lock's aliases. Profiles match by the functions that wait for it.
    """
    histories: list[_History] = []
    known: dict[object, _History] = {}
    for graph in sorted(graphs, key=lambda graph: not graph.dump.has_ids):
        new: dict[object, _History] = {}
        for chain in graph.chains:
            exact = [alias for lock in chain.locks for alias in lock.aliases]
            loose = [group.site.function for lock in chain.locks for group in lock.groups]
            keys = exact if graph.dump.has_ids else loose
            history = next((known[key] for key in keys if key in known), None)
            # Keyed locks share their lines, so take only one chain from each dump with ids.
            if history is None or (graph in history and graph.dump.has_ids):
                histories.append(history := {})
            history.setdefault(graph, chain)
            for alias in (*exact, *loose):
                new.setdefault(alias, history)
        known = new | known
    order = {graph: index for index, graph in enumerate(graphs)}
    for history in histories:
        yield [history[graph] for graph in sorted(history, key=order.__getitem__)]


def _same_waiters(earlier: BlockedChain, later: BlockedChain) -> bool:
    """Return False if the later dump shows that a waiter got the lock."""
    after = {alias: lock for lock in later.locks for alias in lock.aliases}
    lock = next((after[alias] for alias in earlier.lock.aliases if alias in after), None)
    return later.dump.is_truncated or bool(lock and no_waiter_left(earlier.lock, lock))


def _same_holder(first: BlockedChain, last: BlockedChain) -> bool:
    """Return True if the holder has kept the lock from the first dump to the last.

    In a fixed pool of workers, two dumps can show the same waiters and holder by chance.
    """
    if last.waiters > first.waiters:
        return True
    if not (first.root and last.root):
        return bool(last.minutes or last.last_selection.best_fits)
    if first.root.id != last.root.id:
        return False
    if (asleep := sleep_seconds(last.root)) is not None:
        return asleep >= _BRIEF_SLEEP_SECONDS
    # A network read with other arguments is another call.
    is_comparable = last.activity == "network read" and first.root.trace is last.root.trace
    return not is_comparable or first.root.arguments == last.root.arguments
