"""Put the steps of drains and of machine controllers, from every source, into one table."""

import polars as pl

from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TEXTS, TIME, Table
from analyzer.signals.drains import messages
from analyzer.signals.drains.reports import steps_in_events, steps_in_logs, with_pod_steps
from analyzer.signals.drains.states import steps_in_objects
from analyzer.signals.drains.subjects import with_subjects
from analyzer.tables import Tables, signal

_STEPS = Table(
    "controller_steps",
    "One row per step that a source reports, and one more per pod that it names.",
    {
        **QUOTED,
        "context": (TEXTS, "The lines around it"),
        "source": (TEXT, "`log`, `event`, or `state` for what an object says of itself now"),
        "stream": (TEXT, "The log"),
        "time": (TIME, "First occurrence"),
        "last_time": (TIME, "Last occurrence"),
        "axis": (TEXT, "Empty for a row with a time; else the listing or file that it is from"),
        "at": (NUMBER, "First occurrence, in seconds on that axis"),
        "last_at": (NUMBER, "Last occurrence, in seconds on that axis"),
        "count": (INTEGER, "Occurrences"),
        "controller": (TEXT, "A key of `CONTROLLERS`, or `unknown`"),
        "step": (TEXT, "A `Step`, or `deleting` for a machine that reports nothing else"),
        "machine": (TEXT, "The Machine or NodeClaim"),
        "node": (TEXT, "The node"),
        "subject": (TEXT, "The machine if it is known, else the node"),
        "stated": (NUMBER, "Seconds for which the message says that the drain has gone on"),
        "new_machines": (INTEGER, "Machines that a scale-up asks for"),
        "separate_drain": (FLAG, "Whether it proves that drains do not hold the main workers"),
        "pod_name": (TEXT, "The pod that stays"),
        "pod_namespace": (TEXT, "Its namespace"),
        "cause": (TEXT, "`budget`, `several-budgets`, `webhook` or `slow-pod`"),
        "budget": (TEXT, "The budget that the message names"),
    },
)
_MOST_WRAPPED_LINES = 10


@signal(messages.STEP, messages.EVICTION, messages.KUBECTL)
def controller_steps(tables: Tables) -> pl.DataFrame:
    """Return every step, in order of time."""
    found = list(steps_in_logs(tables))
    for reports in (*steps_in_events(tables), *steps_in_objects(tables)):
        found += with_pod_steps(reports)
    if not found:
        return _STEPS.frame()
    # Events have whole seconds and no order of lines, so a success is put after a failure.
    is_last = (pl.col("step") == "finished") & (pl.col("source") == "event")
    steps = (
        pl.concat(map(_STEPS.conform, found))
        .lazy()
        .sort("path", "line", maintain_order=True)
        .with_columns(_times_of_wrapped_lines())
        .with_columns(
            pl.col("count").fill_null(1),
            axis=pl.when(pl.col("at").is_null()).then("path").otherwise("axis"),
        )
        .sort("axis", "at", is_last, maintain_order=True)
    )
    return with_subjects(tables, steps).collect(engine="in-memory")


def _times_of_wrapped_lines() -> pl.Expr:
    """Give a log line that has no time that of a step just above it, which it continues."""
    is_log = pl.col("source") == "log"
    is_dated = is_log & pl.col("time").is_not_null()
    distance = pl.col("line") - pl.when(is_dated).then("line").forward_fill().over("path")
    times = pl.col("time", "last_time", "at", "last_at")
    above = pl.when(is_dated).then(times).forward_fill().over("path")
    return pl.when(is_log & (distance <= _MOST_WRAPPED_LINES)).then(above).otherwise(times)
