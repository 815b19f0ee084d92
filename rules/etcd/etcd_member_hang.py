"""The API kept waiting on an etcd member that had vanished, although the others had quorum.

A host that loses power or its network sends no FIN and no RST. The other members notice within
five seconds and carry on, but an API server's etcd client can go on sending into the dead
connection until the kernel gives up, about 15 minutes later. A client with keepalive moves on
within 40 seconds, if it has another endpoint to move to. What matters is the client inside the API
server: upgrading or restoring etcd changes nothing.

Evidence: a member that stopped answering, and API calls that kept failing from about then for
longer than a failover takes. The member shows in its peers' logs (text or JSON), in the dial and
read errors of any client, in the etcd operator's health checks, in `etcdctl`, or as sockets that
get no acknowledgement. The calls show in the API server's timeouts and traces, in its audit log, in
the errors of kubelets and operators, or as old calls in its goroutine dump. Quorum is reported as
intact only on positive evidence: an election, a health check that passed, or a survivor that kept
its leader. Failing calls with no member in sight are at most `possible`.

Look-alikes: a failover that worked, with errors for under a minute at the loss and a few more at
the return (`etcd-member-lost`). A member that was stopped, whose host refuses connections. Lost
quorum (`etcd-quorum-lost`). The member that was cut off, whose own log accuses all the others.
Watches and keepalives, which are old by design. Health checks and start-up errors in the audit log.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import polars as pl

from analyzer.rulekit import (
    ACTIVITY,
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Missing,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    cite_first,
    span,
)
from analyzer.schema.logs import Message
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.table import Row
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.coverage import (
    excerpts,
    has_peer_logs,
    is_ongoing,
    logs,
    logs_of,
    members_logging,
    unseen_outage,
    usable_logs,
)
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.hangs import READS, Hang, hangs
from analyzer.signals.etcd.members import ETCD_SERVERS, endpoint_hosts, member_list
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT, api_outages, failed_calls
from analyzer.signals.etcd.quorum_losses import quorum_losses
from analyzer.signals.etcd.stuck_calls import dumps_of_clients
from analyzer.signals.etcd.unreachable_reports import unreachable_reports
from analyzer.signals.rollouts import rollouts, with_rollout

# With the default tcp_retries2 the kernel gives up after 925 s in theory, and 950 s as measured.
_TCP_GIVES_UP = (840, 1080)
_RESTART = timedelta(seconds=90)
_SOURCES = {
    "server": "API server",
    "audit": "audit log",
    "answer": "504s",
    "client": "clients",
}

_PROXY_STARTED = Message(
    "etcd-proxy-started",
    ("listening for grpc-proxy client requests on ", "listening for gRPC proxy client requests"),
    fields={"port": r'(?:requests on |"address":")[^\s"]*:(\d+)'},
)
# etcd's client port, and the default of its gRPC proxy. OpenShift runs one on another for metrics.
_PROXY_PORTS = ("2379", "23790")
_PROXY_PROGRAMS = "haproxy|nginx|envoy"
# The `target` of these lines names the client, and not the member that failed.
_CALL_TIMED_OUT = Message(
    "etcd-call-timed-out", ("retrying of unary invoker failed",), where="DeadlineExceeded"
)
_KEEPALIVE = Message(
    "etcd-keepalive-fired",
    ("keepalive ping failed to receive ACK",),
    where="etcd|apiserver received an error|unable to sync kubernetes service",
)
_SERVING = Message("apiserver-serving", ("Serving securely on ",))


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    found = False
    for hang in hangs(tables, limits["failover"]):
        if hang.absence:
            found = True
            yield _on_a_member(hang, hang.absence, tables, limits)
        elif _is_worth_a_lead(hang, tables, limits):
            found = True
            yield _without_a_member(hang)
    if not found and (outage := _outage_in_excerpt(tables)):
        yield _without_a_member(Hang(None, outage, None))


def _on_a_member(hang: Hang, absence: Absence, tables: Tables, limits: Limits) -> Detection:
    member = absence.member
    ongoing = _is_ongoing(hang, absence, tables)
    brief = not ongoing and (hang.doubt or hang.seconds < limits["usual_in_rollout"])
    planned = rollouts(tables).explains(hang.start, hang.end, operands=["etcd"]) if brief else None
    route = _route(absence, tables)
    keepalive = _in_the_server(_KEEPALIVE, "Keepalive", "it dropped a connection", hang, tables)
    first, *others = cite_sources(absence, tables)
    quorum = "quorum held" if hang.quorum else "quorum unknown"
    severity: Severity = "low" if planned else "high" if ongoing is False else "critical"
    return Detection(
        title=f"API hung {span(hang.seconds)} on lost etcd member {member.label}; {quorum}",
        severity=severity,
        confidence=_confidence(hang, absence),
        subject=subject(member),
        evidence=[
            first,
            *filter(None, [hang.quorum]),
            *([route.evidence] if route else []),
            *_waiting(hang),
            *others,
            *_in_the_server(
                _CALL_TIMED_OUT, "Storage", "its calls to etcd timed out", hang, tables
            ),
            *keepalive,
            *_restart(hang, tables),
            *(_proxy_restart(hang, tables) if route else []),
            *cite_return(absence),
        ],
        why=_why(hang, absence, route, planned),
        ruled_out=_ruled_out(hang, absence),
        start=hang.start,
        end=hang.end,
        ongoing=ongoing,
        facts={
            "member": member.fact,
            "duration_seconds": round(hang.seconds),
            "manner": absence.manner,
            "quorum": "intact" if hang.quorum else "unknown",
            "member_address": member.address,
            "endpoints": member_list(tables).endpoints,
        },
        tags={
            *([] if absence.returned or absence.removed else ["still-away"]),
            *(["quorum"] if hang.quorum else []),
            *([route.kind] if route else _clients(hang, tables)),
        },
        fix_evidence={"kubernetes-pr-58008": "present"} if keepalive else {},
        hosts=member.aliases,
        picture=_picture(hang, absence, tables),
    )


def _confidence(hang: Hang, absence: Absence) -> Confidence:
    if hang.doubt:
        return "possible"
    on_that_member = absence.start and {"client", "socket"} & set(absence.sources)
    at_the_server = hang.outage and {"server", "audit"} & set(hang.outage["sources"])
    return "confirmed" if hang.quorum and on_that_member and at_the_server else "probable"


def _waiting(hang: Hang) -> Iterator[Evidence]:
    if hang.outage:
        seen_by = ", ".join(sorted({_SOURCES[each] for each in hang.outage["sources"]}))
        yield cite(hang.outage, "API", f"calls timed out{_lasting(hang)} ({seen_by})")
    if hang.stuck:
        yield hang.stuck.evidence


def _lasting(hang: Hang) -> str:
    return f" for {span(hang.seconds)}" if hang.seconds >= 1 else ""


def _calls(hang: Hang, tables: Tables) -> pl.DataFrame:
    return failed_calls(tables).filter(pl.col("time").is_between(hang.start, hang.end))


def _is_ongoing(hang: Hang, absence: Absence, tables: Tables) -> bool | None:
    if absence.returned:
        return False
    if hang.outage is None or hang.end is None:
        return None
    return is_ongoing(tables, _calls(hang, tables)["stream"].unique(), hang.end)


@dataclass(frozen=True)
class Route:
    """A way of reaching etcd that leaves the API server's own client no means to fail over."""

    kind: Literal["one-endpoint", "proxy"]
    evidence: Evidence


def _route(absence: Absence, tables: Tables) -> Route | None:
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
    proxies = tables[_PROXY_STARTED].filter(pl.col("port").is_in(ports))
    if not proxies.is_empty():
        note = "the API server reaches etcd through etcd's gRPC proxy"
        return Route("proxy", cite(proxies.row(0, named=True), "Proxy", note, inferred=not hosts))
    if hosts and all(map(member_list(tables).is_outsider, hosts)):
        note = f"the only etcd endpoint, {endpoints[0][0]}, is no member: a proxy or load balancer"
        return Route("proxy", cite(flags.row(0, named=True), "Proxy", note, inferred=True))
    return None


def _proxy_restart(hang: Hang, tables: Tables) -> list[Evidence]:
    if hang.end is None:
        return []
    starts = tables[_PROXY_STARTED].filter((pl.col("time") - hang.end).abs() <= _RESTART)
    return cite_first(starts, "Restart", "the timeouts ended when the proxy restarted")


def _clients(hang: Hang, tables: Tables) -> list[str]:
    """The generation of etcd client, which selects the fixes."""
    logged = hang.outage and _calls(hang, tables)["text"].str.contains("or misconfigured").any()
    return ["v2-client" if logged or (hang.stuck and hang.stuck.v2) else "v3-client"]


def _server_lines(message: Message, hang: Hang, tables: Tables) -> pl.DataFrame:
    if hang.outage is None or tables[message].is_empty():
        return tables[message].clear()
    servers = _calls(hang, tables).filter(source="server")["stream"].drop_nulls().unique()
    return tables[message].filter(pl.col("stream").is_in(servers.to_list()))


def _in_the_server(
    message: Message, label: str, note: str, hang: Hang, tables: Tables
) -> list[Evidence]:
    lines = _server_lines(message, hang, tables)
    if lines.height:
        lines = lines.filter(pl.col("time").is_between(hang.start, hang.end))
    return cite_first(lines, label, note)


def _restart(hang: Hang, tables: Tables) -> Iterator[Evidence]:
    if hang.end:
        soon_after = pl.col("time").is_between(hang.end, hang.end + _RESTART)
        started = _server_lines(_SERVING, hang, tables).filter(soon_after)
        yield from cite_first(
            started, "Restart", "the timeouts ended when the API server restarted"
        )


def _why(hang: Hang, absence: Absence, route: Route | None, planned: str | None) -> str:
    if route and route.kind == "proxy":
        why = (
            "A proxy kept its dead connection to the member. The API server's own connection, to"
            " the proxy, stayed alive, so its keepalive could not help."
        )
    elif route:
        why = "The API server was given no other member, so it had nowhere to fail over to."
    elif absence.manner == "frozen":
        why = "Its host keeps connections open, so the etcd client waited instead of failing over."
    elif hang.stuck and not hang.stuck.connected:
        why = "The etcd client gave up on the member, but connected to no other."
    else:
        why = "A lost host closes no connection, and the etcd client did not move on within 40 s."
    if _TCP_GIVES_UP[0] <= hang.seconds <= _TCP_GIVES_UP[1]:
        why += " The length fits TCP giving up."
    if hang.doubt:
        why += f" In doubt: {hang.doubt}."
    return with_rollout(why, planned, ended=True)


def _ruled_out(hang: Hang, absence: Absence) -> list[str]:
    return [
        *(
            ["A clean stop: the connections were not closed or refused"]
            if absence.is_abrupt
            else []
        ),
        *(["A loss of quorum: the others kept it"] if hang.quorum else []),
    ]


def _picture(hang: Hang, absence: Absence, tables: Tables) -> Lanes | None:
    if not (hang.start and hang.end):
        return None
    spans = [Span("API", hang.start, hang.end, "calls time out", "waiting")]
    if absence.start and absence.end:
        # If nobody saw the member go, it was gone by the time that calls began to hang.
        since = absence.onset or min(absence.start, hang.start)
        spans.insert(0, Span(absence.member.label, since, absence.end, "missing", "fault"))
    return lanes(tables, spans, min(hang.start, absence.start or hang.start), hang.end)


def _is_worth_a_lead(hang: Hang, tables: Tables, limits: Limits) -> bool:
    """Timeouts have many causes, so they must be long, and nothing may speak for the members."""
    is_long = hang.seconds >= limits["unexplained"]
    if hang.outage and not hang.stuck and not (is_long and _was_at_the_server(hang.outage)):
        return False
    watched = members_logging(tables, hang.start) if hang.start else logs_of(tables, "etcd").height
    checked = tables[ETCD_MEMBERS].drop_nulls("healthy")
    # A member that was stopped meanwhile explains the timeouts in another way.
    middle = hang.start + (hang.end - hang.start) / 2 if hang.start and hang.end else None
    stopped = any(x.manner == "stopped" and x.overlaps(middle, middle) for x in absences(tables))
    return not (watched or checked.height or stopped)


def _outage_in_excerpt(tables: Tables) -> Row | None:
    """Return the timeouts that an excerpt ends with, if nothing shows the state of the members."""
    if unreachable_reports(tables) or quorum_losses(tables) or tables[ETCD_MEMBERS].height:
        return None
    in_excerpt = excerpts(tables, failed_calls(tables))
    for outage in api_outages(tables).sort("seconds", "time", descending=True).to_dicts():
        is_cut_short = is_ongoing(tables, [outage["stream"]], outage["last_time"])
        if outage["stream"] in in_excerpt and is_cut_short and _was_at_the_server(outage):
            return outage
    return None


def _was_at_the_server(outage: Row) -> bool:
    """Return True if the API server itself timed out, with no answer from etcd."""
    return not outage["from_etcd"] and not {"server", "audit"}.isdisjoint(outage["sources"])


def _without_a_member(hang: Hang) -> Detection:
    what = "Calls to etcd waited" if hang.stuck else "API calls timed out"
    return Detection(
        title=f"{what}{_lasting(hang)}; an etcd member may be lost",
        severity="high",
        confidence="possible",
        subject=Subject("EtcdMember"),
        evidence=list(_waiting(hang)),
        why="Nothing in the input shows the state of etcd's members. Lost quorum looks the same.",
        start=hang.start,
        end=hang.end,
        facts={"member": None, "duration_seconds": round(hang.seconds), "quorum": "unknown"},
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if unseen_outage(tables):
        yield Missing("API calls timed out, and no etcd log covers that time")
        return
    if any(loss.confidence == "possible" for loss in quorum_losses(tables)):
        yield Missing("the input cannot tell one lost member from lost quorum")
        return
    servers = {
        stream: log
        for stream, log in logs(tables).items()
        if log.component in ("kube-apiserver", "audit") and log.end - log.start > REQUEST_TIMEOUT
    }
    losses = [each.start for each in absences(tables) if each.is_abrupt and each.start]
    for loss in losses:
        if not any(log.start <= loss + REQUEST_TIMEOUT <= log.end for log in servers.values()):
            yield Missing("no API server log covers the minute after a member was lost")
            return
    yield tables[ACTIVITY].filter(pl.col("stream").is_in(list(servers)))
    yield dumps_of_clients(tables)
    # Members that were all there rule it out too.
    if has_peer_logs(tables) and not unreachable_reports(tables):
        yield usable_logs(tables)


RULE = Rule(
    "etcd-member-hang",
    detect,
    looks_at,
    reads=(*READS, usable_logs, rollouts, _PROXY_STARTED, _CALL_TIMED_OUT, _KEEPALIVE, _SERVING),
)
