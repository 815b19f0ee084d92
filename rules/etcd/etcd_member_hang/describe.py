"""Describe a hang as a detection."""

from collections.abc import Iterator

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    span,
)
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.hangs import Hang, calls_during
from analyzer.signals.etcd.logs import is_ongoing
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.rollouts import rollouts, with_rollout

from . import server_log
from .route import Route, cite_proxy_restart, find_route

# With the default tcp_retries2 the kernel gives up after 925 s in theory, and 950 s as measured.
_TCP_GIVES_UP = (840, 1080)
_SOURCES = {"server": "API server", "audit": "audit log", "answer": "504s", "client": "clients"}


def describe_hang(hang: Hang, absence: Absence, tables: Tables, limits: Limits) -> Detection:
    """Return the detection for a hang on a member that is known."""
    member = absence.member
    ongoing = _is_ongoing(hang, absence, tables)
    brief = not ongoing and (hang.doubt or hang.seconds < limits["usual_in_rollout"])
    rollout = rollouts(tables).explains(hang.start, hang.end, operands=["etcd"]) if brief else None
    route = find_route(absence, tables)
    logged = list(server_log.cite_server_log(hang, tables))
    has_keepalive = any(each.label == "Keepalive" for each in logged)
    first, *others = cite_sources(absence, tables)
    quorum = "quorum held" if hang.quorum else "quorum unknown"
    severity: Severity = "low" if rollout else "high" if ongoing is False else "critical"
    return Detection(
        title=f"API hung {span(hang.seconds)} on lost etcd member {member.label}; {quorum}",
        severity=severity,
        confidence=_confidence(hang, absence),
        subject=subject(member),
        evidence=[
            first,
            *filter(None, [hang.quorum]),
            *([route.evidence] if route else []),
            *_cite_waiting(hang),
            *others,
            *logged,
            *(cite_proxy_restart(hang, tables) if route and route.kind == "proxy" else []),
            *cite_return(absence),
        ],
        why=_why(hang, absence, route, rollout),
        ruled_out=list(_ruled_out(hang, absence)),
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
            route.kind if route else server_log.client_version(hang, tables),
        },
        fix_evidence={"kubernetes-pr-58008": "present"} if has_keepalive else {},
        hosts=member.aliases,
        picture=_picture(hang, absence, tables),
    )


def describe_lead(hang: Hang) -> Detection:
    """Return the detection for a long wait with no lost member in sight."""
    what = "Calls to etcd waited" if hang.stuck else "API calls timed out"
    return Detection(
        title=f"{what}{_lasting(hang)}; an etcd member may be lost",
        severity="high",
        confidence="possible",
        subject=Subject("EtcdMember"),
        evidence=list(_cite_waiting(hang)),
        why="Nothing in the input shows the state of etcd's members. Lost quorum looks the same.",
        start=hang.start,
        end=hang.end,
        facts={"member": None, "duration_seconds": round(hang.seconds), "quorum": "unknown"},
    )


def _confidence(hang: Hang, absence: Absence) -> Confidence:
    if hang.doubt:
        return "possible"
    on_that_member = absence.start and absence.is_seen_by_client
    at_the_server = hang.outage and hang.outage.is_seen_by_server
    return "confirmed" if hang.quorum and on_that_member and at_the_server else "probable"


def _cite_waiting(hang: Hang) -> Iterator[Evidence]:
    if hang.outage:
        seen_by = ", ".join(sorted(_SOURCES[each] for each in hang.outage.sources))
        yield cite(hang.outage.row, "API", f"calls timed out{_lasting(hang)} ({seen_by})")
    if hang.stuck:
        yield hang.stuck.evidence


def _lasting(hang: Hang) -> str:
    return f" for {span(hang.seconds)}" if hang.seconds >= 1 else ""


def _is_ongoing(hang: Hang, absence: Absence, tables: Tables) -> bool | None:
    if absence.returned:
        return False
    if hang.outage is None or hang.end is None:
        return None
    return is_ongoing(tables, calls_during(hang, tables)["stream"].unique(), hang.end)


def _why(hang: Hang, absence: Absence, route: Route | None, rollout: str | None) -> str:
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
    return with_rollout(why, rollout, ended=True)


def _ruled_out(hang: Hang, absence: Absence) -> Iterator[str]:
    if absence.is_abrupt:
        yield "A clean stop: the connections were not closed or refused"
    if hang.quorum:
        yield "A loss of quorum: the others kept it"


def _picture(hang: Hang, absence: Absence, tables: Tables) -> Lanes | None:
    if not (hang.start and hang.end):
        return None
    spans = [Span("API", hang.start, hang.end, "calls time out", "waiting")]
    if absence.start and absence.end:
        # If nobody saw the member go, it was gone by the time that calls began to hang.
        since = absence.onset or min(absence.start, hang.start)
        spans.insert(0, Span(absence.member.label, since, absence.end, "missing", "fault"))
    return lanes(tables, spans, min(hang.start, absence.start or hang.start), hang.end)
