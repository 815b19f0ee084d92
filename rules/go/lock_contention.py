"""Goroutines have long been waiting for a lock whose holder is blocked, busy or gone.

A mutex that is held across a network call, a channel operation or a long computation stops every
goroutine that needs it, and the largest group in the dump is then the victims. A function that
returns without unlocking does the same for ever, and leaves no holder to find. Go records no lock's
owner, so the holder is inferred and followed down any chain of locks. Where no goroutine stands
out, the finding says so and lists the candidates.

Evidence: waiters whose headers show minutes; the same waiters behind the same holder in dumps taken
a minute or more apart. Waiters in a profile, or with no minutes, give only a `possible` finding.

Look-alikes: a queue that moves between dumps; `semacquire` in a WaitGroup or Cond; idle workers,
however old. A holder in a retry sleep or rate limiter is `throttled-lock`; a cycle is `deadlock`.
"""

from analyzer.rulekit import Detection, Limits, Rule, Tables, counted
from analyzer.signals.goroutines.activity import Activity
from analyzer.signals.goroutines.evidence import whole_dumps
from analyzer.signals.locks.chains import BlockedChain
from analyzer.signals.locks.stall_causes import stalls_by_cause
from analyzer.signals.locks.stall_detection import (
    detection,
    is_lasting,
    is_transient,
    wait_in_words,
)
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
    stalls = [stall for stall in stalls_by_cause(tables)["contention"] if not is_transient(stall)]
    lasting = [stall for stall in stalls if is_lasting(stall, limits)]
    # Any busy process has a few goroutines at a lock; one such lead is enough.
    leads = [stall for stall in stalls if _is_a_lead(stall)][:1]
    return [_detection(each, limits, lasting=bool(lasting)) for each in lasting or leads]


def _is_a_lead(stall: LockStall) -> bool:
    dump = stall.best.graph.dump
    # Where other headers show minutes, a header without them means a short wait.
    return bool(stall.minutes or not dump.longest_wait)


def _detection(stall: LockStall, limits: Limits, *, lasting: bool) -> Detection:
    chain = stall.best
    known = chain.end.is_probable and chain.activity is not None
    held = _HELD.get(chain.activity, "whose holder is blocked") if known else "of unknown holder"
    tags = {"network"} if known and chain.activity == "network read" else set()
    if (
        not chain.graph.selections[chain.end.lock].candidates
        and not chain.graph.dump.info["truncated"]
    ):
        tags.add("no-holder")
    who = counted(stall.waiters, "goroutine")
    return detection(
        stall,
        limits,
        title=f"{who} waited{wait_in_words(stall)} on a lock {held}",
        why=_why(chain, known=known, lasting=lasting),
        severity="low" if not lasting else "high" if stall.waiters >= limits["many"] else "medium",
        confidence="probable" if lasting else "possible",
        tags=tags,
    )


def _why(chain: BlockedChain, *, known: bool, lasting: bool) -> str:
    if not lasting:
        return "Nothing shows that the wait has lasted, so this may be ordinary contention."
    if known:
        return "The waiters are victims: none can go on until the holder's call returns."
    if chain.end.cycle:
        return "The waits may form a cycle, but the dump is too incomplete to say."
    return "The wait is certain, but Go records no lock's owner and no goroutine stands out."


RULE = Rule("lock-contention", _detect, whole_dumps, reads=(stalls_by_cause,))
