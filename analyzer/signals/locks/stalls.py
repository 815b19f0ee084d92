"""One lock or chain over all the dumps of its process: was it stuck, or did the queue move?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from analyzer.signals.goroutines.activity import THROTTLED, sleep_seconds
from analyzer.signals.goroutines.processes import Process, processes, seconds_between
from analyzer.signals.locks.chains import Jam, LockGraph, lock_graph
from analyzer.signals.locks.inquiry import inquiries, nobody_left
from analyzer.tables import Tables, signal

# Go collects garbage at least every two minutes, so a wait this long shows in its header.
_SHOWS_MINUTES_SECONDS = 300
# A holder in a shorter sleep has probably been replaced, and has come round again.
_BRIEF_SLEEP_SECONDS = 1


@dataclass(frozen=True, eq=False)
class Stall:
    process: Process
    jams: Sequence[Jam]
    """One from each dump that shows it, oldest first."""

    @cached_property
    def best(self) -> Jam:
        """The one that tells most."""

        def worth(jam: Jam) -> tuple[object, ...]:
            named = jam.graph.verdicts[jam.lock].holder is not None
            known = (jam.end.sure, jam.root is not None, named)
            return (jam.graph.dump.has_ids, jam.minutes > 0, *known, jam.minutes, jam.waiters)

        return max(self.jams, key=worth)

    @property
    def minutes(self) -> int:
        return max(jam.minutes for jam in self.jams)

    @property
    def waiters(self) -> int:
        return max(jam.waiters for jam in self.jams)

    @property
    def ongoing(self) -> bool:
        """Whether the process's last whole dump still shows it."""
        dumps = self.process.with_ids or self.process.dumps
        last = next((dump for dump in reversed(dumps) if not dump.about["truncated"]), None)
        return last is None or any(jam.graph.dump is last for jam in self.jams)

    @cached_property
    def moves(self) -> bool:
        """Whether a waiter has had its turn between two dumps, or the lock was free in one."""
        jams = self._with_ids
        return not self.ongoing or not all(_same_queue(*pair) for pair in pairwise(jams))

    def stood_still(self, least_seconds: float) -> bool:
        """Whether dumps this far apart show the same waiters behind the same holder."""
        jams = self._with_ids or self.jams
        if len(jams) < 2 or self.moves:
            return False
        first, last = jams[0], jams[-1]
        seconds = seconds_between(first.graph.dump, last.graph.dump)
        if seconds is not None and seconds < least_seconds:
            return False
        if not self._with_ids:  # A profile can only show a queue that grows behind a pause.
            return last.waiters > first.waiters and all(jam.activity in THROTTLED for jam in jams)
        shows_minutes = last.graph.dump.longest_wait and (seconds or 0) >= _SHOWS_MINUTES_SECONDS
        return not (shows_minutes and not last.minutes) and _same_holding(first, last)

    @cached_property
    def _with_ids(self) -> list[Jam]:
        return [jam for jam in self.jams if jam.graph.dump.has_ids]


@signal(processes)
def lock_graphs(tables: Tables) -> dict[Process, list[LockGraph]]:
    """For each process, the graphs of those dumps in which anything waits for a lock."""
    return {
        process: [lock_graph(inquiry) for inquiry in inquiries(process) if inquiry.locks]
        for process in processes(tables)
    }


@signal(lock_graphs)
def stalls(tables: Tables) -> list[Stall]:
    """The longest first."""
    found = [
        Stall(process, jams)
        for process, graphs in lock_graphs(tables).items()
        for jams in _stories(graphs)
    ]
    return sorted(found, key=lambda stall: (-stall.minutes, -stall.waiters))


def _stories(graphs: Sequence[LockGraph]) -> Iterator[list[Jam]]:
    stories: list[dict[LockGraph, Jam]] = []
    known: dict[object, dict[LockGraph, Jam]] = {}
    for graph in sorted(graphs, key=lambda graph: not graph.dump.has_ids):
        new: dict[object, dict[LockGraph, Jam]] = {}
        for jam in graph.jams:
            exact = [alias for lock in jam.locks for alias in lock.aliases]
            loose = [queue.site.function for lock in jam.locks for queue in lock.queues]
            told = (
                known[each] for each in (exact if graph.dump.has_ids else loose) if each in known
            )
            story = next(told, None)
            # Keyed locks share their lines, so a story takes one jam from each dump with ids.
            if story is None or (graph in story and graph.dump.has_ids):
                stories.append(story := {})
            story.setdefault(graph, jam)
            for alias in (*exact, *loose):
                new.setdefault(alias, story)
        known = new | known
    order = {graph: index for index, graph in enumerate(graphs)}
    for story in stories:
        yield [story[graph] for graph in sorted(story, key=order.__getitem__)]


def _same_queue(earlier: Jam, later: Jam) -> bool:
    after = {alias: lock for lock in later.locks for alias in lock.aliases}
    lock = next((after[alias] for alias in earlier.lock.aliases if alias in after), None)
    return later.graph.dump.about["truncated"] or bool(lock and nobody_left(earlier.lock, lock))


def _same_holding(first: Jam, last: Jam) -> bool:
    """In a fixed pool of workers, two dumps can catch the same one holding the lock by chance."""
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
