"""Cite and draw a lock stall: its waiters, its holders and what the last holder is stuck in."""

from collections.abc import Iterator, Sequence

from analyzer.schema.detection import Evidence
from analyzer.schema.picture import Chain, Link
from analyzer.signals.goroutines.descriptions import call_path, describe_activity, innermost_name
from analyzer.signals.goroutines.dumps import seconds_between
from analyzer.signals.goroutines.evidence import cite_goroutine
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.locks.candidates import HolderCandidate
from analyzer.signals.locks.chains import BlockedChain
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.stalls import LockStall
from analyzer.signals.locks.waits import expect_lock_wait
from analyzer.wording import counted, listed, span

_MOST_CITED_CANDIDATES = 3
_MOST_LINKS = 4


def stall_evidence(
    stall: LockStall, causes: Sequence[Evidence], least_seconds: float
) -> list[Evidence]:
    """Cite the chain, then `causes`, the stall's course over time and the other candidates."""
    chain = stall.best
    others = [*causes, *_progress_evidence(stall, least_seconds)]
    candidates = list(_candidate_evidence(chain))
    rest = others + candidates if chain.selection.holder else candidates + others
    return [*_chain_evidence(chain), *rest]


def _chain_evidence(chain: BlockedChain) -> Iterator[Evidence]:
    dump, lock = chain.dump, chain.lock
    waiter = lock.waiters[0]
    who = waiter.label if lock.size == 1 else f"{lock.size:,} goroutines"
    if len(set(map(_waiter_call_path, lock.waiters))) > 1:
        who += ", one of them"
    age = f", {lock.minutes} min" if lock.minutes else ""
    note = f"{who} in {_waiter_call_path(waiter)}{age}"
    yield cite_goroutine(waiter, dump.time, "Waiter" if lock.size == 1 else "Waiters", note)
    for step in _shortened(chain.path):
        yield _holder_evidence(chain, step)
    if chain.activity and not chain.end.cycle and (stuck := chain.stuck_goroutine):
        worker = f"its worker, {stuck.label}: " if chain.end.lock in chain.graph.workers else ""
        yield cite_goroutine(stuck, dump.time, "Stuck in", worker + describe_activity(stuck))


def _holder_evidence(chain: BlockedChain, lock: Lock) -> Evidence:
    dump, selection = chain.dump, chain.graph.selections[lock]
    label = "Holder" if lock is chain.lock else "Next lock"
    which = "" if lock is chain.lock else f"{lock.name}: "
    if holder := selection.holder:
        path = call_path(holder.goroutine.trace, holder.depth)
        note = f"{which}{holder.goroutine.label} in {path}. Inferred: {selection.reason}"
        return cite_goroutine(holder.goroutine, dump.time, label, note, inferred=True)
    candidates = selection.best_fits or selection.candidates
    cited = candidates[0].goroutine if candidates else lock.waiters[0]
    perhaps = listed(list(dict.fromkeys(map(_candidate_label, candidates))), 2)
    who = f"perhaps {perhaps}" if perhaps else "unknown"
    return cite_goroutine(cited, dump.time, label, f"{which}{who}: {selection.reason}")


def _candidate_label(candidate: HolderCandidate) -> str:
    goroutine = candidate.goroutine
    return goroutine.label if goroutine.id else f"{goroutine.label} in {candidate.call.name}"


def _candidate_evidence(chain: BlockedChain) -> Iterator[Evidence]:
    selection, time = chain.selection, chain.dump.time
    others = [each for each in selection.other_candidates if each not in selection.best_fits[:1]]
    for each in others[:_MOST_CITED_CANDIDATES]:
        note = f"{each.goroutine.label} in {each.call.name}: {each.reason}"
        yield cite_goroutine(each.goroutine, time, "Candidate", note, inferred=True)


def _progress_evidence(stall: LockStall, least_seconds: float) -> Iterator[Evidence]:
    chains = stall.chains_with_ids or stall.chains
    first, last = chains[0], chains[-1]
    if leaked := next((chain for chain in stall.chains if chain.lock.leaked), None):
        note = "Go's leak detector shows that nothing can ever unlock it"
        yield cite_goroutine(leaked.lock.waiters[0], leaked.dump.time, "Proof", note)
    elif stall.stood_still(least_seconds):
        seconds = seconds_between(first.dump, last.dump)
        note = f"no progress in {len(chains)} dumps" + (f" over {span(seconds)}" if seconds else "")
        if last.waiters > first.waiters:
            note += f"; waiters grew from {first.waiters:,} to {last.waiters:,}"
        yield cite_goroutine(first.lock.waiters[0], first.dump.time, "Over time", note)
    elif not stall.ongoing:
        dump = stall.process.comparable_dumps[-1]
        note = "nothing waits for it in the last dump"
        yield Evidence("Over", note, dump.info["path"], dump.info["line"], dump.time)


def chain_picture(chain: BlockedChain) -> Chain:
    """Return the picture that leads from the waiters to the last holder, or around the cycle."""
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
        # The first link is the waiters, and each lock then has two.
        return Chain(tuple(links), 1 + 2 * (locks.index(target) if target in locks else 0))
    if chain.activity and (stuck := chain.stuck_goroutine):
        links.append(Link(chain.activity, innermost_name(stuck.trace), "is in"))
    return Chain(tuple(links))


def _shortened(locks: Sequence[Lock]) -> Sequence[Lock]:
    return locks if len(locks) <= _MOST_LINKS else [*locks[: _MOST_LINKS - 1], locks[-1]]


def _waiter_call_path(waiter: Goroutine) -> str:
    return call_path(waiter.trace, expect_lock_wait(waiter.trace).outermost)
