"""Find the locks of each dump and their candidate holders, using the process's other dumps too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import polars as pl

from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.processes import Process
from analyzer.signals.locks.candidate_ranking import rank_candidates
from analyzer.signals.locks.candidate_search import find_candidates
from analyzer.signals.locks.candidates import HolderCandidate
from analyzer.signals.locks.lock_context import LockContext, lock_contexts
from analyzer.signals.locks.locks import Lock, find_locks

_MOST_LOCKS = 2500  # Holders are sought for this many locks in a dump.
_WAITERS_PER_GROUP = 3


@dataclass(frozen=True, eq=False)
class DumpAnalysis:
    """The locks of one dump, and the goroutines that may hold each."""

    dump: Dump
    locks: Sequence[Lock]
    contexts: Mapping[Lock, LockContext]
    candidates: dict[Lock, list[HolderCandidate]]
    """Only for the locks that were examined."""


def analyse_dumps(process: Process) -> list[DumpAnalysis]:
    """Return one analysis for each of the process's dumps, oldest first."""
    found = [_analyse(dump) for dump in process.dumps]
    dumps_with_ids = [analysis for analysis in found if analysis.dump.has_ids]
    for earlier, later in pairwise(dumps_with_ids):
        # If no waiter got the lock, the same goroutine held it in both dumps.
        held = [pair for pair in _same_locks(earlier, later) if no_waiter_left(*pair)]
        _drop_candidates_that_moved(earlier, [before for before, _ in held], later.dump)
        _drop_candidates_that_moved(later, [after for _, after in held], earlier.dump)
    return found


def _same_locks(earlier: DumpAnalysis, later: DumpAnalysis) -> Iterator[tuple[Lock, Lock]]:
    """Pair the locks that appear in both dumps."""
    known = {alias: lock for lock in reversed(earlier.candidates) for alias in lock.aliases}
    for lock in later.candidates:
        before = next((known[alias] for alias in lock.aliases if alias in known), None)
        if before and len({before.address, lock.address} - {None}) <= 1:
            yield before, lock


def no_waiter_left(before: Lock, after: Lock) -> bool:
    """Return True if every earlier waiter still waits in the later dump."""
    return bool(before.waiter_ids) and before.waiter_ids <= after.waiter_ids


def _analyse(dump: Dump) -> DumpAnalysis:
    locks = find_locks(dump)
    if not locks:
        return DumpAnalysis(dump, locks, {}, {})
    examined = locks[:_MOST_LOCKS]
    _load_waiters(dump, examined)
    contexts = lock_contexts(dump, examined)
    candidates = {
        each.lock: rank_candidates(each, goroutines)
        for each, goroutines in find_candidates(dump, list(contexts.values()))
    }
    return DumpAnalysis(dump, locks, contexts, candidates)


def _load_waiters(dump: Dump, locks: Sequence[Lock]) -> None:
    """Set the `waiters` of each lock."""
    chosen = [
        sorted(row for group in lock.groups for row in group.rows[:_WAITERS_PER_GROUP])
        for lock in locks
    ]
    loaded = iter(dump.goroutines_at([row for rows in chosen for row in rows]))
    for lock, rows in zip(locks, chosen, strict=True):
        waiters = islice(loaded, len(rows))
        lock.waiters = sorted(waiters, key=lambda each: (-(each.minutes or 0), each.id or 0))


def _drop_candidates_that_moved(analysis: DumpAnalysis, locks: Sequence[Lock], other: Dump) -> None:
    """Drop the candidates that are not in the same function in the other dump."""
    ids = {candidate.goroutine.id for lock in locks for candidate in analysis.candidates[lock]}
    if not ids:
        return
    rows = other.rows.lazy().filter(pl.col("id").is_in(list(ids)))
    there = {goroutine.id: goroutine for goroutine in other.goroutines(rows)}
    for lock in locks:
        analysis.candidates[lock] = [
            candidate
            for candidate in analysis.candidates[lock]
            if _stayed(candidate, there.get(candidate.goroutine.id), other)
        ]


def _stayed(candidate: HolderCandidate, there: Goroutine | None, other: Dump) -> bool:
    if there is None:
        return other.is_truncated
    functions = (call.function for call in there.trace.calls)
    return there.trace.partial or candidate.call.function in functions
