"""Find nodes' heartbeats, and the gaps in them, in the API server's audit log."""

from datetime import timedelta
from itertools import pairwise
from operator import itemgetter

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.episodes import bursts
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.groups import by_node
from analyzer.signals.nodes.starts import starts
from analyzer.tables import Tables, signal

# A kubelet reports every 10 s, so a minute without a report is a real gap.
_SILENCE_SECONDS = 60
# Where leases are not audited, only the five-minute status updates are left: single records.
_LEAST_STEADY_COUNT = 3
# A kubelet that has started registers, or sends a heartbeat, within this time of its first line.
_START_UP = timedelta(seconds=10)

_AUDITED = Message(
    "audited-heartbeat",
    ("/namespaces/kube-node-lease/leases/", '"requestURI":"/api/v1/nodes/'),
    where=r'"requestURI":"[^"]*(?:node-lease/leases/[^"/]+|/nodes/[^"/]+/status[^"]*)",'
    r'"verb":"(?:update|patch)".*(?:"username":"system:node:|"userAgent":"kubelet/)',
    fields={
        "named": r'"requestURI":"[^"]*?/(?:leases|nodes)/([\w.-]+)',
        "address": r'"sourceIPs":\["([^"]+)"',
    },
    most_rows=50_000,
)


@signal(_AUDITED)
def heartbeats(tables: Tables) -> pl.DataFrame:
    """Return the periods in which each node's heartbeats arrived, whatever the server answered."""
    if (hits := tables[_AUDITED]).is_empty():
        return hits
    hits = hits.with_columns(node=hosts(tables).column(pl.col("named")))
    return bursts(hits, gap_seconds=_SILENCE_SECONDS, by=["node"])


@signal(heartbeats, starts)
def heartbeat_gaps(tables: Tables) -> list[Row]:
    """Return the gaps in steady heartbeats.

    A row cites the heartbeat before its gap, and `resumed` is the one after. `restart` is
    the last start of the node's kubelet or host during the gap, or None.
    """
    started, gaps = by_node(starts(tables)), []
    for node, periods in by_node(heartbeats(tables)).items():
        for before, after in pairwise(periods):
            if before["count"] < _LEAST_STEADY_COUNT:
                continue
            start, end = before["final"]["time"], after["time"]
            dated = (each for each in reversed(started[node]) if each["time"])
            restart = next((x for x in dated if start < x["time"] <= end + _START_UP), None)
            gap = {"last_time": end, "seconds": (end - start).total_seconds(), "restart": restart}
            gaps.append({**before, **before["final"], **gap, "resumed": after})
    return sorted(gaps, key=itemgetter("last_time"))
