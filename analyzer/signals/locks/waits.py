"""How a stack waits for a lock, and where it shows which one. This much a dump proves."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.activity import activity
from analyzer.signals.goroutines.traces import Call, Goroutine, Trace

Wants: TypeAlias = Literal["lock", "read", "write", "drain"]

_SYNC = re.compile(r"runtime\.|(?:internal/)?sync\.(?!\(\*(?:Once|Map|Pool)\))")
# Functions that return with the lock held, so that their callers are the ones who hold it.
_WRAPPER = re.compile(r"doSlow|[rRwW]?[lL]ock(?!ed)\w*|(?!(?i:with|under))\w*[a-z]R?Lock")
# A pool's `acquire` hands out something else, and has unlocked by then.
_ACQUIRES_A_LOCK = re.compile(r"(?:(?<![Bb])[lL]ock|[mM]utex).*\.[aA]cquire\w*$")
# From the start of a Mutex or RWMutex to the semaphore that each kind of waiter sleeps on.
_SEMAPHORE_OFFSET: dict[Wants, int] = {"lock": 4, "write": 4, "drain": 8, "read": 12}


@dataclass(frozen=True)
class Wait:
    wants: Wants
    site: int
    """Depth of the call that asked for the lock."""
    outermost: int
    """Depth of the last call that only asks for it: `site`, or the caller of its lock helpers."""


def wait_of(goroutine: Goroutine) -> Wait | None:
    # A runnable goroutine with lock frames has been woken, and waits no longer.
    return wait_in(goroutine.trace) if activity(goroutine) == "lock" else None


def known_wait(trace: Trace) -> Wait:
    wait = wait_in(trace)
    assert wait, "only for the stack of a waiter"
    return wait


@lru_cache(maxsize=4096)
def wait_in(trace: Trace) -> Wait | None:
    calls = trace.calls
    site = next((depth for depth, call in enumerate(calls) if not _SYNC.match(call.function)), None)
    if site is None:
        return None
    inner = {call.function.rpartition("sync.")[2] for call in calls[:site]}
    exclusive = bool(inner & {"(*Mutex).Lock", "(*Mutex).lockSlow"})
    wants: Wants
    if "(*RWMutex).RLock" in inner:
        wants = "read"
    elif "(*RWMutex).Lock" in inner:
        wants = "write" if exclusive else "drain"
    elif exclusive:
        wants = "lock"
    else:
        return None
    outermost = site
    while outermost + 1 < len(calls) and _returns_locked(calls[outermost]):
        outermost += 1
    return Wait(wants, site, outermost)


def _returns_locked(call: Call) -> bool:
    return bool(_WRAPPER.fullmatch(call.name) or _ACQUIRES_A_LOCK.search(call.short))


def address_source(goroutine: Goroutine, wait: Wait, *, registers: bool) -> tuple[int, int] | None:
    """The depth of a frame whose first argument gives the lock's address, and what to subtract.

    Since Go 1.17 arguments travel in registers, and most frames show leftovers, at first with no
    `?` to say so. Only `lockSlow` and `semacquire1` are sure to have kept theirs.
    """
    offset = _SEMAPHORE_OFFSET[wait.wants]
    for depth, call in enumerate(goroutine.trace.calls[: wait.site]):
        words = goroutine.words(depth)
        if not (words and words[0].pointer):
            continue
        if call.name == "lockSlow":
            return depth, 0
        if call.name == "semacquire1" or (not registers and call.name.startswith("runtime_Sem")):
            return depth, offset
        if not registers and call.name in ("Lock", "RLock"):
            return depth, 0
    return None
