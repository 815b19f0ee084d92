"""Find the faults for which a kubelet reports its node as not Ready, in its own log.

At default verbosity the kubelet logs the change once, and not the recovery. While the runtime or
the network plugin is the cause, it repeats an error every five seconds, which shows the length.
"""

import polars as pl

from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.episodes import episodes
from analyzer.signals.nodes.agents import agent_activity, agent_node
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
    if (hits := tables[_BECAME_NOT_READY]).is_empty():
        return hits
    named = hits.with_columns(node=pl.coalesce("named", "node"))
    return named.with_columns(node=agent_node(tables))


@signal(_STILL_NOT_READY, _STANDALONE, agent_activity)
def fault_episodes(tables: Tables) -> pl.DataFrame:
    """Return the episodes of repeated errors. `recovered` is True if the process outlived one."""
    if (hits := _repeated_errors(tables)).is_empty():
        return hits
    process = ["stream", "pid"]
    lifetimes = tables[ACTIVITY].lazy().group_by(process).agg(last_seen=pl.max("last_time"))
    quiet = (pl.col("last_seen") - pl.col("last_time")).dt.total_seconds()
    return (
        episodes(tables, hits, gap_seconds=_GAP_SECONDS, by=process)
        .lazy()
        .join(lifetimes, on=process, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(recovered=(quiet > _GAP_SECONDS).fill_null(False))
        .collect(engine="in-memory")
    )


def _repeated_errors(tables: Tables) -> pl.DataFrame:
    """Return the errors of kubelets that have a Node. A bootstrap host's runs only static pods."""
    if (hits := tables[_STILL_NOT_READY]).is_empty():
        return hits
    bootkube = tables[ACTIVITY].lazy().filter(pl.col("component").str.starts_with("bootkube"))
    return (
        hits.lazy()
        .drop_nulls("fault")
        .join(bootkube, on="node", how="anti", maintain_order="left")
        .join(tables[_STANDALONE].lazy(), on="stream", how="anti", maintain_order="left")
        .with_columns(node=agent_node(tables))
        .collect(engine="in-memory")
    )
