"""Find signs of a stall in a client's log: requests that all time out."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Limits, Row, Tables, cite, counted
from analyzer.signals.episodes import episodes, program
from analyzer.signals.nodes.excerpts import with_log_extent
from analyzer.signals.nodes.requests import failed_requests

from .sign import HEARTBEAT, Sign, Weight
from .tcp import RetransmitTimeout, tcp_settings

# A heartbeat that has a timeout has one of 10 s, which passes before the first error is logged.
_TIMEOUT_SECONDS = 10
_PROCESS = ("stream", "pid")


def timeout_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    """Find the episodes in which one process got nothing but timeouts from one server."""
    if not (failed_requests(tables)["error"] == "timeout").any():
        return
    timeouts, settings = _timeouts(tables), tcp_settings(tables)
    found = _episodes(tables, timeouts, limits["gap_seconds"])
    is_lasting = pl.col("seconds") + _TIMEOUT_SECONDS >= limits["stall_seconds"]
    lasting = found.filter(is_lasting)
    for row in lasting.iter_rows(named=True):
        yield _timeout_sign(row, settings.of(row["node"]), limits)
    of_api = pl.col("api").is_not_null() & pl.col("fills_log") & (pl.col("count") > 1)
    for row in found.filter(~is_lasting, "ends_log", pl.col("heartbeat") | of_api).to_dicts():
        sign = _timeout_sign(row, settings.of(row["node"]), limits)
        yield replace(sign, weight=Weight.CONTEXT, cut_short=True)
    # An excerpt may keep only the first errors and the last. Two brief outages look the same.
    sampled = _episodes(tables, timeouts.filter("heartbeat"), RetransmitTimeout().seconds)
    for row in sampled.join(lasting, on=["stream", "time", "count"], how="anti").to_dicts():
        tcp_timeout = settings.of(row["node"])
        if tcp_timeout.matches(row["seconds"] + _TIMEOUT_SECONDS, limits):
            yield replace(_timeout_sign(row, tcp_timeout, limits), weight=Weight.SUPPORT)


def _timeouts(tables: Tables) -> pl.DataFrame:
    """Return the timeouts, with `other_errors`: how many other errors came before each."""
    error = pl.col("error")
    # Any other error shows that the connection was alive, or had been replaced.
    is_other = ~error.is_in(["timeout", "throttled", "summary"])
    # A client whose health check works does not stay on a dead connection.
    has_health_check = (error == "health-check").any().over(_PROCESS)
    return (
        failed_requests(tables)
        .with_columns(pl.col("server").forward_fill().over(_PROCESS))
        .with_columns(
            other_errors=is_other.cum_sum().over(*_PROCESS, "server"),
            heartbeat=pl.col("heartbeat").any().over(*_PROCESS, "server"),
        )
        .filter(~has_health_check, error="timeout")
    )


def _episodes(tables: Tables, timeouts: pl.DataFrame, gap_seconds: float) -> pl.DataFrame:
    by = [*_PROCESS, "server", "other_errors"]
    return with_log_extent(tables, episodes(tables, timeouts, gap_seconds=gap_seconds, by=by))


def _timeout_sign(row: Row, tcp_timeout: RetransmitTimeout, limits: Limits) -> Sign:
    seconds = row["seconds"] + _TIMEOUT_SECONDS
    what = "heartbeat" if row["heartbeat"] else "request"
    note = f"{counted(row['count'], what)} timed out in a row, with no other error"
    evidence = [cite(row, "Timeouts", note), cite(row["final"], "Timeouts", "the last of them")]
    return Sign(
        kind="timeouts",
        weight=_weigh_timeouts(row, seconds, tcp_timeout, limits),
        evidence=tuple(evidence if row["count"] > 1 else evidence[:1]),
        node=row["node"],
        client=HEARTBEAT if row["heartbeat"] else program(row),
        namespace=row["namespace"],
        server=row["server"],
        to_api=bool(row["heartbeat"] or row["api"]),
        start=row["time"] and row["time"] - timedelta(seconds=_TIMEOUT_SECONDS),
        end=row["last_time"],
        seconds=seconds,
        # If the log ends with the last error, the client may have recovered, or not.
        ongoing=False if row["ongoing"] is False else None,
    )


def _weigh_timeouts(
    row: Row, seconds: float, tcp_timeout: RetransmitTimeout, limits: Limits
) -> Weight:
    matches_tcp = tcp_timeout.matches(seconds, limits)
    steady = row["seconds"] / row["count"] <= limits["rhythm_seconds"]
    if not row["heartbeat"]:
        return Weight.HINT if row["api"] and (matches_tcp or row["fills_log"]) else Weight.SUPPORT
    if matches_tcp:
        return Weight.PROOF
    return Weight.HINT if steady or row["fills_log"] else Weight.SUPPORT
