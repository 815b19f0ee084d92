"""Match each long API outage with the absent member that it was waiting on, if any."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

import polars as pl

from analyzer.schema.detection import Evidence
from analyzer.schema.inputs import FILES
from analyzer.schema.table import Row
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT, api_outages, failed_calls, outages_among
from analyzer.signals.etcd.quorum.loss import Loss
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.quorum.proof import quorum_proof
from analyzer.signals.etcd.report_filter import DETECTION_DELAY
from analyzer.signals.etcd.stuck_calls import StuckCalls, stuck_calls
from analyzer.tables import Need, Tables, signal

READS: tuple[Need, ...] = (api_outages, failed_calls, quorum_losses, stuck_calls)


# The first call to fail may be made a while after the loss, and then takes 60 s to time out.
_FIRST_FAILURE = timedelta(minutes=3)
# The operator checks about once a minute, and waits 30 s for an answer.
_OPERATOR_DELAY = timedelta(seconds=90)
# A client with keepalive pings after 30 s and gives up after 10 more.
_KEEPALIVE = timedelta(seconds=40)
# The longest that the kernel has been seen to keep a dead connection.
_TCP_AT_MOST = timedelta(minutes=30)


@dataclass(frozen=True)
class Hang:
    """API calls that waited for longer than a failover takes."""

    absence: Absence | None
    """None if the input shows the waiting but no member."""
    outage: Row | None
    stuck: StuckCalls | None
    quorum: Evidence | None = None
    doubt: str | None = None
    """Why this may not be a hang on that member."""

    @property
    def seconds(self) -> float:
        if self.outage:
            return float(self.outage["seconds"])
        return self.stuck.seconds if self.stuck else 0

    @property
    def start(self) -> datetime | None:
        return self.outage["time"] if self.outage else self.stuck.start if self.stuck else None

    @property
    def end(self) -> datetime | None:
        return self.outage["last_time"] if self.outage else self.stuck.end if self.stuck else None


def hangs(tables: Tables, failover_seconds: float) -> list[Hang]:
    """Return the hangs that lost quorum does not explain, the longest first."""
    return _hang_finder(tables)(failover_seconds)


@signal()
def _hang_finder(tables: Tables) -> Callable[[float], list[Hang]]:
    """Keep the answers, since two rules ask and their thresholds are usually the same."""
    return cache(partial(_find_hangs, tables))


def _find_hangs(tables: Tables, failover_seconds: float) -> list[Hang]:
    stuck = stuck_calls(tables)
    long = api_outages(tables).filter(pl.col("seconds") > failover_seconds)
    waits = [
        Hang(None, outage, stuck if stuck and _coincide(stuck, outage) else None)
        for outage in long.sort("seconds", "time", descending=[True, False]).to_dicts()
    ]
    if stuck and stuck.seconds > failover_seconds and not any(wait.stuck for wait in waits):
        waits.append(Hang(None, None, stuck))
    found: list[Hang] = []
    for wait in waits:
        taken = {hang.absence for hang in found}
        free = [absence for absence in absences(tables) if absence not in taken]
        found += _with_member(wait, free, tables, failover_seconds)
    return found


def _coincide(stuck: StuckCalls, outage: Row) -> bool:
    return stuck.end is None or outage["time"] <= stuck.end <= outage["last_time"] + REQUEST_TIMEOUT


def _with_member(
    wait: Hang, candidates: list[Absence], tables: Tables, failover_seconds: float
) -> Iterator[Hang]:
    """Yield the wait with the member that it hung on, or nothing if it has another cause."""
    losses = [
        loss for loss in quorum_losses(tables) if _loss_explains(loss, wait, failover_seconds)
    ]
    if any(loss.start and loss.confidence != "possible" for loss in losses):
        return
    fitting = sorted((each for each in candidates if _fits(each, wait, tables)), key=_weakness)
    if not fitting:
        if not losses:
            yield wait
        return
    absence = fitting[0]
    quorum = quorum_proof(absence, tables)
    others = [
        each
        for each in fitting
        if _weakness(each) == _weakness(absence) and not each.member.is_same(absence.member)
    ]
    if (losses or others) and not quorum:
        return
    outage = wait.outage and _while_away(absence, wait.outage, tables)
    if wait.outage and not (outage and outage["seconds"] > failover_seconds):
        return
    doubt = f"{others[0].member.label} was away too" if others else _doubt(absence, wait, tables)
    yield Hang(absence, outage, wait.stuck, quorum, doubt)


def _loss_explains(loss: Loss, wait: Hang, failover_seconds: float) -> bool:
    """Return False if the loss of quorum was at another time, or is a small part of the wait."""
    if not loss.overlaps(wait.start, wait.end):
        return False
    if not (loss.start and loss.end and wait.start and wait.end) or loss.ongoing is not False:
        return True
    shared = (min(loss.end, wait.end) - max(loss.start, wait.start)).total_seconds()
    # Clients take as long as a failover to recover, and a request as long to time out.
    return wait.seconds - shared <= max(shared, 2 * failover_seconds)


def _weakness(absence: Absence) -> tuple[bool, bool]:
    return not absence.is_abrupt, absence.start is None


def _fits(absence: Absence, wait: Hang, tables: Tables) -> bool:
    """Return True if the time and manner of the absence let it cause the wait."""
    if absence.manner == "stopped":
        return False
    if wait.start is None or wait.end is None:
        return absence.returned is None
    if absence.start is None:
        paths = [each.row["path"] for each in absence.reports]
        taken = tables[FILES].filter(pl.col("path").is_in(paths))["taken_at"]
        return any(time is None or time >= wait.start for time in taken)
    if wait.outage is None:  # Dumps give only the least that the wait has lasted.
        return absence.overlaps(wait.start, wait.end)
    lag = timedelta() if absence.onset else _OPERATOR_DELAY
    began_in_time = wait.start <= absence.start + _FIRST_FAILURE
    was_back = absence.returned and absence.returned["time"] < wait.start
    return began_in_time and absence.start - lag <= wait.end and not was_back


def _while_away(absence: Absence, outage: Row, tables: Tables) -> Row | None:
    """Return the part of the outage between the loss of the member and its return."""
    since = (
        max(outage["time"], absence.onset - DETECTION_DELAY) if absence.onset else outage["time"]
    )
    until = absence.returned["time"] if absence.returned else outage["last_time"]
    if (absence.onset or since) <= outage["time"] and until >= outage["last_time"]:
        return outage
    calls = failed_calls(tables).filter(
        pl.col("time").is_between(since, min(until, outage["last_time"]))
    )
    if absence.onset:  # A call that was sent earlier began to hang only then.
        calls = calls.filter(pl.col("last_time") >= absence.onset)
        calls = calls.with_columns(pl.col("time").clip(lower_bound=absence.onset))
    parts = outages_among(calls).sort("seconds", "time", descending=[True, False])
    return next(parts.iter_rows(named=True), None)


def _doubt(absence: Absence, wait: Hang, tables: Tables) -> str | None:
    """Return the reason why the member may not be the cause."""
    if absence.manner == "unknown" and absence.sources == ["operator"]:
        return "a member that is only restarting also fails the operator's health check"
    if absence.manner == "unresolved":
        return (
            "only the DNS lookup of the member's name failed, which leaves open connections alone"
        )
    if wait.outage is None or wait.start is None:
        return None
    if absence.onset and wait.start < absence.onset - _FIRST_FAILURE:
        return "calls were failing already before the member went"
    if absence.start is None and wait.outage["sources"] == ["client"]:
        return "only clients saw the outage, and nothing dates the member's absence"
    if wait.outage["sources"] == ["client"] and not {"client", "socket"} & {*absence.sources}:
        return "only clients saw the outage, and they may have waited on that host's API server"
    if absence.sources == ["client"] and wait.seconds > _TCP_AT_MOST.total_seconds():
        return "no dead connection lasts so long, and the address may be that of a former member"
    calls = failed_calls(tables).filter(pl.col("time").is_between(wait.start, wait.end))
    if calls["from_etcd"].is_not_null().all():
        return "a live member answered every call, which points at etcd itself and not its client"
    sent = pl.when("timed").then("time").otherwise(pl.col("time") - REQUEST_TIMEOUT)
    early = (sent <= wait.start + _KEEPALIVE).all() & pl.col("timed").any()
    if calls.select(early).item():
        return "only calls made in the first seconds failed, so later ones may have failed over"
    return None
