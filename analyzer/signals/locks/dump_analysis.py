"""Find the locks of each dump and their candidate holders, using the process's other dumps too."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from analyzer.signals.goroutines.processes import Dump, Process
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.candidate_ranking import HolderCandidate, rank_candidates
from analyzer.signals.locks.candidate_search import find_candidates
from analyzer.signals.locks.lock_context import LockContext, lock_contexts
from analyzer.signals.locks.locks import Lock, find_locks

_MOST_LOCKS = 2500  # Holders are sought for this many in a dump, those with the most waiters.
_WAITERS_PER_GROUP = 3


@dataclass(frozen=True, eq=False)
class DumpAnalysis:
    """The locks of one dump, and the goroutines that may hold each."""

    dump: Dump
    locks: Sequence[Lock]
    waiters: pl.DataFrame
    """The waiters' rows of `goroutines`, with the number of their `group`."""
    contexts: Mapping[Lock, LockContext]
    candidates: dict[Lock, list[HolderCandidate]]
    """Only for the locks that were examined."""


def analyse_dumps(process: Process) -> list[DumpAnalysis]:
    """Return one analysis for each of the process's dumps, oldest first."""
    found = [_analyse(dump) for dump in process.dumps]
    dumps_with_ids = [analysis for analysis in found if analysis.dump.has_ids]
    for earlier, later in pairwise(dumps_with_ids):
        # If no waiter got the lock, the same goroutine held it in both dumps.
        held = [pair for pair in same_locks(earlier, later) if no_waiter_left(*pair)]
        _drop_candidates_that_moved(earlier, [before for before, _ in held], later.dump)
        _drop_candidates_that_moved(later, [after for _, after in held], earlier.dump)
    return found


def same_locks(earlier: DumpAnalysis, later: DumpAnalysis) -> Iterator[tuple[Lock, Lock]]:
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
    locks, waiters = find_locks(dump)
    if not locks:
        return DumpAnalysis(dump, locks, waiters, {}, {})
    examined = locks[:_MOST_LOCKS]
    _fetch_waiters(dump, examined, waiters)
    shared = Counter(line for lock in examined for line in _lines(lock))
    keyed = {lock for lock in examined if any(shared[line] > 1 for line in _lines(lock))}
    contexts = lock_contexts(dump, examined, keyed)
    candidates = {
        each.lock: rank_candidates(each, goroutines)
        for each, goroutines in find_candidates(dump, list(contexts.values()))
    }
    return DumpAnalysis(dump, locks, waiters, contexts, candidates)


def _lines(lock: Lock) -> set[tuple[object, ...]]:
    return {(group.site, group.receiver) for group in lock.groups if group.receiver}


def _fetch_waiters(dump: Dump, locks: Sequence[Lock], waiters: pl.DataFrame) -> None:
    owners = {group.number: index for index, lock in enumerate(locks) for group in lock.groups}
    rows = (
        waiters.with_columns(lock=pl.col("group").replace_strict(owners, default=None))
        .drop_nulls("lock")
        .sort(pl.col("minutes").fill_null(0).neg(), "id", maintain_order=True)
    )
    for index, ids in rows.group_by("lock").agg(pl.col("id").drop_nulls()).iter_rows():
        locks[index].waiter_ids = frozenset(ids)
    few = rows.filter(pl.int_range(pl.len()).over("group") < _WAITERS_PER_GROUP)
    for index, goroutine in zip(few["lock"], goroutines_of(few, dump.traces), strict=True):
        locks[index].waiters = [*locks[index].waiters, goroutine]


def _drop_candidates_that_moved(analysis: DumpAnalysis, locks: Sequence[Lock], other: Dump) -> None:
    """Drop the candidates that are not in the same function in the other dump."""
    ids = {candidate.goroutine.id for lock in locks for candidate in analysis.candidates[lock]}
    if not ids:
        return
    rows = other.rows.filter(pl.col("id").is_in(list(ids)))
    there = {goroutine.id: goroutine for goroutine in goroutines_of(rows, other.traces)}
    for lock in locks:
        analysis.candidates[lock] = [
            candidate
            for candidate in analysis.candidates[lock]
            if _stayed(candidate, there.get(candidate.goroutine.id), other)
        ]


def _stayed(candidate: HolderCandidate, there: Goroutine | None, other: Dump) -> bool:
    if there is None:
        return bool(other.info["truncated"])
    functions = (call.function for call in there.trace.calls)
    return there.trace.partial or candidate.call.function in functions
