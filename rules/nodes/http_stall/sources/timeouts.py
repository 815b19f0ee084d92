"""Find signs of a stall in a client's log: episodes in which all its requests time out."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from operator import itemgetter

import polars as pl

from analyzer.rulekit import Limits, Row, Tables, cite, counted
from analyzer.signals.episodes import episodes
from analyzer.signals.nodes.excerpts import with_log_extent
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.streams import program

from ..sign import KUBELET, Connection, Sign, Weight
from ..tcp import RetransmitTimeout, tcp_timeout

# A heartbeat that has a timeout has one of 10 s, which passes before the first error is logged.
_TIMEOUT_SECONDS = 10
_PROCESS = ("stream", "pid")
_IDENTITY = itemgetter("stream", "time", "count")


def timeout_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    if "timeout" not in set(failed_requests(tables)["error"]):
        return
    timeouts = _timeouts(tables)
    lasting = set()
    for episode in _episodes(tables, timeouts, limits["gap_seconds"]):
        if _seconds(episode) >= limits["stall_seconds"]:
            lasting.add(_IDENTITY(episode))
            yield _sign(episode, _weight(episode, tables, limits))
        elif _is_excerpt(episode):
            yield replace(_sign(episode, Weight.CONTEXT), is_cut_short=True)
    # An excerpt may keep only the first errors and the last. Two brief outages look the same.
    for episode in _episodes(tables, timeouts.filter("heartbeat"), RetransmitTimeout().seconds):
        if _IDENTITY(episode) not in lasting and _lasts_like_tcp(episode, tables, limits):
            yield _sign(episode, Weight.SUPPORT)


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


def _episodes(tables: Tables, timeouts: pl.DataFrame, gap_seconds: float) -> list[Row]:
    by = [*_PROCESS, "server", "other_errors"]
    return with_log_extent(tables, episodes(tables, timeouts, gap_seconds=gap_seconds, by=by))


def _seconds(episode: Row) -> float:
    return float(episode["seconds"] + _TIMEOUT_SECONDS)


def _lasts_like_tcp(episode: Row, tables: Tables, limits: Limits) -> bool:
    return tcp_timeout(tables, episode["node"]).matches(_seconds(episode), limits)


def _is_excerpt(episode: Row) -> bool:
    """Return True if a log ends in failed heartbeats, or holds little but failed API calls."""
    is_all_api_calls = episode["api"] and episode["fills_log"] and episode["count"] > 1
    return bool(episode["ends_log"] and (episode["heartbeat"] or is_all_api_calls))


def _weight(episode: Row, tables: Tables, limits: Limits) -> Weight:
    lasts_like_tcp = _lasts_like_tcp(episode, tables, limits)
    if not episode["heartbeat"]:
        is_hint = episode["api"] and (lasts_like_tcp or episode["fills_log"])
        return Weight.HINT if is_hint else Weight.SUPPORT
    if lasts_like_tcp:
        return Weight.PROOF
    is_steady = episode["seconds"] / episode["count"] <= limits["rhythm_seconds"]
    return Weight.HINT if is_steady or episode["fills_log"] else Weight.SUPPORT


def _sign(episode: Row, weight: Weight) -> Sign:
    requests = counted(episode["count"], "heartbeat" if episode["heartbeat"] else "request")
    first = cite(episode, "Timeouts", f"{requests} timed out in a row, with no other error")
    last = cite(episode["final"], "Timeouts", "the last of them")
    return Sign(
        kind="timeouts",
        weight=weight,
        connection=Connection(
            client=KUBELET if episode["heartbeat"] else program(episode),
            namespace=episode["namespace"],
            node=episode["node"],
            server=episode["server"],
            to_api=bool(episode["heartbeat"] or episode["api"]),
        ),
        evidence=(first, last) if episode["count"] > 1 else (first,),
        start=episode["time"] and episode["time"] - timedelta(seconds=_TIMEOUT_SECONDS),
        end=episode["last_time"],
        seconds=_seconds(episode),
        # If the log ends with the last error, the client may have recovered, or not.
        ongoing=False if episode["ongoing"] is False else None,
    )
