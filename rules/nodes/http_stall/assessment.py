"""Rule out a stall's look-alikes, and decide how long it was and how certain it is."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from analyzer.rulekit import Confidence, Evidence, Limits, Tables, cite

from .cluster_activity import ClusterActivity, cluster_activity
from .sign import Kind, Weight
from .stall import Stall
from .tcp import RetransmitTimeout, tcp_settings

_FROM_THE_KERNEL: set[Kind] = {"socket", "gave-up"}
_FROM_THE_CLIENT: set[Kind] = {*_FROM_THE_KERNEL, "stack", "timeouts"}


@dataclass(frozen=True, kw_only=True)
class Assessment:
    stall: Stall
    confidence: Confidence
    tcp_timeout: RetransmitTimeout
    start: datetime | None
    end: datetime | None
    seconds: float | None
    basis: str | None
    """The kind of sign that gave `seconds`, or `tcp_retries2` if it is inferred from that."""
    alive: Evidence | None
    """Shows that one kubelet process was running throughout."""


class _Extent(NamedTuple):
    start: datetime | None = None
    end: datetime | None = None
    seconds: float | None = None
    basis: str | None = None


def assess(stall: Stall, tables: Tables, limits: Limits) -> Assessment | None:
    tcp_timeout, activity = tcp_settings(tables).of(stall.node), cluster_activity(tables)
    extent = _extent(stall, tcp_timeout, limits)
    start, end, seconds, basis = _from_start_of_outage(extent, stall, tcp_timeout, limits)
    grace = limits["grace_seconds"] if basis == "not-ready" else 0
    if seconds is not None and seconds + grace < limits["stall_seconds"] and not stall.is_cut_short:
        return None
    restarted = any(sign.restarted for sign in stall.signs)
    # A restart also ends a real stall, so it rules out only one that is suspected for its length.
    if restarted and not stall.kinds(Weight.SUPPORT) & _FROM_THE_CLIENT:
        return None
    alive = None
    if start and end:
        zone_errors = {sign.zone_error for sign in stall.signs}
        if any(_is_look_alike(stall, start + each, end + each, activity) for each in zone_errors):
            return None
        if stall.is_heartbeat and not restarted:
            row = activity.lines_of_one_process(stall.node, start, end)
            alive = cite(row, "Alive", f"process {row['pid']} kept logging") if row else None
    return Assessment(
        stall=stall,
        confidence=_confidence(stall, seconds or 0, tcp_timeout, activity, limits),
        tcp_timeout=tcp_timeout,
        start=start,
        end=None if stall.ongoing else end,
        seconds=seconds,
        basis=basis,
        alive=alive,
    )


def _extent(stall: Stall, tcp_timeout: RetransmitTimeout, limits: Limits) -> _Extent:
    measure, drop = stall.measure, stall.best("gave-up")
    if measure and (measure.saw_end or not drop):
        # A pasted socket has no date, but a dump of the same stall may.
        dated = (
            measure
            if measure.start
            else next((sign for sign in stall.signs if sign.start), measure)
        )
        return _Extent(dated.start, dated.end, measure.seconds, measure.kind)
    if not drop:
        return _Extent()
    # The kernel's error gives the end, and whatever saw the stall under way gives the start.
    grace = timedelta(seconds=limits["grace_seconds"])
    starts = [sign.start - grace * (sign.kind == "not-ready") for sign in stall.signs if sign.start]
    if starts and drop.end:
        return _Extent(min(starts), drop.end, (drop.end - min(starts)).total_seconds(), "gave-up")
    if drop.had_no_timeout or measure:
        start = drop.end and drop.end - timedelta(seconds=tcp_timeout.seconds)
        return _Extent(start, drop.end, tcp_timeout.seconds, "tcp_retries2")
    return _Extent(end=drop.end)


def _from_start_of_outage(
    extent: _Extent, stall: Stall, tcp_timeout: RetransmitTimeout, limits: Limits
) -> _Extent:
    """Move the start back to the outage that the stall caused, if its log begins after that."""
    outage = stall.best("not-ready")
    if not (extent.start and extent.end and outage and outage.start):
        return extent
    seconds = (extent.end - outage.start).total_seconds()
    if outage.start >= extent.start or seconds > tcp_timeout.seconds + limits["late_seconds"]:
        return extent
    return extent._replace(start=outage.start, seconds=max(seconds, extent.seconds or 0))


def _is_look_alike(stall: Stall, start: datetime, end: datetime, activity: ClusterActivity) -> bool:
    kinds, period = stall.kinds(Weight.SUPPORT), (stall.node, start, end)
    if stall.is_heartbeat and activity.lost_the_route(*period):
        return True
    if "socket" in kinds:
        return False
    if stall.is_heartbeat and (
        activity.had_other_errors(*period) or activity.heartbeats_arrived(*period)
    ):
        return True
    return "gave-up" not in kinds and activity.server_was_failing(start, end)


def _confidence(
    stall: Stall,
    seconds: float,
    tcp_timeout: RetransmitTimeout,
    activity: ClusterActivity,
    limits: Limits,
) -> Confidence:
    from_client = stall.kinds(Weight.SUPPORT) & _FROM_THE_CLIENT
    hinted = stall.kinds(Weight.HINT) & from_client
    from_kernel = from_client & _FROM_THE_KERNEL
    from_cluster = stall.kinds() - _FROM_THE_CLIENT
    if from_kernel and len(from_client) > 1:
        proven = stall.kinds(Weight.PROOF) and len(hinted) > 1
        return "confirmed" if proven or len(from_client) > 2 else "probable"
    # A request with no timeout waits just as long for a server that hangs.
    is_undated = stall.first("start") is None
    if not from_kernel and is_undated and activity.server_ever_failed_for(seconds):
        return "possible"
    if stall.kinds(Weight.PROOF) or len(from_client) > 1:
        return "probable"
    if from_client and stall.kinds(Weight.HINT) & from_cluster:
        return "probable"
    # A server that hangs gives the same timeouts, unless it is seen to serve others meanwhile.
    timeouts = stall.best("timeouts")
    if stall.is_heartbeat and hinted and timeouts and timeouts.start and timeouts.end:
        is_long = limits["long_seconds"] <= (timeouts.seconds or 0) <= 2 * tcp_timeout.seconds
        if is_long and activity.server_was_working(stall.node, timeouts.start, timeouts.end):
            return "probable"
    # That the node was marked down, or its requests never came, shows the API working without it.
    least = limits["backed_seconds"]
    if hinted == {"gave-up"}:  # Keepalive gives the same error after any outage of a few minutes.
        least = tcp_timeout.seconds - limits["early_seconds"] - limits["grace_seconds"]
    return "probable" if from_cluster and hinted and seconds >= least else "possible"
