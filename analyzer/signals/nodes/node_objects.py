"""Select the Nodes, and their events and Ready conditions, which most node rules read."""

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import Row
from analyzer.signals.objects import current
from analyzer.signals.time_axis import on_time_axis
from analyzer.tables import Tables, signal


@signal()
def nodes_by_name(tables: Tables) -> dict[str | None, Row]:
    """Return the present state of each Node that has a name."""
    return {row["name"]: row for row in current(tables, NODES).to_dicts() if row["name"]}


@signal()
def node_events(tables: Tables) -> pl.DataFrame:
    """Return the rows of `EVENTS` that are about a Node."""
    return tables.where(EVENTS, kind="Node")


@signal()
def ready_conditions(tables: Tables) -> pl.DataFrame:
    """Return every listing's Ready condition of each Node."""
    return tables.where(CONDITIONS, kind="Node", type="Ready")


def as_printed(time: str, age: str) -> dict[str, pl.Expr]:
    """Return an event's position in time. One with an age stays on the axis of its table."""
    return on_time_axis(pl.when(pl.col(age).is_null()).then(time), pl.col(age))
