"""Find the node of a log that does not name it, once all the objects have been read."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from analyzer.kinds import NODES, PODS
from analyzer.schema.table import TEXT, Table


class LogNodes:
    """Takes a log's node from its pod's object, or from a folder named after a known node."""

    def __init__(self, frames: Mapping[Table, pl.DataFrame]) -> None:
        self._pods = frames.get(PODS)
        self._nodes = frames.get(NODES)

    def fill(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return rows from logs with their `node` filled in, where it is null."""
        if not rows["node"].has_nulls() or not self._sources:
            return rows
        return rows.with_columns(pl.coalesce("node", *self._sources))

    @cached_property
    def _sources(self) -> list[pl.Expr]:
        sources = []
        if self._pods is not None and (nodes := _nodes_by_pod(self._pods)):
            pod = pl.format("{}/{}", "namespace", "pod")
            sources.append(pod.replace_strict(nodes, default=None, return_dtype=TEXT))
        if self._nodes is not None:
            folder = pl.col("path").str.extract(r"([^/]+)/[^/]+$")
            sources.append(pl.when(folder.is_in(self._nodes["name"].implode())).then(folder))
        return sources


def _nodes_by_pod(pods: pl.DataFrame) -> dict[str, str]:
    rows = pods["namespace", "name", "node", "path", "line"].sort("path", "line").rows()
    return {
        f"{namespace}/{name}": node
        for namespace, name, node, *_ in rows
        if namespace and name and node
    }
