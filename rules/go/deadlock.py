"""Goroutines wait for each other's locks in a cycle, or one waits for a lock that it holds.

Two locks taken in opposite orders, a method that calls back into its own locked object, and a read
lock taken twice with a writer in between all end the same way: nobody is in I/O or asleep, and it
never clears. Everything else that needs one of the locks queues up behind the cycle.

Evidence: a goroutine dump in which each lock's inferred holder waits for the next lock; minutes in
the waiters' headers; further dumps with the same goroutines in the same place. Without a lasting
wait, or in a dump with parts missing, the finding is only `possible`.

Look-alikes: a chain of locks that ends in a slow call; a waiter that merely comes from another
method of the object; a lock that was never unlocked; a queue that moves between dumps.
"""

from analyzer.rulekit import Confidence, Detection, Limits, Rule, Tables, counted, listed
from analyzer.signals.goroutines.evidence import whole_dumps
from analyzer.signals.locks.candidate_ranking import Rank
from analyzer.signals.locks.stall_causes import stalls_by_cause
from analyzer.signals.locks.stall_detection import detection, is_lasting, is_transient
from analyzer.signals.locks.stalls import LockStall


def _detect(tables: Tables, limits: Limits) -> list[Detection]:
    stalls = [stall for stall in stalls_by_cause(tables)["deadlock"] if not is_transient(stall)]
    return [_detection(stall, limits) for stall in stalls]


def _detection(stall: LockStall, limits: Limits) -> Detection:
    chain = stall.best
    members = [chain.graph.selections[lock].best_fits[0] for lock in chain.end.cycle]
    ids = sorted(each.goroutine.id for each in members if each.goroutine.id is not None)
    who = listed([str(number) for number in ids])
    if len(members) > 1:
        title = f"Goroutines {who or 'in a profile'} wait for each other's locks"
        why = "Each holds a lock that the next one needs, so none will ever go on."
    elif chain.end.lock.held_by_readers:
        title = (
            f"{members[0].goroutine.label.capitalize()} takes a read lock twice, behind a writer"
        )
        why = (
            "A waiting writer blocks new readers, and itself waits for this one's first read lock."
        )
    else:
        title = f"{members[0].goroutine.label.capitalize()} waits for a lock that it holds itself"
        why = "Go's locks are not re-entrant, so the second call never returns."
    if behind := stall.waiters - len(members):
        title += f"; {counted(behind, 'more waits', 'more wait')}"
    firm = all(each.rank == Rank.STRONG for each in members)
    return detection(
        stall,
        limits,
        title=title,
        why=why,
        severity="high",
        confidence=_confidence(stall, limits, firm=firm),
        facts={"goroutines": ids},
    )


def _confidence(stall: LockStall, limits: Limits, *, firm: bool) -> Confidence:
    chain = stall.best
    if not (chain.end.is_probable and chain.graph.dump.has_ids):
        return "possible"
    if len(chain.end.cycle) > 1 and stall.stood_still(limits["dumps_apart"]):
        return "confirmed"
    return "probable" if firm or is_lasting(stall, limits) else "possible"


RULE = Rule("deadlock", _detect, whole_dumps, reads=(stalls_by_cause,))
