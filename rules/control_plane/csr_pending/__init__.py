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
    Detection,
    Episode,
    Limits,
    Missing,
    Rule,
    Subject,
    Tables,
    counted,
    kinds,
    rows_or_logs,
    span,
)
from analyzer.signals.hosts import hosts
from analyzer.signals.rollouts import rollouts

from .logs import APPROVED, REASON, REFUSED, UNSERVED, cite_logs, long_episodes, never_approved
from .requests import cite_machines_with_no_node, cite_pending, pending_requests


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    if not any(len(tables[each]) for each in (kinds.CSRS, REFUSED, UNSERVED)):
        return
    pending = pending_requests(tables, limits)
    refusals = long_episodes(tables, limits, never_approved(tables), by=())
    unserved = long_episodes(tables, limits, tables[UNSERVED], by=("node",))
    logged = [*refusals, *unserved]
    if pending.is_empty() and not logged:
        return
    names = [*pending["node"], *(each["node"] for each in unserved)]
    nodes = sorted({hosts(tables).name(name) for name in names if name})
    ongoing = True if pending.height else _is_ongoing(tables, logged)
    seconds = max([*pending["seconds"], *(each.seconds for each in logged)])
    starts = [*pending["created"], *(each.start for each in logged)]
    needs_client = pending["client"].any()
    is_certain = seconds >= limits["wait"] and ongoing is not None
    is_planned = not ongoing and all(each.rollout for each in logged)
    is_openshift = refusals or pending["requester"].str.contains(":openshift-").any()
    yield Detection(
        title=_title(pending, nodes, seconds, has_refusals=bool(refusals)),
        severity="low" if ongoing is False or is_planned else "high" if needs_client else "medium",
        confidence="confirmed" if pending.height else "probable" if is_certain else "possible",
        subject=Subject("CertificateSigningRequest", node=nodes[0] if len(nodes) == 1 else None),
        evidence=[
            *cite_pending(pending),
            *cite_logs(tables, refusals, unserved),
            *cite_machines_with_no_node(tables, limits),
        ],
        why=(
            "Without a client certificate a node cannot join or report."
            if needs_client
            else "Without a serving certificate, logs, exec and metrics fail for a node's pods."
        ),
        start=min(filter(None, starts), default=None),
        end=None if ongoing else max(filter(None, (each.end for each in logged)), default=None),
        ongoing=ongoing,
        facts={
            "pending": pending.height or None,
            "csr": pending["name"].last(),
            "nodes": nodes,
            "duration_seconds": round(seconds),
        },
        tags={"client" if needs_client else "serving", *(["openshift"] if is_openshift else [])},
        hosts=nodes,
    )


def _is_ongoing(tables: Tables, logged: Sequence[Episode]) -> bool | None:
    states = {each.ongoing for each in logged}
    if True in states:
        return True
    # Where a log stops early, a listing with no request pending still shows that the wait ended.
    none_pending = (
        not tables[kinds.CSRS].is_empty() and "Pending" not in tables[kinds.CSRS]["state"]
    )
    return False if states == {False} or none_pending else None


def _title(pending: pl.DataFrame, nodes: list[str], seconds: float, *, has_refusals: bool) -> str:
    length = span(seconds)
    if pending.height == 1:
        return f"A kubelet's certificate request has been pending for {length}"
    if pending.height:
        return f"{pending.height} kubelet certificate requests have been pending for up to {length}"
    lasting = f" for {length}" if seconds >= 1 else ""
    if has_refusals and not nodes:
        return f"Kubelets' certificate requests were not approved{lasting}"
    who = counted(len(nodes), "node") if len(nodes) > 1 else next(iter(nodes), "A kubelet")
    return f"{who} had no serving certificate{lasting}"


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    return rows_or_logs(tables, [tables[kinds.CSRS]], "machine-approver")


RULE = Rule("csr-pending", detect, looks_at, reads=(REFUSED, APPROVED, REASON, UNSERVED, rollouts))
