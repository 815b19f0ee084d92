"""A client keeps sending requests on a connection that is already closed.

Old versions of Go's HTTP/2 transport could leave a closed connection in their pool, typically after
a network interface flapped. Every request then fails at once, from the same source port. Nothing is
waiting on TCP, so it does not heal after 15 minutes: it lasts until the process is restarted.

Evidence: `use of closed network connection` on HTTP requests of one process, from one local address
and port, over minutes. An excerpt that holds only such errors makes it possible.

Look-alikes: a burst of the same error when a kubelet closes its connections on purpose or a program
shuts down; errors that each come from a new port; a listener or a gRPC dial that is being closed;
a connection that is silently dead, whose requests time out (`http-stall`).
"""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Limits,
    Missing,
    Rule,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    span,
)
from analyzer.schema.table import Row
from analyzer.signals.episodes import MOST_FINDINGS, episodes, program
from analyzer.signals.nodes.agents import agent_activity, agent_logs
from analyzer.signals.nodes.excerpts import with_log_extent
from analyzer.signals.nodes.requests import failed_requests

from ._outage import identity_of, together, too_short


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    closed = failed_requests(tables).filter(error="closed").drop_nulls("socket")
    if closed.is_empty():
        return
    one_connection = ["stream", "pid", "socket"]
    closed = closed.with_columns(pl.col("heartbeat").any().over(one_connection))
    runs = episodes(tables, closed, gap_seconds=limits["gap_seconds"], by=one_connection)
    lasting = (pl.col("seconds") >= limits["stuck_seconds"]) & (
        pl.col("count") >= limits["requests"]
    )
    is_excerpt = pl.col("ends_log") & pl.col("fills_log") & (pl.col("count") > 1)
    runs = with_log_extent(tables, runs).with_columns(lasting=lasting).filter(lasting | is_excerpt)
    groups = together(
        runs.rows(named=True), lambda run: run["time"], limits["stuck_seconds"], _worst_first
    )
    yield from map(_detection, groups)


def _worst_first(run: Row) -> tuple[bool, bool, float]:
    return not run["lasting"], not run["heartbeat"], -run["seconds"]


def _who(run: Row) -> str:
    client = "The kubelet" if run["heartbeat"] else program(run)
    return f"{client} on {run['node']}" if run["node"] else client


def _detection(group: Sequence[Row]) -> Detection:
    run = group[0]
    nodes = sorted({each["node"] for each in group if each["node"]})
    local = run["socket"].partition("->")[0]
    if run["heartbeat"]:
        subject = Subject("Node", run["node"], node=run["node"])
    else:
        subject = Subject("Process", program(run), run["namespace"], run["node"])
    reused = "has reused" if run["ongoing"] else "reused"
    length = f" for {span(run['seconds'])}" if run["seconds"] else ""
    why = "The HTTP/2 transport kept it in its pool. No timer ends this; only a restart does."
    if not run["lasting"]:
        why = "The log ends too soon to show whether the HTTP/2 transport kept it in its pool."
    return Detection(
        title=f"{_who(run)} {reused} a closed connection{length}",
        severity="high" if run["heartbeat"] else "medium",
        confidence="confirmed" if run["lasting"] else "possible",
        subject=subject,
        evidence=[
            cite(run, "First", f"a request fails on the closed connection from {local}"),
            cite(run["final"], "Last", f"{counted(run['count'], 'failure')}, all from that port"),
            *(cite(each, "Also", _who(each)) for each in group[1:MOST_FINDINGS]),
        ],
        why=why,
        ruled_out=["a silently dead connection: these requests fail at once"],
        start=run["time"],
        end=None if run["ongoing"] else run["last_time"],
        ongoing=run["ongoing"],
        facts={
            "duration_seconds": round(run["seconds"]),
            "failures": run["count"],
            "socket": run["socket"],
            "local_port": local.rpartition(":")[2],
            "nodes": nodes,
        },
        tags={"kubelet" if run["heartbeat"] else "api-client" if run["api"] else "other-client"},
        hosts=nodes,
        identity=identity_of(nodes),
        picture=Lanes(
            tuple(Span(_who(r), r["time"], r["last_time"], "failing", "fault") for r in group)
        )
        if run["time"]
        else None,
    )


def looks_at(tables: Tables) -> Iterable[pl.DataFrame | Missing]:
    return agent_logs(tables), *too_short(tables)


RULE = Rule("stuck-connection", detect, looks_at, reads=(failed_requests, agent_activity))
