"""Find the pending certificate requests of kubelets, and the machines that wait for them."""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    MACHINES,
    Evidence,
    Limits,
    Row,
    Tables,
    cite,
    counted,
    kinds,
    listed,
    span,
)
from analyzer.signals.collection_time import age, newest


def pending_requests(tables: Tables, limits: Limits) -> Sequence[Row]:
    """Return the kubelets' requests that have waited long, the oldest first.

    Each also has its age in `seconds`, its `node`, and whether it is for a `client` certificate.
    """
    if tables.are_empty(kinds.CSRS):
        return []
    signer, requester = pl.col("signer").fill_null(""), pl.col("requester").fill_null("")
    client = signer.str.ends_with("client-kubelet") | requester.str.contains("bootstrap")
    node = requester.str.extract("^system:node:(.+)")
    requests = (
        newest(tables[kinds.CSRS], "name")
        .with_columns(seconds=age(tables, "created"), client=client, node=node)
        .filter(
            pl.col("client")
            | signer.str.ends_with("kubelet-serving")
            | (pl.col("node").is_not_null() & signer.is_in(["", "kubernetes.io/legacy-unknown"]))
        )
    )
    # If the input does not show when it was listed, that was not before its newest request.
    newer = pl.col("created").max() - pl.col("created")
    requests = requests.with_columns(seconds=pl.coalesce("seconds", newer.dt.total_seconds()))
    granted = pl.col("seconds").filter(state="Approved").min().over("node", "client")
    superseded = (pl.col("node").is_not_null() & (granted < pl.col("seconds"))).fill_null(False)
    pending = requests.filter(~superseded, pl.col("seconds") >= limits["wait"], state="Pending")
    return pending.sort("seconds", "name", descending=[True, False]).to_dicts()


def cite_pending(pending: Sequence[Row]) -> Iterator[Evidence]:
    """Cite the oldest request for a client certificate, and the oldest for a serving one."""
    for is_client in dict.fromkeys(request["client"] for request in pending):
        requests = [request for request in pending if request["client"] == is_client]
        kind = counted(len(requests), "client request" if is_client else "serving request")
        nodes = sorted({request["node"] for request in requests} - {None})
        origin = f" from {listed(nodes, most=1)}" if nodes else ""
        oldest = requests[0]
        yield cite(oldest, "Pending", f"{kind}{origin}, up to {span(oldest['seconds'])} old")


def cite_machines_with_no_node(tables: Tables, limits: Limits) -> Iterator[Evidence]:
    """Cite the first machine that has been up for long and is not a node."""
    machines = newest(tables[MACHINES], "namespace", "name").filter(
        age(tables, "created") >= limits["wait"], phase="Provisioned"
    )
    for machine in machines.head(1).rows(named=True):
        yield cite(machine, "Effect", f"{counted(machines.height, 'machine')} up, but with no node")
