"""Names a lock's holder where one suspect stands out, and says why where none does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from analyzer.signals.goroutines.activity import activity
from analyzer.signals.locks.clues import Clues
from analyzer.signals.locks.conduct import MINUTES_IN_DOUBT
from analyzer.signals.locks.inquiry import Inquiry
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.suspects import Rank, Suspect, waits_for

# A goroutine that has locked, done something and unlocked stands at least this far down.
_LINES_TO_LET_GO = 3


@dataclass(frozen=True)
class Verdict:
    leaders: tuple[Suspect, ...]
    """The suspects that fit best, if any fits well enough to follow."""
    sure: bool
    """Whether the holder is at least probably among them."""
    reason: str
    suspects: Sequence[Suspect]

    @property
    def holder(self) -> Suspect | None:
        return self.leaders[0] if self.sure and len(self.leaders) == 1 else None

    @property
    def contenders(self) -> list[Suspect]:
        """Those who are still in doubt, likeliest first."""
        holder = self.holder
        least = Rank.PLAUSIBLE if holder else Rank.NEARBY
        return [each for each in self.suspects if each is not holder and each.rank >= least]

    @property
    def rivals(self) -> list[int]:
        return [each.goroutine.id for each in self.contenders if each.goroutine.id is not None]


def verdicts(inquiry: Inquiry, awaited: Mapping[object, Lock]) -> dict[Lock, Verdict]:
    """`awaited` gives the lock that a goroutine waits for, by its id."""
    truncated = inquiry.dump.about["truncated"]
    found = {
        lock: _verdict(suspects, inquiry.clues[lock], truncated=truncated)
        for lock, suspects in inquiry.suspects.items()
    }
    return found | _mutual(found, awaited)


def _verdict(suspects: Sequence[Suspect], clues: Clues, *, truncated: bool) -> Verdict:
    missing = "the dump is incomplete, and the holder may be in the lost part"
    if not suspects or suspects[0].rank < Rank.PLAUSIBLE:
        reason = "no goroutine fits well enough" if suspects else "no goroutine fits"
        hint = missing if truncated else "a function may have returned without unlocking"
        return Verdict((), False, f"{reason}; {hint}", suspects)
    best = [each for each in suspects if each.rank == suspects[0].rank]
    closest = _at_the_lock_call(best, clues)
    fitting = _in_step(_with_the_key(closest, clues), clues.lock)
    fitting += _twins(fitting, suspects, clues)
    cleared = [each for each in fitting if _is_too_small_to_lock(each, clues)]
    suspects = [each for each in suspects if each not in cleared]
    if not (leaders := [each for each in fitting if each not in cleared]):
        return _verdict(suspects, clues, truncated=truncated)
    if clues.lock.held_by_readers and leaders[0].rank == Rank.STRONG:
        leaders = leaders[:1]  # They all hold it; the one that has waited longest speaks for them.
    if len(leaders) > 1:
        reason = f"several goroutines fit equally: {leaders[0].reason}"
        return Verdict(
            tuple(leaders), not truncated or best[0].rank == Rank.STRONG, reason, suspects
        )
    (leader,) = leaders
    reason = leader.reason
    if len(closest) < len(best):
        reason += ", and too close to the call to have let go"
    if cleared:
        reason += f"; {cleared[0].goroutine.label} is only in inlined methods, which do not lock"
    if truncated and leader.rank < Rank.STRONG:
        return Verdict((leader,), False, f"{reason}, but {missing}", suspects)
    return Verdict((leader,), True, reason, suspects)


def _twins(leaders: Sequence[Suspect], suspects: Sequence[Suspect], clues: Clues) -> list[Suspect]:
    """Others on the object that are stuck at a leader's very line.

    Unless the leader was seen past the lock call, only their callers' names set them apart.
    """
    lines = {each.goroutine.trace.own[:1] for each in leaders if not each.past_lock}
    return [
        each
        for each in suspects
        if each not in leaders
        and each.same_object
        and each.goroutine.trace.own[:1] in lines
        and not (each.waits_by_design or waits_for(each.goroutine, clues))
    ]


def _is_too_small_to_lock(suspect: Suspect, clues: Clues) -> bool:
    """Whether all its functions that can reach the lock were inlined.

    A lock and an unlock cost about twice what Go's inliner allows, except to a closure.
    """
    goroutine, calls = suspect.goroutine, suspect.goroutine.trace.calls
    packages = {suspect.call.package, *(queue.site.package for queue in clues.lock.queues)}
    return not suspect.past_lock and all(
        goroutine.is_inlined(depth) and not call.is_closure
        for depth, call in enumerate(calls[suspect.depth :], suspect.depth)
        if call.package in packages and call in goroutine.trace.visible
    )


def _at_the_lock_call(suspects: list[Suspect], clues: Clues) -> list[Suspect]:
    """Of several that are past a call for one and the same lock, those with no room to unlock."""

    def is_close(suspect: Suspect) -> bool:
        locked_at = max(clues.sites[suspect.call.function].lines)
        return suspect.call.line - locked_at < _LINES_TO_LET_GO

    if suspects[0].rank < Rank.STRONG or not (clues.embedded or clues.common):
        return suspects
    return [each for each in suspects if is_close(each)] or suspects


def _with_the_key(suspects: list[Suspect], clues: Clues) -> list[Suspect]:
    """Among holders of per-key locks, those that were passed the same key as the waiters."""
    if clues.embedded or clues.common:
        return suspects
    sites = [clues.sites.get(each.call.function) for each in suspects]
    shared = set.intersection(*((site and site.shared) or set() for site in sites))

    def matches(suspect: Suspect) -> int:
        return len(shared & suspect.goroutine.pointers(suspect.depth))

    most = max(map(matches, suspects))
    return [suspect for suspect in suspects if matches(suspect) == most]


def _in_step(suspects: list[Suspect], lock: Lock) -> list[Suspect]:
    """Prefer the one that has been blocked as long as the waiters, over others that came later.

    A goroutine that sleeps or runs resets its minutes, so its age is never held against it.
    """

    def is_old(suspect: Suspect) -> bool:
        return (suspect.goroutine.minutes or 0) >= lock.minutes - MINUTES_IN_DOUBT

    old = [suspect for suspect in suspects if is_old(suspect)]
    resets = ("sleep", "retry sleep", "rate limiter", "running")
    ageless = any(not is_old(each) and activity(each.goroutine) in resets for each in suspects)
    return old if old and not ageless else suspects


def _mutual(found: Mapping[Lock, Verdict], awaited: Mapping[object, Lock]) -> dict[Lock, Verdict]:
    """Two locks with no sure holder, whose only fitting waiters wait for each other's lock.

    Either inference is weak, but the alternative is that both locks were leaked at once.
    """
    sole: dict[Lock, Suspect] = {}
    for lock, verdict in found.items():
        others = [
            suspect
            for suspect in verdict.leaders or verdict.suspects
            if awaited.get(suspect.goroutine.id, lock) is not lock
        ]
        if len(others) == 1:
            sole[lock] = others[0]
    settled = {}
    for lock, suspect in sole.items():
        partner = sole.get(awaited[suspect.goroutine.id])
        if partner and awaited[partner.goroutine.id] is lock and not found[lock].holder:
            reason = f"{suspect.reason}, and the two locks' waiters block each other"
            settled[lock] = replace(found[lock], leaders=(suspect,), sure=True, reason=reason)
    return settled
