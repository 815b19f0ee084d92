"""What a result says about the input as a whole, whatever the rules found."""

import sys
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

import polars as pl

from analyzer.engine.clusters import cluster_names
from analyzer.engine.result import (
    Assumption,
    Cluster,
    Counts,
    Coverage,
    Input,
    Problem,
    Result,
    Scope,
)
from analyzer.engine.version_history import History
from analyzer.kinds import MACHINES, NODES, OBJECTS
from analyzer.parsers.manifests import count_objects
from analyzer.schema.goroutines import GOROUTINES
from analyzer.schema.inputs import ASSUMPTIONS, FILES, PROBLEMS
from analyzer.schema.objects import CLUSTERS, EVENTS
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.changes import changes
from analyzer.signals.collection_time import collected_at
from analyzer.signals.context import context
from analyzer.signals.coverage import coverage
from analyzer.signals.infrastructure import infrastructure_name
from analyzer.signals.logged_versions import logged_versions
from analyzer.signals.platform import container_runtime
from analyzer.tables import Tables, sole
from analyzer.wording import listed

NEEDS = (context, logged_versions, container_runtime, blocker_graph, changes)


def summarise(tables: Tables, paths: Sequence[str], given_version: str | None) -> Result:
    """Return a result with no checks or findings yet."""
    files = tables[FILES]
    several = cluster_names(tables)
    apart = (
        f"The input shows {len(several)} clusters ({listed(several)}); they were not correlated."
    )
    return Result(
        cluster=_cluster(tables, given_version),
        counts=_counts(tables),
        context=(apart,) if len(several) > 1 else context(tables),
        inputs=tuple(_input(path, files) for path in sorted(paths)),
        options=(),
        coverage=tuple(Coverage(*row) for row in coverage(tables).rows()),
        scope=_scope(tables),
        problems=tuple(starmap(Problem, _rows(tables[PROBLEMS].drop("blind")))),
        assumptions=tuple(starmap(Assumption, _rows(tables[ASSUMPTIONS]))),
        unrecognised=tuple(files.filter(pl.col("kind").is_null())["path"]),
        checks=(),
        findings=(),
    )


def _rows(notes: pl.DataFrame) -> Iterator[list[Any]]:
    """Yield the rows with each distinct text made once. A large case repeats them for each file."""
    for row in notes.iter_rows():
        yield [sys.intern(each) if isinstance(each, str) else each for each in row]


def _cluster(tables: Tables, given_version: str | None) -> Cluster:
    collected = collected_at(tables)
    if len(cluster_names(tables)) > 1:
        return Cluster(None, None, None, None, collected)
    history = History(tables, given_version)
    stated = tables[CLUSTERS]
    cluster_id, platform = sole(stated["id"]), sole(stated["platform"])
    name = infrastructure_name(tables)
    return Cluster(cluster_id, history.openshift, history.kubernetes, platform, collected, name)


def _counts(tables: Tables) -> Counts:
    files = tables[FILES]
    objects = count_objects({table: tables[table] for table in (EVENTS, NODES, MACHINES)})
    return Counts(
        files=len(files),
        bytes=int(files["bytes"].sum()),
        log_lines=int(files.filter(pl.col("copy_of").is_null())["log_lines"].sum()),
        goroutines=int(tables[GOROUTINES]["count"].sum()),
        events=objects["events"],
        nodes=objects["nodes"],
        machines=objects["machines"],
    )


def _scope(tables: Tables) -> Scope:
    nodes = tables[NODES]
    namespaces = pl.concat(tables[table]["namespace"] for table in (OBJECTS, EVENTS, FILES))
    columns = nodes["name"], nodes["uid"], namespaces
    return Scope(*(tuple(each.drop_nulls().unique().sort()) for each in columns))


def _input(path: str, files: pl.DataFrame) -> Input:
    name = pl.col("path")
    below = name.str.starts_with(path.rstrip("/") + "/") | name.str.starts_with(path + "!/")
    own = files.filter((name == path) | below)
    return Input(path, len(own), int(own["bytes"].sum()), None)
