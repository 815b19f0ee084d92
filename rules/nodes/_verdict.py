"""How long a stall was and how sure it is, once its look-alikes have been considered."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from analyzer.rulekit import Confidence, Evidence, Limits, Tables, cite

from ._background import Background, background
from ._clue import Kind, Weight
from ._stalls import Stall
from ._tcp import Patience, kernels

_FROM_THE_KERNEL: set[Kind] = {"socket", "gave-up"}
_FROM_THE_CLIENT: set[Kind] = {*_FROM_THE_KERNEL, "stack", "timeouts"}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    stall: Stall
    confidence: Confidence
    patience: Patience
    start: datetime | None
    end: datetime | None
    seconds: float | None
    basis: str | None
    """The kind of clue that gave `seconds`, or `tcp_retries2` if it is inferred from that."""
    alive: Evidence | None
    """Shows that one kubelet process was running throughout."""


class _Extent(NamedTuple):
    start: datetime | None = None
    end: datetime | None = None
    seconds: float | None = None
    basis: str | None = None


def judge(stall: Stall, tables: Tables, limits: Limits) -> Verdict | None:
    patience, known = kernels(tables).of(stall.node), background(tables)
    start, end, seconds, basis = _extent(stall, patience, limits)
    # A log may begin after the stall did, but a stall cannot begin after the outage that it caused.
    outage = stall.best("not-ready")
    if start and end and outage and outage.start and outage.start < start:
        since_outage = (end - outage.start).total_seconds()
        if since_outage <= patience.seconds + limits["late_seconds"]:
            start, seconds = outage.start, max(since_outage, seconds or 0)
    grace = limits["grace_seconds"] if basis == "not-ready" else 0
    if seconds is not None and seconds + grace < limits["stall_seconds"] and not stall.is_cut_short:
        return None
    restarted = any(clue.restarted for clue in stall.clues)
    # A restart is also the cure for a stall, so it rules out only what rests on the length alone.
    if restarted and not stall.kinds(Weight.BACKING) & _FROM_THE_CLIENT:
        return None
    alive = None
    if start and end:
        zone_errors = {clue.zone_error for clue in stall.clues}
        if any(_is_look_alike(stall, start + each, end + each, known) for each in zone_errors):
            return None
        if stall.is_heartbeat and not restarted:
            row = known.sign_of_life(stall.node, start, end)
            alive = cite(row, "Alive", f"process {row['pid']} kept logging") if row else None
    return Verdict(
        stall=stall,
        confidence=_confidence(stall, seconds or 0, patience, known, limits),
        patience=patience,
        start=start,
        end=None if stall.ongoing else end,
        seconds=seconds,
        basis=basis,
        alive=alive,
    )


def _extent(stall: Stall, patience: Patience, limits: Limits) -> _Extent:
    measure, drop = stall.measure, stall.best("gave-up")
    if measure and (measure.saw_end or not drop):
        # A pasted socket has no date, but a dump of the same stall may.
        dated = measure if measure.start else next((c for c in stall.clues if c.start), measure)
        return _Extent(dated.start, dated.end, measure.seconds, measure.kind)
    if not drop:
        return _Extent()
    # The kernel's error gives the end, and whatever saw the stall under way gives the start.
    grace = timedelta(seconds=limits["grace_seconds"])
    starts = [c.start - grace * (c.kind == "not-ready") for c in stall.clues if c.start]
    if starts and drop.end:
        return _Extent(min(starts), drop.end, (drop.end - min(starts)).total_seconds(), "gave-up")
    if drop.untimed or measure:
        start = drop.end and drop.end - timedelta(seconds=patience.seconds)
        return _Extent(start, drop.end, patience.seconds, "tcp_retries2")
    return _Extent(end=drop.end)


def _is_look_alike(stall: Stall, start: datetime, end: datetime, known: Background) -> bool:
    kinds, period = stall.kinds(Weight.BACKING), (stall.node, start, end)
    if stall.is_heartbeat and known.lost_the_route(*period):
        return True
    if "socket" in kinds:
        return False
    if stall.is_heartbeat and (known.had_other_errors(*period) or known.was_heard(*period)):
        return True
    return "gave-up" not in kinds and known.server_was_failing(start, end)


def _confidence(
    stall: Stall, seconds: float, patience: Patience, known: Background, limits: Limits
) -> Confidence:
    from_client = stall.kinds(Weight.BACKING) & _FROM_THE_CLIENT
    hinted = stall.kinds(Weight.HINT) & from_client
    from_kernel = from_client & _FROM_THE_KERNEL
    from_cluster = stall.kinds() - _FROM_THE_CLIENT
    if from_kernel and len(from_client) > 1:
        proven = stall.kinds(Weight.PROOF) and len(hinted) > 1
        return "confirmed" if proven or len(from_client) > 2 else "probable"
    # A request with no timeout waits just as long for a server that hangs.
    if not from_kernel and stall.first("start") is None and known.server_ever_failed_for(seconds):
        return "possible"
    if stall.kinds(Weight.PROOF) or len(from_client) > 1:
        return "probable"
    if from_client and stall.kinds(Weight.HINT) & from_cluster:
        return "probable"
    # A server that hangs gives the same timeouts, unless it is seen to serve others meanwhile.
    timeouts = stall.best("timeouts")
    if stall.is_heartbeat and hinted and timeouts and timeouts.start and timeouts.end:
        is_long = limits["long_seconds"] <= (timeouts.seconds or 0) <= 2 * patience.seconds
        if is_long and known.server_was_working(timeouts.start, timeouts.end):
            return "probable"
    # That the node was marked down, or its requests never came, shows the API working without it.
    least = limits["backed_seconds"]
    if hinted == {"gave-up"}:  # Keepalive gives the same error after any outage of a few minutes.
        least = patience.seconds - limits["early_seconds"] - limits["grace_seconds"]
    return "probable" if from_cluster and hinted and seconds >= least else "possible"
