"""Find the logs of node agents: kubelets, and other programs that send a node's heartbeats."""

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.requests import failed_requests
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables, signal
from analyzer.wording import span

LEAST_LOG_SECONDS = 120
"""A shorter log is an excerpt. It can show that a fault happened, but not that there was none."""

_REGISTERING = Message(
    "node-registering",
    ("Attempting to register node", "Successfully registered node"),
    fields={"named": r'register(?:ed)? node(?:" node=")? ?([\w.-]+)'},
)


@signal(_REGISTERING, failed_requests)
def agent_activity(tables: Tables) -> pl.DataFrame:
    """Return the rows of `ACTIVITY` that node agents wrote, with each agent's own node name."""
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


def with_agent_nodes(tables: Tables, hits: pl.DataFrame) -> pl.DataFrame:
    """Set each record's `node` to the name that the agent which wrote it gives its node."""
    if hits.is_empty():
        return hits
    agents = agent_activity(tables).select("stream", agent_node="node").drop_nulls()
    agents = agents.unique("stream", keep="first", maintain_order=True)
    named = hits.join(agents, on="stream", how="left", maintain_order="left")
    node = hosts(tables).column(pl.coalesce("agent_node", "node"))
    return named.with_columns(node=node).drop("agent_node")


def agent_logs(tables: Tables) -> pl.DataFrame:
    """Return the period of each agent's log that is long enough to show a fault."""
    return (
        agent_activity(tables)
        .with_columns(pl.min("time").over("stream"), pl.max("last_time").over("stream"))
        .filter(seconds_between("time", "last_time") >= LEAST_LOG_SECONDS)
        .unique(["stream", "path"], keep="first", maintain_order=True)
    )


def short_log_reason(tables: Tables) -> str | None:
    """Return why the agents' logs are not enough, if there are some but all are too short."""
    if agent_logs(tables).is_empty() and not agent_activity(tables).is_empty():
        return f"the kubelet log covers less than {span(LEAST_LOG_SECONDS)}"
    return None
