"""Find nodes' heartbeats, and the gaps in them, in the API server's audit log."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.signals.bursts import bursts
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables, signal

# A kubelet reports every 10 s, so a minute without a report is a real gap.
_SILENCE_SECONDS = 60
# Where leases are not audited, only the five-minute status updates are left: single records.
_LEAST_STEADY_COUNT = 3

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
    hits = tables[_AUDITED].with_columns(node=hosts(tables).column(pl.col("named")))
    return bursts(hits, gap_seconds=_SILENCE_SECONDS, by=["node"])


@signal(heartbeats)
def heartbeat_gaps(tables: Tables) -> pl.DataFrame:
    """Return the gaps in steady heartbeats. A row cites the one before, and `resumed` the next."""
    resumed = pl.struct("path", "line", "text", "context", "time").shift(-1).over("node")
    return (
        heartbeats(tables)
        .with_columns(resumed=resumed, last_time=pl.col("time").shift(-1).over("node"))
        .filter(pl.col("count") >= _LEAST_STEADY_COUNT, pl.col("last_time").is_not_null())
        .select("node", "address", "final", "resumed", "last_time")
        .unnest("final")
        .with_columns(seconds=(pl.col("last_time") - pl.col("time")).dt.total_milliseconds() / 1e3)
    )
