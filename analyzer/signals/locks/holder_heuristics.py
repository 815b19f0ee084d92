"""Judge whether a goroutine may hold a lock, from its function names, activity and wait time."""

from analyzer.signals.goroutines.activity import PASSIVE, THROTTLED, activity
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Call
from analyzer.signals.locks.lock_context import LockContext
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.waits import lock_wait

# Waits that began between the same two garbage collections print the same number of minutes.
MINUTES_TOLERANCE = 2
# Methods with these words in their names usually wait, or run for ever, without holding a lock.
WAITING_NAMES = frozenset({"wait", "await", "accept", "next", "recv", "receive"})
LONG_RUNNING_NAMES = WAITING_NAMES | (
    {"run", "loop", "serve", "start", "main", "until", "forever", "work", "worker", "heartbeat"}
    | {"watch", "watcher", "monitor", "poll", "listen"}
)
# These wait for the object's goroutines to end. Most of them unlock first.
CLOSING_NAMES = frozenset({"close", "stop", "shutdown"})
# These call Cond.Wait only when a queue is full, so they are not idle.
_PRODUCER_NAMES = frozenset({"enqueue", "push", "put", "add", "append", "write", "send", "publish"})
# These wait for an item without the lock, but may hold it while they call other code.
_CONSUMER_NAMES = frozenset({"pop", "dequeue", "take"})
# Unlike a sleep or a retry, these keep counting their minutes for as long as the call lasts.
_SINGLE_CALLS = ("network read", "syscall", "channel send")


def could_be_holding(goroutine: Goroutine, depth: int, context: LockContext) -> bool:
    """Return False if the frame at `depth` is unlikely to hold its object's lock.

    Most goroutines in a method of the lock's owner are its idle background loops.
    """
    call, doing = goroutine.trace.calls[depth], activity(goroutine)
    if wait := lock_wait(goroutine):
        # A method that waits in its first lock call cannot hold another lock yet.
        return (
            depth > wait.outermost
            or call.type not in context.types
            or call.function in context.sites
        )
    same_age = is_as_old_as_waiters(goroutine, context.lock)
    if doing == "channel send" and same_age and blocks_in(goroutine, call):
        return True  # A loop that is blocked in a send is not idle.
    if _is_idle_method(goroutine, depth):
        return False
    if doing not in PASSIVE or _waits_for_room(goroutine, context):
        return _began_in_time(goroutine, context.lock)
    is_known = call.type in context.types or call.type in context.keys
    if doing == "condition" or context.lock.held_by_readers or not is_known:
        return False
    return (same_age or doing == "sleep") and (call.is_exported or not _is_entry(goroutine, depth))


def is_as_old_as_waiters(goroutine: Goroutine, lock: Lock) -> bool:
    """Return True if it has been blocked about as long as the lock's oldest waiter."""
    minutes = goroutine.minutes or 0
    return bool(minutes) == bool(lock.minutes) and abs(minutes - lock.minutes) <= MINUTES_TOLERANCE


def waits_outside_process(goroutine: Goroutine) -> bool:
    """Return True if no other goroutine ends its wait, so it cannot be a victim of the lock."""
    return activity(goroutine) in {"network read", "syscall", *THROTTLED}


def _is_idle_method(goroutine: Goroutine, depth: int) -> bool:
    """Return True if the method at `depth` runs for ever, or waits for an item or for data."""
    call = goroutine.trace.calls[depth]
    if call.name_words & LONG_RUNNING_NAMES:
        return True
    is_read_loop = (
        activity(goroutine) == "network read"
        and _is_entry(goroutine, depth)
        and not call.is_exported
        and not any(each.type == "net/http.Client" for each in goroutine.trace.calls[:depth])
    )
    return blocks_in(goroutine, call) and (is_read_loop or bool(call.name_words & _CONSUMER_NAMES))


def _is_entry(goroutine: Goroutine, depth: int) -> bool:
    """Return True if the goroutine was started to run the function at `depth`."""
    return all(each.is_closure or each.is_stdlib for each in goroutine.trace.calls[depth + 1 :])


def _began_in_time(goroutine: Goroutine, lock: Lock) -> bool:
    """Return False if its call began after the waiters arrived, or far too long before."""
    minutes = goroutine.minutes or 0
    is_later = activity(goroutine) in _SINGLE_CALLS and minutes < lock.minutes - MINUTES_TOLERANCE
    is_far_older = lock.minutes > 0 and minutes > 3 * lock.minutes + 10 * MINUTES_TOLERANCE
    return not (is_later or is_far_older)


def _waits_for_room(goroutine: Goroutine, context: LockContext) -> bool:
    """Return True if it waits in `Cond.Wait` for room in a full queue of another type.

    That wait releases only the queue's own lock.
    """
    return activity(goroutine) == "condition" and any(
        call.type and call.type not in context.types and call.name_words & _PRODUCER_NAMES
        for call in goroutine.trace.user_calls[:1]
    )


def blocks_in(goroutine: Goroutine, call: Call) -> bool:
    """Return True if `call` is its innermost call outside the standard library."""
    return goroutine.trace.user_calls[:1] == (call,)
