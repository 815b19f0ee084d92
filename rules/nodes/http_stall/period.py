"""Work out when a stall began and ended, from signs that each saw only a part of it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from analyzer.rulekit import Limits

from .sign import Kind, Sign
from .stall import Stall
from .tcp import RetransmitTimeout

# Which kinds measure a length best. Either of the client's errors may have missed the start.
_RANK = {"audit-gap": 0, "gave-up": 1, "timeouts": 1, "not-ready": 2, "socket": 3, "stack": 4}


@dataclass(frozen=True)
class Period:
    start: datetime | None = None
    end: datetime | None = None
    """When it ended or, if it is ongoing, when it was last seen."""
    seconds: float | None = None
    basis: Kind | Literal["tcp_retries2"] | None = None
    """What gave `seconds`: a kind of sign, or only the kernel's setting."""


def period_of(stall: Stall, timeout: RetransmitTimeout, limits: Limits) -> Period:
    timed, drop = _best_timed(stall), stall.best("gave-up")
    if timed and (timed.saw_end or not drop):
        # A pasted socket has no date, but a dump of the same stall may.
        dated = timed if timed.start else stall.first_dated or timed
        period = Period(dated.start, dated.end, timed.seconds, timed.kind)
    elif drop:
        period = _until_drop(stall, drop, timeout, limits)
    else:
        return Period()
    return _from_start_of_outage(period, stall, timeout, limits)


def _best_timed(stall: Stall) -> Sign | None:
    """Return the sign that shows the length best: one that saw the end, or else the longest."""
    timed = [sign for sign in stall.signs if sign.seconds]
    timed.sort(key=lambda sign: sign.seconds or 0, reverse=True)
    if stall.ongoing is False:
        timed.sort(key=lambda sign: (not sign.saw_end, _RANK[sign.kind]))
    return next(iter(timed), None)


def _until_drop(stall: Stall, drop: Sign, timeout: RetransmitTimeout, limits: Limits) -> Period:
    """Take the end from the kernel's error, and the start from any sign that shows one."""
    grace = timedelta(seconds=limits["grace_seconds"])
    starts = [
        sign.start - grace if sign.kind == "not-ready" else sign.start
        for sign in stall.signs
        if sign.start
    ]
    if starts and drop.end:
        return Period(min(starts), drop.end, (drop.end - min(starts)).total_seconds(), "gave-up")
    if drop.had_no_timeout or any(sign.seconds for sign in stall.signs):
        start = drop.end and drop.end - timedelta(seconds=timeout.seconds)
        return Period(start, drop.end, timeout.seconds, "tcp_retries2")
    return Period(end=drop.end)


def _from_start_of_outage(
    period: Period, stall: Stall, timeout: RetransmitTimeout, limits: Limits
) -> Period:
    """Move the start back to the outage that the stall caused, if its log begins after that."""
    outage = stall.best("not-ready")
    if not (period.start and period.end and outage and outage.start):
        return period
    seconds = (period.end - outage.start).total_seconds()
    if outage.start >= period.start or seconds > timeout.seconds + limits["late_seconds"]:
        return period
    return replace(period, start=outage.start, seconds=max(seconds, period.seconds or 0))
