"""Name the holders of two locks together, where the evidence for each alone is too weak."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import TypeAlias

from analyzer.signals.goroutines.goroutine import LOWEST_POINTER, GoroutineKey
from analyzer.signals.goroutines.traces import Call
from analyzer.signals.locks.candidates import HolderCandidate, Rank
from analyzer.signals.locks.holder_selection import HolderSelection
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.waits import expect_lock_wait

_Selections: TypeAlias = Mapping[Lock, HolderSelection]
_Awaited: TypeAlias = Mapping[GoroutineKey, Lock]
# `a.Merge(b)` may lock b itself, or in a method of b.
_FRAMES_ABOVE_LOCK_CALL = 2


def two_lock_cycles(selections: _Selections, awaited: _Awaited) -> dict[Lock, HolderSelection]:
    """Return new selections for such locks. `awaited` gives the lock that a goroutine waits for."""
    return {**_swapped_arguments(selections), **_only_candidates(selections, awaited)}


def _only_candidates(selections: _Selections, awaited: _Awaited) -> _Selections:
    """Find pairs of locks where the only candidate for each waits for the other.

    If they were not the holders, both locks would have to be missing an unlock.
    """
    only: dict[Lock, HolderCandidate] = {}
    for lock, selection in selections.items():
        candidates = selection.best_fits or selection.candidates
        known = (each for each in candidates if each.goroutine.id)
        others = [each for each in known if awaited.get(each.goroutine.key, lock) is not lock]
        if len(others) == 1:
            only[lock] = others[0]
    found = {}
    for lock, candidate in only.items():
        partner = only.get(awaited[candidate.goroutine.key])
        if partner and awaited[partner.goroutine.key] is lock and not selections[lock].holder:
            reason = f"{candidate.reason}, and the two locks' waiters block each other"
            found[lock] = _held_by(selections[lock], candidate, reason)
    return found


def _swapped_arguments(selections: _Selections) -> _Selections:
    """Find waiters for two locks at one line, with two arguments swapped: `f(a, b)`, `f(b, a)`."""
    calls = {
        key: (lock, candidate)
        for lock, selection in selections.items()
        if not selection.holder
        for key, candidate in _argument_pairs(lock)
    }
    found = {}
    for (call, first, second), (lock, _) in calls.items():
        other_lock, partner = calls.get((call, second, first), (lock, None))
        if partner and other_lock is not lock:
            found[lock] = _held_by(selections[lock], partner, partner.reason)
    return found


def _argument_pairs(lock: Lock) -> Iterator[tuple[tuple[Call, int, int], HolderCandidate]]:
    reason = "at the same line as the waiter, with the same two objects swapped"
    for waiter in reversed(lock.waiters):
        wait, calls = expect_lock_wait(waiter.trace), waiter.trace.calls
        for depth in range(wait.site, min(len(calls), wait.outermost + _FRAMES_ABOVE_LOCK_CALL)):
            # A value marked `?` counts here: stale values would not be swapped exactly.
            values = [word.value for word in waiter.argument_words(depth)]
            candidate = HolderCandidate(waiter, depth, Rank.LIKELY, reason)
            for first, second in combinations(values, 2):
                if first != second and min(first, second) >= LOWEST_POINTER:
                    yield (calls[depth], first, second), candidate


def _held_by(selection: HolderSelection, holder: HolderCandidate, reason: str) -> HolderSelection:
    others = [each for each in selection.candidates if each.goroutine.id != holder.goroutine.id]
    return replace(
        selection,
        best_fits=(holder,),
        is_probable=True,
        reason=reason,
        candidates=[holder, *others],
    )
