"""Build the detection for a lock stall: the facts, evidence and picture that three rules share."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from analyzer.schema.detection import Confidence, Detection, Evidence, Severity
from analyzer.schema.picture import Chain, Link
from analyzer.signals.goroutines.descriptions import call_path, describe_activity, innermost
from analyzer.signals.goroutines.evidence import (
    cite_goroutine,
    process_facts,
    process_tags,
    subject,
)
from analyzer.signals.goroutines.processes import seconds_between
from analyzer.signals.goroutines.traces import Goroutine
from analyzer.signals.locks.candidate_ranking import HolderCandidate
from analyzer.signals.locks.chains import BlockedChain
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.stalls import LockStall
from analyzer.signals.locks.waits import expect_lock_wait
from analyzer.wording import counted, listed, span

_MOST_CANDIDATES = 10
_MOST_CITED_CANDIDATES = 3
_MOST_LINKS = 4


def is_lasting(stall: LockStall, limits: Mapping[str, float]) -> bool:
    return (
        stall.minutes >= limits["lasting"]
        or stall.is_permanent
        or stall.hangs_test
        or stall.stood_still(limits["dumps_apart"])
    )


def is_transient(stall: LockStall) -> bool:
    """Return True for ordinary contention: the queue moved, and no wait is certainly long."""
    # Garbage collection can stamp a brief wait with one minute.
    return (
        stall.made_progress and stall.minutes <= 1 and not (stall.is_permanent or stall.hangs_test)
    )


def may_have_lasted(stall: LockStall) -> bool:
    """Return False if the wait was brief. Where other headers show minutes, its own would too."""
    shows_minutes = stall.best.graph.dump.longest_wait > 0
    return not is_transient(stall) and (stall.has_waited or not shows_minutes)


def wait_in_words(stall: LockStall) -> str:
    return f" for {stall.minutes} min" if stall.minutes else ""


def detection(
    stall: LockStall,
    limits: Mapping[str, float],
    *,
    title: str,
    why: str,
    severity: Severity,
    confidence: Confidence,
    causes: Sequence[Evidence] = (),
    facts: dict[str, Any] | None = None,
    tags: set[str] | None = None,
) -> Detection:
    chain = stall.best
    start, end = period(stall)
    ended = stall.process.dumps[-1].info["cause"] is not None
    proven = ["proven"] if stall.is_permanent else []
    others = [*causes, *_progress_evidence(stall, limits)]
    candidates = list(_candidate_evidence(chain))
    has_holder = chain.graph.selections[chain.lock].holder is not None
    rest = others + candidates if has_holder else candidates + others
    return Detection(
        title=title,
        why=why,
        severity="medium" if severity == "high" and not stall.ongoing else severity,
        confidence=confidence,
        subject=subject(stall.process, "Lock", chain.lock.name),
        evidence=[*_chain_evidence(chain), *rest],
        start=start,
        end=end,
        ongoing=None if ended and stall.ongoing else stall.ongoing,
        facts=_facts(stall) | (facts or {}),
        tags={*process_tags(stall.process), *(tags or ()), *proven},
        picture=_picture(chain),
    )


def period(stall: LockStall) -> tuple[datetime | None, datetime | None]:
    seen = [
        (chain.graph.dump.time, chain.minutes) for chain in stall.chains if chain.graph.dump.time
    ]
    starts = (time - timedelta(minutes=minutes) for time, minutes in seen)
    return min(starts, default=None), max((time for time, _ in seen), default=None)


def stuck_goroutine(chain: BlockedChain) -> Goroutine | None:
    """Return the goroutine at the end of the chain, or one of several that fit equally."""
    best_fits = chain.graph.selections[chain.end.lock].best_fits
    return chain.graph.workers.get(chain.end.lock) or (
        best_fits[0].goroutine if best_fits else None
    )


def _facts(stall: LockStall) -> dict[str, Any]:
    chain = stall.best
    selection = chain.graph.selections[chain.lock]
    in_doubt = [
        candidate for lock in chain.path for candidate in chain.graph.selections[lock].candidate_ids
    ]
    return {
        "holder": selection.holder.goroutine.id if selection.holder else None,
        "root": chain.root.id if chain.root else None,
        "waiters": stall.waiters,
        "candidates": list(dict.fromkeys(in_doubt))[:_MOST_CANDIDATES],
        "reason": selection.reason,
        "activity": chain.activity,
        "minutes": stall.minutes or None,
        "lock": chain.lock.key,
        "locks": len(chain.locks),
        "dumps": len(stall.chains),
        "dump_path": chain.graph.dump.info["path"],
        **process_facts(stall.process),
    }


def _chain_evidence(chain: BlockedChain) -> Iterator[Evidence]:
    dump, lock = chain.graph.dump, chain.lock
    waiter = lock.waiters[0]
    who = waiter.label if lock.size == 1 else f"{lock.size:,} goroutines"
    if len(set(map(_waiter_call_path, lock.waiters))) > 1:
        who += ", one of them"
    note = f"{who} in {_waiter_call_path(waiter)}" + (
        f", {lock.minutes} min" if lock.minutes else ""
    )
    yield cite_goroutine(waiter, dump.time, "Waiter" if lock.size == 1 else "Waiters", note)
    for step in _shortened(chain.path):
        yield _holder_evidence(chain, step)
    if chain.activity and not chain.end.cycle and (stuck := stuck_goroutine(chain)):
        worker = f"its worker, {stuck.label}: " if chain.end.lock in chain.graph.workers else ""
        yield cite_goroutine(stuck, dump.time, "Stuck in", worker + describe_activity(stuck))


def _holder_evidence(chain: BlockedChain, lock: Lock) -> Evidence:
    dump, selection = chain.graph.dump, chain.graph.selections[lock]
    label = "Holder" if lock is chain.lock else "Next lock"
    which = "" if lock is chain.lock else f"{lock.name}: "
    if holder := selection.holder:
        path = call_path(holder.goroutine.trace, holder.depth)
        note = f"{which}{holder.goroutine.label} in {path}. Inferred: {selection.reason}"
        return cite_goroutine(holder.goroutine, dump.time, label, note, inferred=True)
    suspects = selection.best_fits or selection.candidates
    cited = suspects[0].goroutine if suspects else lock.waiters[0]
    perhaps = listed(list(dict.fromkeys(map(_suspect_label, suspects))), 2)
    who = f"perhaps {perhaps}" if perhaps else "unknown"
    return cite_goroutine(cited, dump.time, label, f"{which}{who}: {selection.reason}")


def _suspect_label(suspect: HolderCandidate) -> str:
    goroutine = suspect.goroutine
    return goroutine.label if goroutine.id else f"{goroutine.label} in {suspect.call.name}"


def _candidate_evidence(chain: BlockedChain) -> Iterator[Evidence]:
    selection, time = chain.graph.selections[chain.lock], chain.graph.dump.time
    others = [each for each in selection.other_candidates if each not in selection.best_fits[:1]]
    for each in others[:_MOST_CITED_CANDIDATES]:
        note = f"{each.goroutine.label} in {each.call.name}: {each.reason}"
        yield cite_goroutine(each.goroutine, time, "Candidate", note, inferred=True)


def _progress_evidence(stall: LockStall, limits: Mapping[str, float]) -> Iterator[Evidence]:
    chains = [chain for chain in stall.chains if chain.graph.dump.has_ids] or stall.chains
    first, last = chains[0], chains[-1]
    if leaked := next((chain for chain in stall.chains if chain.lock.leaked), None):
        note = "Go's leak detector shows that nothing can ever unlock it"
        yield cite_goroutine(leaked.lock.waiters[0], leaked.graph.dump.time, "Proof", note)
    elif stall.stood_still(limits["dumps_apart"]):
        seconds = seconds_between(first.graph.dump, last.graph.dump)
        note = f"no progress in {len(chains)} dumps" + (f" over {span(seconds)}" if seconds else "")
        if last.waiters > first.waiters:
            note += f"; waiters grew from {first.waiters:,} to {last.waiters:,}"
        yield cite_goroutine(first.lock.waiters[0], first.graph.dump.time, "Over time", note)
    elif not stall.ongoing:
        dump = stall.process.comparable_dumps[-1]
        note = "nothing waits for it in the last dump"
        yield Evidence("Over", note, dump.info["path"], dump.info["line"], dump.time)


def _picture(chain: BlockedChain) -> Chain:
    waiter = chain.lock.waiters[0]
    links = [Link(counted(chain.lock.size, "waiter"), _waiter_call_path(waiter))]
    locks = _shortened(chain.path)
    for lock in locks:
        selection = chain.graph.selections[lock]
        links.append(Link(lock.name, lock.key, "waits for"))
        if holder := selection.holder:
            detail = call_path(holder.goroutine.trace, holder.depth)
            links.append(Link(holder.goroutine.label, detail, "held by", inferred=True))
        else:
            links.append(Link("holder unknown", selection.reason, "held by", inferred=True))
    if chain.end.cycle:
        target = chain.graph.next_lock[locks[-1]]
        return Chain(tuple(links), 1 + 2 * (locks.index(target) if target in locks else 0))
    if chain.activity and (stuck := stuck_goroutine(chain)):
        links.append(Link(chain.activity, innermost(stuck.trace), "is in"))
    return Chain(tuple(links))


def _shortened(locks: Sequence[Lock]) -> Sequence[Lock]:
    return locks if len(locks) <= _MOST_LINKS else [*locks[: _MOST_LINKS - 1], locks[-1]]


def _waiter_call_path(waiter: Goroutine) -> str:
    return call_path(waiter.trace, expect_lock_wait(waiter.trace).outermost)
