"""The processes that send nodes' heartbeats: kubelets, and whatever stands in for one."""

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.requests import failed_requests
from analyzer.tables import Tables, signal

_REGISTERING = Message(
    "node-registering",
    ("Attempting to register node", "Successfully registered node"),
    fields={"named": r'register(?:ed)? node(?:" node=")? ?([\w.-]+)'},
)


@signal(_REGISTERING, failed_requests)
def agent_activity(tables: Tables) -> pl.DataFrame:
    """The rows of `ACTIVITY` that node agents wrote, under the name that each gives its node."""
    activity = tables[ACTIVITY]
    if activity.is_empty():
        return activity
    names = pl.concat(
        [
            tables[_REGISTERING].select("stream", "named"),
            failed_requests(tables).filter("heartbeat").select("stream", named="node"),
        ]
    )
    # A machine controller or a test may register many nodes; an agent has only its own.
    named = pl.col("named").drop_nulls()
    names = names.group_by("stream").agg(
        named=pl.when(named.n_unique() == 1).then(named.first()), agent=True
    )
    return (
        activity.join(names, on="stream", how="left", maintain_order="left")
        .filter(pl.col("agent") | (pl.col("component") == "kubelet"))
        .with_columns(node=hosts(tables).column(pl.coalesce("named", "node")))
        .drop("named", "agent")
        .sort("time", "path", "line")
    )
