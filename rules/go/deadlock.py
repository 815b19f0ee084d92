"""Goroutines wait for each other's locks in a cycle, or one waits for a lock that it holds.

This happens when two locks are taken in opposite orders, when a method calls back into its own
locked object, or when a read lock is taken twice with a writer in between. It never clears, and
everything else that needs one of the locks queues up behind it. This rule judges locks only.

Evidence: a goroutine dump in which each lock's inferred holder waits for the next lock. Further
dumps with the same goroutines in the same place confirm it, and so does Go's leak detector. It is
only `possible` without a lasting wait, in a dump with parts missing, or when a single waiter may
hold its lock itself. While a blocked lock has no known holder, the check is not `clear`.

Look-alikes: a chain of locks that ends in a slow call; a missing unlock; a queue that moves between
dumps. Goroutines that wait for each other on channels are `channel-blocked`.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Confidence, Detection, Limits, Missing, Rule, Tables, counted, listed
from analyzer.signals.goroutines.evidence import whole_dumps
from analyzer.signals.goroutines.processes import processes
from analyzer.signals.locks.candidates import HolderCandidate, Rank
from analyzer.signals.locks.stall_causes import stalls_by_cause, why_not_judged
from analyzer.signals.locks.stall_detection import stall_detection
from analyzer.signals.locks.stalls import LockStall
from analyzer.signals.locks.waits import expect_lock_wait


def _detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    by_cause = stalls_by_cause(tables)
    for stall in by_cause["deadlock"]:
        if not stall.is_transient:
            yield _cycle(stall, limits)
    for stall in by_cause["contention"]:
        waiter = stall.best.last_selection.self_locker
        if waiter and stall.ongoing and stall.is_lasting(limits):
            yield _possible_self_deadlock(stall, waiter, limits)


def _cycle(stall: LockStall, limits: Limits) -> Detection:
    chain = stall.best
    members = [chain.graph.selections[lock].best_fits[0] for lock in chain.end.cycle]
    ids = sorted(each.goroutine.id for each in members if each.goroutine.id is not None)
    first = members[0].goroutine.label.capitalize()
    wants = expect_lock_wait(members[0].goroutine.trace).wants
    if len(members) > 1:
        who = listed([str(number) for number in ids]) or "in a profile"
        title = f"Goroutines {who} wait for each other's locks"
        why = "Each holds a lock that the next one needs, so none can continue."
    elif wants == "drain":
        title = f"{first} asks to write while it holds the read lock"
        why = "An RWMutex cannot be upgraded: Lock waits for every reader, including its caller."
    elif wants == "read" and chain.end.lock.held_by_readers:
        title = f"{first} takes a read lock twice, behind a writer"
        why = "A waiting writer blocks new readers, and itself waits for the first read lock."
    else:
        title = f"{first} waits for a lock that it holds itself"
        why = "Go's locks are not re-entrant, so the second call never returns."
    if behind := stall.waiters - len(members):
        title += f"; {counted(behind, 'more waits', 'more wait')}"
    return stall_detection(
        stall,
        limits,
        title=title,
        why=why,
        severity="high",
        confidence=_confidence(stall, members, limits),
        facts={"goroutines": ids},
    )


def _confidence(stall: LockStall, members: list[HolderCandidate], limits: Limits) -> Confidence:
    chain = stall.best
    if not chain.end.is_probable:
        return "possible"
    if not chain.dump.has_ids:
        return "probable" if stall.is_permanent else "possible"
    is_strong = all(each.rank == Rank.STRONG for each in members)
    if len(members) > 1 and stall.stood_still(limits["dumps_apart"]):
        return "confirmed"
    if stall.is_permanent and (len(members) > 1 or is_strong):
        return "confirmed"
    return "probable" if is_strong or stall.is_lasting(limits) else "possible"


def _possible_self_deadlock(stall: LockStall, waiter: HolderCandidate, limits: Limits) -> Detection:
    """Add a lead to the `lock-contention` finding, which reports the wait itself."""
    goroutine = waiter.goroutine
    return stall_detection(
        stall,
        limits,
        title=f"{goroutine.label.capitalize()} may be waiting for a lock that it holds itself",
        why=f"Go's locks are not re-entrant. Check whether it already holds this one at "
        f"{waiter.call.location}, in {waiter.call.name}.",
        severity="high",
        confidence="possible",
        facts={"goroutines": [] if goroutine.id is None else [goroutine.id]},
    )


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    if reason := why_not_judged(tables, "deadlock"):
        return [Missing(reason, collect=False)]
    is_all_asleep = any(each.dumps[-1].is_all_asleep for each in processes(tables))
    if is_all_asleep and not stalls_by_cause(tables)["deadlock"]:
        return [Missing("Go reports a deadlock, but it is not a cycle of locks", collect=False)]
    return [whole_dumps(tables)]


RULE = Rule("deadlock", _detect, _looks_at, reads=(stalls_by_cause,))
