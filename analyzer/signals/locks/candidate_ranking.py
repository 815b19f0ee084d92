"""Rank the goroutines that may hold a lock. Go records no owner, so this is inference."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from analyzer.signals.goroutines.activity import PASSIVE, activity
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.locks.candidates import HolderCandidate, Rank
from analyzer.signals.locks.holder_heuristics import (
    CLOSING_NAMES,
    LONG_RUNNING_NAMES,
    MINUTES_TOLERANCE,
    blocks_in,
    could_be_holding,
    is_as_old_as_waiters,
    waits_outside_process,
)
from analyzer.signals.locks.lock_context import LockContext, LockSite
from analyzer.signals.locks.object_matching import (
    ObjectMatch,
    has_same_key,
    is_same_once,
    match_object,
)
from analyzer.signals.locks.waits import expect_lock_wait, lock_wait


def rank_candidates(context: LockContext, goroutines: Iterable[Goroutine]) -> list[HolderCandidate]:
    """Return the best-ranked frame of each goroutine, the strongest first."""
    if context.lock.leaked:  # A goroutine that can still run could unlock it, so it is no holder.
        goroutines = (each for each in goroutines if each.leaked)
    candidates = [found for each in goroutines for found in _candidate_frames(each, context)]
    best: dict[Goroutine, HolderCandidate] = {}
    for candidate in sorted(
        _drop_shared_lines(candidates, context),
        key=lambda each: (-each.rank, not each.reenters, -each.depth),
    ):
        best.setdefault(candidate.goroutine, candidate)
    return sorted(
        best.values(),
        key=lambda each: (-each.rank, -(each.goroutine.minutes or 0), each.goroutine.id or 0),
    )


def _candidate_frames(goroutine: Goroutine, context: LockContext) -> Iterator[HolderCandidate]:
    """Yield a candidate for each frame of the goroutine that may have taken the lock."""
    wait = lock_wait(goroutine)
    waiting = wait is not None and context.lock.is_awaited_by(goroutine)
    first = wait.outermost + 1 if wait and waiting else 0
    for depth, call in enumerate(goroutine.trace.calls[first:], first):
        site = context.sites.get(call.function)
        if call.is_stdlib and not site and call.type not in context.types:
            continue
        match = match_object(goroutine, depth, context)
        if not (site or waiting) and match != "same" and has_same_key(goroutine, depth, context):
            rank = _highest_rank(goroutine, depth, context)
            reason = "called with the same key as the waiters"
            yield HolderCandidate(goroutine, depth, rank, reason, same_object=True)
            continue
        if match == "other" and context.is_field and (call.type in context.types or site):
            continue
        if context.container and goroutine.receiver(depth) == context.container:
            yield _in_method_of_container(goroutine, depth, context)
        if call.type == "sync.Once" and match != "same" and not is_same_once(goroutine, context):
            continue
        if site and call.line > min(site.lines):
            yield _past_lock_call(goroutine, depth, site, match, context)
        elif site and (site.slot is None or call.line < min(site.lines)):
            continue  # It has not reached the lock, or asks for another one at the same line.
        elif match == "same" or (match == "unseen" and call.type in context.types):
            rank_frame = _reentering_waiter if waiting else _in_method_of_owner
            yield rank_frame(goroutine, depth, match, context)
        elif not (context.types or waiting) and call.file == context.lock.groups[0].site.file:
            yield from _in_same_file(goroutine, depth, context)


def _in_same_file(
    goroutine: Goroutine, depth: int, context: LockContext
) -> Iterator[HolderCandidate]:
    """Rank a goroutine in the waiters' source file, for a lock that has no owner struct.

    In package main one file often holds the whole program, so there it means little.
    """
    calls = goroutine.trace.calls
    if activity(goroutine) in PASSIVE or any(call.package == "runtime/pprof" for call in calls[:3]):
        return
    own = context.is_shared and calls[depth].package != "main" and not lock_wait(goroutine)
    fits = own and _highest_rank(goroutine, depth, context) == Rank.LIKELY
    rank = Rank.PLAUSIBLE if fits else Rank.NEARBY
    reason = "active in the waiters' source file"
    yield HolderCandidate(goroutine, depth, rank, reason, same_object=True)


def _past_lock_call(
    goroutine: Goroutine, depth: int, site: LockSite, match: ObjectMatch, context: LockContext
) -> HolderCandidate:
    """Rank a goroutine that is further down a function in which others wait for the lock."""
    call, doing = goroutine.trace.calls[depth], activity(goroutine)
    same = match == "same" or context.is_shared
    reason = "past the lock call" + (", same object" if match == "same" else "")
    candidate = HolderCandidate(
        goroutine, depth, Rank.STRONG, reason, past_lock=True, same_object=same
    )
    blocks_here = blocks_in(goroutine, call)
    if match == "other" and not context.is_shared:
        return replace(candidate, rank=Rank.WEAK, reason=f"{reason}, but on another object")
    if call.line <= max(site.lines) or (doing == "condition" and blocks_here):
        return replace(candidate, rank=Rank.WEAK, reason=f"{reason}, but it has probably unlocked")
    if context.lock.held_by_readers and "read" not in site.wants:
        return replace(candidate, rank=Rank.WEAK, reason=f"{reason}, but readers hold the lock")
    # `Lock; ...; Unlock; <-done` is as common as a receive under the lock, above all in a `Wait`.
    if blocks_here and doing in PASSIVE:
        rank = Rank.PLAUSIBLE if candidate.is_waiting_method else Rank.LIKELY
        return replace(candidate, rank=rank)
    return candidate if same else replace(candidate, rank=Rank.LIKELY)


def _in_method_of_owner(
    goroutine: Goroutine, depth: int, match: ObjectMatch, context: LockContext
) -> HolderCandidate:
    """Rank a goroutine that is in another function of the lock's owner."""
    lock, same = context.lock, match == "same"
    if same:
        rank, reason = Rank.LIKELY, "in a call on the same object"
    elif context.is_only_instance:  # Go does not print a receiver that the method no longer uses.
        rank = Rank.PLAUSIBLE
        reason = "in a method of the same type, and the dump shows no other such object"
    else:
        rank, reason = Rank.WEAK, "in a method of the same type"
    rank = min(rank, _highest_rank(goroutine, depth, context, is_seen=same))
    has_the_lock = lock.address in goroutine.pointers(depth) or (context.is_field and same)
    if context.is_foreign and not has_the_lock:
        is_cause = waits_outside_process(goroutine) and is_as_old_as_waiters(goroutine, lock)
        may_be_same = same or (context.is_only_instance and not lock.receivers)
        if may_be_same and is_cause and lock.minutes and not lock.is_taken_in_closure:
            rank = min(rank, Rank.PLAUSIBLE)
            reason += ", and blocked as long as the waiters"
        else:
            rank = min(rank, Rank.WEAK)
            reason += ", but the lock may not be that object's"
    same_object = same or context.is_only_instance
    return HolderCandidate(goroutine, depth, rank, reason, same_object=same_object)


def _in_method_of_container(
    goroutine: Goroutine, depth: int, context: LockContext
) -> HolderCandidate:
    """Rank a goroutine whose receiver contains the lock's address, or is allocated next to it."""
    lock = context.lock
    fits = is_as_old_as_waiters(goroutine, lock) and not lock.is_awaited_by(goroutine)
    rank = min(Rank.PLAUSIBLE, _highest_rank(goroutine, depth, context)) if fits else Rank.WEAK
    reason = "the lock's address lies in its receiver"
    return HolderCandidate(goroutine, depth, rank, reason, same_object=True)


def _highest_rank(
    goroutine: Goroutine, depth: int, context: LockContext, *, is_seen: bool = True
) -> Rank:
    """Return the highest rank for a goroutine that is not past the lock call.

    `is_seen` is False if the dump does not show which object it works on.
    """
    if not could_be_holding(goroutine, depth, context):
        return Rank.WEAK
    if goroutine.trace.calls[depth].name_words & CLOSING_NAMES and not lock_wait(goroutine):
        came_first = (goroutine.minutes or 0) >= context.lock.minutes > 0 or context.lock.leaked
        return Rank.PLAUSIBLE if is_seen and came_first else Rank.WEAK
    return Rank.LIKELY


def _reentering_waiter(
    goroutine: Goroutine, depth: int, match: ObjectMatch, context: LockContext
) -> HolderCandidate:
    """Rank a waiter that is also in an outer method of the lock's owner, and so may hold it."""
    call, lock, same = goroutine.trace.calls[depth], context.lock, match == "same"
    is_oldest = (goroutine.minutes or 0) >= lock.minutes - MINUTES_TOLERANCE
    owns_lock = same and call.type in context.types and not context.is_foreign
    is_suspicious = owns_lock and is_oldest and _is_unusual_reentry(goroutine, depth, context)
    rank = Rank.PLAUSIBLE if is_suspicious else Rank.WEAK
    reason = f"asks for the lock inside a method of the same {'object' if same else 'type'}"
    if _reads_behind_writer(goroutine, context):
        reason += ", and a writer waits for a reader"
    may_be_any_lock = context.is_foreign and lock.is_taken_in_closure
    reenters = not (call.name_words & LONG_RUNNING_NAMES or call.is_closure or may_be_any_lock)
    return HolderCandidate(goroutine, depth, rank, reason, same_object=same, reenters=reenters)


def _is_unusual_reentry(waiter: Goroutine, depth: int, context: LockContext) -> bool:
    """Return True if the calls from `depth` down to the lock suggest that it is already held.

    Most are harmless, as when `Get` calls `lookup`, which locks. It is unusual to leave the object
    and come back, or to go from one exported method to another.
    """
    calls, outermost = waiter.trace.calls, expect_lock_wait(waiter.trace).outermost
    call, asker, between = calls[depth], calls[outermost], calls[outermost + 1 : depth]
    reads_twice = _reads_behind_writer(waiter, context)
    named = [each for each in ([call] if reads_twice else [call, *between]) if not each.is_closure]
    if any(each.name_words & (LONG_RUNNING_NAMES | CLOSING_NAMES) for each in named):
        return False
    came_back = any(each.type not in context.types or each.is_closure for each in between)
    if came_back or (call.is_exported and asker.is_exported):
        return True
    if not reads_twice or call.is_exported:
        return False
    return any(each.trace is waiter.trace and each.size == 1 for each in context.lock.groups)


def _reads_behind_writer(waiter: Goroutine, context: LockContext) -> bool:
    """Return True for a reader behind a writer that waits for readers, of which it may be one."""
    return expect_lock_wait(waiter.trace).wants == "read" and context.lock.held_by_readers


def _drop_shared_lines(
    candidates: list[HolderCandidate], context: LockContext
) -> list[HolderCandidate]:
    """Drop candidates at a line where two goroutines stand: an exclusive lock has one holder."""
    if context.lock.held_by_readers:
        return candidates
    # With one lock per key, several holders can stand at the same line.
    has_one_holder = context.is_field or context.is_shared

    def is_comparable(candidate: HolderCandidate) -> bool:
        return candidate.same_object and (has_one_holder or not candidate.past_lock)

    present = {(each.goroutine, each.call) for each in candidates if is_comparable(each)}
    per_line = Counter(call for _, call in present)
    return [each for each in candidates if not is_comparable(each) or per_line[each.call] == 1]
