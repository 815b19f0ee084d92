"""Find candidates by how long they have been blocked, for a lock that no goroutine fits.

A holder that is blocked has been so since just before the first waiter arrived.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import polars as pl

from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.idle import is_idle, writes_dump
from analyzer.signals.goroutines.running_tests import waits_for_tests
from analyzer.signals.locks.candidates import HolderCandidate, Rank
from analyzer.signals.locks.holder_heuristics import MINUTES_TOLERANCE, waits_outside_process
from analyzer.signals.locks.holder_selection import HolderSelection, no_holder, select_holder
from analyzer.signals.locks.lock_context import LockContext
from analyzer.signals.locks.locks import Lock

_MOST_LOCKS = 20
_MOST_EXAMINED = 200
_MOST_ADDED = 3
_PER_STACK = 2


def with_fallback_candidates(
    dump: Dump, contexts: Mapping[Lock, LockContext], selections: Mapping[Lock, HolderSelection]
) -> dict[Lock, HolderSelection]:
    """Return new selections for the first few locks that have a lasting wait and no holder."""
    is_stuck = dump.is_test_timeout or dump.is_all_asleep
    locks = (
        lock
        for lock, selection in selections.items()
        if not selection.best_fits and (lock.minutes or lock.leaked or is_stuck)
    )
    return {
        lock: _extend(selections[lock], contexts[lock], dump) for lock in islice(locks, _MOST_LOCKS)
    }


def _extend(selection: HolderSelection, context: LockContext, dump: Dump) -> HolderSelection:
    """Add the goroutines that are as old as the waiters, and select again."""
    lock, is_truncated = context.lock, dump.is_truncated
    blocked = _blocked_just_longer(lock, dump)
    sharing = [found for each in blocked if (found := _sharing_an_object(each, lock))]
    if len(sharing) == 1 and _is_cause(sharing[0].goroutine, lock, dump):
        holder = replace(sharing[0], rank=Rank.PLAUSIBLE)
        others = [each for each in selection.candidates if each.goroutine.id != holder.goroutine.id]
        return select_holder([holder, *others], context, is_truncated=is_truncated)
    candidates = {each.goroutine.key: each for each in selection.candidates}
    nearby = [found for each in blocked if (found := _in_same_package(each, lock))]
    for each in (*sharing[:_MOST_ADDED], *nearby[:_MOST_ADDED]):
        candidates.setdefault(each.goroutine.key, each)
    if not (candidates or is_truncated):
        candidates = {each.goroutine.key: each for each in _waiters_that_may_hold(lock)}
    return no_holder(list(candidates.values()), is_truncated=is_truncated)


def _blocked_just_longer(lock: Lock, dump: Dump) -> list[Goroutine]:
    """Return the other goroutines that are about as old as its oldest waiter, the rarest first."""
    age = pl.col("minutes").fill_null(0)
    stacks = [group.trace.id for group in lock.groups]
    is_waiter = pl.col("id").is_in(list(lock.waiter_ids)).fill_null(pl.col("stack").is_in(stacks))
    rows = (
        dump.rows.lazy()
        .filter(
            age.is_between(lock.minutes, lock.minutes + MINUTES_TOLERANCE),
            pl.col("leaked") == lock.leaked,
            ~is_waiter,
        )
        .sort(pl.len().over("stack"), maintain_order=True)
        .filter(pl.int_range(pl.len()).over("stack") < _PER_STACK)
        .head(_MOST_EXAMINED)
    )
    return [
        each
        for each in dump.goroutines(rows)
        if each.trace.user_calls
        and not (is_idle(each) or writes_dump(each.trace) or waits_for_tests(each.trace))
    ]


def _sharing_an_object(goroutine: Goroutine, lock: Lock) -> HolderCandidate | None:
    shared = set.intersection(*(waiter.receivers for waiter in lock.waiters))
    depths = range(len(goroutine.trace.calls))
    depth = next((depth for depth in depths if shared & goroutine.pointers(depth)), None)
    reason = f"shares an object with the waiters, and {_blocked_too(lock)}"
    return None if depth is None else HolderCandidate(goroutine, depth, Rank.WEAK, reason)


def _is_cause(goroutine: Goroutine, lock: Lock, dump: Dump) -> bool:
    """Return True if its age is no coincidence, and it is not just another victim of the lock."""
    # The goroutines that start with the process all have the same age.
    stands_out = dump.longest_wait > lock.minutes + MINUTES_TOLERANCE > 2 * MINUTES_TOLERANCE
    return stands_out and waits_outside_process(goroutine)


def _in_same_package(goroutine: Goroutine, lock: Lock) -> HolderCandidate | None:
    packages = {call.package for group in lock.groups for call in group.trace.user_calls[:1]}
    calls = goroutine.trace.calls
    depth = next((depth for depth, call in enumerate(calls) if call.package in packages), None)
    reason = f"in the waiters' package, and {_blocked_too(lock)}"
    return None if depth is None else HolderCandidate(goroutine, depth, Rank.NEARBY, reason)


def _blocked_too(lock: Lock) -> str:
    return "has been blocked just as long" if lock.minutes else "is blocked too"


def _waiters_that_may_hold(lock: Lock) -> Iterator[HolderCandidate]:
    """Yield the only waiter, or the only reader behind a writer that waits for a reader."""
    readers = [group for group in lock.groups if group.wait.wants == "read"]
    groups = readers if readers and lock.held_by_readers else lock.groups
    if sum(group.size for group in groups) == 1:
        waiter = next(each for each in lock.waiters if each.trace is groups[0].trace)
        who = "waiter" if lock.size == 1 else "waiting reader"
        reason = f"the only {who}, which may have taken the lock earlier"
        yield HolderCandidate(waiter, groups[0].wait.outermost, Rank.NEARBY, reason, reenters=True)
