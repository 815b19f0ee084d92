"""Decide whether a stack frame works on the same object as a lock's waiters."""

from itertools import pairwise
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Call, Trace
from analyzer.signals.locks.lock_context import LockContext

ObjectMatch: TypeAlias = Literal["same", "other", "unseen"]


def has_same_key(goroutine: Goroutine, depth: int, context: LockContext) -> bool:
    """Return True if the frame at `depth` was passed the arguments that select the lock."""
    call, receiver = goroutine.trace.calls[depth], goroutine.receiver(depth)
    key = context.keys.get(call.type or "")
    if key is None or call.is_closure or (receiver and key.receivers - {receiver}):
        return False
    return key.arguments <= goroutine.pointers(depth)


def is_same_once(goroutine: Goroutine, context: LockContext) -> bool:
    """Return True if it called `Once.Do` from the same line as a waiter.

    Without an address, only the caller tells one `sync.Once` from another.
    """

    def callers(trace: Trace) -> set[Call]:
        return {
            outer for inner, outer in pairwise(trace.calls) if inner.function == "sync.(*Once).Do"
        }

    return any(callers(group.trace) & callers(goroutine.trace) for group in context.lock.groups)


def match_object(goroutine: Goroutine, depth: int, context: LockContext) -> ObjectMatch:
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
