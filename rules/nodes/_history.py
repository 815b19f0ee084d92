"""Clues to a stall in what was recorded over time: outages, the audit log and clients' logs."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Limits, Tables, cite, counted, span
from analyzer.schema.table import Row
from analyzer.signals.episodes import episodes, program
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.excerpts import with_log_extent
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.requests import failed_requests

from ._clue import HEARTBEAT, Clue, Weight
from ._outage import cite_outage, restarts_between
from ._tcp import Patience, fits, kernels

# A heartbeat that has a timeout has one of 10 s, which passes before the first error is logged.
_TIMEOUT_SECONDS = 10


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
    if heartbeats(tables).is_empty():
        return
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
    broken = (~error.is_in(["timeout", "throttled", "summary"])).cum_sum().over(*process, "server")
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
    for row in with_log_extent(tables, lasting).iter_rows(named=True):
        yield _timeout_clue(row, kernels(tables).of(row["node"]), limits)
    short = with_log_extent(tables, runs.join(lasting, on=["path", "line"], how="anti"))
    of_api = pl.col("api").is_not_null() & pl.col("fills_log") & (pl.col("count") > 1)
    for row in short.filter("ends_log", pl.col("heartbeat") | of_api).iter_rows(named=True):
        clue = _timeout_clue(row, kernels(tables).of(row["node"]), limits)
        yield replace(clue, weight=Weight.CONTEXT, cut_short=True)
    # An excerpt keeps the first errors and the last. Two brief outages look the same.
    spans = episodes(tables, timeouts.filter("heartbeat"), gap_seconds=Patience().seconds, by=by)
    spans = spans.join(lasting, on=["path", "line", "count"], how="anti")
    for row in with_log_extent(tables, spans).iter_rows(named=True):
        patience = kernels(tables).of(row["node"])
        if fits(row["seconds"] + _TIMEOUT_SECONDS, patience, limits):
            yield replace(_timeout_clue(row, patience, limits), weight=Weight.BACKING)


def _timeout_clue(row: Row, patience: Patience, limits: Limits) -> Clue:
    seconds = row["seconds"] + _TIMEOUT_SECONDS
    what = "heartbeat" if row["heartbeat"] else "request"
    note = f"{counted(row['count'], what)} timed out in a row, with no other error"
    evidence = [cite(row, "Timeouts", note), cite(row["final"], "Timeouts", "the last of them")]
    return Clue(
        kind="timeouts",
        weight=_weigh_timeouts(row, seconds, patience, limits),
        evidence=tuple(evidence if row["count"] > 1 else evidence[:1]),
        node=row["node"],
        client=HEARTBEAT if row["heartbeat"] else program(row),
        namespace=row["namespace"],
        server=row["server"],
        to_api=bool(row["heartbeat"] or row["api"]),
        start=row["time"] and row["time"] - timedelta(seconds=_TIMEOUT_SECONDS),
        end=row["last_time"],
        seconds=seconds,
        # A log that has nothing to say after the last error may have recovered, or not.
        ongoing=False if row["ongoing"] is False else None,
    )


def _weigh_timeouts(row: Row, seconds: float, patience: Patience, limits: Limits) -> Weight:
    kernels_own = fits(seconds, patience, limits)
    steady = row["seconds"] / row["count"] <= limits["rhythm_seconds"]
    if not row["heartbeat"]:
        return Weight.HINT if row["api"] and (kernels_own or row["fills_log"]) else Weight.BACKING
    if kernels_own:
        return Weight.PROOF
    return Weight.HINT if steady or row["fills_log"] else Weight.BACKING
