"""Find signs of a stall in the error with which the kernel ends it, and in what came before."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Limits, Row, Tables, cite
from analyzer.schema.logs import ACTIVITY
from analyzer.signals.episodes import episodes, program
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.nodes.starts import starts

from .sign import HEARTBEAT, Sign, Weight
from .tcp import ETCD_PORTS, RetransmitTimeout, tcp_settings

# Every request on a connection fails when the kernel drops it, but each is logged in its own time.
_SAME_DROP_SECONDS = 10


def gave_up_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    port = pl.col("socket").str.extract(r":(\d+)$").cast(pl.Int64, strict=False)
    # A watch's error names no server, but it is the one that the process last asked for objects.
    api_server = pl.when(api="api").then("server").forward_fill().over("stream", "pid")
    drops = (
        failed_requests(tables)
        .with_columns(server=pl.when(api="watch").then(api_server).otherwise("server"))
        .filter(~port.is_in(ETCD_PORTS).fill_null(False), error="gave-up")
    )
    if drops.is_empty():
        return
    # A watch and a heartbeat that fail together are one event, and the heartbeat says more.
    beside_heartbeat = pl.col("heartbeat").any().over("stream", "pid", "socket")
    drops = drops.filter(pl.col("heartbeat") | ~beside_heartbeat)
    by = ["stream", "pid", "heartbeat"]
    ends = episodes(tables, drops, gap_seconds=_SAME_DROP_SECONDS, by=by)
    ends = _with_first_timeout(tables, _with_quiet_before(tables, ends), limits)
    for row in ends.iter_rows(named=True):
        yield _gave_up_sign(row, tcp_settings(tables).of(row["node"]), limits)


def _with_quiet_before(tables: Tables, ends: pl.DataFrame) -> pl.DataFrame:
    """Add the seconds since the log's last line (`silent`), and since a failure or a start."""
    periods = tables[ACTIVITY].drop_nulls("time").sort("time")
    silences = periods.select(
        "stream",
        resumed="time",
        silent=(pl.col("time") - pl.col("last_time").shift().over("stream")).dt.total_seconds(),
    )
    earlier = failed_requests(tables).filter("heartbeat", pl.col("error") != "gave-up")
    earlier = earlier.select("stream", failed="last_time").drop_nulls().sort("failed")
    started = starts(tables).select("node", started="time").drop_nulls().sort("started")
    ends = ends.sort("time", "path", "line")
    for other, by, column in (
        (silences, "stream", "resumed"),
        (earlier, "stream", "failed"),
        (started, "node", "started"),
    ):
        ends = ends.join_asof(other, left_on="time", right_on=column, by=by, check_sortedness=False)
    just_resumed = (pl.col("time") - pl.col("resumed")).dt.total_seconds() <= _SAME_DROP_SECONDS
    return ends.with_columns(
        silent=pl.when(just_resumed).then("silent"),
        undisturbed=(pl.col("time") - pl.max_horizontal("failed", "started")).dt.total_seconds(),
    )


def _with_first_timeout(tables: Tables, ends: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Add `timing_out`: for how long its requests had been timing out, however seldom logged."""
    longest = [
        tcp_settings(tables).of(node).seconds + limits["late_seconds"] for node in ends["node"]
    ]
    timeouts = failed_requests(tables).filter(error="timeout").drop_nulls("time")
    return (
        ends.with_columns(since=pl.col("time") - pl.duration(seconds=pl.lit(pl.Series(longest))))
        .sort("since", maintain_order=True)
        .join_asof(
            timeouts.select("stream", "server", first_timeout="time"),
            left_on="since",
            right_on="first_timeout",
            by=["stream", "server"],
            strategy="forward",
            check_sortedness=False,
        )
        .with_columns(timing_out=(pl.col("time") - pl.col("first_timeout")).dt.total_seconds())
    )


def _gave_up_sign(row: Row, tcp_timeout: RetransmitTimeout, limits: Limits) -> Sign:
    local, _, peer = (row["socket"] or "").partition("->")
    to_api = bool(row["heartbeat"] or row["api"])
    sign = Sign(
        kind="gave-up",
        weight=Weight.HINT if to_api else Weight.SUPPORT,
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
    is_undisturbed = (
        row["undisturbed"] is None
        or row["undisturbed"] >= tcp_timeout.seconds - limits["early_seconds"]
    )
    if row["heartbeat"] and not row["deadline"] and is_undisturbed:
        return replace(sign, weight=Weight.PROOF, had_no_timeout=True)
    for seconds in (row["timing_out"], row["api"] != "watch" and row["silent"]):
        if seconds and tcp_timeout.matches(seconds, limits):
            start = row["time"] - timedelta(seconds=seconds)
            return replace(sign, weight=Weight.PROOF, start=start, seconds=seconds)
    return sign
