"""Match each long API outage with the absent member that it was waiting on, if any."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.detection import Evidence
from analyzer.schema.inputs import FILES
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.failed_calls import failed_calls
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT, Outage, api_outages, outages_among
from analyzer.signals.etcd.quorum.loss import Loss
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.quorum.proof import quorum_proof
from analyzer.signals.etcd.reports.report import DETECTION_DELAY
from analyzer.signals.etcd.stuck_calls import StuckCalls, stuck_calls
from analyzer.tables import Need, Tables

READS: tuple[Need, ...] = (api_outages, quorum_losses, stuck_calls)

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
    outage: Outage | None
    stuck: StuckCalls | None
    quorum: Evidence | None = None
    """The proof that the other members kept quorum."""
    doubt: str | None = None
    """Why this may not be a hang on that member."""

    @property
    def seconds(self) -> float:
        return self._waiting.seconds if self._waiting else 0

    @property
    def start(self) -> datetime | None:
        return self._waiting.start if self._waiting else None

    @property
    def end(self) -> datetime | None:
        return self._waiting.end if self._waiting else None

    @property
    def _waiting(self) -> Outage | StuckCalls | None:
        return self.outage or self.stuck


def hangs(tables: Tables, failover_seconds: float) -> list[Hang]:
    """Return the hangs that lost quorum does not explain, the longest first."""
    found: list[Hang] = []
    free = list(absences(tables))
    for wait in _waits(tables, failover_seconds):
        if hang := _with_member(wait, free, tables, failover_seconds):
            found.append(hang)
            free = [absence for absence in free if absence is not hang.absence]
    return found


def calls_during(hang: Hang, tables: Tables) -> pl.DataFrame:
    """Return the API calls that failed during a hang."""
    return failed_calls(tables).filter(pl.col("time").is_between(hang.start, hang.end))


def _waits(tables: Tables, failover_seconds: float) -> list[Hang]:
    """Return the long waits that logs and dumps show, with no member yet."""
    stuck = stuck_calls(tables)
    waits = [
        Hang(None, outage, stuck if stuck and _coincide(stuck, outage) else None)
        for outage in sorted(api_outages(tables), key=lambda each: -each.seconds)
        if outage.seconds > failover_seconds
    ]
    if stuck and stuck.seconds > failover_seconds and not any(wait.stuck for wait in waits):
        waits.append(Hang(None, None, stuck))
    return waits


def _coincide(stuck: StuckCalls, outage: Outage) -> bool:
    return stuck.end is None or outage.start <= stuck.end <= outage.end + REQUEST_TIMEOUT


def _with_member(
    wait: Hang, candidates: list[Absence], tables: Tables, failover_seconds: float
) -> Hang | None:
    """Return the wait with the member that it hung on, or None if it has another cause."""
    losses = [x for x in quorum_losses(tables) if _loss_explains(x, wait, failover_seconds)]
    if any(loss.is_certain for loss in losses):
        return None
    fitting = [each for each in candidates if _fits(each, wait, tables)]
    if not fitting:
        return None if losses else wait
    absence = min(fitting, key=_weakness)
    equally_likely = (each for each in fitting if _weakness(each) == _weakness(absence))
    other = next((x.member for x in equally_likely if not x.member.is_same(absence.member)), None)
    quorum = quorum_proof(absence, tables)
    if (losses or other) and not quorum:
        return None
    outage = wait.outage and _while_away(absence, wait.outage, tables)
    if wait.outage and not (outage and outage.seconds > failover_seconds):
        return None
    doubt = f"{other.label} was away too" if other else _doubt(absence, wait, tables)
    return Hang(absence, outage, wait.stuck, quorum, doubt)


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
    """Return a sort key that puts the likeliest cause of a hang first."""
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


def _while_away(absence: Absence, outage: Outage, tables: Tables) -> Outage | None:
    """Return the part of the outage between the loss of the member and its return."""
    onset = absence.onset
    since = max(outage.start, onset - DETECTION_DELAY) if onset else outage.start
    until = min(outage.end, absence.returned["time"]) if absence.returned else outage.end
    if (onset or since) <= outage.start and until == outage.end:
        return outage
    calls = failed_calls(tables).filter(pl.col("time").is_between(since, until))
    if onset:  # A call that was sent earlier began to hang only then.
        calls = calls.filter(pl.col("last_time") >= onset)
        calls = calls.with_columns(pl.col("time").clip(lower_bound=onset))
    return max(outages_among(calls), key=lambda part: part.seconds, default=None)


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
    if absence.start is None and wait.outage.is_seen_only_by_clients:
        return "only clients saw the outage, and nothing dates the member's absence"
    if wait.outage.is_seen_only_by_clients and not absence.is_seen_by_client:
        return "only clients saw the outage, and they may have waited on that host's API server"
    if absence.sources == ["client"] and wait.seconds > _TCP_AT_MOST.total_seconds():
        return "no dead connection lasts so long, and the address may be that of a former member"
    calls = calls_during(wait, tables)
    if calls["from_etcd"].is_not_null().all():
        return "a live member answered every call, which points at etcd itself and not its client"
    sent = pl.when("timed").then("time").otherwise(pl.col("time") - REQUEST_TIMEOUT)
    early = (sent <= wait.start + _KEEPALIVE).all() & pl.col("timed").any()
    if calls.select(early).item():
        return "only calls made in the first seconds failed, so later ones may have failed over"
    return None
