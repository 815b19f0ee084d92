"""Kubelets' certificate requests are not being approved.

A kubelet needs a client certificate to join the cluster and a serving certificate for logs, exec
and metrics. The machine approver grants both within seconds if the request matches a Machine. If it
does not, or there is no Machine API, the request waits for a person, and the kubelet makes another
every 15 minutes. A new machine then stays `Provisioned`.

Evidence: pending kubelet requests, as objects or in `oc get csr`, by their age; the approver
refusing requests that it never approves, or giving up because too many are pending; a kubelet that
has no serving certificate for minutes.

Look-alikes: a request that is seconds old; refusals while a new node's Machine is being linked; a
stale request from a node whose later one was approved; requests for other signers. A wait that
ended is `low`.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    Limits,
    Rule,
    Subject,
    Tables,
    cite,
    counted,
    earliest,
    latest,
    listed,
    span,
)
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import MACHINES
from analyzer.schema.rollouts import CSRS
from analyzer.signals.episodes import episodes
from analyzer.signals.hosts import hosts
from analyzer.signals.moments import age, newest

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

# A kubelet gives up on a request after 15 minutes and makes the next.
_RENEWAL_SECONDS = 1000


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    logs = (_extent(tables[message]) for message in (_REFUSED, _UNSERVED))
    if "Pending" not in tables[CSRS]["state"] and max(logs) < limits["wait"]:
        return
    pending = _pending(tables, limits)
    refusals = _lasting(tables, limits, _never_approved(tables), by=())
    unserved = _lasting(tables, limits, tables[_UNSERVED], by=("node",))
    logged = pl.concat([refusals, unserved], how="diagonal")
    if pending.is_empty() and logged.is_empty():
        return
    names = [*pending["node"], *unserved["node"]]
    nodes = sorted({hosts(tables).name(name) for name in names if name})
    ongoing = pending.height > 0 or bool(logged["ongoing"].any())
    seconds = max(filter(None, [*pending["seconds"], *logged["seconds"]]), default=None)
    yield Detection(
        title=_title(pending, nodes, seconds, ongoing=ongoing),
        severity="low" if not ongoing else "high" if pending["client"].any() else "medium",
        confidence="confirmed" if pending["seconds"].count() else "probable",
        subject=Subject("CertificateSigningRequest", node=nodes[0] if len(nodes) == 1 else None),
        evidence=[
            *_pending_evidence(pending),
            *_log_evidence(tables, refusals, unserved),
            *_unjoined(tables, limits),
        ],
        why=(
            "Without a client certificate a node cannot join or report."
            if pending["client"].any()
            else "Without a serving certificate, logs, exec and metrics fail for a node's pods."
        ),
        start=earliest(pl.concat([pending["created"], logged["time"]])),
        end=None if ongoing else latest(logged["last_time"]),
        ongoing=ongoing,
        facts={
            "pending": pending.height or None,
            "csr": pending["name"].last(),
            "nodes": nodes,
            "duration_seconds": seconds and round(seconds),
        },
        tags={"client"} if pending["client"].any() else (),
        hosts=nodes,
    )


def _extent(hits: pl.DataFrame) -> float:
    first, last = earliest(hits["time"]), latest(hits["last_time"])
    return (last - first).total_seconds() if first and last else 0


def _pending(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Kubelets' requests that have waited long, the oldest first."""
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


def _lasting(
    tables: Tables, limits: Limits, hits: pl.DataFrame, by: tuple[str, ...]
) -> pl.DataFrame:
    spells = episodes(tables, hits, gap_seconds=_RENEWAL_SECONDS, by=by)
    return spells.filter(pl.col("seconds") >= limits["wait"], pl.col("count") > 2).sort(
        pl.col("ongoing").fill_null(False), "seconds", descending=True, maintain_order=True
    )


def _title(pending: pl.DataFrame, nodes: list[str], seconds: float | None, *, ongoing: bool) -> str:
    length = span(seconds or 0)
    if pending.height == 1:
        return f"A kubelet's certificate request has been pending for {length}"
    if pending.height:
        return f"{pending.height} kubelet certificate requests have been pending for up to {length}"
    if nodes:
        who = nodes[0] if len(nodes) == 1 else counted(len(nodes), "node")
        return f"{who} went without a serving certificate for {length}"
    return f"Kubelets' certificate requests {'have gone' if ongoing else 'went'} unmet for {length}"


def _pending_evidence(pending: pl.DataFrame) -> Iterator[Evidence]:
    for requests in pending.partition_by("client"):
        oldest = requests.row(0, named=True)
        kind = counted(requests.height, "client request" if oldest["client"] else "serving request")
        nodes = sorted(set(requests["node"].drop_nulls()))
        origin = f" from {listed(nodes, most=1)}" if nodes else ""
        yield cite(oldest, "Pending", f"{kind}{origin}, up to {span(oldest['seconds'])} old")


def _log_evidence(
    tables: Tables, refusals: pl.DataFrame, unserved: pl.DataFrame
) -> Iterator[Evidence]:
    for spell in refusals.head(1).rows(named=True):
        what = "refused requests" if spell["csr"] else "ignored all requests, as too many wait,"
        yield cite(spell, "Approver", f"{what} for {span(spell['seconds'])}")
    for row in tables[_REASON].drop_nulls("reason").tail(1).rows(named=True):
        late = row["reason"] == "CSR creation time"
        note = "a request came too long after its Machine was made" if late else row["reason"]
        yield cite(row, "Reason", note)
    for spell in unserved.head(3).rows(named=True):
        note = (
            f"{spell['node'] or 'a node'} had no serving certificate for {span(spell['seconds'])}"
        )
        yield cite(spell, "Kubelet", note)


def _unjoined(tables: Tables, limits: Limits) -> Iterator[Evidence]:
    machines = newest(tables[MACHINES], "namespace", "name").filter(
        age(tables, "created") >= limits["wait"], phase="Provisioned"
    )
    for machine in machines.head(1).rows(named=True):
        yield cite(machine, "Effect", f"{counted(machines.height, 'machine')} up, but with no node")


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    logs = tables[ACTIVITY].filter(pl.col("component").str.contains("machine-approver"))
    return [tables[CSRS], logs, *(tables[each] for each in (_REFUSED, _APPROVED, _UNSERVED))]


RULE = Rule("csr-pending", detect, looks_at, reads=(_REFUSED, _APPROVED, _REASON, _UNSERVED))
