"""Merge the copies of an object. Two states or moments of it stay two rows."""

import polars as pl

from analyzer.kinds import MACHINES, NODES, OBJECTS, DetailsTable, Kind
from analyzer.parsers.manifests.dedup_events import count_events, merge_events
from analyzer.parsers.manifests.links import selector_matches, with_stated_kinds
from analyzer.schema.objects import (
    ALERTS,
    CLUSTERS,
    CONDITIONS,
    CONTAINERS,
    EVENTS,
    OBJECT_LISTS,
    OBJECT_REFS,
    VERSIONS,
)
from analyzer.schema.rollouts import NODE_REVISIONS, REVISIONS
from analyzer.schema.table import Table

_WHERE = ("path", "line", "text", "listing")
_STATES = (
    *(OBJECT_REFS, CONDITIONS, CONTAINERS),
    *(VERSIONS, CLUSTERS, ALERTS, REVISIONS, NODE_REVISIONS),
)


def merge_copies(frames: dict[Table, pl.DataFrame]) -> dict[Table, pl.DataFrame]:
    """Drop the copies from the object tables, and order their rows whatever the files' order."""
    merged = {table: _merge(table, rows) for table, rows in with_stated_kinds(frames).items()}
    if matches := selector_matches(merged):
        stated = merged.get(OBJECT_REFS, OBJECT_REFS.frame())
        merged[OBJECT_REFS] = _merge(OBJECT_REFS, pl.concat([stated, OBJECT_REFS.frame(matches)]))
    return merged


def count_objects(frames: dict[Table, pl.DataFrame]) -> dict[str, int]:
    """Count the distinct events, nodes and machines, in frames that `merge_copies` returned."""
    return {
        "events": count_events(frames[EVENTS]) if EVENTS in frames else 0,
        "nodes": frames[NODES]["name"].drop_nulls().n_unique() if NODES in frames else 0,
        "machines": _count_machines(frames[MACHINES]) if MACHINES in frames else 0,
    }


def _merge(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Return a table without its copies, in the order of their places."""
    if rows.is_empty():
        return rows
    if table is EVENTS:
        return merge_events(rows)
    if table is MACHINES:
        return _merge_machines(_by_folder(_in_order(rows)))
    if table is NODES:
        return _merge_nodes(_in_order(rows))
    if isinstance(table, DetailsTable):
        return _distinct_groups(_in_order(rows), "path", "line", "kind", "namespace", "name")
    if table in (OBJECTS, OBJECT_LISTS):  # Each listing stays, to show what a later one lacks.
        keys = [*_state(rows), "listing", *(["path", "line"] if table is OBJECT_LISTS else [])]
        return _first_of_each(_in_order(rows), keys)
    if isinstance(table, Kind) or table in _STATES:
        return _first_of_each(_in_order(rows), _state(rows))
    return rows


def _first_of_each(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Drop the rows that repeat an earlier one in these columns."""
    hashes = rows[columns].hash_rows()
    return rows if hashes.n_unique() == len(rows) else rows.filter(hashes.is_first_distinct())


def _distinct_groups(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Drop each group of rows that repeats an earlier group in full."""
    hashes = pl.DataFrame(
        {"group": rows[list(keys)].hash_rows(), "state": rows[_state(rows)].hash_rows()}
    )
    if hashes["state"].n_unique() == len(rows):
        return rows
    group = pl.col("group")
    contents = pl.col("state").sort().implode().hash().over(group)
    is_first = hashes.with_columns(contents=contents).select(
        group == group.first().over("contents")
    )
    return rows.filter(is_first.to_series())


def _in_order(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort("path", "line", maintain_order=True) if len(frame) > 1 else frame


def _state(frame: pl.DataFrame) -> list[str]:
    """Return the columns that say what was seen, and not where."""
    return [name for name in frame.columns if name not in _WHERE]


def _merge_nodes(nodes: pl.DataFrame) -> pl.DataFrame:
    """Keep a state that comes back within one file, as in Ready, NotReady, Ready."""
    state = pl.struct(_state(nodes)).hash()
    return (
        nodes.with_columns(_state=state)
        .filter(pl.col("_state").ne_missing(pl.col("_state").shift().over("path", "name")))
        .with_columns(_turn=pl.int_range(pl.len()).over("path", "_state"))
        .unique(["_state", "_turn"], keep="first", maintain_order=True)
        .drop("_state", "_turn")
    )


def _by_folder(machines: pl.DataFrame) -> pl.DataFrame:
    """Make one listing of a folder that has a file for each machine, as in a must-gather."""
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
    """Keep each listing whole, since the state of the other machines is the evidence."""
    namespace = pl.col("namespace").fill_null("openshift-machine-api")
    machine = pl.struct("listing", "name", namespace)
    # The rows of a watch are the machine's history, so all of them stay.
    is_watched = (
        pl.col("text").is_not_null()
        & pl.struct("path", "form", machine.alias("machine")).is_duplicated()
    )
    # An object says more than a table's row.
    machines = machines.sort(pl.col("text").is_null(), maintain_order=True).filter(
        machine.is_last_distinct() | is_watched
    )
    return _distinct_groups(_in_order(machines), "listing")


def _count_machines(machines: pl.DataFrame) -> int:
    """Count machines. One from a table has no namespace, so it is matched by its name."""
    if machines.is_empty():
        return 0
    namespaces = pl.col("namespace").drop_nulls().n_unique().clip(lower_bound=1)
    return int(machines.group_by("name").agg(namespaces)["namespace"].sum())
