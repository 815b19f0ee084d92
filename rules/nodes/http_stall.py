"""A client sat on a silently dead connection until TCP gave up, or sits there still.

When a load balancer or a firewall drops a connection with no FIN or RST, the client's kernel
retransmits for about 15 minutes (`net.ipv4.tcp_retries2=15`) before it reports an error. A request
with no timeout waits that long. Over HTTP/2 a timeout does not help, since the next request takes
the same connection. A kubelet in this state misses its heartbeats, and its node is NotReady until
the connection is replaced.

Evidence: an established socket whose retransmissions have gone unanswered for minutes; a goroutine
that has waited minutes for a reply; `read: connection timed out` on a heartbeat that had no
deadline; nothing but timeouts for as long as the kernel retries. Each can be enough alone, and two
that include the kernel's own view confirm it. Timeouts for any other length of time, even a few at
the end of an excerpt, are only a hint unless the API is seen to work meanwhile.
A NotReady period, or a gap in the audit log, of the kernel's length is only a
hint, even if the kubelet logged throughout. The length follows `tcp_retries2` where the input
shows it.

Look-alikes: a reboot or a stopped kubelet (a new process or boot id); an API server that is down or
hung for everyone (refusals, answers that are errors, or heartbeats that do reach the audit log); a
lost route (new connections fail too); a status loop that waits for its cloud or runtime instead; a
connection that the HTTP/2 health check or the kubelet replaced within a minute; a closed connection
that is reused (`stuck-connection`); watches and idle connections, which are old by design;
connections to etcd (`etcd-member-hang`).
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    CONFIDENCES,
    Detection,
    Evidence,
    FixStatus,
    Lanes,
    Limits,
    Missing,
    Rule,
    Span,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.objects import NODES
from analyzer.schema.probes import SOCKETS
from analyzer.signals.episodes import MOST_FINDINGS
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.agents import LEAST_LOG_SECONDS, agent_logs
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats

from ._background import background
from ._clue import Kind
from ._drops import gave_up_clues
from ._history import audit_clues, outage_clues, timeout_clues
from ._outage import and_the_others, identity_of, node_events, together, too_short
from ._snapshots import socket_clues, stack_clues
from ._stalls import gather
from ._tcp import kernels
from ._verdict import Verdict, judge
from ._zones import in_one_zone

_SOURCES = (outage_clues, audit_clues, timeout_clues, gave_up_clues, socket_clues, stack_clues)
_STORY: tuple[Kind, ...] = ("not-ready", "socket", "stack", "timeouts", "gave-up", "audit-gap")


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    stalls = gather(in_one_zone(tables, (c for source in _SOURCES for c in source(tables, limits))))
    verdicts = [verdict for stall in stalls if (verdict := judge(stall, tables, limits))]
    groups = [
        group
        for of_nodes in (True, False)
        for group in together(
            (each for each in verdicts if each.stall.is_heartbeat == of_nodes),
            lambda each: each.start or each.end,
            limits["together_seconds"],
            _worst_first,
        )
    ]
    groups.sort(key=lambda group: _worst_first(group[0]))
    return (_detection(group, tables) for group in groups)


def _worst_first(verdict: Verdict) -> tuple[int, bool, float, str]:
    sureness = CONFIDENCES.index(verdict.confidence)
    return -sureness, not verdict.stall.is_heartbeat, -(verdict.seconds or 0), _who(verdict)


def _detection(group: list[Verdict], tables: Tables) -> Detection:
    lead, stall = group[0], group[0].stall
    nodes = sorted({each.stall.node for each in group if each.stall.node})
    if stall.is_heartbeat:
        subject = Subject("Node", stall.node, node=stall.node)
    else:
        subject = Subject("Process", stall.first("client"), stall.first("namespace"), stall.node)
    others = [
        replace(_evidence(each)[0], label="Also", note=f"{_who(each)}, {_length(each)}")
        for each in group[1:MOST_FINDINGS]
    ]
    return Detection(
        title=_title(lead, len(nodes)),
        severity="high" if stall.is_heartbeat else "medium",
        confidence=lead.confidence,
        subject=subject,
        evidence=[*_evidence(lead), *others],
        why=_why(lead, nodes),
        ruled_out=["a reboot or a kubelet restart: one process throughout"] if lead.alive else [],
        start=lead.start,
        end=lead.end,
        ongoing=stall.ongoing,
        facts={
            "duration_seconds": lead.seconds and round(lead.seconds),
            "duration_from": lead.basis,
            "client": stall.first("client"),
            "server": stall.first("server"),
            "nodes": nodes,
            "tcp_retries2": lead.patience.retries if lead.patience.row else None,
            "signs": sorted(stall.kinds()),
        },
        tags=set(_tags(lead, tables)),
        fix_evidence=_fix_evidence(lead),
        hosts=nodes,
        identity=identity_of(nodes),
        picture=Lanes(
            tuple(bar for each in group for bar in _bars(each)),
            ruler=(lead.patience.seconds, f"TCP gives up: {span(lead.patience.seconds)}"),
        ),
    )


def _who(verdict: Verdict) -> str:
    stall = verdict.stall
    if stall.is_heartbeat:
        return stall.node or "A node"
    host = stall.node or stall.first("address")
    return (stall.first("client") or "A client") + (f" on {host}" if host else "")


def _length(verdict: Verdict) -> str:
    if verdict.seconds is None:
        return "an unknown time"
    if verdict.basis == "tcp_retries2":
        return f"about {span(verdict.seconds)}"
    is_least = verdict.basis in ("socket", "stack") or verdict.stall.is_cut_short
    return ("at least " if is_least else "") + span(verdict.seconds)


def _title(verdict: Verdict, nodes: int) -> str:
    who, length, stall = _who(verdict), _length(verdict), verdict.stall
    sure = verdict.confidence != "possible"
    if not stall.is_heartbeat:
        peer = stall.first("server") or ("the API" if stall.first("to_api") else "its server")
        if verdict.seconds is None and stall.ongoing is False:
            return f"{who} waited on a connection to {peer} until TCP gave up"
        waited = "has waited" if stall.ongoing else "waited"
        return f"{who} {waited} {length} on a {'dead' if sure else 'silent'} connection to {peer}"
    who = and_the_others(who, nodes)
    if verdict.seconds is None and stall.ongoing is False and "gave-up" in stall.kinds():
        return f"{who} sent a heartbeat on a connection that TCP then gave up"
    if sure:
        return f"{who} sent heartbeats into a dead connection for {length}"
    if stall.ongoing is False and not any(clue.restarted for clue in stall.clues):
        return f"{who} stopped reporting for {length}, then recovered"
    return f"{who} got no reply to heartbeats for {length}"


def _evidence(verdict: Verdict) -> list[Evidence]:
    """One line for each kind of clue, with the end of the outage next to its start."""
    clues = list(filter(None, map(verdict.stall.best, _STORY)))
    shown = [item for c in clues for item in c.evidence[: None if c.kind == "not-ready" else 1]]
    rest = [item for clue in clues for item in clue.evidence if item not in shown]
    if verdict.alive:
        shown.append(verdict.alive)
    if setting := verdict.patience.row:
        note = f"tcp_retries2={verdict.patience.retries} allows {span(verdict.patience.seconds)}"
        shown.append(cite(setting, "Kernel", note))
    return shown + rest


def _why(verdict: Verdict, nodes: list[str]) -> str:
    patience, kinds = span(verdict.patience.seconds), verdict.stall.kinds()
    if verdict.confidence != "possible":
        why = f"The connection was dropped with no FIN or RST; TCP retries for {patience}."
        if "timeouts" in kinds:
            why += " Each request timed out and the next reused it: no health check was at work."
    elif kinds <= {"not-ready", "audit-gap"}:
        why = (
            f"The length fits a connection dropped with no FIN or RST: TCP retries for {patience}."
        )
        if verdict.alive:
            why += " So does a kubelet that waits for its cloud or runtime; a dump would tell."
        else:
            why += " A kubelet that was stopped for as long looks the same; its log would tell."
    elif "gave-up" in kinds:
        why = "The peer stopped answering without closing. The log does not show for how long."
    else:
        why = "This fits a connection dropped with no FIN or RST, and also a server that hangs."
    if verdict.stall.is_cut_short:
        why += f" The log ends too soon to tell: {patience} of it, or `ss`, would show which."
    if error := max(abs(clue.zone_error) for clue in verdict.stall.clues):
        why += f" A log with no zone was moved by {span(error.total_seconds())} to fit the others."
    if len(nodes) > 1:
        why += f" {listed(nodes)} began together, which points at a shared load balancer."
    return why


def _tags(verdict: Verdict, tables: Tables) -> Iterator[str]:
    stall = verdict.stall
    if verdict.confidence == "possible":
        yield "unproven"
    if not stall.is_heartbeat:
        yield "api-client" if stall.first("to_api") else "other-client"
        return
    yield "kubelet"
    if "timeouts" in stall.kinds() and verdict.confidence != "possible":
        yield "reused"
    versions = tables[NODES].filter(pl.col("name").eq_missing(stall.node))["kubelet_version"]
    if versions.str.starts_with("v1.14.").any():
        yield "kubelet-1.14"


def _fix_evidence(verdict: Verdict) -> dict[str, FixStatus]:
    """The way in which a heartbeat failed shows which of the fixes its kubelet has."""
    if verdict.confidence == "possible" or not verdict.stall.is_heartbeat:
        return {}
    if "timeouts" in verdict.stall.kinds():
        return {"bugzilla-1464653": "present"}
    if any(clue.untimed for clue in verdict.stall.clues):
        later = ("kubernetes-pr-63492", "kubernetes-pr-95981")
        return dict.fromkeys(("bugzilla-1464653", *later), "missing")
    return {}


def _bars(verdict: Verdict) -> Iterator[Span]:
    lane, stall = _who(verdict), verdict.stall
    if not verdict.start:
        yield Span(lane, -(verdict.seconds or 0.0), 0.0, "stalled", "fault")
        return
    end = verdict.end or verdict.start + timedelta(seconds=verdict.seconds or 0)
    yield Span(lane, verdict.start, end, "stalled", "fault")
    outage = stall.best("not-ready")
    if outage and outage.start and verdict.basis != "not-ready":
        yield Span(f"{lane} status", outage.start, outage.end or end, "NotReady", "waiting")
    marks = {"socket": "socket seen", "stack": "dump taken", "gave-up": "TCP gave up"}
    for clue in stall.clues:
        if clue.kind in marks and clue.end:
            yield Span(lane, clue.end, None, marks[clue.kind])


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    logs = agent_logs(tables)
    # A profile does not say how long its goroutines have waited.
    dumps = tables[DUMPS].filter(~pl.col("form").is_in(["debug=1", "pprof"]))
    silent = node_outages(tables).filter(
        pl.col("status").ne_missing("False"),
        pl.col("restart").is_null(),
        pl.col("ended_by").ne_missing("deletion"),
        pl.col("duration_seconds").fill_null(LEAST_LOG_SECONDS) >= LEAST_LOG_SECONDS,
    )
    logged = logs.select("node", log_start="time", log_end="last_time")
    covered = silent.join(logged, on="node").filter(
        pl.col("start").is_between(pl.col("log_start"), pl.col("log_end")).fill_null(True)
    )
    unseen = silent.join(covered, on=["path", "line"], how="anti")
    if unseen.is_empty():
        yield from (logs, heartbeats(tables), node_events(tables))
    else:
        nodes = listed(sorted(set(unseen["node"].fill_null("the node"))))
        yield Missing(f"no kubelet log of {nodes} for the time when it was NotReady")
    yield from (tables[SOCKETS], dumps)
    yield from too_short(tables)


RULE = Rule(
    "http-stall",
    detect,
    looks_at,
    reads=(node_outages, heartbeat_gaps, kernels, background),
)
