"""Name a lock's holder if one candidate stands out, and give the reason if none does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from analyzer.signals.goroutines.activity import activity
from analyzer.signals.locks.candidate_ranking import HolderCandidate, Rank, waits_for
from analyzer.signals.locks.dump_analysis import DumpAnalysis
from analyzer.signals.locks.holder_heuristics import MINUTES_TOLERANCE
from analyzer.signals.locks.lock_context import LockContext
from analyzer.signals.locks.locks import Lock

# A goroutine that has locked, done something and unlocked is at least this many lines down.
_MIN_LINES_TO_UNLOCK = 3


@dataclass(frozen=True)
class HolderSelection:
    """The result of the inference for one lock."""

    best_fits: tuple[HolderCandidate, ...]
    """The candidates that fit best. Empty if none fits well enough."""
    is_probable: bool
    """Whether the holder is at least probably one of `best_fits`."""
    reason: str
    candidates: Sequence[HolderCandidate]

    @property
    def holder(self) -> HolderCandidate | None:
        return self.best_fits[0] if self.is_probable and len(self.best_fits) == 1 else None

    @property
    def other_candidates(self) -> list[HolderCandidate]:
        """Return the candidates other than the holder, the most likely first."""
        holder = self.holder
        least = Rank.PLAUSIBLE if holder else Rank.NEARBY
        return [each for each in self.candidates if each is not holder and each.rank >= least]

    @property
    def candidate_ids(self) -> list[int]:
        return [
            each.goroutine.id for each in self.other_candidates if each.goroutine.id is not None
        ]


def select_holders(
    analysis: DumpAnalysis, awaited: Mapping[object, Lock]
) -> dict[Lock, HolderSelection]:
    """Select the holder of each lock. `awaited` maps goroutine ids to the locks they wait for."""
    truncated = analysis.dump.info["truncated"]
    found = {
        lock: _select(candidates, analysis.context[lock], truncated=truncated)
        for lock, candidates in analysis.candidates.items()
    }
    return found | _two_lock_cycles(found, awaited)


def _select(
    candidates: Sequence[HolderCandidate], context: LockContext, *, truncated: bool
) -> HolderSelection:
    missing = "the dump is incomplete, and the holder may be in the lost part"
    if not candidates or candidates[0].rank < Rank.PLAUSIBLE:
        reason = "no goroutine fits well enough" if candidates else "no goroutine fits"
        hint = missing if truncated else "a function may have returned without unlocking"
        return HolderSelection((), False, f"{reason}; {hint}", candidates)
    best = [each for each in candidates if each.rank == candidates[0].rank]
    closest = _closest_to_lock_call(best, context)
    fitting = _blocked_as_long_as_waiters(_with_same_key(closest, context), context.lock)
    fitting += _others_at_same_line(fitting, candidates, context)
    inlined = [each for each in fitting if _is_only_inlined(each, context)]
    candidates = [each for each in candidates if each not in inlined]
    if not (best_fits := [each for each in fitting if each not in inlined]):
        return _select(candidates, context, truncated=truncated)
    if context.lock.held_by_readers and best_fits[0].rank == Rank.STRONG:
        best_fits = best_fits[:1]  # All hold it. Name the one blocked longest.
    if len(best_fits) > 1:
        reason = f"several goroutines fit equally: {best_fits[0].reason}"
        return HolderSelection(
            tuple(best_fits), not truncated or best[0].rank == Rank.STRONG, reason, candidates
        )
    (best_fit,) = best_fits
    reason = best_fit.reason
    if len(closest) < len(best):
        reason += ", and too close to the call to have let go"
    if inlined:
        reason += f"; {inlined[0].goroutine.label} is only in inlined methods, which do not lock"
    if truncated and best_fit.rank < Rank.STRONG:
        return HolderSelection((best_fit,), False, f"{reason}, but {missing}", candidates)
    return HolderSelection((best_fit,), True, reason, candidates)


def _others_at_same_line(
    best_fits: Sequence[HolderCandidate],
    candidates: Sequence[HolderCandidate],
    context: LockContext,
) -> list[HolderCandidate]:
    """Return other candidates that are blocked at the same line, on the same object.

    They fit equally well, unless the best candidate is past the lock call.
    """
    lines = {each.goroutine.trace.user_calls[:1] for each in best_fits if not each.past_lock}
    return [
        each
        for each in candidates
        if each not in best_fits
        and each.same_object
        and each.goroutine.trace.user_calls[:1] in lines
        and not (each.is_waiting_method or waits_for(each.goroutine, context))
    ]


def _is_only_inlined(candidate: HolderCandidate, context: LockContext) -> bool:
    """Return True if all its functions that can reach the lock were inlined.

    A function that locks and unlocks is about twice too large for Go's inliner, unless it is a
    closure.
    """
    goroutine, calls = candidate.goroutine, candidate.goroutine.trace.calls
    packages = {candidate.call.package, *(group.site.package for group in context.lock.groups)}
    return not candidate.past_lock and all(
        goroutine.is_inlined(depth) and not call.is_closure
        for depth, call in enumerate(calls[candidate.depth :], candidate.depth)
        if call.package in packages and call in goroutine.trace.visible_calls
    )


def _closest_to_lock_call(
    candidates: list[HolderCandidate], context: LockContext
) -> list[HolderCandidate]:
    """Prefer the candidates that are too close to the lock call to have unlocked."""

    def is_close(candidate: HolderCandidate) -> bool:
        locked_at = max(context.sites[candidate.call.function].lines)
        return candidate.call.line - locked_at < _MIN_LINES_TO_UNLOCK

    if candidates[0].rank < Rank.STRONG or not (context.is_field or context.is_shared):
        return candidates
    return [each for each in candidates if is_close(each)] or candidates


def _with_same_key(
    candidates: list[HolderCandidate], context: LockContext
) -> list[HolderCandidate]:
    """For a lock per key, prefer the candidates that were passed the same key as the waiters."""
    if context.is_field or context.is_shared:
        return candidates
    sites = [context.sites.get(each.call.function) for each in candidates]
    shared = set.intersection(*((site and site.common_pointers) or set() for site in sites))

    def matches(candidate: HolderCandidate) -> int:
        return len(shared & candidate.goroutine.pointers(candidate.depth))

    most = max(map(matches, candidates))
    return [candidate for candidate in candidates if matches(candidate) == most]


def _blocked_as_long_as_waiters(
    candidates: list[HolderCandidate], lock: Lock
) -> list[HolderCandidate]:
    """Prefer the candidates that have been blocked as long as the waiters.

    Sleeping or running resets the minutes, so they do not count against such a goroutine.
    """

    def is_old(candidate: HolderCandidate) -> bool:
        return (candidate.goroutine.minutes or 0) >= lock.minutes - MINUTES_TOLERANCE

    old = [candidate for candidate in candidates if is_old(candidate)]
    resets = ("sleep", "retry sleep", "rate limiter", "running")
    ageless = any(not is_old(each) and activity(each.goroutine) in resets for each in candidates)
    return old if old and not ageless else candidates


def _two_lock_cycles(
    found: Mapping[Lock, HolderSelection], awaited: Mapping[object, Lock]
) -> dict[Lock, HolderSelection]:
    """Find pairs of locks where the only candidate for each waits for the other.

    Each inference alone is weak, but otherwise both locks would have to be missing an unlock.
    """
    only_candidate: dict[Lock, HolderCandidate] = {}
    for lock, selection in found.items():
        others = [
            candidate
            for candidate in selection.best_fits or selection.candidates
            if awaited.get(candidate.goroutine.id, lock) is not lock
        ]
        if len(others) == 1:
            only_candidate[lock] = others[0]
    cycles = {}
    for lock, candidate in only_candidate.items():
        partner = only_candidate.get(awaited[candidate.goroutine.id])
        if partner and awaited[partner.goroutine.id] is lock and not found[lock].holder:
            reason = f"{candidate.reason}, and the two locks' waiters block each other"
            cycles[lock] = replace(
                found[lock], best_fits=(candidate,), is_probable=True, reason=reason
            )
    return cycles
