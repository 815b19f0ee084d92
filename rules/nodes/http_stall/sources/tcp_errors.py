"""Find signs of a stall in the error with which the kernel ends it: `connection timed out`.

Keepalive ends an idle connection with the same error. So the error proves a stall only if what came
before it shows that the client had been waiting for as long as the kernel retransmits.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import ACTIVITY, Limits, Row, Tables, cite
from analyzer.signals.episodes import episodes
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.nodes.starts import starts
from analyzer.signals.streams import program

from ..sign import KUBELET, Connection, Sign, Weight
from ..tcp import ETCD_PORTS, RetransmitTimeout, tcp_timeout

# Every request on a connection fails when the kernel drops it, but each is logged in its own time.
_SAME_DROP_SECONDS = 10


def gave_up_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    if "gave-up" not in set(failed_requests(tables)["error"]):
        return
    for drop in _with_history(_drops(tables), tables, limits).iter_rows(named=True):
        yield _sign(drop, tcp_timeout(tables, drop["node"]), limits)


def _drops(tables: Tables) -> pl.DataFrame:
    """Return one row for each time that the kernel dropped a process's connections."""
    port = pl.col("socket").str.extract(r":(\d+)$").cast(pl.Int64, strict=False)
    # A watch's error names no server, but it is the one that the process last asked for objects.
    api_server = pl.when(api="api").then("server").forward_fill().over("stream", "pid")
    # A watch and a heartbeat that fail together are one event, and the heartbeat says more.
    beside_heartbeat = pl.col("heartbeat").any().over("stream", "pid", "socket")
    errors = (
        failed_requests(tables)
        .with_columns(server=pl.when(api="watch").then(api_server).otherwise("server"))
        .filter(~port.is_in(ETCD_PORTS).fill_null(False), error="gave-up")
        .filter(pl.col("heartbeat") | ~beside_heartbeat)
    )
    by = ["stream", "pid", "heartbeat"]
    return episodes(tables, errors, gap_seconds=_SAME_DROP_SECONDS, by=by)


def _with_history(drops: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Add what came before each drop, in seconds. A column is null if there was no such thing.

    `silent`: for how long the log had no line.
    `timing_out`: for how long requests had been timing out, however seldom that was logged.
    `undisturbed`: for how long the kubelet had run, with no other failure of a heartbeat.
    """
    failures = failed_requests(tables)
    pause = (pl.col("time") - pl.col("last_time").shift().over("stream")).dt.total_seconds()
    silences = tables[ACTIVITY].sort("time").select("stream", resumed="time", silence=pause)
    other_errors = failures.filter("heartbeat", pl.col("error") != "gave-up")
    timeouts = failures.filter(error="timeout").select("stream", "server", first_timeout="time")
    longest = [tcp_timeout(tables, node).seconds + limits["late_seconds"] for node in drops["node"]]
    earliest_start = pl.col("time") - pl.duration(
        seconds=pl.lit(pl.Series(longest, dtype=pl.Float64))
    )

    drops = drops.with_columns(earliest_start=earliest_start).sort("time", "path", "line")
    drops = _with_previous(drops, silences)
    drops = _with_previous(drops, other_errors.select("stream", failed="last_time"))
    drops = _with_previous(drops, starts(tables).select("node", started="time"))
    drops = drops.sort("earliest_start", maintain_order=True).join_asof(
        timeouts.drop_nulls("first_timeout"),
        left_on="earliest_start",
        right_on="first_timeout",
        by=["stream", "server"],
        strategy="forward",
        check_sortedness=False,
    )
    return drops.with_columns(
        silent=pl.when(_seconds_since("resumed") <= _SAME_DROP_SECONDS).then("silence"),
        timing_out=_seconds_since("first_timeout"),
        undisturbed=_seconds_since("failed", "started"),
    )


def _with_previous(drops: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Join each drop to the last of `rows` before it. Their first columns are a key and a time."""
    by, time, *_ = rows.columns
    ordered = rows.drop_nulls([time, by]).sort(time, maintain_order=True)
    return drops.join_asof(ordered, left_on="time", right_on=time, by=by, check_sortedness=False)


def _seconds_since(*times: str) -> pl.Expr:
    return (pl.col("time") - pl.max_horizontal(times)).dt.total_seconds()


def _sign(drop: Row, timeout: RetransmitTimeout, limits: Limits) -> Sign:
    local, _, peer = (drop["socket"] or "").partition("->")
    to_api = bool(drop["heartbeat"] or drop["api"])
    sign = Sign(
        kind="gave-up",
        weight=Weight.HINT if to_api else Weight.SUPPORT,
        connection=Connection(
            client=KUBELET if drop["heartbeat"] else program(drop),
            namespace=drop["namespace"],
            node=drop["node"],
            address=local.rpartition(":")[0].strip("[]") or None,
            server=drop["server"] or peer or None,
            to_api=to_api,
        ),
        evidence=(cite(drop, "Gave up", f"the kernel dropped the connection to {peer or 'it'}"),),
        end=drop["time"],
        ongoing=False,
    )
    # A heartbeat's connection is never idle. With no deadline, it waited for every retransmission.
    shortest = timeout.seconds - limits["early_seconds"]
    was_undisturbed = drop["undisturbed"] is None or drop["undisturbed"] >= shortest
    if drop["heartbeat"] and not drop["deadline"] and was_undisturbed:
        return replace(sign, weight=Weight.PROOF, had_no_timeout=True)
    # A watch blocks nothing else, so a silence before its error says nothing.
    for seconds in (drop["timing_out"], None if drop["api"] == "watch" else drop["silent"]):
        if seconds and timeout.matches(seconds, limits):
            start = drop["time"] - timedelta(seconds=seconds)
            return replace(sign, weight=Weight.PROOF, start=start, seconds=seconds)
    return sign
