"""Rank the goroutines that may hold a lock. Go records no owner, so this is inference."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from analyzer.signals.goroutines.activity import PASSIVE, activity
from analyzer.signals.goroutines.traces import Call, Goroutine
from analyzer.signals.locks.holder_heuristics import (
    CLOSING_NAMES,
    LONG_RUNNING_NAMES,
    MINUTES_TOLERANCE,
    WAITING_NAMES,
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
    waits_for,
)
from analyzer.signals.locks.waits import expect_lock_wait, lock_wait


class Rank(IntEnum):
    """How strong the evidence against a candidate is."""

    NEARBY = 1
    """Only near the waiters, such as in the same source file."""
    WEAK = 2
    PLAUSIBLE = 3
    """Enough to be named as the holder if no other goroutine fits."""
    LIKELY = 4
    STRONG = 5


@dataclass(frozen=True, eq=False)
class HolderCandidate:
    """A goroutine that may hold a lock, and the reason."""

    goroutine: Goroutine
    depth: int
    """The depth of the frame that would have taken the lock."""
    rank: Rank
    reason: str
    past_lock: bool = False
    same_object: bool = False
    reenters: bool = False
    """Whether it is a waiter that may have taken the lock before it asked for it again."""

    @property
    def call(self) -> Call:
        return self.goroutine.trace.calls[self.depth]

    @property
    def is_waiting_method(self) -> bool:
        return bool(self.call.name_words & WAITING_NAMES)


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
    waiting = wait is not None and waits_for(goroutine, context)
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
    yield HolderCandidate(
        goroutine, depth, rank, "active in the waiters' source file", same_object=True
    )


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
        return replace(
            candidate, rank=Rank.PLAUSIBLE if candidate.is_waiting_method else Rank.LIKELY
        )
    return candidate if same else replace(candidate, rank=Rank.LIKELY)


def _in_method_of_owner(
    goroutine: Goroutine, depth: int, match: ObjectMatch, context: LockContext
) -> HolderCandidate:
    """Rank a goroutine that is in another function of the lock's owner."""
    if match == "same":
        rank, reason = Rank.LIKELY, "in a call on the same object"
    elif context.is_only_instance:  # Go does not print a receiver that the method no longer uses.
        rank, reason = (
            Rank.PLAUSIBLE,
            "in a method of the same type, and the dump shows no other such object",
        )
    else:
        rank, reason = Rank.WEAK, "in a method of the same type"
    rank = min(rank, _highest_rank(goroutine, depth, context, is_seen=match == "same"))
    lock = context.lock
    has_the_lock = lock.address in goroutine.pointers(depth) or (
        context.is_field and match == "same"
    )
    if context.is_foreign and not has_the_lock:
        is_cause = waits_outside_process(goroutine) and is_as_old_as_waiters(goroutine, lock)
        if match == "same" and is_cause and lock.minutes and not lock.is_taken_in_closure:
            rank, reason = (
                min(rank, Rank.PLAUSIBLE),
                f"{reason}, and blocked as long as the waiters",
            )
        else:
            rank, reason = min(rank, Rank.WEAK), f"{reason}, but the lock may not be that object's"
    return HolderCandidate(
        goroutine, depth, rank, reason, same_object=match == "same" or context.is_only_instance
    )


def _in_method_of_container(
    goroutine: Goroutine, depth: int, context: LockContext
) -> HolderCandidate:
    """Rank a goroutine whose receiver contains the lock's address, or is allocated next to it."""
    fits = is_as_old_as_waiters(goroutine, context.lock) and not waits_for(goroutine, context)
    rank = min(Rank.PLAUSIBLE, _highest_rank(goroutine, depth, context)) if fits else Rank.WEAK
    reason = "the lock's address lies in its receiver"
    return HolderCandidate(goroutine, depth, rank, reason, same_object=True)


def _highest_rank(
    goroutine: Goroutine, depth: int, context: LockContext, *, is_seen: bool = True
) -> Rank:
    """Return the highest rank for a goroutine that is not past the Lock() call."""
    if not could_be_holding(goroutine, depth, context):
        return Rank.WEAK
    if goroutine.trace.calls[depth].name_words & CLOSING_NAMES and not lock_wait(goroutine):
        came_first = (goroutine.minutes or 0) >= context.lock.minutes > 0 or context.lock.leaked
        return Rank.PLAUSIBLE if is_seen and came_first else Rank.WEAK
    return Rank.LIKELY


def _reentering_waiter(
    goroutine: Goroutine, depth: int, match: ObjectMatch, context: LockContext
) -> HolderCandidate:
    """Rank a waiter that is also in an outer method of the lock's owner, and so may hold the lock.

    That is often harmless, as when `Get` calls `lookup`, which locks. It is suspicious when the
    goroutine left the object and came back, or went from one exported method to another.
    """
    wait = expect_lock_wait(goroutine.trace)
    calls = goroutine.trace.calls
    call, asker, between = calls[depth], calls[wait.outermost], calls[wait.outermost + 1 : depth]
    came_back = any(each.type not in context.types or each.is_closure for each in between)
    oldest = (goroutine.minutes or 0) >= context.lock.minutes - MINUTES_TOLERANCE
    unusual = came_back or (call.is_exported and asker.is_exported)
    same = match == "same"
    # A writer that waits for readers proves that a reader holds the lock, as this one may.
    reads_twice = wait.wants == "read" and context.lock.held_by_readers
    if reads_twice and (asker.is_exported or not call.is_exported):
        unusual |= any(
            each.trace is goroutine.trace and each.size == 1 for each in context.lock.groups
        )
    named = (each for each in (call, *(() if reads_twice else between)) if not each.is_closure)
    innocent = any(each.name_words & (LONG_RUNNING_NAMES | CLOSING_NAMES) for each in named)
    suspicious = same and call.type in context.types and unusual and oldest and not innocent
    reason = f"asks for the lock inside a method of the same {'object' if same else 'type'}"
    if reads_twice:
        reason += ", and a writer waits for a reader"
    rank = Rank.PLAUSIBLE if suspicious and not context.is_foreign else Rank.WEAK
    is_any_lock = context.is_foreign and context.lock.is_taken_in_closure
    reenters = not (call.name_words & LONG_RUNNING_NAMES or call.is_closure or is_any_lock)
    return HolderCandidate(goroutine, depth, rank, reason, same_object=same, reenters=reenters)


def _drop_shared_lines(
    candidates: list[HolderCandidate], context: LockContext
) -> list[HolderCandidate]:
    """Drop candidates at a line where two goroutines stand: an exclusive lock has one holder."""
    if context.lock.held_by_readers:
        return candidates
    # With one lock per key, several holders can stand at the same line.
    single = context.is_field or context.is_shared

    def is_comparable(candidate: HolderCandidate) -> bool:
        return candidate.same_object and (single or not candidate.past_lock)

    present = {(each.goroutine, each.call) for each in candidates if is_comparable(each)}
    per_line = Counter(call for _, call in present)
    return [each for each in candidates if not is_comparable(each) or per_line[each.call] == 1]
