"""Find the parts of the input that would have shown a blocked drain."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import ACTIVITY, MACHINES, NODES, Missing, Tables, kinds, listed
from analyzer.signals.drains import CONTROLLERS, controller_steps, deleting_machines, drains
from analyzer.signals.time_axis import newest, seconds_between

# Karpenter is not among them: it reports a blocked drain in events, and seldom in its log.
_PROGRAMS = "^(?:machine-controller|machine-config-controller)$"
_MACHINE_CONTROLLERS = [name for name, each in CONTROLLERS.items() if each.default_workers]
# The longest pause between two attempts, which a shorter log could fall into.
_LONGEST_BACKOFF_SECONDS = 1000


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    reported = drains(tables).filter(pl.col("worst_step").ne_missing("deleting"))
    logs = _controller_logs(tables)
    yield from (reported, logs)
    machines, nodes = deleting_machines(tables), _cordoned_nodes(tables)
    unexplained = {
        *machines.filter(~pl.col("name").is_in(reported["machine"].implode()))["name"],
        *nodes.filter(~pl.col("name").is_in(reported["node"].implode()))["name"],
    }
    if unexplained and logs.is_empty():
        yield Missing(
            f"no log or event shows how the drain of {listed(sorted(unexplained), 1)} goes"
        )
    elif not unexplained:
        # Where no machine is being deleted and no node is being updated, no controller drains.
        yield tables[MACHINES].drop_nulls("phase")
        yield (
            tables[NODES]
            .filter((pl.col("config_state") == "Done").all())
            .drop_nulls("config_state")
        )
        yield (
            tables[kinds.MACHINE_CONFIG_POOLS]
            .filter((pl.col("updated") == pl.col("machines")).all())
            .drop_nulls("updated")
        )


def _controller_logs(tables: Tables) -> pl.DataFrame:
    """Return the activity of the programs that log each failed attempt, if it is long enough."""
    steps = controller_steps(tables).filter(
        pl.col("controller").is_in(_MACHINE_CONTROLLERS), pl.col("step") != "scale-up"
    )
    is_known = pl.col("stream").is_in(steps["stream"].implode())
    length = seconds_between(pl.min("time"), pl.max("last_time")).over("stream")
    return tables[ACTIVITY].filter(
        is_known | pl.col("component").str.contains(_PROGRAMS), length >= _LONGEST_BACKOFF_SECONDS
    )


def _cordoned_nodes(tables: Tables) -> pl.DataFrame:
    return newest(tables[NODES], "name").filter("unschedulable")
