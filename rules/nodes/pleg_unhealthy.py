"""The container runtime was too slow for the kubelet to list its containers.

The kubelet's pod lifecycle event generator (PLEG) lists all containers every second. When one pass
has not finished within three minutes, the kubelet stops syncing pods and reports the node as not
Ready. The cause lies below it: a hung container or mount, or an overloaded runtime or host.

Evidence: `PLEG is not healthy: pleg was last seen active ... ago` in the kubelet's log, the node's
Ready condition or its events, measured by the longest wait that it states; a `relist` goroutine
that has been blocked for as long in a dump.

Look-alikes: `pleg has yet to be successful`, which every kubelet logs as it starts; a node whose
heartbeats stop, which is `Unknown` and not `False` (`http-stall`, `node-not-ready`).
"""

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    GOROUTINES,
    Detection,
    Episode,
    Limits,
    Message,
    Subject,
    Tables,
    counting_rule,
    sole,
    span,
)
from analyzer.signals.goroutines.waiting import waiting_in
from analyzer.signals.nodes.agents import agent_activity, agent_node
from analyzer.signals.nodes.groups import identity_of, with_other_nodes

_UNHEALTHY = Message(
    "pleg-unhealthy",
    ("pleg was last seen active",),
    # Before its first pass, an old kubelet measures from the year 1.
    unless=r"last seen active 2562047h",
    value=r"last seen active ([\d.hms]+) ago",
)
_STATUS_SECONDS = 10  # How often a kubelet posts its status.
# A node whose heartbeats have stopped no longer says how its runtime is doing.
_IS_LIVE = pl.col("status") != "Unknown"
_RELIST = pl.col("function").str.contains(r"\(\*GenericPLEG\)\.[rR]elist$")


def overdue_passes(records: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return the kubelet's own reports and the blocked goroutines, each with its node."""
    if not tables.are_empty(GOROUTINES):
        blocked = waiting_in(tables, _RELIST).filter(pl.col("most") >= limits["relist_seconds"])
        records = pl.concat([records, _UNHEALTHY.table.conform(blocked)], how="diagonal")
    if records.is_empty():
        return records
    records = records.with_columns(node=agent_node(tables))
    # A condition stands for all the reports since its transition, and holds only the last wait.
    since_change = pl.when(found_in="condition").then(pl.col("most") - limits["relist_seconds"])
    overdue = since_change.fill_null(0).clip(0).cast(pl.Int64)
    return records.with_columns(
        pl.col("node").fill_null(pl.lit(sole(records["node"]), pl.String)),
        pl.col("last_time") + pl.duration(seconds=overdue),
        pl.col("count") + overdue // _STATUS_SECONDS,
    )


def describe(episode: Episode, limits: Limits) -> Detection:
    where = with_other_nodes(episode["node"] or "a node", len(episode.nodes))
    longest = episode.most or limits["relist_seconds"]
    is_lasting = episode.ongoing or episode.seconds >= limits["lasting_seconds"]
    return Detection(
        title=f"The container runtime on {where} kept the kubelet waiting {span(longest)}",
        severity="high" if is_lasting else "medium",
        confidence="confirmed",
        subject=Subject("Node", episode["node"], node=episode["node"]),
        evidence=episode.evidence(
            "listing the containers is overdue", f"a wait of {span(longest)}"
        ),
        why="The kubelet could not list containers, so it stopped syncing pods.",
        facts={"longest_wait_seconds": round(longest), "nodes": episode.nodes},
        identity=identity_of(episode.nodes),
    )


RULE = counting_rule(
    "pleg-unhealthy",
    _UNHEALTHY,
    describe=describe,
    prepare=overdue_passes,
    by=("node",),
    value_is="elapsed",
    reads=(agent_activity,),
    logged_by="^kubelet$",
    looks_at=lambda tables: [tables.where(CONDITIONS, _IS_LIVE, kind="Node", type="Ready")],
)
