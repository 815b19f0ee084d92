"""Weighs each goroutine as a lock's holder. Go records no owner, so this is all inference."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.activity import PASSIVE, activity
from analyzer.signals.goroutines.traces import Call, Goroutine, Trace
from analyzer.signals.locks.clues import Clues, Site
from analyzer.signals.locks.conduct import (
    CLOSERS,
    LONG_LIVED,
    MINUTES_IN_DOUBT,
    WAITS,
    blocks_in,
    could_be_holding,
)
from analyzer.signals.locks.waits import known_wait, wait_of

_Object: TypeAlias = Literal["same", "other", "unseen"]


class Rank(IntEnum):
    NEARBY = 1
    """Only in the same source file as the waiters."""
    WEAK = 2
    PLAUSIBLE = 3
    """Counts when nobody else fits: a waiter that re-enters, or one whose object is not shown."""
    LIKELY = 4
    STRONG = 5


@dataclass(frozen=True, eq=False)
class Suspect:
    goroutine: Goroutine
    depth: int
    """The frame that would hold the lock."""
    rank: Rank
    reason: str
    past_lock: bool = False
    same_object: bool = False

    @property
    def call(self) -> Call:
        return self.goroutine.trace.calls[self.depth]

    @property
    def waits_by_design(self) -> bool:
        return bool(self.call.words & WAITS)


def suspects_of(clues: Clues, lineup: Iterable[Goroutine]) -> list[Suspect]:
    """The best case against each goroutine, strongest first."""
    cases = [case for goroutine in lineup for case in _cases(goroutine, clues)]
    best: dict[Goroutine, Suspect] = {}
    for case in sorted(_without_crowds(cases, clues), key=lambda case: (-case.rank, -case.depth)):
        best.setdefault(case.goroutine, case)
    return sorted(
        best.values(),
        key=lambda case: (-case.rank, -(case.goroutine.minutes or 0), case.goroutine.id or 0),
    )


def waits_for(goroutine: Goroutine, clues: Clues) -> bool:
    lock = clues.lock
    if goroutine.id is None:
        return any(queue.trace is goroutine.trace for queue in lock.queues)
    return goroutine.id in lock.waiter_ids


def _cases(goroutine: Goroutine, clues: Clues) -> Iterator[Suspect]:
    wait = wait_of(goroutine)
    waiting = wait is not None and waits_for(goroutine, clues)
    first = wait.outermost + 1 if wait and waiting else 0
    for depth, call in enumerate(goroutine.trace.calls[first:], first):
        site = clues.sites.get(call.function)
        if call.is_standard and not site and call.type not in clues.types:
            continue
        relation = _object(goroutine, depth, clues)
        if not (site or waiting) and relation != "same" and _has_the_key(goroutine, depth, clues):
            rank = _highest_rank(goroutine, depth, clues)
            reason = "at work with the arguments that the waiters share"
            yield Suspect(goroutine, depth, rank, reason, same_object=True)
            continue
        if relation == "other" and clues.embedded and (call.type in clues.types or site):
            continue
        if call.type == "sync.Once" and relation != "same" and not _same_once(goroutine, clues):
            continue
        if site and call.line > min(site.lines):
            yield _past_the_lock(goroutine, depth, site, relation, clues)
        elif site and (site.slot is None or call.line < min(site.lines)):
            continue  # It has not reached the lock, or asks for another one at the same line.
        elif relation == "same" or (relation == "unseen" and call.type in clues.types):
            case = _reentry if waiting else _on_the_object
            yield case(goroutine, depth, relation, clues)
        elif not (clues.types or waiting) and call.file == clues.lock.queues[0].site.file:
            yield from _nearby(goroutine, depth, clues)


def _has_the_key(goroutine: Goroutine, depth: int, clues: Clues) -> bool:
    call, receiver = goroutine.trace.calls[depth], goroutine.receiver(depth)
    key = clues.keys.get(call.type or "")
    if key is None or call.is_closure or (receiver and key.receivers - {receiver}):
        return False
    return key.arguments <= goroutine.pointers(depth)


def _nearby(goroutine: Goroutine, depth: int, clues: Clues) -> Iterator[Suspect]:
    """A package's lock has no object. Its file stands in for one, except in package main."""
    calls = goroutine.trace.calls
    if activity(goroutine) in PASSIVE or any(call.package == "runtime/pprof" for call in calls[:3]):
        return
    own = clues.common and calls[depth].package != "main" and not wait_of(goroutine)
    fits = own and _highest_rank(goroutine, depth, clues) == Rank.LIKELY
    rank = Rank.PLAUSIBLE if fits else Rank.NEARBY
    yield Suspect(goroutine, depth, rank, "at work in the waiters' source file", same_object=True)


def _same_once(goroutine: Goroutine, clues: Clues) -> bool:
    """Every Once runs the same code, so with no address only its caller tells one from another."""

    def callers(trace: Trace) -> set[Call]:
        return {
            outer for inner, outer in pairwise(trace.calls) if inner.function == "sync.(*Once).Do"
        }

    return any(callers(queue.trace) & callers(goroutine.trace) for queue in clues.lock.queues)


def _object(goroutine: Goroutine, depth: int, clues: Clues) -> _Object:
    call, words = goroutine.trace.calls[depth], goroutine.words(depth)
    site = clues.sites.get(call.function)
    if site and site.slot is not None:
        pointer = words[site.slot].pointer if site.slot < len(words) else None
        if pointer and call.line > max(site.lines):
            return "same" if pointer in clues.objects else "other"
    elif call.type and (site or call.type in clues.types) and not clues.common:
        known = clues.objects if call.type in clues.types or not site else site.receivers
        if receiver := goroutine.receiver(depth):
            # A lock behind a pointer says nothing of where its owner lies.
            is_owner_known = clues.embedded or known - {clues.lock.address}
            return "same" if receiver in known else "other" if is_owner_known else "unseen"
        # A value marked `?` proves nothing alone, but in a method of the right type it will do.
        if words and not call.is_closure and words[0].value in known:
            return "same"
    return "same" if any(word.pointer in clues.objects for word in words) else "unseen"


def _past_the_lock(
    goroutine: Goroutine, depth: int, site: Site, relation: _Object, clues: Clues
) -> Suspect:
    call, doing = goroutine.trace.calls[depth], activity(goroutine)
    same = relation == "same" or clues.common
    reason = "past the lock call" + (", same object" if relation == "same" else "")
    case = Suspect(goroutine, depth, Rank.STRONG, reason, past_lock=True, same_object=same)
    blocks_here = blocks_in(goroutine, call)
    if relation == "other" and not clues.common:
        return replace(case, rank=Rank.WEAK, reason=f"{reason}, but on another object")
    if call.line <= max(site.lines) or (doing == "condition" and blocks_here):
        return replace(case, rank=Rank.WEAK, reason=f"{reason}, but it has probably let go")
    if clues.lock.held_by_readers and "read" not in site.wants:
        return replace(case, rank=Rank.WEAK, reason=f"{reason}, but readers hold the lock")
    # `Lock; ...; Unlock; <-done` is as usual as a receive under the lock, and more so in a `Wait`.
    if blocks_here and doing in PASSIVE:
        return replace(case, rank=Rank.PLAUSIBLE if case.waits_by_design else Rank.LIKELY)
    return case if same else replace(case, rank=Rank.LIKELY)


def _on_the_object(goroutine: Goroutine, depth: int, relation: _Object, clues: Clues) -> Suspect:
    if relation == "same":
        rank, reason = Rank.LIKELY, "at work on the same object"
    elif clues.sole:  # Go does not keep a receiver that the method has no more use for.
        rank, reason = Rank.PLAUSIBLE, "in a method of the same type, with no other object in sight"
    else:
        rank, reason = Rank.WEAK, "in a method of the same type"
    rank = min(rank, _highest_rank(goroutine, depth, clues, is_seen=relation == "same"))
    return Suspect(goroutine, depth, rank, reason, same_object=relation == "same" or clues.sole)


def _highest_rank(goroutine: Goroutine, depth: int, clues: Clues, *, is_seen: bool = True) -> Rank:
    """What its own doings allow, for one that was not seen past the lock call."""
    if not could_be_holding(goroutine, depth, clues):
        return Rank.WEAK
    if goroutine.trace.calls[depth].words & CLOSERS and not wait_of(goroutine):
        came_first = (goroutine.minutes or 0) >= clues.lock.minutes > 0
        return Rank.PLAUSIBLE if is_seen and came_first else Rank.WEAK
    return Rank.LIKELY


def _reentry(goroutine: Goroutine, depth: int, relation: _Object, clues: Clues) -> Suspect:
    """Many innocent waiters come from another method, as when `Get` calls `lookup`, which locks.

    One that left the object and came back, or went from one public method to another, is rare.
    """
    wait = known_wait(goroutine.trace)
    calls = goroutine.trace.calls
    call, asker, between = calls[depth], calls[wait.outermost], calls[wait.outermost + 1 : depth]
    came_back = any(each.type not in clues.types or each.is_closure for each in between)
    oldest = (goroutine.minutes or 0) >= clues.lock.minutes - MINUTES_IN_DOUBT
    unusual = came_back or (call.is_exported and asker.is_exported)
    named = (each for each in (call, *between) if not each.is_closure)
    looping = any(each.words & (LONG_LIVED | CLOSERS) for each in named)
    same = relation == "same"
    telling = same and call.type in clues.types and unusual and oldest and not looping
    reason = f"calls for the lock from a method of the same {'object' if same else 'type'}"
    return Suspect(
        goroutine, depth, Rank.PLAUSIBLE if telling else Rank.WEAK, reason, same_object=same
    )


def _without_crowds(cases: list[Suspect], clues: Clues) -> list[Suspect]:
    """An exclusive lock has one holder, so a line where two goroutines stand is not under it."""
    if clues.lock.held_by_readers:
        return cases
    # Behind a pointer there may be one lock per key, and as many holders at the same line.
    single = clues.embedded or clues.common

    def is_comparable(case: Suspect) -> bool:
        return case.same_object and (single or not case.past_lock)

    present = {(case.goroutine, case.call) for case in cases if is_comparable(case)}
    crowd = Counter(call for _, call in present)
    return [case for case in cases if not is_comparable(case) or crowd[case.call] == 1]
