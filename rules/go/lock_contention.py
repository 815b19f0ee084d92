"""Goroutines have waited a long time for a lock whose holder is blocked, busy or gone.

A mutex that is held across a network call, a channel operation or a long computation stops every
goroutine that needs it. A function that returns without unlocking does the same for ever, and
leaves no holder to find. Go records no lock's owner, so the holder is inferred and followed down
any chain of locks. If no goroutine stands out, the finding lists the candidates. If the holder
waits on a channel and a background loop of the same object waits for the lock, they may be waiting
for each other.

Evidence: waiters whose headers show minutes; the same waiters behind the same holder in dumps taken
a minute or more apart; Go's leak detector; a test that timed out with nothing left running. Other
waiters, such as those in a profile, give only a `possible` finding.

Look-alikes: a queue that moves between dumps; `semacquire` in a WaitGroup or Cond; idle workers,
however old. A holder in a retry sleep or rate limiter is `throttled-lock`; a cycle is `deadlock`.
"""

import polars as pl

from analyzer.rulekit import Detection, Evidence, Limits, Missing, Rule, Severity, Tables, counted
from analyzer.signals.goroutines.activity import ON_CHANNEL, Activity
from analyzer.signals.goroutines.descriptions import innermost_name
from analyzer.signals.goroutines.evidence import cite_goroutine, whole_dumps
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.locks.chains import BlockedChain
from analyzer.signals.locks.holder_heuristics import is_as_old_as_waiters
from analyzer.signals.locks.stall_causes import stalls_by_cause, why_not_judged
from analyzer.signals.locks.stall_detection import CHECK_THE_HOLDER, stall_detection
from analyzer.signals.locks.stalls import LockStall

_HELD: dict[Activity | None, str] = {
    "network read": "held during a network call",
    "syscall": "held during a system call",
    "running": "held by a busy goroutine",
    "sleep": "held by a sleeping goroutine",
    "channel send": "held during a channel send",
    "channel receive": "held during a channel receive",
}


def _detect(tables: Tables, limits: Limits) -> list[Detection]:
    stalls = [stall for stall in stalls_by_cause(tables)["contention"] if not stall.is_transient]
    lasting = [stall for stall in stalls if stall.is_lasting(limits)]
    # Any busy process has a few goroutines at a lock, so one such lead is enough.
    leads = [stall for stall in stalls if stall.may_have_lasted][:1]
    return [_detection(each, limits, lasting=bool(lasting)) for each in lasting or leads]


def _detection(stall: LockStall, limits: Limits, *, lasting: bool) -> Detection:
    chain = stall.best
    known = chain.end.is_probable and chain.activity is not None
    held = _HELD.get(chain.activity, "whose holder is blocked") if known else "of unknown holder"
    selection = chain.last_selection
    other_end = _waiter_at_other_end(chain) if known and lasting else None
    tags = {
        "network": known and chain.activity == "network read",
        "channel-cycle": other_end is not None,
        "candidates": not known and bool(selection.candidates),
        "no-holder": not (selection.candidates or chain.dump.is_truncated),
    }
    severity: Severity = "high" if stall.waiters >= limits["many"] else "medium"
    waited = "can never get" if stall.is_permanent else f"waited{stall.duration_words} on"
    return stall_detection(
        stall,
        limits,
        title=f"{counted(stall.waiters, 'goroutine')} {waited} a lock {held}",
        why=_why(chain, known=known, lasting=lasting, mutual=other_end is not None),
        severity=severity if lasting else "low",
        confidence="probable" if lasting else "possible",
        causes=[_cite_other_end(other_end, chain)] if other_end else [],
        tags={tag for tag, applies in tags.items() if applies},
    )


def _waiter_at_other_end(chain: BlockedChain) -> Goroutine | None:
    """Return a waiter that shares the holder's object, and may serve the holder's channel."""
    holder, lock = chain.stuck_goroutine, chain.end.lock
    if holder is None or chain.activity not in ON_CHANNEL:
        return None
    if holder.trace.visible_calls[:1] != holder.trace.user_calls[:1]:
        return None  # The channel belongs to the standard library.
    is_field = chain.graph.analysis.contexts[lock].is_field
    for waiter in lock.waiters:
        shares_object = is_field or waiter.receivers & holder.receivers
        if shares_object and _is_background_loop(waiter) and is_as_old_as_waiters(waiter, lock):
            return waiter
    return None


def _is_background_loop(goroutine: Goroutine) -> bool:
    """Return True if an object started it for itself. Callers of its API do not serve channels."""
    entry = goroutine.trace.user_calls[-1:]
    return any(call.type and (not call.is_exported or call.name == "Run") for call in entry)


def _cite_other_end(waiter: Goroutine, chain: BlockedChain) -> Evidence:
    note = f"may be {waiter.label}, which waits for the lock in {innermost_name(waiter.trace)}"
    return cite_goroutine(waiter, chain.dump.time, "Other end", note, inferred=True)


def _why(chain: BlockedChain, *, known: bool, lasting: bool, mutual: bool) -> str:
    if not lasting:
        return "Nothing shows that the wait has lasted, so this may be ordinary contention."
    if mutual:
        return (
            "The holder waits on a channel, and a waiter works on the same object. They may be "
            "waiting for each other, which never clears."
        )
    if known and not chain.was_seen_to_lock:
        return f"{CHECK_THE_HOLDER} If it is, no waiter can continue until that call returns."
    if known:
        return "The waiters are victims: none can continue until the holder's call returns."
    if chain.end.cycle:
        return "The waits may form a cycle, but the dump is too incomplete to say."
    return "The wait is certain, but Go records no lock's owner and no goroutine stands out."


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    reason = why_not_judged(tables, "contention")
    return [Missing(reason, collect=False) if reason else whole_dumps(tables)]


RULE = Rule("lock-contention", _detect, _looks_at, reads=(stalls_by_cause,))
