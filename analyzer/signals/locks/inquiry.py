"""One dump's locks, each with its suspects, narrowed down by the process's other dumps."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from analyzer.signals.goroutines.processes import Dump, Process
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.clues import Clues, clues_of
from analyzer.signals.locks.lineup import lineups
from analyzer.signals.locks.locks import Lock, find_locks
from analyzer.signals.locks.suspects import Suspect, suspects_of

_MOST_LOCKS = 2500  # Holders are sought for this many in a dump, those with the longest queues.
_WAITERS_PER_QUEUE = 3


@dataclass(frozen=True, eq=False)
class Inquiry:
    dump: Dump
    locks: Sequence[Lock]
    waiters: pl.DataFrame
    """Their rows of `goroutines`, and `queue`."""
    clues: Mapping[Lock, Clues]
    suspects: dict[Lock, list[Suspect]]
    """For the locks that were examined."""


def inquiries(process: Process) -> list[Inquiry]:
    """One for each of its dumps, oldest first."""
    found = [_inquire(dump) for dump in process.dumps]
    with_ids = [inquiry for inquiry in found if inquiry.dump.has_ids]
    for earlier, later in pairwise(with_ids):
        # If no waiter has had its turn, the lock has not changed hands.
        held = [pair for pair in same_locks(earlier, later) if nobody_left(*pair)]
        _keep_those_who_stayed(earlier, [before for before, _ in held], later.dump)
        _keep_those_who_stayed(later, [after for _, after in held], earlier.dump)
    return found


def same_locks(earlier: Inquiry, later: Inquiry) -> Iterator[tuple[Lock, Lock]]:
    known = {alias: lock for lock in reversed(earlier.suspects) for alias in lock.aliases}
    for lock in later.suspects:
        before = next((known[alias] for alias in lock.aliases if alias in known), None)
        if before and len({before.address, lock.address} - {None}) <= 1:
            yield before, lock


def nobody_left(before: Lock, after: Lock) -> bool:
    return bool(before.waiter_ids) and before.waiter_ids <= after.waiter_ids


def _inquire(dump: Dump) -> Inquiry:
    locks, waiters = find_locks(dump)
    if not locks:
        return Inquiry(dump, locks, waiters, {}, {})
    examined = locks[:_MOST_LOCKS]
    _fetch_waiters(dump, examined, waiters)
    shared = Counter(line for lock in examined for line in _lines(lock))
    keyed = {lock for lock in examined if any(shared[line] > 1 for line in _lines(lock))}
    clues = clues_of(dump, examined, keyed)
    suspects = {
        each.lock: suspects_of(each, lineup) for each, lineup in lineups(dump, list(clues.values()))
    }
    return Inquiry(dump, locks, waiters, clues, suspects)


def _lines(lock: Lock) -> set[tuple[object, ...]]:
    return {(queue.site, queue.receiver) for queue in lock.queues if queue.receiver}


def _fetch_waiters(dump: Dump, locks: Sequence[Lock], waiters: pl.DataFrame) -> None:
    owners = {queue.number: index for index, lock in enumerate(locks) for queue in lock.queues}
    rows = (
        waiters.with_columns(lock=pl.col("queue").replace_strict(owners, default=None))
        .drop_nulls("lock")
        .sort(pl.col("minutes").fill_null(0).neg(), "id", maintain_order=True)
    )
    for index, ids in rows.group_by("lock").agg(pl.col("id").drop_nulls()).iter_rows():
        locks[index].waiter_ids = frozenset(ids)
    few = rows.filter(pl.int_range(pl.len()).over("queue") < _WAITERS_PER_QUEUE)
    for index, goroutine in zip(few["lock"], goroutines_of(few, dump.traces), strict=True):
        locks[index].waiters = [*locks[index].waiters, goroutine]


def _keep_those_who_stayed(inquiry: Inquiry, locks: Sequence[Lock], other: Dump) -> None:
    ids = {suspect.goroutine.id for lock in locks for suspect in inquiry.suspects[lock]}
    if not ids:
        return
    rows = other.rows.filter(pl.col("id").is_in(list(ids)))
    there = {goroutine.id: goroutine for goroutine in goroutines_of(rows, other.traces)}
    for lock in locks:
        inquiry.suspects[lock] = [
            suspect
            for suspect in inquiry.suspects[lock]
            if _stayed(suspect, there.get(suspect.goroutine.id), other)
        ]


def _stayed(suspect: Suspect, there: Goroutine | None, other: Dump) -> bool:
    if there is None:
        return bool(other.about["truncated"])
    functions = (call.function for call in there.trace.calls)
    return there.trace.partial or suspect.call.function in functions
