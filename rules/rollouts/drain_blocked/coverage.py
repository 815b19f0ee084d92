"""Find the parts of the input that would have shown a blocked drain."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import ACTIVITY, MACHINES, NODES, Tables, kinds
from analyzer.signals.collection_time import newest
from analyzer.signals.drains import MACHINE_CONTROLLERS, controller_steps, deleting_machines, drains
from analyzer.signals.time_axis import seconds_between

# Karpenter is not among them: it reports a blocked drain in events, and seldom in its log.
_PROGRAMS = ["machine-controller", "machine-config-controller"]
# The longest pause between two attempts, which a shorter log could fall into.
_LONGEST_BACKOFF_SECONDS = 1000


def reported_drains(tables: Tables) -> pl.DataFrame:
    """Return the drains of which more is known than that their machine is being deleted."""
    rows = drains(tables)
    return rows.filter(pl.col("worst_step").ne_missing("deleting")) if rows.height else rows


def controller_logs(tables: Tables) -> pl.DataFrame:
    """Return the activity of the programs that log each failed attempt, if it is long enough."""
    steps = set(controller_steps(tables)["stream", "controller", "step"].rows())
    streams = [
        log for log, name, step in steps if name in MACHINE_CONTROLLERS and step != "scale-up"
    ]
    is_controller = pl.col("stream").is_in(streams) | pl.col("component").is_in(_PROGRAMS)
    length = seconds_between(pl.min("time"), pl.max("last_time")).over("stream")
    return tables.where(ACTIVITY, is_controller, length >= _LONGEST_BACKOFF_SECONDS)


def unreported_drains(tables: Tables, reported: pl.DataFrame) -> list[str]:
    """Return the deleted machines and cordoned nodes whose drains are not among the `reported`."""
    names = set(deleting_machines(tables)["name"]) - set(reported["machine"])
    if tables[NODES]["unschedulable"].any():
        cordoned = newest(tables[NODES], "name").filter("unschedulable")
        names |= set(cordoned["name"]) - set(reported["node"])
    return sorted(names)


def objects_at_rest(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield the objects that show that no machine is being deleted, or no node updated."""
    state, updated = pl.col("config_state"), pl.col("updated")
    all_updated = (updated == pl.col("machines")).all()
    yield tables.where(MACHINES, pl.col("phase").is_not_null())
    yield tables.where(NODES, state.is_not_null(), (state == "Done").all())
    yield tables.where(kinds.MACHINE_CONFIG_POOLS, updated.is_not_null(), all_updated)
