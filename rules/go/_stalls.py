"""A stall as a detection: the facts, evidence and picture that the three lock rules share."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from analyzer.rulekit import (
    Chain,
    Confidence,
    Detection,
    Evidence,
    Limits,
    Link,
    Severity,
    counted,
    listed,
    span,
)
from analyzer.signals.goroutines.phrases import doing, innermost, route
from analyzer.signals.goroutines.processes import seconds_between
from analyzer.signals.goroutines.traces import Goroutine
from analyzer.signals.locks.chains import Jam
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.stalls import Stall
from analyzer.signals.locks.waits import known_wait

from ._dumps import cite_goroutine, process_facts, process_tags, subject

_MOST_CANDIDATES = 10
_MOST_LINKS = 4


def lasts(stall: Stall, limits: Limits) -> bool:
    return stall.minutes >= limits["lasting"] or stall.stood_still(limits["dumps_apart"])


def is_passing(stall: Stall) -> bool:
    """No waiter shows a minute, and the queue was seen to move: ordinary contention."""
    return not stall.minutes and stall.moves


def wait_in_words(stall: Stall) -> str:
    return f" for {stall.minutes} min" if stall.minutes else ""


def detection(
    stall: Stall,
    limits: Limits,
    *,
    title: str,
    why: str,
    severity: Severity,
    confidence: Confidence,
    causes: Sequence[Evidence] = (),
    facts: dict[str, Any] | None = None,
    tags: set[str] | None = None,
) -> Detection:
    jam = stall.best
    start, end = period(stall)
    ended = stall.process.dumps[-1].about["cause"] is not None
    return Detection(
        title=title,
        why=why,
        severity="medium" if severity == "high" and not stall.ongoing else severity,
        confidence=confidence,
        subject=subject(stall.process, "Lock", jam.lock.name),
        evidence=[*_chain_evidence(jam), *causes, *_history(stall, limits), *_rivals(jam)],
        start=start,
        end=end,
        ongoing=None if ended and stall.ongoing else stall.ongoing,
        facts=_facts(stall) | (facts or {}),
        tags=process_tags(stall.process) | (tags or set()),
        picture=_picture(jam),
    )


def period(stall: Stall) -> tuple[datetime | None, datetime | None]:
    seen = [(jam.graph.dump.time, jam.minutes) for jam in stall.jams if jam.graph.dump.time]
    starts = (time - timedelta(minutes=minutes) for time, minutes in seen)
    return min(starts, default=None), max((time for time, _ in seen), default=None)


def stuck_goroutine(jam: Jam) -> Goroutine | None:
    """The one whose stack shows what the chain waits for, even if it is one of several alike."""
    leaders = jam.graph.verdicts[jam.end.lock].leaders
    return jam.graph.workers.get(jam.end.lock) or (leaders[0].goroutine if leaders else None)


def _facts(stall: Stall) -> dict[str, Any]:
    jam = stall.best
    verdict = jam.graph.verdicts[jam.lock]
    doubts = [rival for lock in jam.chain for rival in jam.graph.verdicts[lock].rivals]
    return {
        "holder": verdict.holder.goroutine.id if verdict.holder else None,
        "root": jam.root.id if jam.root else None,
        "waiters": stall.waiters,
        "candidates": list(dict.fromkeys(doubts))[:_MOST_CANDIDATES],
        "reason": verdict.reason,
        "activity": jam.activity,
        "minutes": stall.minutes or None,
        "lock": jam.lock.key,
        "locks": len(jam.locks),
        "dumps": len(stall.jams),
        "dump_path": jam.graph.dump.about["path"],
        **process_facts(stall.process),
    }


def _chain_evidence(jam: Jam) -> Iterator[Evidence]:
    dump, lock = jam.graph.dump, jam.lock
    waiter = lock.waiters[0]
    who = waiter.label if lock.size == 1 else f"{lock.size:,} goroutines"
    if len(set(map(_route_of, lock.waiters))) > 1:
        who += ", one of them"
    note = f"{who} in {_route_of(waiter)}" + (f", {lock.minutes} min" if lock.minutes else "")
    yield cite_goroutine(waiter, dump.time, "Waiter" if lock.size == 1 else "Waiters", note)
    for step in _shortened(jam.chain):
        yield _holder_evidence(jam, step)
    if jam.activity and not jam.end.cycle and (stuck := stuck_goroutine(jam)):
        worker = f"its worker, {stuck.label}: " if jam.end.lock in jam.graph.workers else ""
        yield cite_goroutine(stuck, dump.time, "Stuck in", worker + doing(stuck))


def _holder_evidence(jam: Jam, lock: Lock) -> Evidence:
    dump, verdict = jam.graph.dump, jam.graph.verdicts[lock]
    label = "Holder" if lock is jam.lock else "Next lock"
    which = "" if lock is jam.lock else f"{lock.name}: "
    if holder := verdict.holder:
        note = f"{which}{holder.goroutine.label} in {route(holder.goroutine.trace, holder.depth)}"
        note += f". Inferred: {verdict.reason}"
        return cite_goroutine(holder.goroutine, dump.time, label, note, inferred=True)
    cited = verdict.leaders[0].goroutine if verdict.leaders else lock.waiters[0]
    perhaps = listed([each.goroutine.label for each in verdict.leaders], 2)
    who = f"perhaps {perhaps}" if perhaps else "unknown"
    return cite_goroutine(cited, dump.time, label, f"{which}{who}: {verdict.reason}")


def _rivals(jam: Jam) -> Iterator[Evidence]:
    verdict = jam.graph.verdicts[jam.lock]
    cited = verdict.leaders[:1]
    rivals = [each for each in verdict.contenders if each not in cited]
    for rival in rivals[:3]:
        note = f"{rival.goroutine.label} in {rival.call.name}: {rival.reason}"
        yield cite_goroutine(rival.goroutine, jam.graph.dump.time, "Candidate", note, inferred=True)


def _history(stall: Stall, limits: Limits) -> Iterator[Evidence]:
    jams = [jam for jam in stall.jams if jam.graph.dump.has_ids] or stall.jams
    first, last = jams[0], jams[-1]
    if stall.stood_still(limits["dumps_apart"]):
        seconds = seconds_between(first.graph.dump, last.graph.dump)
        note = f"no progress in {len(jams)} dumps" + (f" over {span(seconds)}" if seconds else "")
        if last.waiters > first.waiters:
            note += f"; waiters grew from {first.waiters:,} to {last.waiters:,}"
        yield cite_goroutine(first.lock.waiters[0], first.graph.dump.time, "Over time", note)
    elif not stall.ongoing:
        dump = (stall.process.with_ids or stall.process.dumps)[-1]
        note = "nothing waits for it in the last dump"
        yield Evidence("Over", note, dump.about["path"], dump.about["line"], dump.time)


def _picture(jam: Jam) -> Chain:
    waiter = jam.lock.waiters[0]
    links = [Link(counted(jam.lock.size, "waiter"), _route_of(waiter))]
    chain = _shortened(jam.chain)
    for lock in chain:
        verdict = jam.graph.verdicts[lock]
        links.append(Link(lock.name, lock.key, "waits for"))
        if holder := verdict.holder:
            detail = route(holder.goroutine.trace, holder.depth)
            links.append(Link(holder.goroutine.label, detail, "held by", inferred=True))
        else:
            links.append(Link("holder unknown", verdict.reason, "held by", inferred=True))
    if jam.end.cycle:
        target = jam.graph.onward[chain[-1]]
        return Chain(tuple(links), 1 + 2 * (chain.index(target) if target in chain else 0))
    if jam.activity and (stuck := stuck_goroutine(jam)):
        links.append(Link(jam.activity, innermost(stuck.trace), "is in"))
    return Chain(tuple(links))


def _shortened(chain: Sequence[Lock]) -> Sequence[Lock]:
    return chain if len(chain) <= _MOST_LINKS else [*chain[: _MOST_LINKS - 1], chain[-1]]


def _route_of(waiter: Goroutine) -> str:
    return route(waiter.trace, known_wait(waiter.trace).outermost)
