"""A client sat on a silently dead connection until TCP gave up, or sits there still.

When a load balancer or a firewall drops a connection with no FIN or RST, the client's kernel
retransmits for about 15 minutes (`net.ipv4.tcp_retries2=15`) before it reports an error. A request
with no timeout waits that long. Over HTTP/2 a timeout does not help, since the next request takes
the same connection. A kubelet in this state misses its heartbeats, and its node is NotReady until
the connection is replaced.

Evidence: an established socket whose retransmissions have gone unanswered for minutes; a goroutine
that has waited minutes for a reply; `read: connection timed out` on a heartbeat that had no
deadline; nothing but timeouts for as long as the kernel retries. Each can be enough alone, and two
confirm it if one comes from the kernel. Other timeouts, even a few at the end of an excerpt, make
it only possible, unless the API is seen to work meanwhile. So does a NotReady period, or a gap in
the audit log, that is as long as the kernel retries. That length follows `tcp_retries2` where the
input shows it. A short outage of a PodNetworkConnectivityCheck where the client's errors begin
makes it probable; a long outage alone is a lead.

Look-alikes: a reboot or a stopped kubelet (a new process or boot id); an API server that is down or
hung for everyone (refusals, answers that are errors, or heartbeats that do reach the audit log); a
lost route (new connections fail too); a status loop that waits for its cloud or runtime instead; a
connection that the HTTP/2 health check or the kubelet replaced within a minute; a closed connection
that is reused (`stuck-connection`); watches and idle connections, which are old by design;
connections to etcd (`etcd-member-hang`).
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, listed
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.inputs import PROBLEMS
from analyzer.schema.probes import SOCKETS
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.agents import LEAST_LOG_SECONDS, agent_logs, short_log_reason
from analyzer.signals.nodes.groups import by_node
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.node_objects import node_events
from analyzer.signals.nodes.requests import failed_heartbeats

from .assessment import assess
from .connectivity import with_connectivity
from .look_alikes import cluster_activity
from .report import describe, group_simultaneous
from .sources import find_signs
from .stall import group_into_stalls
from .tcp import tcp_settings
from .zones import in_one_zone


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    signs = in_one_zone(find_signs(tables, limits), tables)
    suspected = group_into_stalls(signs)
    assessed = [each for stall in suspected if (each := assess(stall, tables, limits))]
    detections = [describe(group, tables) for group in group_simultaneous(assessed, limits)]
    return with_connectivity(detections, tables, limits)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if nodes := _silent_nodes_without_log(tables):
        yield Missing(f"no kubelet log of {listed(nodes)} for the time when it was NotReady")
    elif _has_unreadable_errors(tables):
        yield Missing("heartbeats failed, but the log is damaged where it says why")
    else:
        yield from (agent_logs(tables), heartbeats(tables), node_events(tables))
    yield tables[SOCKETS]
    # A profile does not say how long its goroutines have waited.
    yield tables.where(DUMPS, ~pl.col("form").is_in(["debug=1", "pprof"]))
    if reason := short_log_reason(tables):
        yield Missing(reason)


def _silent_nodes_without_log(tables: Tables) -> list[str]:
    """Return the nodes with an outage that may be a stall, and no kubelet log of its start."""
    logs, nodes = by_node(agent_logs(tables)), set()
    for outage in node_outages(tables).iter_rows(named=True):
        node, start, seconds = outage["node"], outage["start"], outage["duration_seconds"]
        has_cause = outage["status"] == "False" or outage["ended_by"] == "deletion"
        is_brief = seconds is not None and seconds < LEAST_LOG_SECONDS
        is_logged = any(not start or x["time"] <= start <= x["last_time"] for x in logs[node])
        if not (has_cause or outage["restart"] or is_brief or (node and is_logged)):
            nodes.add(node or "the node")
    return sorted(nodes)


def _has_unreadable_errors(tables: Tables) -> bool:
    """Return True if a heartbeat failed with an unknown error, in a file that is damaged."""
    damaged = set(tables[PROBLEMS]["path"])
    failures = failed_heartbeats(tables)["path", "error"].iter_rows() if damaged else ()
    return any(error == "other" and path in damaged for path, error in failures)


RULE = Rule(
    "http-stall",
    detect,
    looks_at,
    reads=(node_outages, heartbeat_gaps, tcp_settings, cluster_activity),
)
