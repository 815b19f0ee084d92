"""Clues to a stall in what was recorded over time: outages, the audit log and clients' logs."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.engine.detection import cite
from analyzer.engine.rule import Limits
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.episodes import episodes, program
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.heartbeats import heartbeat_gaps
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.nodes.starts import starts
from analyzer.tables import Tables
from analyzer.wording import counted, span

from ._clue import HEARTBEAT, Clue, Weight
from ._outage import cite_outage, restarts_between
from ._tcp import ETCD_PORTS, Patience, kernels

# A heartbeat that has a timeout has one of 10 s, which passes before the first error is logged.
_TIMEOUT_SECONDS = 10
# Every request on a connection fails when the kernel drops it, but each is logged in its own time.
_SAME_DROP_SECONDS = 60


def fits(seconds: float, patience: Patience, limits: Limits, rounding: float = 0) -> bool:
    """Whether a silence of this length is the kernel's."""
    off = seconds - patience.seconds
    return -limits["early_seconds"] - rounding <= off <= limits["late_seconds"] + rounding


def outage_clues(tables: Tables, limits: Limits) -> Iterator[Clue]:
    silent = node_outages(tables).filter(pl.col("status").ne_missing("False"))
    for row in silent.iter_rows(named=True):
        seconds, rounding = row["duration_seconds"], row["rounding_seconds"]
        telling = (
            row["end_path"]
            and seconds
            and row["ended_by"] == "recovery"
            and not row["restart"]
            and rounding <= limits["late_seconds"]
            and fits(
                seconds + limits["grace_seconds"], kernels(tables).of(row["node"]), limits, rounding
            )
        )
        yield Clue(
            kind="not-ready",
            weight=Weight.HINT if telling else Weight.CONTEXT,
            evidence=cite_outage(row),
            node=row["node"],
            client=HEARTBEAT,
            to_api=True,
            start=row["start"],
            end=row["end"],
            seconds=seconds,
            ongoing=row["ongoing"],
            restarted=bool(row["restart"]),
        )


def audit_clues(tables: Tables, limits: Limits) -> Iterator[Clue]:
    gaps = heartbeat_gaps(tables).filter(pl.col("seconds") >= limits["stall_seconds"])
    for row in restarts_between(tables, gaps).iter_rows(named=True):
        seconds, restarted = row["seconds"], row["restart"] is not None
        telling = not restarted and fits(seconds, kernels(tables).of(row["node"]), limits)
        yield Clue(
            kind="audit-gap",
            weight=Weight.HINT if telling else Weight.CONTEXT,
            evidence=(
                cite(row, "Audit", f"no heartbeat reached the API for the next {span(seconds)}"),
                cite(row["resumed"], "Audit", "the next heartbeat to arrive"),
            ),
            node=row["node"],
            address=row["address"],
            client=HEARTBEAT,
            to_api=True,
            start=row["time"],
            end=row["last_time"],
            seconds=seconds,
            ongoing=False,
            restarted=restarted,
        )


def timeout_clues(tables: Tables, limits: Limits) -> Iterator[Clue]:
    """Runs in which one process got nothing but timeouts from one server."""
    failures = failed_requests(tables)
    if not (failures["error"] == "timeout").any():
        return
    process, error = ["stream", "pid"], pl.col("error")
    # Any other error shows that the connection was alive, or had been replaced.
    broken = (~error.is_in(["timeout", "throttled"])).cum_sum().over(*process, "server")
    timeouts = (
        failures.with_columns(pl.col("server").forward_fill().over(process))
        .with_columns(
            unbroken=broken,
            heartbeat=pl.col("heartbeat").any().over(*process, "server"),
            # A client whose health check works does not stay on a dead connection.
            pings=(error == "health-check").any().over(process),
        )
        .filter(~pl.col("pings"), error="timeout")
    )
    by = [*process, "server", "unbroken"]
    runs = episodes(tables, timeouts, gap_seconds=limits["gap_seconds"], by=by)
    lasting = runs.filter(pl.col("seconds") + _TIMEOUT_SECONDS >= limits["stall_seconds"])
    for row in lasting.iter_rows(named=True):
        yield _timeout_clue(row, kernels(tables).of(row["node"]), limits)


def _timeout_clue(row: Row, patience: Patience, limits: Limits) -> Clue:
    seconds = row["seconds"] + _TIMEOUT_SECONDS
    what = "heartbeat" if row["heartbeat"] else "request"
    note = f"{counted(row['count'], what)} timed out in a row, with no other error"
    return Clue(
        kind="timeouts",
        weight=_weigh_timeouts(row, seconds, patience, limits),
        evidence=(cite(row, "Timeouts", note), cite(row["final"], "Timeouts", "the last of them")),
        node=row["node"],
        client=HEARTBEAT if row["heartbeat"] else program(row),
        namespace=row["namespace"],
        server=row["server"],
        to_api=bool(row["heartbeat"] or row["api"]),
        start=row["time"] - timedelta(seconds=_TIMEOUT_SECONDS),
        end=row["last_time"],
        seconds=seconds,
        # A log that has nothing to say after the last error may have recovered, or not.
        ongoing=None if row["ongoing"] else False,
    )


def _weigh_timeouts(row: Row, seconds: float, patience: Patience, limits: Limits) -> Weight:
    kernels_own = fits(seconds, patience, limits)
    steady = row["seconds"] / row["count"] <= limits["rhythm_seconds"]
    if not row["heartbeat"]:
        return Weight.HINT if row["api"] and kernels_own else Weight.BACKING
    if kernels_own or (steady and limits["long_seconds"] <= seconds <= 2 * patience.seconds):
        return Weight.PROOF
    return Weight.HINT if steady else Weight.BACKING


def gave_up_clues(tables: Tables, limits: Limits) -> Iterator[Clue]:
    """The error with which the kernel ends a stall."""
    drops = failed_requests(tables).filter(error="gave-up")
    if drops.is_empty():
        return
    port = pl.col("socket").str.extract(r":(\d+)$").cast(pl.Int64, strict=False)
    drops = drops.filter(~port.is_in(ETCD_PORTS).fill_null(False))
    # A watch and a heartbeat that die together are one event, and the heartbeat says more.
    beside_heartbeat = pl.col("heartbeat").any().over("stream", "pid", "socket")
    drops = drops.filter(pl.col("heartbeat") | ~beside_heartbeat)
    ends = bursts(drops, gap_seconds=_SAME_DROP_SECONDS, by=["stream", "pid", "heartbeat"])
    for row in _with_quiet_before(tables, ends).iter_rows(named=True):
        yield _gave_up_clue(row, kernels(tables).of(row["node"]), limits)


def _with_quiet_before(tables: Tables, ends: pl.DataFrame) -> pl.DataFrame:
    """Add `silent`, for how long the log had been still, and `calm`, the most it can have hung."""
    stretches = tables[ACTIVITY].drop_nulls("time").sort("time")
    silences = stretches.select(
        "stream",
        woke="time",
        silent=(pl.col("time") - pl.col("last_time").shift().over("stream")).dt.total_seconds(),
    )
    earlier = failed_requests(tables).filter("heartbeat", pl.col("error") != "gave-up")
    earlier = earlier.select("stream", failed="last_time").drop_nulls().sort("failed")
    started = starts(tables).select("node", started="time").drop_nulls().sort("started")
    ends = ends.sort("time", "path", "line")
    for other, by, column in (
        (silences, "stream", "woke"),
        (earlier, "stream", "failed"),
        (started, "node", "started"),
    ):
        ends = ends.join_asof(other, left_on="time", right_on=column, by=by, check_sortedness=False)
    just_woke = (pl.col("time") - pl.col("woke")).dt.total_seconds() <= _TIMEOUT_SECONDS
    return ends.with_columns(
        silent=pl.when(just_woke).then("silent"),
        calm=(pl.col("time") - pl.max_horizontal("failed", "started")).dt.total_seconds(),
    )


def _gave_up_clue(row: Row, patience: Patience, limits: Limits) -> Clue:
    local, _, peer = (row["socket"] or "").partition("->")
    to_api = bool(row["heartbeat"] or row["api"])
    clue = Clue(
        kind="gave-up",
        weight=Weight.HINT if to_api else Weight.BACKING,
        evidence=(cite(row, "Gave up", f"the kernel dropped the connection to {peer or 'it'}"),),
        node=row["node"],
        address=local.rpartition(":")[0].strip("[]") or None,
        client=HEARTBEAT if row["heartbeat"] else program(row),
        namespace=row["namespace"],
        server=row["server"] or peer or None,
        to_api=to_api,
        end=row["time"],
        ongoing=False,
    )
    # Keepalive ends an idle connection with the same error. A heartbeat's is never idle, so one
    # that had no deadline, and no failure before it, waited for all the kernel's retransmissions.
    undisturbed = row["calm"] is None or row["calm"] >= patience.seconds - limits["early_seconds"]
    if row["heartbeat"] and not row["deadline"] and undisturbed:
        return replace(clue, weight=Weight.PROOF, untimed=True)
    if row["api"] != "watch" and row["silent"] and fits(row["silent"], patience, limits):
        start = row["time"] - timedelta(seconds=row["silent"])
        return replace(clue, weight=Weight.PROOF, start=start, seconds=row["silent"])
    return clue
