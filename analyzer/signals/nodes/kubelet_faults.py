"""Faults for which a kubelet reports its node as not Ready, from its log at default verbosity.

The kubelet logs the change once, and does not log the recovery. While the runtime or the network
plugin is the cause, it also repeats an error every five seconds, which shows how long that lasted.
"""

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.episodes import episodes
from analyzer.signals.nodes.agents import agent_activity, with_agent_nodes
from analyzer.tables import Tables, signal

# A kubelet that has not repeated the error for this long no longer has the fault.
_GAP_SECONDS = 60
# Every kubelet reports these as it starts.
_STARTING = r"may not have completed yet|yet to be successful|not yet initialized|2562047h"

_BECAME_NOT_READY = Message(
    "node-became-not-ready",
    ("Node became not ready",),
    unless=_STARTING,
    fields={
        "named": r' node="([\w.-]+)"',
        "fault": r'"message":"((?:[^"\\]|\\.)*)"|Message:(.*?),?\}"?\s*$',
    },
)
_STILL_NOT_READY = Message(
    "kubelet-still-not-ready",
    ("kipping pod synchronization", "Container runtime network not ready"),
    unless=_STARTING,
    fields={"fault": "(container runtime is down|PLEG is not healthy|network not ready)"},
)
_STANDALONE = Message("kubelet-standalone", ("no node status update will be sent",))


@signal(_BECAME_NOT_READY, agent_activity)
def reported_faults(tables: Tables) -> pl.DataFrame:
    """Return the `Node became not ready` records, with the `fault` that each one names."""
    hits = tables[_BECAME_NOT_READY]
    return with_agent_nodes(tables, hits.with_columns(node=pl.coalesce("named", "node")))


@signal(_STILL_NOT_READY, _STANDALONE, agent_activity)
def fault_episodes(tables: Tables) -> pl.DataFrame:
    """Return the episodes of repeated errors. `recovered` is True if the process outlived one."""
    hits = with_agent_nodes(tables, _of_nodes(tables, tables[_STILL_NOT_READY].drop_nulls("fault")))
    if hits.is_empty():
        return hits
    process = ["stream", "pid"]
    lifetimes = tables[ACTIVITY].group_by(process).agg(last_seen=pl.max("last_time"))
    quiet = (pl.col("last_seen") - pl.col("last_time")).dt.total_seconds()
    return (
        episodes(tables, hits, gap_seconds=_GAP_SECONDS, by=process)
        .join(lifetimes, on=process, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(recovered=(quiet > _GAP_SECONDS).fill_null(False))
    )


def _of_nodes(tables: Tables, hits: pl.DataFrame) -> pl.DataFrame:
    """Leave out kubelets that run only static pods, as on a bootstrap host. They have no Node."""
    if hits.is_empty():
        return hits
    is_bootkube = pl.col("component").str.starts_with("bootkube")
    bootstrap_hosts = tables[ACTIVITY].filter(is_bootkube)
    standalone = tables[_STANDALONE]
    return hits.join(bootstrap_hosts, on="node", how="anti").join(
        standalone, on="stream", how="anti"
    )
