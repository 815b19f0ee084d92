"""Turn assessed stalls into a detection: its title, evidence, tags and picture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import get_args

from analyzer.rulekit import (
    CONFIDENCES,
    MOST_CITED,
    NODES,
    Detection,
    Evidence,
    FixStatus,
    Lanes,
    Limits,
    Span,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.signals.episodes import group_by_start
from analyzer.signals.nodes.groups import identity_of, with_other_nodes

from .assessment import Assessment
from .sign import FROM_CLUSTER, Kind

_HEARTBEAT_TIMEOUT_FIX = "bugzilla-1464653"
_LATER_FIXES = ("kubernetes-pr-63492", "kubernetes-pr-95981")
_MARKS = {"socket": "socket seen", "stack": "dump taken", "gave-up": "TCP gave up"}


def group_simultaneous(assessed: Sequence[Assessment], limits: Limits) -> list[list[Assessment]]:
    """Group the stalls that began together, the worst first. Kubelets have groups of their own."""
    groups, gap = [], limits["together_seconds"]
    for is_heartbeat in (True, False):
        alike = (each for each in assessed if each.stall.is_heartbeat == is_heartbeat)
        groups += group_by_start(alike, lambda x: x.period.start or x.period.end, gap, _worst_first)
    return sorted(groups, key=lambda group: _worst_first(group[0]))


def _worst_first(assessed: Assessment) -> tuple[int, bool, float, str]:
    certainty, seconds = CONFIDENCES.index(assessed.confidence), assessed.period.seconds or 0
    return -certainty, not assessed.stall.is_heartbeat, -seconds, _who(assessed)


def describe(group: Sequence[Assessment], tables: Tables) -> Detection:
    """Describe stalls that began together, by the worst of them."""
    worst = group[0]
    stall, period, timeout = worst.stall, worst.period, worst.timeout
    connection = stall.connection
    nodes = sorted({each.stall.node for each in group if each.stall.node})
    process = Subject("Process", connection.client, connection.namespace, stall.node)
    others = [
        replace(_evidence(each)[0], label="Also", note=f"{_who(each)}, {_length(each)}")
        for each in group[1:MOST_CITED]
    ]
    return Detection(
        title=_node_title(worst, len(nodes)) if stall.is_heartbeat else _client_title(worst),
        severity="high" if stall.is_heartbeat else "medium",
        confidence=worst.confidence,
        subject=Subject("Node", stall.node, node=stall.node) if stall.is_heartbeat else process,
        evidence=[*_evidence(worst), *others],
        why=" ".join([*_mechanism(worst), *_remarks(worst, nodes)]),
        ruled_out=["a reboot or a kubelet restart: one process throughout"] if worst.alive else [],
        start=period.start,
        end=period.end,
        ongoing=stall.ongoing,
        facts={
            "duration_seconds": period.seconds and round(period.seconds),
            "duration_from": period.basis,
            "client": connection.client,
            "server": connection.server,
            "nodes": nodes,
            "tcp_retries2": timeout.retries if timeout.row else None,
            "signs": sorted(stall.kinds()),
        },
        tags=set(_tags(worst, tables)),
        fix_evidence=_fix_evidence(worst),
        hosts=nodes,
        identity=identity_of(nodes),
        picture=Lanes(
            tuple(bar for each in group for bar in _bars(each)),
            ruler=(timeout.seconds, f"TCP gives up: {span(timeout.seconds)}"),
        ),
    )


def _who(assessed: Assessment) -> str:
    connection = assessed.stall.connection
    if assessed.stall.is_heartbeat:
        return connection.node or "A node"
    host = connection.node or connection.address
    return (connection.client or "A client") + (f" on {host}" if host else "")


def _length(assessed: Assessment) -> str:
    period = assessed.period
    if period.seconds is None:
        return "an unknown time"
    if period.basis == "tcp_retries2":
        return f"about {span(period.seconds)}"
    is_lower_bound = period.basis in ("socket", "stack") or assessed.stall.is_cut_short
    return ("at least " if is_lower_bound else "") + span(period.seconds)


def _node_title(assessed: Assessment, nodes: int) -> str:
    stall, who, length = assessed.stall, with_other_nodes(_who(assessed), nodes), _length(assessed)
    has_ended = stall.ongoing is False
    if has_ended and assessed.period.seconds is None and "gave-up" in stall.kinds():
        return f"{who} sent a heartbeat on a connection that TCP then gave up"
    if assessed.is_sure:
        return f"{who} sent heartbeats into a dead connection for {length}"
    if has_ended and not stall.restarted:
        return f"{who} stopped reporting for {length}, then recovered"
    return f"{who} got no reply to heartbeats for {length}"


def _client_title(assessed: Assessment) -> str:
    stall, who = assessed.stall, _who(assessed)
    server = stall.connection.server or ("the API" if stall.connection.to_api else "its server")
    if stall.ongoing is False and assessed.period.seconds is None:
        return f"{who} waited on a connection to {server} until TCP gave up"
    waited = "has waited" if stall.ongoing else "waited"
    state = "dead" if assessed.is_sure else "silent"
    return f"{who} {waited} {_length(assessed)} on a {state} connection to {server}"


def _evidence(assessed: Assessment) -> list[Evidence]:
    """Return one line for each kind of sign, then the rest. An outage's end follows its start."""
    first: list[Evidence] = []
    rest: list[Evidence] = []
    for sign in filter(None, map(assessed.stall.best, get_args(Kind))):
        shown = len(sign.evidence) if sign.kind == "not-ready" else 1
        first += sign.evidence[:shown]
        rest += sign.evidence[shown:]
    if assessed.alive:
        first.append(assessed.alive)
    timeout = assessed.timeout
    if timeout.row:
        note = f"tcp_retries2={timeout.retries} allows {span(timeout.seconds)}"
        first.append(cite(timeout.row, "Kernel", note))
    return first + rest


def _mechanism(assessed: Assessment) -> Iterator[str]:
    """Say what happened or, for a stall that is only possible, what else fits."""
    limit, kinds = span(assessed.timeout.seconds), assessed.stall.kinds()
    if assessed.is_sure:
        yield f"The connection was dropped with no FIN or RST; TCP retries for {limit}."
        if "timeouts" in kinds:
            yield "Each request timed out and the next reused it: no health check was at work."
    elif kinds <= FROM_CLUSTER:
        yield f"The length fits a connection dropped with no FIN or RST: TCP retries for {limit}."
        if assessed.alive:
            yield "So does a kubelet that waits for its cloud or runtime; a dump would tell."
        else:
            yield "A kubelet that was stopped for as long looks the same; its log would tell."
    elif "gave-up" in kinds:
        yield "The peer stopped answering without closing. The log does not show for how long."
    else:
        yield "This fits a connection dropped with no FIN or RST, and also a server that hangs."


def _remarks(assessed: Assessment, nodes: Sequence[str]) -> Iterator[str]:
    if assessed.stall.is_cut_short:
        limit = span(assessed.timeout.seconds)
        yield f"The log ends too soon to tell: {limit} of it, or `ss`, would show which."
    if error := max(abs(sign.zone_error) for sign in assessed.stall.signs):
        yield f"A log with no zone was moved by {span(error.total_seconds())} to fit the others."
    if len(nodes) > 1:
        yield f"{listed(nodes)} began together, which points at a shared load balancer."


def _tags(assessed: Assessment, tables: Tables) -> Iterator[str]:
    stall = assessed.stall
    if not assessed.is_sure:
        yield "unproven"
    if not stall.is_heartbeat:
        yield "api-client" if stall.connection.to_api else "other-client"
        return
    yield "kubelet"
    if assessed.is_sure and "timeouts" in stall.kinds():
        yield "reused"
    versions = tables[NODES]["name", "kubelet_version"].iter_rows()
    if any(name == stall.node and str(each).startswith("v1.14.") for name, each in versions):
        yield "kubelet-1.14"


def _fix_evidence(assessed: Assessment) -> dict[str, FixStatus]:
    """Return the fixes that the kubelet has or lacks, judged by how its heartbeats failed."""
    stall = assessed.stall
    if not (assessed.is_sure and stall.is_heartbeat):
        return {}
    if "timeouts" in stall.kinds():
        return {_HEARTBEAT_TIMEOUT_FIX: "present"}
    if any(sign.had_no_timeout for sign in stall.signs):
        return dict.fromkeys((_HEARTBEAT_TIMEOUT_FIX, *_LATER_FIXES), "missing")
    return {}


def _bars(assessed: Assessment) -> Iterator[Span]:
    lane, stall, period = _who(assessed), assessed.stall, assessed.period
    if not period.start:
        yield Span(lane, -(period.seconds or 0.0), 0.0, "stalled", "fault")
        return
    end = period.end or period.start + timedelta(seconds=period.seconds or 0)
    yield Span(lane, period.start, end, "stalled", "fault")
    outage = stall.best("not-ready")
    if outage and outage.start and period.basis != "not-ready":
        yield Span(f"{lane} status", outage.start, outage.end or end, "NotReady", "waiting")
    for sign in stall.signs:
        if sign.kind in _MARKS and sign.end:
            yield Span(lane, sign.end, None, _MARKS[sign.kind])
