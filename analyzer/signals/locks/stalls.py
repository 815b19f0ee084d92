"""Follow a blocked lock through all the dumps of its process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from analyzer.signals.goroutines.activity import THROTTLED, sleep_seconds
from analyzer.signals.goroutines.processes import Process, processes, seconds_between
from analyzer.signals.locks.chains import BlockedChain, LockGraph, lock_graph
from analyzer.signals.locks.dump_analysis import analyse_dumps, no_waiter_left
from analyzer.tables import Tables, signal

# Go collects garbage at least every two minutes, so a wait this long shows in its header.
_SHOWS_MINUTES_SECONDS = 300
# A holder in a shorter sleep has probably released the lock and taken it again.
_BRIEF_SLEEP_SECONDS = 1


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
            named = chain.graph.selections[chain.lock].holder is not None
            known = (chain.end.is_probable, chain.root is not None, named)
            return (
                chain.graph.dump.has_ids,
                chain.minutes > 0,
                *known,
                chain.minutes,
                chain.waiters,
            )

        return max(self.chains, key=information)

    @property
    def minutes(self) -> int:
        return max(chain.minutes for chain in self.chains)

    @property
    def waiters(self) -> int:
        return max(chain.waiters for chain in self.chains)

    @cached_property
    def is_permanent(self) -> bool:
        """Return True if Go's runtime proved that the waiters can never get the lock."""
        return any(chain.lock.leaked or chain.graph.dump.is_all_asleep for chain in self.chains)

    @property
    def hangs_test(self) -> bool:
        return self.chains[-1].graph.is_hung_test

    @property
    def has_waited(self) -> bool:
        """Return True if one dump alone shows that the wait was not brief."""
        return self.minutes > 0 or self.is_permanent or self.hangs_test

    @property
    def ongoing(self) -> bool:
        """Return True if the process's last complete dump still shows it."""
        dumps = self.process.comparable_dumps
        last = next((dump for dump in reversed(dumps) if not dump.info["truncated"]), None)
        is_shown = last is None or any(chain.graph.dump is last for chain in self.chains)
        return is_shown or self.is_permanent

    @cached_property
    def made_progress(self) -> bool:
        """Return True if a waiter got the lock between two dumps, or none waits in the last."""
        chains = self._chains_with_ids
        return not self.ongoing or not all(_same_waiters(*pair) for pair in pairwise(chains))

    def stood_still(self, least_seconds: float) -> bool:
        """Return True if dumps this far apart show the same waiters behind the same holder."""
        chains = self._chains_with_ids or self.chains
        if len(chains) < 2 or self.made_progress:
            return False
        first, last = chains[0], chains[-1]
        seconds = seconds_between(first.graph.dump, last.graph.dump)
        if seconds is not None and seconds < least_seconds:
            return False
        if not self._chains_with_ids:  # Profiles have no ids, so look for a growing queue.
            return last.waiters > first.waiters and all(
                chain.activity in THROTTLED for chain in chains
            )
        shows_minutes = last.graph.dump.longest_wait and (seconds or 0) >= _SHOWS_MINUTES_SECONDS
        return not (shows_minutes and not last.minutes) and _same_holder(first, last)

    @cached_property
    def _chains_with_ids(self) -> list[BlockedChain]:
        return [chain for chain in self.chains if chain.graph.dump.has_ids]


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
    """Group the chains of several dumps by the lock that they are about."""
    histories: list[dict[LockGraph, BlockedChain]] = []
    known: dict[object, dict[LockGraph, BlockedChain]] = {}
    for graph in sorted(graphs, key=lambda graph: not graph.dump.has_ids):
        new: dict[object, dict[LockGraph, BlockedChain]] = {}
        for chain in graph.chains:
            exact = [alias for lock in chain.locks for alias in lock.aliases]
            loose = [group.site.function for lock in chain.locks for group in lock.groups]
            matches = (
                known[each] for each in (exact if graph.dump.has_ids else loose) if each in known
            )
            history = next(matches, None)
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
    after = {alias: lock for lock in later.locks for alias in lock.aliases}
    lock = next((after[alias] for alias in earlier.lock.aliases if alias in after), None)
    return later.graph.dump.info["truncated"] or bool(lock and no_waiter_left(earlier.lock, lock))


def _same_holder(first: BlockedChain, last: BlockedChain) -> bool:
    """Return True if the holder has kept the lock from the first dump to the last.

    In a fixed pool of workers, two dumps can show the same holder by chance.
    """
    if last.waiters > first.waiters or not (first.root and last.root):
        return True
    if first.root.id != last.root.id:
        return False
    if (asleep := sleep_seconds(last.root)) is not None:
        return asleep >= _BRIEF_SLEEP_SECONDS
    same_form = first.root.trace is last.root.trace
    return (
        last.activity != "network read"
        or not same_form
        or first.root.arguments == last.root.arguments
    )
