"""Select each lock's holder from its ranked candidates, or give the reason why none is named."""

from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.signals.goroutines.activity import THROTTLED, activity
from analyzer.signals.locks.candidates import HolderCandidate, Rank
from analyzer.signals.locks.dump_analysis import DumpAnalysis
from analyzer.signals.locks.holder_heuristics import MINUTES_TOLERANCE, is_as_old_as_waiters
from analyzer.signals.locks.lock_context import LockContext
from analyzer.signals.locks.locks import Lock

# A goroutine that has locked, done something and unlocked is at least this many lines down.
_MIN_LINES_TO_UNLOCK = 3
_INCOMPLETE = "the holder may be in the lost part of the dump"
_MAY_HAVE_UNLOCKED = "one may have unlocked before it paused, and another is blocked on the object"


@dataclass(frozen=True)
class HolderSelection:
    """The holder of one lock, or the candidates that remain, and the reason."""

    best_fits: tuple[HolderCandidate, ...]
    """The candidates that fit best. Empty if none fits well enough."""
    is_probable: bool
    """Whether the holder is at least probably one of `best_fits`."""
    reason: str
    candidates: Sequence[HolderCandidate]

    @property
    def holder(self) -> HolderCandidate | None:
        """Return the holder, if one candidate stands out and is at least probable."""
        return self.best_fits[0] if self.is_probable and len(self.best_fits) == 1 else None

    @property
    def other_candidates(self) -> list[HolderCandidate]:
        """Return the candidates other than the holder, the most likely first."""
        holder = self.holder
        least = Rank.PLAUSIBLE if holder else Rank.NEARBY
        return [each for each in self.candidates if each is not holder and each.rank >= least]

    @property
    def self_locker(self) -> HolderCandidate | None:
        """Return the one waiter that may hold the lock itself, if no holder fits well enough."""
        waiters = [each for each in self.candidates if each.reenters]
        return waiters[0] if len(waiters) == 1 and not self.best_fits else None

    @property
    def candidate_ids(self) -> list[int]:
        """Return the ids of `other_candidates`."""
        return [
            each.goroutine.id for each in self.other_candidates if each.goroutine.id is not None
        ]


def select_holders(analysis: DumpAnalysis) -> dict[Lock, HolderSelection]:
    """Select the holder of each lock that was examined in a dump."""
    is_truncated = analysis.dump.is_truncated
    return {
        lock: select_holder(candidates, analysis.contexts[lock], is_truncated=is_truncated)
        for lock, candidates in analysis.candidates.items()
    }


def no_holder(candidates: Sequence[HolderCandidate], *, is_truncated: bool) -> HolderSelection:
    """Return the result for a lock that no candidate fits well enough."""
    if candidates:
        otherwise = _INCOMPLETE if is_truncated else "a missing unlock is also possible"
        reason = f"the evidence is too weak to name a holder, and {otherwise}"
    elif is_truncated:
        reason = f"no goroutine fits; {_INCOMPLETE}"
    else:
        reason = "no goroutine fits; a waiter may hold it, or a function returned without unlocking"
    return HolderSelection((), False, reason, candidates)


def select_holder(
    candidates: Sequence[HolderCandidate], context: LockContext, *, is_truncated: bool
) -> HolderSelection:
    """Select the holder from candidates that are sorted by rank, the strongest first.

    A tie is broken by the distance from the lock call, then by the key, then by the time blocked.
    """
    if not candidates or candidates[0].rank < Rank.PLAUSIBLE:
        return no_holder(candidates, is_truncated=is_truncated)
    best = [each for each in candidates if each.rank == candidates[0].rank]
    closest = _closest_to_lock_call(best, context)
    fitting = _blocked_as_long_as_waiters(_with_same_key(closest, context), context.lock)
    fitting += _others_at_same_line(fitting, candidates, context)
    inlined = [each for each in fitting if _is_only_inlined(each, context)]
    candidates = [each for each in candidates if each not in inlined]
    if not (best_fits := [each for each in fitting if each not in inlined]):
        return select_holder(candidates, context, is_truncated=is_truncated)
    if context.lock.held_by_readers and best_fits[0].rank == Rank.STRONG:
        best_fits = best_fits[:1]  # All hold it. Name the one blocked longest.
    if len(best_fits) == 1 and (rivals := _rivals_during_pause(best_fits[0], candidates, context)):
        return HolderSelection((*best_fits, *rivals), True, _MAY_HAVE_UNLOCKED, candidates)
    if len(best_fits) > 1:
        reason = f"several goroutines fit equally: {best_fits[0].reason}"
        is_probable = not is_truncated or best[0].rank == Rank.STRONG
        return HolderSelection(tuple(best_fits), is_probable, reason, candidates)
    (best_fit,) = best_fits
    reason = best_fit.reason
    if len(closest) < len(best):
        reason += ", and too close to the call to have unlocked"
    if inlined:
        reason += f"; {inlined[0].goroutine.label} is only in inlined methods, which do not lock"
    if is_truncated and best_fit.rank < Rank.STRONG:
        return HolderSelection((best_fit,), False, f"{reason}, but {_INCOMPLETE}", candidates)
    return HolderSelection((best_fit,), True, reason, candidates)


def _rivals_during_pause(
    best: HolderCandidate, candidates: Sequence[HolderCandidate], context: LockContext
) -> list[HolderCandidate]:
    """Return the other methods that may hold the lock if `best` is in `Unlock(); backoff()`.

    The function that locks must call the pause itself. A pause deep in a call is part of the work.
    """
    pauses_here = activity(best.goroutine) in THROTTLED and (
        best.call in best.goroutine.trace.user_calls[:2]
    )
    if not (best.past_lock and context.is_field and pauses_here) or _is_close(best, context):
        return []
    return [
        each
        for each in candidates
        if each.rank == Rank.LIKELY
        and activity(each.goroutine) in ("network read", "syscall")
        and is_as_old_as_waiters(each.goroutine, context.lock)
    ]


def _is_close(candidate: HolderCandidate, context: LockContext) -> bool:
    locked_at = max(context.sites[candidate.call.function].lines)
    return candidate.call.line - locked_at < _MIN_LINES_TO_UNLOCK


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
        and not (each.is_waiting_method or context.lock.is_awaited_by(each.goroutine))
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
    if candidates[0].rank < Rank.STRONG or not (context.is_field or context.is_shared):
        return candidates
    return [each for each in candidates if _is_close(each, context)] or candidates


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
    may_be_older = any(
        not is_old(each) and activity(each.goroutine) in resets for each in candidates
    )
    return old if old and not may_be_older else candidates
