"""Whether a goroutine looks like one that holds a lock, by its names, its activity and its age."""

from analyzer.signals.goroutines.activity import PASSIVE, activity
from analyzer.signals.goroutines.traces import Call, Goroutine
from analyzer.signals.locks.clues import Clues
from analyzer.signals.locks.waits import wait_of

# Waits that began between the same two garbage collections print the same number of minutes.
MINUTES_IN_DOUBT = 2
# Methods so named wait by design, or live on, without their object's lock.
WAITS = frozenset({"wait", "await", "accept", "next", "recv", "receive"})
LONG_LIVED = WAITS | (
    {"run", "loop", "serve", "start", "main", "until", "forever", "work", "worker", "heartbeat"}
    | {"watch", "watcher", "monitor", "poll", "listen"}
)
# These wait for the object's goroutines to end, and should unlock first. Not all do.
CLOSERS = frozenset({"close", "stop", "shutdown"})
# These wait on a condition only when a queue is full, which is not idle.
_PRODUCERS = frozenset({"enqueue", "push", "put", "add", "append", "write", "send", "publish"})
# These wait unlocked for an item, but may then hand it to other code with the lock held.
_CONSUMERS = frozenset({"pop", "dequeue", "take"})


def could_be_holding(goroutine: Goroutine, depth: int, clues: Clues) -> bool:
    """Most goroutines that merely know an object are its idle loops."""
    call, doing = goroutine.trace.calls[depth], activity(goroutine)
    minutes, waited = goroutine.minutes or 0, clues.lock.minutes
    if wait := wait_of(goroutine):
        # At its first lock call, a method has had no chance to take another lock.
        return (
            depth > wait.outermost or call.type not in clues.types or call.function in clues.sites
        )
    if call.words & LONG_LIVED or (call.words & _CONSUMERS and blocks_in(goroutine, call)):
        return False
    entry = all(
        outer.is_closure for outer in goroutine.trace.calls[depth + 1 :] if not outer.is_standard
    )
    if entry and doing == "network read" and blocks_in(goroutine, call) and not call.is_exported:
        return False  # The object's own reader, waiting for its peer to speak.
    if doing not in PASSIVE or _waits_for_room(goroutine, clues):
        return not waited or minutes <= 3 * waited + 10 * MINUTES_IN_DOUBT
    is_known = call.type in clues.types or call.type in clues.keys
    if doing == "condition" or clues.lock.held_by_readers or not is_known:
        return False
    in_step = bool(minutes) == bool(waited) and abs(minutes - waited) <= MINUTES_IN_DOUBT
    return (in_step or doing == "sleep") and (call.is_exported or not entry)


def _waits_for_room(goroutine: Goroutine, clues: Clues) -> bool:
    """In a full queue of another type, whose condition lets go of that queue's lock alone."""
    return activity(goroutine) == "condition" and any(
        call.type and call.type not in clues.types and call.words & _PRODUCERS
        for call in goroutine.trace.own[:1]
    )


def blocks_in(goroutine: Goroutine, call: Call) -> bool:
    return goroutine.trace.own[:1] == (call,)
