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

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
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
from analyzer.signals.etcd.coverage import is_ongoing, logs_of, members_logging
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.hangs import READS, Hang, hangs
from analyzer.signals.etcd.outages import failed_calls
from analyzer.signals.etcd.stuck_calls import dumps_of_clients
from analyzer.signals.rollouts import rollouts

from .._crowd import first_few
from .._planned import ended_during

# With the default tcp_retries2 the kernel gives up after 925 s in theory, and 950 s as measured.
_TCP_GIVES_UP = (840, 1080)
_RESTART = timedelta(seconds=90)
_SOURCES = {
    "server": "API server",
    "audit": "audit log",
    "answer": "504s",
    "client": "clients",
}

_ENDPOINTS = Message(
    "apiserver-etcd-servers",
    ("FLAG: --etcd-servers=",),
    fields={"endpoints": r'--etcd-servers=\\?"?\[([^\]]*)'},
)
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


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    def describe(hang: Hang) -> Detection:
        if hang.absence:
            return _on_a_member(hang, hang.absence, tables, limits)
        return _without_a_member(hang)

    found = hangs(tables, limits["failover"])
    worthy = [hang for hang in found if hang.absence or _is_worth_a_lead(hang, tables, limits)]
    return first_few(worthy, describe)


def _on_a_member(hang: Hang, absence: Absence, tables: Tables, limits: Limits) -> Detection:
    member = absence.member
    ongoing = _is_ongoing(hang, absence, tables)
    brief = not ongoing and (hang.doubt or hang.seconds < limits["usual_in_rollout"])
    planned = rollouts(tables).explains(hang.start, hang.end, operands=["etcd"]) if brief else None
    only_endpoint = _only_endpoint(absence, tables)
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
            *_waiting(hang),
            *(
                cite(row, "Endpoint", "it is this API server's only etcd endpoint")
                for row in only_endpoint
            ),
            *others,
            *_in_the_server(
                _CALL_TIMED_OUT, "Storage", "its calls to etcd timed out", hang, tables
            ),
            *keepalive,
            *_restart(hang, tables),
            *cite_return(absence),
        ],
        why=_why(hang, absence, bool(only_endpoint), planned),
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
        },
        tags={
            "member",
            *(["quorum"] if hang.quorum else []),
            *(["one-endpoint"] if only_endpoint else _clients(hang, tables)),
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
        yield cite(hang.outage, "API", f"calls timed out for {span(hang.seconds)} ({seen_by})")
    if hang.stuck:
        yield hang.stuck.evidence


def _calls(hang: Hang, tables: Tables) -> pl.DataFrame:
    return failed_calls(tables).filter(pl.col("time").is_between(hang.start, hang.end))


def _is_ongoing(hang: Hang, absence: Absence, tables: Tables) -> bool | None:
    if absence.returned:
        return False
    if hang.outage is None or hang.end is None:
        return None
    return is_ongoing(tables, _calls(hang, tables)["stream"].unique(), hang.end)


def _only_endpoint(absence: Absence, tables: Tables) -> list[Row]:
    """The flag that shows it, if no API server in the case had a second endpoint."""
    flags: list[Row] = [*tables[_ENDPOINTS].to_dicts()]
    hosts = [f"//{alias}:" for alias in absence.member.aliases]
    alone = all(
        "," not in (urls := row["endpoints"] or "") and any(host in urls for host in hosts)
        for row in flags
    )
    return flags[:1] if alone else []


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


def _why(hang: Hang, absence: Absence, only_endpoint: bool, planned: str | None) -> str:
    if only_endpoint:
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
    return ended_during(why, planned)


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
        spans.insert(0, Span(absence.member.label, absence.start, absence.end, "missing", "fault"))
    return lanes(tables, spans, min(hang.start, absence.start or hang.start), hang.end)


def _is_worth_a_lead(hang: Hang, tables: Tables, limits: Limits) -> bool:
    """Timeouts have many causes, so they must be long, and nothing may speak for the members."""
    if hang.outage and not hang.stuck:
        at_the_server = {"server", "audit"} & set(hang.outage["sources"])
        if hang.outage["from_etcd"] or not at_the_server or hang.seconds < limits["unexplained"]:
            return False
    watched = members_logging(tables, hang.start) if hang.start else logs_of(tables, "etcd").height
    checked = tables[ETCD_MEMBERS].drop_nulls("healthy")
    stopped = any(
        each.manner == "stopped" and each.overlaps(hang.start, hang.end)
        for each in absences(tables)
    )
    return not (watched or checked.height or stopped)


def _without_a_member(hang: Hang) -> Detection:
    what = "Calls to etcd waited" if hang.stuck else "API calls timed out"
    return Detection(
        title=f"{what} for {span(hang.seconds)}; an etcd member may be lost",
        severity="high",
        confidence="possible",
        subject=Subject("EtcdMember"),
        evidence=list(_waiting(hang)),
        why="Nothing in the input shows the state of etcd's members. Lost quorum looks the same.",
        start=hang.start,
        end=hang.end,
        facts={"member": None, "duration_seconds": round(hang.seconds), "quorum": "unknown"},
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame]:
    yield (servers := logs_of(tables, "kube-apiserver", "audit"))
    yield dumps_of_clients(tables)
    if failed_calls(tables).height:
        yield failed_calls(tables)
    # With none of those, members that were all there still rule it out.
    if servers.is_empty() and not absences(tables):
        yield logs_of(tables, "etcd")


RULE = Rule(
    "etcd-member-hang",
    detect,
    looks_at,
    reads=(*READS, rollouts, _ENDPOINTS, _CALL_TIMED_OUT, _KEEPALIVE, _SERVING),
)
