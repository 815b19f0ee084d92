"""Decide whether a suspected stall was one, and how certain that is."""

from dataclasses import dataclass, replace

from analyzer.rulekit import Confidence, Evidence, Limits, Tables, cite

from .look_alikes import ClusterActivity, cluster_activity
from .period import Period, period_of
from .sign import FROM_CLIENT, FROM_CLUSTER, FROM_KERNEL, Weight
from .stall import Stall
from .tcp import RetransmitTimeout, tcp_timeout


@dataclass(frozen=True)
class Assessment:
    """A stall that nothing has ruled out."""

    stall: Stall
    period: Period
    """With no `end` while it goes on."""
    confidence: Confidence
    timeout: RetransmitTimeout
    alive: Evidence | None
    """Shows that one kubelet process was running throughout."""

    @property
    def is_sure(self) -> bool:
        return self.confidence != "possible"


def assess(stall: Stall, tables: Tables, limits: Limits) -> Assessment | None:
    """Return None if it was too brief, or something else explains it."""
    timeout, activity = tcp_timeout(tables, stall.node), cluster_activity(tables)
    period = period_of(stall, timeout, limits)
    if _is_brief(stall, period, limits) or _is_look_alike(stall, period, activity):
        return None
    confidence = _confidence(stall, period.seconds or 0, timeout, activity, limits)
    alive = _alive(stall, period, activity)
    period = replace(period, end=None) if stall.ongoing else period
    return Assessment(stall, period, confidence, timeout, alive)


def _is_brief(stall: Stall, period: Period, limits: Limits) -> bool:
    if period.seconds is None or stall.is_cut_short:
        return False
    grace = limits["grace_seconds"] if period.basis == "not-ready" else 0
    return period.seconds + grace < limits["stall_seconds"]


def _is_look_alike(stall: Stall, period: Period, activity: ClusterActivity) -> bool:
    # A restart also ends a real stall, so it rules out only one that is suspected for its length.
    if stall.restarted and not stall.kinds(Weight.SUPPORT) & FROM_CLIENT:
        return True
    if not (period.start and period.end):
        return False
    # The other lines of a log that was moved to another zone still have their old times.
    return any(
        activity.has_other_cause(stall, period.start + offset, period.end + offset)
        for offset in {sign.zone_error for sign in stall.signs}
    )


def _alive(stall: Stall, period: Period, activity: ClusterActivity) -> Evidence | None:
    if not (stall.is_heartbeat and period.start and period.end) or stall.restarted:
        return None
    lines = activity.lines_of_one_process(stall.node, period.start, period.end)
    return cite(lines, "Alive", f"process {lines['pid']} kept logging") if lines else None


def _confidence(
    stall: Stall,
    seconds: float,
    timeout: RetransmitTimeout,
    activity: ClusterActivity,
    limits: Limits,
) -> Confidence:
    proofs, hints = stall.kinds(Weight.PROOF), stall.kinds(Weight.HINT)
    of_client = stall.kinds(Weight.SUPPORT) & FROM_CLIENT
    client_hints = hints & FROM_CLIENT

    # Only the kernel can tell a dead connection from a server that hangs.
    if of_client & FROM_KERNEL:
        if len(of_client) > 2 or (proofs and len(client_hints) > 1):
            return "confirmed"
    elif not stall.first_dated and activity.server_ever_failed_for(seconds):
        return "possible"

    if proofs or len(of_client) > 1 or (of_client and hints & FROM_CLUSTER):
        return "probable"
    if not client_hints:
        return "possible"

    # One hint from the client is enough if the API is seen to work without it meanwhile.
    if _timed_out_while_api_worked(stall, timeout, activity, limits):
        return "probable"
    least = limits["backed_seconds"]
    if client_hints == {"gave-up"}:  # Keepalive gives this error after any outage of some minutes.
        least = timeout.seconds - limits["early_seconds"] - limits["grace_seconds"]
    return "probable" if stall.kinds() & FROM_CLUSTER and seconds >= least else "possible"


def _timed_out_while_api_worked(
    stall: Stall, timeout: RetransmitTimeout, activity: ClusterActivity, limits: Limits
) -> bool:
    sign = stall.best("timeouts")
    if not (stall.is_heartbeat and sign and sign.start and sign.end):
        return False
    is_long = limits["long_seconds"] <= (sign.seconds or 0) <= 2 * timeout.seconds
    return is_long and activity.server_was_working(stall.node, sign.start, sign.end)
