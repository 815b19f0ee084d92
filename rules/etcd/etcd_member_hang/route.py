"""Find out whether the API server reaches etcd through a proxy, or has only one endpoint."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from analyzer.rulekit import Evidence, Message, Tables, cite, cite_first
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.hangs import Hang
from analyzer.signals.etcd.membership import ETCD_SERVERS, endpoint_hosts, member_list

from .server_log import RESTART_TAKES

PROXY_STARTED = Message(
    "etcd-proxy-started",
    ("listening for grpc-proxy client requests on ", "listening for gRPC proxy client requests"),
    fields={"port": r'(?:requests on |"address":")[^\s"]*:(\d+)'},
)
# etcd's client port, and the default of its gRPC proxy. OpenShift runs one on another for metrics.
_PROXY_PORTS = ("2379", "23790")
_PROXY_PROGRAMS = "haproxy|nginx|envoy"


@dataclass(frozen=True)
class Route:
    """A way of reaching etcd that leaves the API server's own client no means to fail over."""

    kind: Literal["one-endpoint", "proxy"]
    evidence: Evidence


def find_route(absence: Absence, tables: Tables) -> Route | None:
    """Return how the API servers reach etcd, unless any of them is given several members."""
    for report in absence.reports:
        if re.match(_PROXY_PROGRAMS, process := report.row.get("process") or ""):
            return Route("proxy", cite(report.row, "Proxy", f"{process} holds the dead connection"))
    flags = tables[ETCD_SERVERS]
    endpoints = [endpoint_hosts(urls) for urls in flags["endpoints"]]
    if any(len(hosts) != 1 for hosts in endpoints):
        return None
    hosts = {host for (host,) in endpoints}
    if hosts and hosts <= {*absence.member.aliases}:
        note = "it is this API server's only etcd endpoint"
        return Route("one-endpoint", *cite_first(flags, "Endpoint", note))
    ports = re.findall(r":(\d+)/?$", "\n".join(flags["endpoints"]), re.MULTILINE) or _PROXY_PORTS
    proxies = tables[PROXY_STARTED].filter(pl.col("port").is_in(ports))
    if not proxies.is_empty():
        note = "the API server reaches etcd through etcd's gRPC proxy"
        return Route("proxy", cite(proxies.row(0, named=True), "Proxy", note, inferred=not hosts))
    if hosts and all(map(member_list(tables).is_outsider, hosts)):
        note = f"the only etcd endpoint, {endpoints[0][0]}, is no member: a proxy or load balancer"
        return Route("proxy", cite(flags.row(0, named=True), "Proxy", note, inferred=True))
    return None


def cite_proxy_restart(hang: Hang, tables: Tables) -> list[Evidence]:
    """Cite a start of the proxy at the end of the hang."""
    if hang.end is None:
        return []
    starts = tables[PROXY_STARTED].filter((pl.col("time") - hang.end).abs() <= RESTART_TAKES)
    return cite_first(starts, "Restart", "the timeouts ended when the proxy restarted")
