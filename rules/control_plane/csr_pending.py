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
    MACHINES,
    Detection,
    Episode,
    Evidence,
    Limits,
    Message,
    Missing,
    Rule,
    Subject,
    Tables,
    cite,
    counted,
    find_episodes,
    listed,
    rows_or_logs,
    span,
)
from analyzer.schema.rollouts import CSRS
from analyzer.signals.hosts import hosts
from analyzer.signals.moments import age, newest
from analyzer.signals.rollouts import rollouts

_REFUSED = Message(
    "csr-refused",
    (": CSR not authorized", "Ignoring all CSRs as too many recent pending CSRs seen"),
    fields={"csr": r"(\S+): CSR not authorized"},
)
_APPROVED = Message(
    "csr-approved",
    ("] CSR csr-",),
    where=r"CSR \S+ approved",
    fields={"csr": r"CSR (\S+) approved"},
)
_REASON = Message(
    "csr-refusal-reason",
    ("failed to find machine for node", ": CSR creation time "),
    fields={"reason": r"(failed to find machine for node [\w.-]+|CSR creation time)"},
)
_UNSERVED = Message("no-serving-certificate", ("no serving certificate available for the kubelet",))


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    if not any(len(tables[each]) for each in (CSRS, _REFUSED, _UNSERVED)):
        return
    pending = _pending(tables, limits)
    refusals = _episodes(tables, limits, _never_approved(tables), by=())
    unserved = _episodes(tables, limits, tables[_UNSERVED], by=("node",))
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
            *_pending_evidence(pending),
            *_log_evidence(tables, refusals, unserved),
            *_machines_with_no_node(tables, limits),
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
    none_pending = not tables[CSRS].is_empty() and "Pending" not in tables[CSRS]["state"]
    return False if states == {False} or none_pending else None


def _pending(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return the kubelets' requests that have waited long, the oldest first."""
    signer, requester = pl.col("signer").fill_null(""), pl.col("requester").fill_null("")
    client = signer.str.ends_with("client-kubelet") | requester.str.contains("bootstrap")
    node = requester.str.extract("^system:node:(.+)")
    requests = (
        newest(tables[CSRS], "name")
        .with_columns(seconds=age(tables, "created"), client=client, node=node)
        .filter(
            pl.col("client")
            | signer.str.ends_with("kubelet-serving")
            | (pl.col("node").is_not_null() & signer.is_in(["", "kubernetes.io/legacy-unknown"]))
        )
    )
    newer = pl.col("created").max() - pl.col("created")
    requests = requests.with_columns(seconds=pl.coalesce("seconds", newer.dt.total_seconds()))
    granted = pl.col("seconds").filter(state="Approved").min().over("node", "client")
    superseded = (pl.col("node").is_not_null() & (granted < pl.col("seconds"))).fill_null(False)
    return requests.filter(~superseded, pl.col("seconds") >= limits["wait"], state="Pending").sort(
        "seconds", "name", descending=[True, False]
    )


def _never_approved(tables: Tables) -> pl.DataFrame:
    granted = pl.concat([tables[_APPROVED]["csr"], tables[CSRS].filter(state="Approved")["name"]])
    return tables[_REFUSED].filter(~pl.col("csr").is_in(granted.implode()).fill_null(False))


def _episodes(
    tables: Tables, limits: Limits, records: pl.DataFrame, by: Sequence[str]
) -> list[Episode]:
    """Return the long episodes, those that go on first. With none, return the excerpts."""
    found = find_episodes(tables, records, gap_seconds=limits["gap_seconds"], by=by)
    long = [x for x in found if x.seconds >= limits["wait"] and x.count >= limits["errors"]]
    excerpts = [each for each in found if each.is_excerpt and each.seconds < limits["wait"]]
    return sorted(long or excerpts, key=lambda each: not each.ongoing)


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


def _pending_evidence(pending: pl.DataFrame) -> Iterator[Evidence]:
    for requests in pending.partition_by("client"):
        oldest = requests.row(0, named=True)
        kind = counted(requests.height, "client request" if oldest["client"] else "serving request")
        nodes = sorted(set(requests["node"].drop_nulls()))
        origin = f" from {listed(nodes, most=1)}" if nodes else ""
        yield cite(oldest, "Pending", f"{kind}{origin}, up to {span(oldest['seconds'])} old")


def _log_evidence(
    tables: Tables, refusals: Sequence[Episode], unserved: Sequence[Episode]
) -> Iterator[Evidence]:
    for episode in refusals[:1]:
        what = "refused requests" if episode.first["csr"] else "ignored all requests"
        yield cite(episode.first, "Approver", what + episode.lasting())
    for row in tables[_REASON].drop_nulls("reason").tail(1).rows(named=True):
        late = row["reason"] == "CSR creation time"
        note = "a request came too long after its Machine was made" if late else row["reason"]
        yield cite(row, "Reason", note)
    for episode in unserved[:3]:
        note = f"{episode['node'] or 'a node'} had no serving certificate{episode.lasting()}"
        yield cite(episode.first, "Kubelet", note)


def _machines_with_no_node(tables: Tables, limits: Limits) -> Iterator[Evidence]:
    machines = newest(tables[MACHINES], "namespace", "name").filter(
        age(tables, "created") >= limits["wait"], phase="Provisioned"
    )
    for machine in machines.head(1).rows(named=True):
        yield cite(machine, "Effect", f"{counted(machines.height, 'machine')} up, but with no node")


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    return rows_or_logs(tables, [tables[CSRS]], "machine-approver")


RULE = Rule(
    "csr-pending", detect, looks_at, reads=(_REFUSED, _APPROVED, _REASON, _UNSERVED, rollouts)
)
