"""Rank the goroutines that may hold a lock. Go records no owner, so this is inference."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.activity import PASSIVE, activity
from analyzer.signals.goroutines.traces import Call, Goroutine, Trace
from analyzer.signals.locks.holder_heuristics import (
    CLOSING_NAMES,
    LONG_RUNNING_NAMES,
    MINUTES_TOLERANCE,
    WAITING_NAMES,
    blocks_in,
    could_be_holding,
)
from analyzer.signals.locks.lock_context import LockContext, LockSite
from analyzer.signals.locks.waits import expect_lock_wait, lock_wait

_ObjectMatch: TypeAlias = Literal["same", "other", "unseen"]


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

    @property
    def call(self) -> Call:
        return self.goroutine.trace.calls[self.depth]

    @property
    def is_waiting_method(self) -> bool:
        return bool(self.call.name_words & WAITING_NAMES)


def rank_candidates(context: LockContext, goroutines: Iterable[Goroutine]) -> list[HolderCandidate]:
    """Return the best-ranked frame of each goroutine, the strongest first."""
    candidates = [
        candidate for goroutine in goroutines for candidate in _candidate_frames(goroutine, context)
    ]
    best: dict[Goroutine, HolderCandidate] = {}
    for candidate in sorted(
        _drop_shared_lines(candidates, context),
        key=lambda candidate: (-candidate.rank, -candidate.depth),
    ):
        best.setdefault(candidate.goroutine, candidate)
    return sorted(
        best.values(),
        key=lambda candidate: (
            -candidate.rank,
            -(candidate.goroutine.minutes or 0),
            candidate.goroutine.id or 0,
        ),
    )


def waits_for(goroutine: Goroutine, context: LockContext) -> bool:
    lock = context.lock
    if goroutine.id is None:
        return any(group.trace is goroutine.trace for group in lock.groups)
    return goroutine.id in lock.waiter_ids


def _candidate_frames(goroutine: Goroutine, context: LockContext) -> Iterator[HolderCandidate]:
    """Yield a candidate for each frame of the goroutine that may have taken the lock."""
    wait = lock_wait(goroutine)
    waiting = wait is not None and waits_for(goroutine, context)
    first = wait.outermost + 1 if wait and waiting else 0
    for depth, call in enumerate(goroutine.trace.calls[first:], first):
        site = context.sites.get(call.function)
        if call.is_stdlib and not site and call.type not in context.types:
            continue
        match = _match_object(goroutine, depth, context)
        if not (site or waiting) and match != "same" and _has_same_key(goroutine, depth, context):
            rank = _highest_rank(goroutine, depth, context)
            reason = "at work with the arguments that the waiters share"
            yield HolderCandidate(goroutine, depth, rank, reason, same_object=True)
            continue
        if match == "other" and context.is_field and (call.type in context.types or site):
            continue
        if call.type == "sync.Once" and match != "same" and not _same_once(goroutine, context):
            continue
        if site and call.line > min(site.lines):
            yield _past_lock_call(goroutine, depth, site, match, context)
        elif site and (site.slot is None or call.line < min(site.lines)):
            continue  # It has not reached the lock, or asks for another one at the same line.
        elif match == "same" or (match == "unseen" and call.type in context.types):
            candidate = _reentering_waiter if waiting else _in_method_of_owner
            yield candidate(goroutine, depth, match, context)
        elif not (context.types or waiting) and call.file == context.lock.groups[0].site.file:
            yield from _in_same_file(goroutine, depth, context)


def _has_same_key(goroutine: Goroutine, depth: int, context: LockContext) -> bool:
    call, receiver = goroutine.trace.calls[depth], goroutine.receiver(depth)
    key = context.keys.get(call.type or "")
    if key is None or call.is_closure or (receiver and key.receivers - {receiver}):
        return False
    return key.arguments <= goroutine.pointers(depth)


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
        goroutine, depth, rank, "at work in the waiters' source file", same_object=True
    )


def _same_once(goroutine: Goroutine, context: LockContext) -> bool:
    """Return True if it called `Once.Do` from the same line as a waiter.

    Without an address, only the caller tells one `sync.Once` from another.
    """

    def callers(trace: Trace) -> set[Call]:
        return {
            outer for inner, outer in pairwise(trace.calls) if inner.function == "sync.(*Once).Do"
        }

    return any(callers(group.trace) & callers(goroutine.trace) for group in context.lock.groups)


def _match_object(goroutine: Goroutine, depth: int, context: LockContext) -> _ObjectMatch:
    """Return whether the frame at `depth` works on the lock's owner or on another object."""
    call, words = goroutine.trace.calls[depth], goroutine.argument_words(depth)
    site = context.sites.get(call.function)
    if site and site.slot is not None:
        pointer = words[site.slot].pointer if site.slot < len(words) else None
        if pointer and call.line > max(site.lines):
            return "same" if pointer in context.objects else "other"
    elif call.type and (site or call.type in context.types) and not context.is_shared:
        known = context.objects if call.type in context.types or not site else site.receivers
        if receiver := goroutine.receiver(depth):
            # The address of a lock behind a pointer does not identify its owner.
            is_owner_known = context.is_field or known - {context.lock.address}
            return "same" if receiver in known else "other" if is_owner_known else "unseen"
        # A value marked `?` may be stale, but is accepted in a method of the right type.
        if words and not call.is_closure and words[0].value in known:
            return "same"
    return "same" if any(word.pointer in context.objects for word in words) else "unseen"


def _past_lock_call(
    goroutine: Goroutine, depth: int, site: LockSite, match: _ObjectMatch, context: LockContext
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
        return replace(candidate, rank=Rank.WEAK, reason=f"{reason}, but it has probably let go")
    if context.lock.held_by_readers and "read" not in site.wants:
        return replace(candidate, rank=Rank.WEAK, reason=f"{reason}, but readers hold the lock")
    # `Lock; ...; Unlock; <-done` is as common as a receive under the lock, above all in a `Wait`.
    if blocks_here and doing in PASSIVE:
        return replace(
            candidate, rank=Rank.PLAUSIBLE if candidate.is_waiting_method else Rank.LIKELY
        )
    return candidate if same else replace(candidate, rank=Rank.LIKELY)


def _in_method_of_owner(
    goroutine: Goroutine, depth: int, match: _ObjectMatch, context: LockContext
) -> HolderCandidate:
    """Rank a goroutine that is in another function of the lock's owner."""
    if match == "same":
        rank, reason = Rank.LIKELY, "at work on the same object"
    elif context.is_only_instance:  # Go does not print a receiver that the method no longer uses.
        rank, reason = Rank.PLAUSIBLE, "in a method of the same type, with no other object in sight"
    else:
        rank, reason = Rank.WEAK, "in a method of the same type"
    rank = min(rank, _highest_rank(goroutine, depth, context, is_seen=match == "same"))
    return HolderCandidate(
        goroutine, depth, rank, reason, same_object=match == "same" or context.is_only_instance
    )


def _highest_rank(
    goroutine: Goroutine, depth: int, context: LockContext, *, is_seen: bool = True
) -> Rank:
    """Return the highest rank for a goroutine that is not past the Lock() call."""
    if not could_be_holding(goroutine, depth, context):
        return Rank.WEAK
    if goroutine.trace.calls[depth].name_words & CLOSING_NAMES and not lock_wait(goroutine):
        came_first = (goroutine.minutes or 0) >= context.lock.minutes > 0
        return Rank.PLAUSIBLE if is_seen and came_first else Rank.WEAK
    return Rank.LIKELY


def _reentering_waiter(
    goroutine: Goroutine, depth: int, match: _ObjectMatch, context: LockContext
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
    named = (each for each in (call, *between) if not each.is_closure)
    looping = any(each.name_words & (LONG_RUNNING_NAMES | CLOSING_NAMES) for each in named)
    same = match == "same"
    suspicious = same and call.type in context.types and unusual and oldest and not looping
    reason = f"calls for the lock from a method of the same {'object' if same else 'type'}"
    return HolderCandidate(
        goroutine, depth, Rank.PLAUSIBLE if suspicious else Rank.WEAK, reason, same_object=same
    )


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

    present = {
        (candidate.goroutine, candidate.call)
        for candidate in candidates
        if is_comparable(candidate)
    }
    per_line = Counter(call for _, call in present)
    return [
        candidate
        for candidate in candidates
        if not is_comparable(candidate) or per_line[candidate.call] == 1
    ]
