"""Find the pending certificate requests of kubelets, and the machines that wait for them."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import MACHINES, Evidence, Limits, Tables, cite, counted, kinds, listed, span
from analyzer.signals.time_axis import age, newest


def pending_requests(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return the kubelets' requests that have waited long, the oldest first."""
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
    newer = pl.col("created").max() - pl.col("created")
    requests = requests.with_columns(seconds=pl.coalesce("seconds", newer.dt.total_seconds()))
    granted = pl.col("seconds").filter(state="Approved").min().over("node", "client")
    superseded = (pl.col("node").is_not_null() & (granted < pl.col("seconds"))).fill_null(False)
    return requests.filter(~superseded, pl.col("seconds") >= limits["wait"], state="Pending").sort(
        "seconds", "name", descending=[True, False]
    )


def cite_pending(pending: pl.DataFrame) -> Iterator[Evidence]:
    for requests in pending.partition_by("client"):
        oldest = requests.row(0, named=True)
        kind = counted(requests.height, "client request" if oldest["client"] else "serving request")
        nodes = sorted(set(requests["node"].drop_nulls()))
        origin = f" from {listed(nodes, most=1)}" if nodes else ""
        yield cite(oldest, "Pending", f"{kind}{origin}, up to {span(oldest['seconds'])} old")


def cite_machines_with_no_node(tables: Tables, limits: Limits) -> Iterator[Evidence]:
    machines = newest(tables[MACHINES], "namespace", "name").filter(
        age(tables, "created") >= limits["wait"], phase="Provisioned"
    )
    for machine in machines.head(1).rows(named=True):
        yield cite(machine, "Effect", f"{counted(machines.height, 'machine')} up, but with no node")
