"""Turn assessed stalls into a detection: its title, evidence, tags and picture."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    CONFIDENCES,
    MOST_CITED,
    NODES,
    Detection,
    Evidence,
    FixStatus,
    Lanes,
    Span,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.signals.nodes.describe import identity_of, with_other_nodes

from .assessment import Assessment
from .sign import Kind

_READING_ORDER: tuple[Kind, ...] = (
    "not-ready",
    "socket",
    "stack",
    "timeouts",
    "gave-up",
    "audit-gap",
)


def worst_first(assessment: Assessment) -> tuple[int, bool, float, str]:
    certainty = CONFIDENCES.index(assessment.confidence)
    return (
        -certainty,
        not assessment.stall.is_heartbeat,
        -(assessment.seconds or 0),
        _who(assessment),
    )


def describe(group: list[Assessment], tables: Tables) -> Detection:
    """Describe stalls that began together. The first is the worst."""
    worst, stall = group[0], group[0].stall
    nodes = sorted({each.stall.node for each in group if each.stall.node})
    if stall.is_heartbeat:
        subject = Subject("Node", stall.node, node=stall.node)
    else:
        subject = Subject("Process", stall.first("client"), stall.first("namespace"), stall.node)
    others = [
        replace(_evidence(each)[0], label="Also", note=f"{_who(each)}, {_length(each)}")
        for each in group[1:MOST_CITED]
    ]
    return Detection(
        title=_title(worst, len(nodes)),
        severity="high" if stall.is_heartbeat else "medium",
        confidence=worst.confidence,
        subject=subject,
        evidence=[*_evidence(worst), *others],
        why=_why(worst, nodes),
        ruled_out=["a reboot or a kubelet restart: one process throughout"] if worst.alive else [],
        start=worst.start,
        end=worst.end,
        ongoing=stall.ongoing,
        facts={
            "duration_seconds": worst.seconds and round(worst.seconds),
            "duration_from": worst.basis,
            "client": stall.first("client"),
            "server": stall.first("server"),
            "nodes": nodes,
            "tcp_retries2": worst.tcp_timeout.retries if worst.tcp_timeout.row else None,
            "signs": sorted(stall.kinds()),
        },
        tags=set(_tags(worst, tables)),
        fix_evidence=_fix_evidence(worst),
        hosts=nodes,
        identity=identity_of(nodes),
        picture=Lanes(
            tuple(bar for each in group for bar in _bars(each)),
            ruler=(worst.tcp_timeout.seconds, f"TCP gives up: {span(worst.tcp_timeout.seconds)}"),
        ),
    )


def _who(assessment: Assessment) -> str:
    stall = assessment.stall
    if stall.is_heartbeat:
        return stall.node or "A node"
    host = stall.node or stall.first("address")
    return (stall.first("client") or "A client") + (f" on {host}" if host else "")


def _length(assessment: Assessment) -> str:
    if assessment.seconds is None:
        return "an unknown time"
    if assessment.basis == "tcp_retries2":
        return f"about {span(assessment.seconds)}"
    is_least = assessment.basis in ("socket", "stack") or assessment.stall.is_cut_short
    return ("at least " if is_least else "") + span(assessment.seconds)


def _title(assessment: Assessment, nodes: int) -> str:
    who, length, stall = _who(assessment), _length(assessment), assessment.stall
    sure = assessment.confidence != "possible"
    if not stall.is_heartbeat:
        peer = stall.first("server") or ("the API" if stall.first("to_api") else "its server")
        if assessment.seconds is None and stall.ongoing is False:
            return f"{who} waited on a connection to {peer} until TCP gave up"
        waited = "has waited" if stall.ongoing else "waited"
        return f"{who} {waited} {length} on a {'dead' if sure else 'silent'} connection to {peer}"
    who = with_other_nodes(who, nodes)
    if assessment.seconds is None and stall.ongoing is False and "gave-up" in stall.kinds():
        return f"{who} sent a heartbeat on a connection that TCP then gave up"
    if sure:
        return f"{who} sent heartbeats into a dead connection for {length}"
    if stall.ongoing is False and not any(sign.restarted for sign in stall.signs):
        return f"{who} stopped reporting for {length}, then recovered"
    return f"{who} got no reply to heartbeats for {length}"


def _evidence(assessment: Assessment) -> list[Evidence]:
    """Return one line for each kind of sign, then the rest. An outage's end follows its start."""
    signs = list(filter(None, map(assessment.stall.best, _READING_ORDER)))
    shown = [
        item for sign in signs for item in sign.evidence[: None if sign.kind == "not-ready" else 1]
    ]
    rest = [item for sign in signs for item in sign.evidence if item not in shown]
    if assessment.alive:
        shown.append(assessment.alive)
    timeout = assessment.tcp_timeout
    if setting := timeout.row:
        note = f"tcp_retries2={timeout.retries} allows {span(timeout.seconds)}"
        shown.append(cite(setting, "Kernel", note))
    return shown + rest


def _why(assessment: Assessment, nodes: list[str]) -> str:
    limit, kinds = span(assessment.tcp_timeout.seconds), assessment.stall.kinds()
    if assessment.confidence != "possible":
        why = f"The connection was dropped with no FIN or RST; TCP retries for {limit}."
        if "timeouts" in kinds:
            why += " Each request timed out and the next reused it: no health check was at work."
    elif kinds <= {"not-ready", "audit-gap"}:
        why = f"The length fits a connection dropped with no FIN or RST: TCP retries for {limit}."
        if assessment.alive:
            why += " So does a kubelet that waits for its cloud or runtime; a dump would tell."
        else:
            why += " A kubelet that was stopped for as long looks the same; its log would tell."
    elif "gave-up" in kinds:
        why = "The peer stopped answering without closing. The log does not show for how long."
    else:
        why = "This fits a connection dropped with no FIN or RST, and also a server that hangs."
    if assessment.stall.is_cut_short:
        why += f" The log ends too soon to tell: {limit} of it, or `ss`, would show which."
    if error := max(abs(sign.zone_error) for sign in assessment.stall.signs):
        why += f" A log with no zone was moved by {span(error.total_seconds())} to fit the others."
    if len(nodes) > 1:
        why += f" {listed(nodes)} began together, which points at a shared load balancer."
    return why


def _tags(assessment: Assessment, tables: Tables) -> Iterator[str]:
    stall = assessment.stall
    if assessment.confidence == "possible":
        yield "unproven"
    if not stall.is_heartbeat:
        yield "api-client" if stall.first("to_api") else "other-client"
        return
    yield "kubelet"
    if "timeouts" in stall.kinds() and assessment.confidence != "possible":
        yield "reused"
    versions = tables[NODES].filter(pl.col("name").eq_missing(stall.node))["kubelet_version"]
    if versions.str.starts_with("v1.14.").any():
        yield "kubelet-1.14"


def _fix_evidence(assessment: Assessment) -> dict[str, FixStatus]:
    """Return the fixes that the kubelet has or lacks, judged by how its heartbeats failed."""
    if assessment.confidence == "possible" or not assessment.stall.is_heartbeat:
        return {}
    if "timeouts" in assessment.stall.kinds():
        return {"bugzilla-1464653": "present"}
    if any(sign.had_no_timeout for sign in assessment.stall.signs):
        later = ("kubernetes-pr-63492", "kubernetes-pr-95981")
        return dict.fromkeys(("bugzilla-1464653", *later), "missing")
    return {}


def _bars(assessment: Assessment) -> Iterator[Span]:
    lane, stall = _who(assessment), assessment.stall
    if not assessment.start:
        yield Span(lane, -(assessment.seconds or 0.0), 0.0, "stalled", "fault")
        return
    end = assessment.end or assessment.start + timedelta(seconds=assessment.seconds or 0)
    yield Span(lane, assessment.start, end, "stalled", "fault")
    outage = stall.best("not-ready")
    if outage and outage.start and assessment.basis != "not-ready":
        yield Span(f"{lane} status", outage.start, outage.end or end, "NotReady", "waiting")
    marks = {"socket": "socket seen", "stack": "dump taken", "gave-up": "TCP gave up"}
    for sign in stall.signs:
        if sign.kind in marks and sign.end:
            yield Span(lane, sign.end, None, marks[sign.kind])
