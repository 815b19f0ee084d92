"""Read from a stack how it waits for a lock, and which argument gives the address."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.activity import activity
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Call, Trace

Wants: TypeAlias = Literal["lock", "read", "write", "drain"]
"""A Mutex; or an RWMutex to read, to write behind a writer, or to write once the readers leave."""

_SYNC = re.compile(r"runtime\.|(?:internal/)?sync\.(?!\(\*(?:Once|Map|Pool)\))")
# Functions that return with the lock held, so their callers hold it.
_WRAPPER = re.compile(r"doSlow|[rRwW]?[lL]ock(?!ed)\w*|(?!(?i:with|under))\w*[a-z]R?Lock")
# `acquire` counts only on a lock type: a pool's `acquire` unlocks before it returns.
_ACQUIRES_A_LOCK = re.compile(r"(?:(?<![Bb])[lL]ock|[mM]utex).*\.[aA]cquire\w*$")
# From the start of a Mutex or RWMutex to the semaphore that each kind of waiter sleeps on.
_SEMAPHORE_OFFSET: dict[Wants, int] = {"lock": 4, "write": 4, "drain": 8, "read": 12}


@dataclass(frozen=True)
class LockWait:
    """Where and how a stack waits for a lock."""

    wants: Wants
    site: int
    """The depth of the function that called `Lock` or `RLock`."""
    outermost: int
    """The same as `site`, or the depth of the caller if `site` is a helper such as `lockKey`."""


def lock_wait(goroutine: Goroutine) -> LockWait | None:
    """Return how a goroutine waits for a lock, or None if it does not."""
    # A runnable goroutine with lock frames has been woken, and is not waiting.
    return lock_wait_in(goroutine.trace) if activity(goroutine) == "lock" else None


def expect_lock_wait(trace: Trace) -> LockWait:
    """Return the lock wait of a stack that is known to have one."""
    wait = lock_wait_in(trace)
    assert wait, "only for the stack of a waiter"
    return wait


@lru_cache(maxsize=4096)
def lock_wait_in(trace: Trace) -> LockWait | None:
    """Return the lock wait that a stack shows, whatever the state of its goroutine."""
    calls = trace.calls
    site = next((depth for depth, call in enumerate(calls) if not _SYNC.match(call.function)), None)
    if site is None:
        return None
    inner = {call.function.rpartition("sync.")[2] for call in calls[:site]}
    in_mutex = bool(inner & {"(*Mutex).Lock", "(*Mutex).lockSlow"})
    wants: Wants
    if "(*RWMutex).RLock" in inner:
        wants = "read"
    elif "(*RWMutex).Lock" in inner:
        wants = "write" if in_mutex else "drain"
    elif in_mutex:
        wants = "lock"
    else:
        return None
    outermost = site
    while outermost + 1 < len(calls) and _returns_locked(calls[outermost]):
        outermost += 1
    return LockWait(wants, site, outermost)


def _returns_locked(call: Call) -> bool:
    return bool(_WRAPPER.fullmatch(call.name) or _ACQUIRES_A_LOCK.search(call.short))


def address_source(
    goroutine: Goroutine, wait: LockWait, *, in_registers: bool
) -> tuple[int, int] | None:
    """Return the frame whose first argument gives the lock's address, and the offset to subtract.

    Since Go 1.17 arguments are passed in registers and most frames print stale values, in 1.17
    without a `?`. Only `lockSlow` and `semacquire1` always keep theirs.
    """
    offset = _SEMAPHORE_OFFSET[wait.wants]
    for depth, call in enumerate(goroutine.trace.calls[: wait.site]):
        words = goroutine.argument_words(depth)
        if not (words and words[0].pointer):
            continue
        if call.name == "lockSlow":
            return depth, 0
        if call.name == "semacquire1" or (not in_registers and call.name.startswith("runtime_Sem")):
            return depth, offset
        if not in_registers and call.name in ("Lock", "RLock"):
            return depth, 0
    return None
