"""Find signs of a stall as the cluster saw it: NotReady periods and gaps in the audit log."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Limits, Tables, cite, span
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.describe import cite_outage
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.starts import with_restarts

from .sign import HEARTBEAT, Sign, Weight
from .tcp import tcp_settings


def outage_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    silent = node_outages(tables).filter(pl.col("status").ne_missing("False"))
    for row in silent.iter_rows(named=True):
        seconds, rounding = row["duration_seconds"], row["rounding_seconds"]
        is_hint = (
            row["end_path"]
            and seconds
            and row["ended_by"] == "recovery"
            and not row["restart"]
            and rounding <= limits["late_seconds"]
            and tcp_settings(tables)
            .of(row["node"])
            .matches(seconds + limits["grace_seconds"], limits, rounding)
        )
        yield Sign(
            kind="not-ready",
            weight=Weight.HINT if is_hint else Weight.CONTEXT,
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


def audit_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    if heartbeats(tables).is_empty():
        return
    gaps = heartbeat_gaps(tables).filter(pl.col("seconds") >= limits["stall_seconds"])
    for row in with_restarts(tables, gaps).iter_rows(named=True):
        seconds, restarted = row["seconds"], row["restart"] is not None
        is_hint = not restarted and tcp_settings(tables).of(row["node"]).matches(seconds, limits)
        yield Sign(
            kind="audit-gap",
            weight=Weight.HINT if is_hint else Weight.CONTEXT,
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
