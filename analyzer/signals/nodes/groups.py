"""Group rows by node, and report a fault that several nodes have at once as one finding."""

from collections import defaultdict
from collections.abc import Sequence, Sized

import polars as pl

from analyzer.schema.table import Row
from analyzer.wording import counted


def by_node(rows: pl.DataFrame) -> defaultdict[str | None, Sequence[Row]]:
    """Return the rows of each `node`, in their order."""
    found = rows.rows_by_key("node", named=True, include_key=True) if len(rows) else {}
    return defaultdict(list, found)


def identity_of(nodes: Sized) -> str | None:
    """Return the identity of a finding. Which of several nodes is its subject is chance."""
    return "several nodes" if len(nodes) > 1 else None


def with_other_nodes(first: str, nodes: int) -> str:
    """Return `worker-1`, or `worker-1 and 2 other nodes` if there are three in all."""
    return f"{first} and {counted(nodes - 1, 'other node')}" if nodes > 1 else first
