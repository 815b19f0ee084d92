"""How far a stall's clues can be trusted, once its look-alikes have been considered."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.engine.detection import Confidence, Evidence, cite
from analyzer.engine.rule import Limits
from analyzer.schema.goroutines import GOROUTINES
from analyzer.schema.logs import Message
from analyzer.signals.bursts import bursts
from analyzer.signals.episodes import ECHO
from analyzer.signals.nodes.agents import agent_activity
from analyzer.signals.nodes.heartbeats import heartbeats
from analyzer.signals.nodes.requests import failed_requests
from analyzer.tables import Tables, signal

from ._clue import Kind, Weight
from ._snapshots import http_goroutines
from ._stalls import Stall
from ._tcp import Patience, kernels

# What happens as a stall begins or ends says nothing about its middle.
_EDGE = timedelta(seconds=30)
_MINUTE = timedelta(minutes=1)

_FROM_THE_KERNEL: set[Kind] = {"socket", "gave-up"}
_FROM_THE_CLIENT: set[Kind] = {*_FROM_THE_KERNEL, "stack", "timeouts"}

_SERVER_TROUBLE = Message(
    "api-server-trouble",
    (
        "etcdserver: request timed out",
        "http: Handler timeout",
        "the server was unable to return a response in the time allotted",
        "code = DeadlineExceeded desc = context deadline exceeded",
    ),
    # A container runtime or a storage driver times out in the same words as etcd.
    where=r"etcd|Handler timeout|time allotted|apiserver received an error",
    unless=ECHO,
)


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


@signal(_SERVER_TROUBLE, failed_requests)
def server_trouble(tables: Tables) -> pl.DataFrame:
    """Periods in which the API server was itself failing, by its own account or its clients'."""
    failures = failed_requests(tables).filter(pl.col("api").is_not_null() | pl.col("heartbeat"))
    told = failures.filter(pl.col("error").is_in(["answered", "refused"]))
    hits = pl.concat([tables[_SERVER_TROUBLE], _SERVER_TROUBLE.table.conform(told)])
    return bursts(hits, gap_seconds=2 * _MINUTE.total_seconds())


def judge(stall: Stall, tables: Tables, limits: Limits) -> Verdict | None:
    patience, measure = kernels(tables).of(stall.node), stall.measure
    drop = stall.best("gave-up")
    start, end, seconds, basis = None, drop and drop.end, None, None
    if measure and (measure.end or measure.ongoing is False or not drop):
        start, end, seconds = measure.start, end or measure.end, measure.seconds
        basis = str(measure.kind)
    if drop and end and (not basis or basis in ("socket", "stack")):
        # The end is known. The start is too, if anything dated saw the stall under way.
        start = min((clue.start for clue in stall.clues if clue.start), default=None)
        if start:
            seconds, basis = (end - start).total_seconds(), "gave-up"
        elif drop.untimed or measure:
            seconds, basis = patience.seconds, "tcp_retries2"
            start = end - timedelta(seconds=seconds)
    grace = limits["grace_seconds"] if basis == "not-ready" else 0
    if seconds is not None and seconds + grace < limits["stall_seconds"]:
        return None
    if start and end and _is_look_alike(stall, start, end, tables):
        return None
    alive = _alive(stall, start, end, tables) if start and end else None
    return Verdict(
        stall=stall,
        confidence=_confidence(stall, seconds or 0, alive is not None, tables, limits),
        patience=patience,
        start=start,
        end=None if stall.ongoing else end,
        seconds=seconds,
        basis=basis,
        alive=alive,
    )


def _confidence(
    stall: Stall, seconds: float, alive: bool, tables: Tables, limits: Limits
) -> Confidence:
    from_client = stall.kinds(Weight.BACKING) & _FROM_THE_CLIENT
    from_cluster = stall.kinds() - _FROM_THE_CLIENT
    hints = stall.kinds(Weight.HINT)
    from_kernel = from_client & _FROM_THE_KERNEL
    if from_kernel and len(from_client) > 1:
        return "confirmed" if stall.kinds(Weight.PROOF) or len(from_client) > 2 else "probable"
    # A request with no timeout waits just as long for a server that hangs.
    undated = stall.first("start") is None
    if undated and not from_kernel and not server_trouble(tables).is_empty():
        return "possible"
    if stall.kinds(Weight.PROOF) or len(from_client) > 1:
        return "probable"
    # That the node was marked down, or its requests never came, shows the API working without it.
    if from_cluster and hints & from_client and seconds >= limits["backed_seconds"]:
        return "probable"
    if hints & from_cluster and alive and not _blocked_elsewhere(stall, tables):
        return "probable"
    return "possible"


def _is_look_alike(stall: Stall, start: datetime, end: datetime, tables: Tables) -> bool:
    kinds = stall.kinds(Weight.BACKING)
    if not kinds & _FROM_THE_CLIENT and any(clue.restarted for clue in stall.clues):
        return True
    own = failed_requests(tables).clear()
    if stall.is_heartbeat:
        own = failed_requests(tables).filter("heartbeat", pl.col("node").eq_missing(stall.node))
    meanwhile = own.filter(pl.col("last_time") > start + _EDGE, pl.col("time") < end - _EDGE)
    if _route_was_lost(own, meanwhile, end):
        return True
    if "socket" in kinds:
        return False
    if not meanwhile.filter(~pl.col("error").is_in(["timeout", "throttled", "gave-up"])).is_empty():
        return True
    if stall.is_heartbeat:
        arrived = heartbeats(tables).filter(pl.col("node").eq_missing(stall.node))
        if _share(arrived, start, end) > 1 / 2:
            return True
    return "gave-up" not in kinds and _share(server_trouble(tables), start, end) > 1 / 3


def _route_was_lost(own: pl.DataFrame, meanwhile: pl.DataFrame, end: datetime) -> bool:
    """New connections failed too, during it or for more than a minute straight after it."""
    if (meanwhile["error"] == "unreachable").any():
        return True
    dials = own.filter(pl.col("last_time") >= end - _EDGE, error="unreachable")
    if dials.is_empty():
        return False
    first = bursts(dials, gap_seconds=_MINUTE.total_seconds()).row(0, named=True)
    return bool(first["time"] <= end + _MINUTE and first["last_time"] > end + _MINUTE)


def _share(periods: pl.DataFrame, start: datetime, end: datetime) -> float:
    """The part of the time from `start` to `end` that `periods`, which are disjoint, cover."""
    if periods.is_empty() or end <= start:
        return 0
    overlap = pl.min_horizontal("last_time", end) - pl.max_horizontal("time", start)
    covered = periods.select(overlap.dt.total_seconds().clip(lower_bound=0).sum()).item()
    return float(covered) / (end - start).total_seconds()


def _alive(stall: Stall, start: datetime, end: datetime, tables: Tables) -> Evidence | None:
    if not stall.is_heartbeat or any(clue.restarted for clue in stall.clues):
        return None
    time, last_time = pl.col("time"), pl.col("last_time")
    throughout = (time.min() <= start + _EDGE) & (last_time.max() >= end - 2 * _MINUTE)
    midway = agent_activity(tables).filter(
        pl.col("node").eq_missing(stall.node),
        pl.col("pid").is_not_null() & throughout.over("stream", "pid"),
        (last_time > start + _MINUTE) & (time < end - _MINUTE),
    )
    if midway.is_empty():
        return None
    row = midway.row(0, named=True)
    return cite(row, "Alive", f"process {row['pid']} kept logging throughout")


def _blocked_elsewhere(stall: Stall, tables: Tables) -> bool:
    """A dump shows the status loop waiting for something other than the API."""
    if tables[GOROUTINES].is_empty():
        return False
    loops = http_goroutines(tables).filter("heartbeat", ~pl.col("client"), pl.col("minutes") > 0)
    return any(node in (None, stall.node) for node in loops["node"])
