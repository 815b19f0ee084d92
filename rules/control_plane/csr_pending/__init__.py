"""Kubelets' certificate requests are not being approved.

A kubelet needs a client certificate to join the cluster and a serving certificate for logs, exec
and metrics. OpenShift's machine approver grants both within seconds if the request matches a
Machine; plain Kubernetes grants only the first. Any other request waits for a person, and the
kubelet makes another every 15 minutes. A new machine then stays `Provisioned`.

Evidence: pending kubelet requests, as objects or in `oc get csr`, by their age; the approver
refusing requests that it never approves, or giving up because too many are pending; a kubelet that
has no serving certificate for minutes.

Look-alikes: a request that is seconds old; refusals while a new node's Machine is being linked; a
stale request from a node whose later one was approved; requests for other signers. A wait that
ended is `low`. An excerpt, or a log that stops during the wait, gives a `possible` finding.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Episode,
    Limits,
    Missing,
    Row,
    Rule,
    Subject,
    Tables,
    counted,
    kinds,
    rows_or_logs,
    span,
)
from analyzer.schema.detection import any_ongoing
from analyzer.signals.hosts import hosts
from analyzer.signals.rollouts import rollouts

from .logs import APPROVED, REASON, REFUSED, UNSERVED, cite_logs, long_episodes, never_approved
from .requests import cite_machines_with_no_node, cite_pending, pending_requests

_WHY = {
    "client": "Without a client certificate a node cannot join or report.",
    "serving": "Without a serving certificate, logs, exec and metrics fail for a node's pods.",
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    pending = pending_requests(tables, limits)
    refusals = long_episodes(tables, limits, never_approved(tables), by=())
    unserved = long_episodes(tables, limits, tables[UNSERVED], by=("node",))
    logged = [*refusals, *unserved]
    if not (pending or logged):
        return
    names = [each["node"] for each in pending] + [each["node"] for each in unserved]
    nodes = sorted({hosts(tables).name(name) for name in names if name})
    ongoing = True if pending else _is_ongoing(tables, logged)
    seconds = max([*(each["seconds"] for each in pending), *(each.seconds for each in logged)])
    starts = [*(each["created"] for each in pending), *(each.start for each in logged)]
    kind = "client" if any(each["client"] for each in pending) else "serving"
    is_harmless = ongoing is False or (not ongoing and all(each.rollout for each in logged))
    is_openshift = refusals or any(":openshift-" in (x["requester"] or "") for x in pending)
    is_lasting = seconds >= limits["wait"] and ongoing is not None
    confidence: Confidence = "probable" if is_lasting else "possible"
    yield Detection(
        title=_title(pending, nodes, seconds, has_refusals=bool(refusals)),
        severity="low" if is_harmless else "high" if kind == "client" else "medium",
        confidence="confirmed" if pending else confidence,
        subject=Subject("CertificateSigningRequest", node=nodes[0] if len(nodes) == 1 else None),
        evidence=[
            *cite_pending(pending),
            *cite_logs(tables, refusals, unserved),
            *cite_machines_with_no_node(tables, limits),
        ],
        why=_WHY[kind],
        start=min(filter(None, starts), default=None),
        end=None if ongoing else max(filter(None, (each.end for each in logged)), default=None),
        ongoing=ongoing,
        facts={
            "pending": len(pending) or None,
            "csr": pending[-1]["name"] if pending else None,
            "nodes": nodes,
            "duration_seconds": round(seconds),
        },
        tags={kind, "openshift"} if is_openshift else {kind},
        hosts=nodes,
    )


def _is_ongoing(tables: Tables, logged: Sequence[Episode]) -> bool | None:
    if (ongoing := any_ongoing(each.ongoing for each in logged)) is not None:
        return ongoing
    # Where a log stops early, a listing with no request pending still shows that the wait ended.
    listed = set(tables[kinds.CSRS]["state"])
    return False if listed and "Pending" not in listed else None


def _title(pending: Sequence[Row], nodes: list[str], seconds: float, *, has_refusals: bool) -> str:
    length = span(seconds)
    if len(pending) == 1:
        return f"A kubelet's certificate request has been pending for {length}"
    if pending:
        return f"{len(pending)} kubelet certificate requests have been pending for up to {length}"
    lasting = f" for {length}" if seconds >= 1 else ""
    if has_refusals and not nodes:
        return f"Kubelets' certificate requests were not approved{lasting}"
    who = counted(len(nodes), "node") if len(nodes) > 1 else next(iter(nodes), "A kubelet")
    return f"{who} had no serving certificate{lasting}"


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    return rows_or_logs(tables, [tables[kinds.CSRS]], "machine-approver")


RULE = Rule("csr-pending", detect, looks_at, reads=(REFUSED, APPROVED, REASON, UNSERVED, rollouts))
