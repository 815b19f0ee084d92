"""Find what shows whether a controller drains on its main workers, or on a separate one."""

import polars as pl

from analyzer.rulekit import CONDITIONS, EVENTS, GOROUTINES, STACK_FRAMES, Tables, signal
from analyzer.signals.drains import controller_steps

_CITED = ("path", "line", "text", "time")
_NO_SIGNS = pl.DataFrame(schema={"machine": pl.String})
_DRAIN_EVENTS = ["DrainProceeds", "DrainRequeued", "DrainSucceeded", "DrainSkipped", "DrainBlocked"]


@signal(controller_steps)
def signs_of_fix(tables: Tables) -> pl.DataFrame:
    """Return the rows, each with its `machine`, that only a release with the fix writes."""
    of_drain_controller = pl.col("component") == "machine-drain-controller"
    events = tables.where(EVENTS, pl.col("reason").is_in(_DRAIN_EVENTS) | of_drain_controller)
    conditions = tables.where(CONDITIONS, kind="Machine", type="Drained")
    signs = [rows.select(*_CITED, machine="name") for rows in (events, conditions) if rows.height]
    if (steps := controller_steps(tables))["separate_drain"].any():
        signs.append(steps.filter("separate_drain").select(*_CITED, machine="subject"))
    return pl.concat(signs).drop_nulls("machine") if signs else _NO_SIGNS


@signal()
def main_worker_in_drain(tables: Tables) -> pl.DataFrame:
    """Return the goroutines that drain a node within the reconcile that also creates machines."""
    return _goroutines_in(tables, "ReconcileMachine).drainNode")


@signal()
def own_worker_in_drain(tables: Tables) -> pl.DataFrame:
    """Return the goroutines that drain a node in the separate controller of a fixed release."""
    return _goroutines_in(tables, "machineDrainController).drainNode")


def _goroutines_in(tables: Tables, function: str) -> pl.DataFrame:
    frames = tables.where(STACK_FRAMES, pl.col("function").str.ends_with(function))
    if frames.is_empty():
        return GOROUTINES.frame()
    return tables.where(GOROUTINES, pl.col("stack").is_in(frames["stack"].implode()))
