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

from analyzer.rulekit import EVENTS, Detection, Limits, Missing, Rule, Tables, listed
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.inputs import PROBLEMS
from analyzer.schema.probes import SOCKETS
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.agents import LEAST_LOG_SECONDS, agent_logs, short_log_reason
from analyzer.signals.nodes.describe import group_by_start
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.requests import failed_requests

from .assessment import assess
from .cluster_activity import cluster_activity
from .connectivity import with_connectivity
from .missed_heartbeats import audit_signs, outage_signs
from .report import describe, worst_first
from .sockets import socket_signs
from .stacks import stack_signs
from .stall import group_into_stalls
from .tcp import tcp_settings
from .tcp_errors import gave_up_signs
from .timeouts import timeout_signs
from .zones import in_one_zone

_SOURCES = (outage_signs, audit_signs, timeout_signs, gave_up_signs, socket_signs, stack_signs)


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    signs = in_one_zone(tables, (sign for source in _SOURCES for sign in source(tables, limits)))
    assessed = list(
        filter(None, (assess(stall, tables, limits) for stall in group_into_stalls(signs)))
    )
    groups = [
        group
        for of_nodes in (True, False)
        for group in group_by_start(
            (each for each in assessed if each.stall.is_heartbeat == of_nodes),
            lambda each: each.start or each.end,
            limits["together_seconds"],
            worst_first,
        )
    ]
    groups.sort(key=lambda group: worst_first(group[0]))
    return with_connectivity([describe(group, tables) for group in groups], tables, limits)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if nodes := _silent_nodes_without_log(tables):
        yield Missing(f"no kubelet log of {listed(nodes)} for the time when it was NotReady")
    elif _has_unreadable_errors(tables):
        yield Missing("heartbeats failed, but the log is damaged where it says why")
    else:
        yield from (agent_logs(tables), heartbeats(tables), tables[EVENTS].filter(kind="Node"))
    yield tables[SOCKETS]
    # A profile does not say how long its goroutines have waited.
    yield tables[DUMPS].filter(~pl.col("form").is_in(["debug=1", "pprof"]))
    if reason := short_log_reason(tables):
        yield Missing(reason)


def _has_unreadable_errors(tables: Tables) -> bool:
    unknown = failed_requests(tables).filter("heartbeat", error="other")
    return unknown["path"].is_in(tables[PROBLEMS]["path"].implode()).any()


def _silent_nodes_without_log(tables: Tables) -> list[str]:
    """Return the nodes with an outage that may be a stall, and no kubelet log of its start."""
    silent = node_outages(tables).filter(
        pl.col("status").ne_missing("False"),
        pl.col("restart").is_null(),
        pl.col("ended_by").ne_missing("deletion"),
        pl.col("duration_seconds").fill_null(LEAST_LOG_SECONDS) >= LEAST_LOG_SECONDS,
    )
    logged = silent.join(agent_logs(tables).select("node", "time", "last_time"), on="node").filter(
        pl.col("start").is_between("time", "last_time").fill_null(True)
    )
    unlogged = silent.join(logged, on=["node", "start"], how="anti", nulls_equal=True)
    return sorted(set(unlogged["node"].fill_null("the node")))


RULE = Rule(
    "http-stall",
    detect,
    looks_at,
    reads=(node_outages, heartbeat_gaps, tcp_settings, cluster_activity),
)
