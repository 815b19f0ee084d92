"""Copies of an object count once; two moments stay two."""

import polars as pl

from analyzer.parsers.objects.event_copies import count_events, merge_events
from analyzer.schema.objects import (
    ALERTS,
    CLUSTERS,
    CONDITIONS,
    CONTAINERS,
    EVENTS,
    MACHINES,
    NODES,
    PODS,
    VERSIONS,
)
from analyzer.schema.rollouts import BUDGETS, CSRS, NODE_REVISIONS, POOLS, REVISIONS
from analyzer.schema.table import Table

_WHERE = ("path", "line", "text", "listing")
_STATES = (
    *(CONDITIONS, PODS, CONTAINERS, VERSIONS, CLUSTERS, ALERTS),
    *(REVISIONS, NODE_REVISIONS, BUDGETS, CSRS, POOLS),
)


def merge_copies(frames: dict[Table, pl.DataFrame]) -> dict[Table, pl.DataFrame]:
    """Drop the copies from the object tables, and order their rows whatever the files' order."""
    merged = dict(frames)
    for table, frame in frames.items():
        if frame.is_empty():
            continue
        if table is EVENTS:
            merged[table] = merge_events(frame)
        elif table is MACHINES:
            merged[table] = _merge_machines(_by_folder(_in_order(frame)))
        elif table is NODES:
            merged[table] = _merge_nodes(_in_order(frame))
        elif table in _STATES:
            merged[table] = _in_order(frame).unique(
                _state(frame), keep="first", maintain_order=True
            )
    return merged


def count_objects(frames: dict[Table, pl.DataFrame]) -> dict[str, int]:
    """Distinct events, nodes and machines, in frames that `merge_copies` returned."""
    return {
        "events": count_events(frames[EVENTS]) if EVENTS in frames else 0,
        "nodes": frames[NODES]["name"].drop_nulls().n_unique() if NODES in frames else 0,
        "machines": _count_machines(frames[MACHINES]) if MACHINES in frames else 0,
    }


def _in_order(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort("path", "line", maintain_order=True)


def _state(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in _WHERE]


def _merge_nodes(nodes: pl.DataFrame) -> pl.DataFrame:
    """Within a file, a state that comes back after another is news: Ready, NotReady, Ready."""
    state = pl.struct(_state(nodes)).hash()
    return (
        nodes.with_columns(_state=state)
        .filter(pl.col("_state").ne_missing(pl.col("_state").shift().over("path", "name")))
        .with_columns(_turn=pl.int_range(pl.len()).over("path", "_state"))
        .unique(["_state", "_turn"], keep="first", maintain_order=True)
        .drop("_state", "_turn")
    )


def _by_folder(machines: pl.DataFrame) -> pl.DataFrame:
    """A folder with a file for each machine is one listing, as it is in a must-gather."""
    folder = pl.col("path").str.replace(r"[^/]*$", "")
    is_alone = (pl.col("listing") == pl.col("path")) & (pl.len().over("path") == 1)
    return (
        machines.with_columns(_folder=pl.when(is_alone).then(folder + "*"))
        .with_columns(
            listing=pl.when(pl.col("name").is_unique().all().over("_folder") & is_alone)
            .then("_folder")
            .otherwise("listing")
        )
        .drop("_folder")
    )


def _merge_machines(machines: pl.DataFrame) -> pl.DataFrame:
    """Listings stay whole, since what a machine's neighbours were doing is the evidence."""
    # An object says more than a table's row, and the last line of a watch is the newest.
    machines = machines.sort(pl.col("text").is_null(), maintain_order=True).filter(
        pl.struct(
            "listing", "name", pl.col("namespace").fill_null("openshift-machine-api")
        ).is_last_distinct()
    )
    contents = pl.struct(_state(machines)).hash().sort().implode().hash().over("listing")
    return (
        _in_order(machines)
        .with_columns(_contents=contents)
        .filter(pl.col("listing") == pl.col("listing").first().over("_contents"))
        .drop("_contents")
    )


def _count_machines(machines: pl.DataFrame) -> int:
    """A table leaves the namespace out, so its machine is one that is known by that name."""
    homes = pl.col("namespace").drop_nulls().n_unique().clip(lower_bound=1)
    return int(machines.group_by("name").agg(homes)["namespace"].sum())
