"""Find the logs of node agents: kubelets, and other programs that send a node's heartbeats."""

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.requests import failed_heartbeats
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


@signal(_REGISTERING, failed_heartbeats)
def agent_activity(tables: Tables) -> pl.DataFrame:
    """Return the rows of `ACTIVITY` that node agents wrote, with each agent's own node name."""
    if tables.are_empty(ACTIVITY):
        return tables[ACTIVITY]
    registrations = tables[_REGISTERING].lazy().select("stream", "named")
    failures = failed_heartbeats(tables).lazy().select("stream", named="node")
    # A machine controller or a test may register many nodes; an agent has only its own.
    named = pl.col("named").drop_nulls()
    agents = (
        pl.concat([registrations, failures])
        .group_by("stream")
        .agg(named=pl.when(named.n_unique() == 1).then(named.first()), is_agent=True)
    )
    return (
        tables[ACTIVITY]
        .lazy()
        .join(agents, on="stream", how="left", maintain_order="left")
        .filter(pl.col("is_agent") | (pl.col("component") == "kubelet"))
        .with_columns(node=hosts(tables).column(pl.coalesce("named", "node")))
        .drop("named", "is_agent")
        .sort("time", "path", "line")
        .collect(engine="in-memory")
    )


def agent_node(tables: Tables) -> pl.Expr:
    """Return each record's node, by the name that the agent which wrote it gives it."""
    earliest_last = reversed(agent_activity(tables)["stream", "node"].rows())
    nodes = {stream: node for stream, node in earliest_last if node}
    own = pl.col("stream").replace_strict(nodes, default=None, return_dtype=pl.String)
    return hosts(tables).column(pl.coalesce(own, "node"))


@signal(agent_activity)
def agent_logs(tables: Tables) -> pl.DataFrame:
    """Return the period of each agent's log that is long enough to show a fault."""
    if (activity := agent_activity(tables)).is_empty():
        return activity
    logs = activity.with_columns(pl.min("time").over("stream"), pl.max("last_time").over("stream"))
    is_long = seconds_between("time", "last_time") >= LEAST_LOG_SECONDS
    return logs.filter(is_long, pl.col("path").is_first_distinct().over("stream"))


def short_log_reason(tables: Tables) -> str | None:
    """Return why the agents' logs are not enough, if there are some but all are too short."""
    if agent_logs(tables).is_empty() and not agent_activity(tables).is_empty():
        return f"the kubelet log covers less than {span(LEAST_LOG_SECONDS)}"
    return None
