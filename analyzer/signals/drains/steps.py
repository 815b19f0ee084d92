"""Read the steps of drains and of machine controllers from logs, events and objects."""

import re
from collections.abc import Iterator

import polars as pl

from analyzer.kinds import MACHINES, NODES
from analyzer.parsers import go_durations
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TEXTS, TIME, Table
from analyzer.signals.drains import messages
from analyzer.signals.drains.controllers import CONTROLLERS, DAEMON_PHRASES, Step
from analyzer.signals.drains.subjects import with_subjects
from analyzer.signals.time_axis import age, collection_end, newest, on_time_axis, seconds_between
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
_REASONS = {
    reason: (controller.name, step)
    for controller in CONTROLLERS.values()
    for step, reasons in controller.events.items()
    for reason in reasons
}
_MOST_WRAPPED_LINES = 10
_NOT_DRAINED = "failed to drain node"


@signal(messages.STEP, messages.EVICTION, messages.KUBECTL)
def controller_steps(tables: Tables) -> pl.DataFrame:
    """Return every step, in order of time."""
    reports = [rows for rows in (*_events(tables), *_states(tables)) if not rows.is_empty()]
    found = [*_logs(tables), *(each for rows in reports for each in _read_messages(rows))]
    if not found:
        return _STEPS.frame()
    steps = pl.concat(map(_STEPS.conform, found)).sort("path", "line", maintain_order=True)
    steps = steps.with_columns(_times_of_wrapped_lines()).with_columns(
        pl.col("count").fill_null(1),
        axis=pl.when(pl.col("at").is_null()).then("path").otherwise("axis"),
    )
    # Events have whole seconds and no order of lines, so a success is put after a failure.
    is_last = (pl.col("step") == "finished") & (pl.col("source") == "event")
    return with_subjects(tables, steps.sort("axis", "at", is_last, maintain_order=True))


def _times_of_wrapped_lines() -> pl.Expr:
    """Give a log line that has no time that of a step just above it, which it continues."""
    is_log = pl.col("source") == "log"
    is_dated = is_log & pl.col("time").is_not_null()
    distance = pl.col("line") - pl.when(is_dated).then("line").forward_fill().over("path")
    times = pl.col("time", "last_time", "at", "last_at")
    above = pl.when(is_dated).then(times).forward_fill().over("path")
    return pl.when(is_log & (distance <= _MOST_WRAPPED_LINES)).then(above).otherwise(times)


def has_hook(tables: Tables) -> pl.Expr:
    """Return a filter for the machines whose deletion waits for a lifecycle hook."""
    hooks = tables[CONDITIONS].filter(
        pl.col("type").is_in(["Drainable", "Terminable"]), kind="Machine", status="False"
    )
    return pl.col("name").is_in(hooks["name"].implode())


@signal()
def deleting_machines(tables: Tables) -> pl.DataFrame:
    """Return the machines that were last seen in phase `Deleting`, and may still be draining."""
    if "Deleting" not in tables[MACHINES]["phase"]:
        return tables[MACHINES].clear()
    drained = tables[CONDITIONS].filter(
        pl.col("type").is_in(["Drained", "DrainingSucceeded"]), kind="Machine", status="True"
    )
    return newest(tables[MACHINES], "namespace", "name").filter(
        ~has_hook(tables), ~pl.col("name").is_in(drained["name"].implode()), phase="Deleting"
    )


def _logs(tables: Tables) -> Iterator[pl.DataFrame]:
    placed = {
        "source": pl.lit("log"),
        **on_time_axis(pl.col("time")),
        "last_at": pl.col("last_time").dt.epoch("us") / 1e6,
    }
    if not (lines := tables[messages.STEP]).is_empty():
        controller, step = _look_up("phrase", messages.PHRASES)
        own_node = pl.when(pl.col("phrase").is_in(DAEMON_PHRASES)).then("node")
        yield lines.with_columns(
            **placed,
            controller=controller,
            step=pl.when(pl.col("forced").is_null()).then(step).otherwise(pl.lit("finished")),
            machine=pl.coalesce("machine", pl.when(controller == "cluster-api").then("name")),
            node=pl.coalesce("target", own_node),
            stated=_seconds(pl.col("stated")),
            separate_drain=pl.col("separate_drain").is_not_null(),
        )
    if not (lines := tables[messages.EVICTION]).is_empty():
        controller, _ = _look_up("phrase", messages.PHRASES)
        stated = _seconds(pl.col("stated"))
        yield _pods(
            lines.with_columns(**placed, controller=controller, node="target", stated=stated)
        )
    if not (lines := tables[messages.KUBECTL]).is_empty():
        is_start = pl.col("finished").is_null()
        yield lines.with_columns(
            **placed,
            controller=pl.lit("kubectl"),
            step=pl.when(is_start).then(pl.lit("started")).otherwise(pl.lit("finished")),
            node="target",
        )


def _events(tables: Tables) -> Iterator[pl.DataFrame]:
    if tables[EVENTS].is_empty():
        return
    reason, message = pl.col("reason"), pl.col("message").fill_null("")
    events = tables[EVENTS].filter(reason.is_in(list(_REASONS)))
    if events.is_empty():
        return
    controller, step = _look_up("reason", _REASONS)
    events = events.filter(
        (reason != "Deleted") | message.str.ends_with(" drained"),
        (step != "refused") | message.str.contains("drain node", literal=True),
        ~message.str.contains(messages.NOT_A_STEP),
    )
    repeats = step != "finished"
    first_time = pl.coalesce(pl.when(repeats).then("first_time"), "time")
    first_age = pl.coalesce(pl.when(repeats).then("first_age_seconds"), "age_seconds")
    start = on_time_axis(first_time, first_age)
    length = pl.coalesce(seconds_between(first_time, "time"), first_age - pl.col("age_seconds"))
    is_node = (pl.col("kind") == "Node") | (controller == "machine-config")
    # Older Karpenter releases report a refused eviction on a Node that has the name of the pod.
    is_pod = message.str.contains("violates a PDB") & message.str.contains(
        "/" + pl.col("name"), literal=True
    )
    yield events.with_columns(
        **start,
        source=pl.lit("event"),
        last_time="time",
        last_at=start["at"] + length,
        controller=controller,
        step=step,
        machine=pl.when(~is_node.fill_null(False)).then("name"),
        node=pl.when(is_node & ~is_pod).then("name"),
    )


def _states(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield what objects say about a drain that goes on as they are listed."""
    for rows in (*_conditions(tables), *_machines(tables), *_degraded_nodes(tables)):
        if not rows.is_empty():
            now = pl.lit(collection_end(tables), TIME)
            is_dated = pl.col("time").is_not_null()
            at = pl.when(is_dated).then(pl.col("time").dt.epoch("us") / 1e6)
            yield rows.with_columns(
                source=pl.lit("state"),
                last_time=pl.when(is_dated).then(pl.max_horizontal(now, "time")),
                axis=pl.when(is_dated).then(pl.lit("")).otherwise("path"),
                at=at.otherwise(-pl.col("length")),
                last_at=at.otherwise(-pl.col("length")) + pl.col("length").fill_null(0),
            )


def _conditions(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield the conditions in which Cluster API and Karpenter keep the state of a drain."""
    name, status = pl.col("type"), pl.col("status")
    rows = tables[CONDITIONS].filter(
        pl.col("kind").is_in(["Machine", "NodeClaim"]),
        name.is_in(["DrainingSucceeded", "Deleting", "Drained"]),
    )
    if rows.is_empty():
        return
    rows = newest(rows, "kind", "namespace", "name", "type").with_columns(
        machine="name", length=age(tables, "time")
    )
    is_draining = ((name == "DrainingSucceeded") & (status == "False")) | (
        (name == "Deleting") & (pl.col("reason") == "DrainingNode")
    )
    yield rows.filter(is_draining, kind="Machine").with_columns(
        controller=pl.lit("cluster-api"), step=pl.lit("failed")
    )
    yield rows.filter(status != "True", kind="NodeClaim", reason="Draining").with_columns(
        controller=pl.lit("karpenter"), step=pl.lit("waiting")
    )


def _machines(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield deleted machines: the Machine API stores no failure, and only keeps the phase."""
    machines = deleting_machines(tables)
    if not machines.is_empty():
        yield (
            machines.filter(api="machine.openshift.io")
            .drop_nulls(["deleted", "node"])
            .with_columns(
                controller=pl.lit("machine-api"),
                step=pl.lit("deleting"),
                machine="name",
                message=pl.lit(""),
                time="deleted",
                length=age(tables, "deleted"),
            )
        )


def _degraded_nodes(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield the nodes whose machine config daemon reports a failed drain, and their pools."""
    said = pl.concat([tables[NODES]["config_reason"], tables[CONDITIONS]["message"]])
    if not said.str.contains(_NOT_DRAINED, literal=True).any():
        return
    nodes = newest(tables[NODES].drop_nulls("config_state"), "name").select(
        *QUOTED, node="name", message="config_reason", time=pl.lit(None, TIME)
    )
    # A pool's condition dates only the first of its nodes, so it gives none of them a length.
    report = rf'Node (\S+) is reporting: \\*"(?:[^"\\]|\\.)*|{_NOT_DRAINED} ?: ?(\S+) after 1 hour'
    pools = (
        newest(tables[CONDITIONS], "kind", "name", "type")
        .filter(pl.col("kind").is_in(["MachineConfigPool", "ClusterOperator"]))
        .filter(pl.col("type").is_in(["NodeDegraded", "Degraded"]), status="True")
        .with_columns(pl.col("message").str.extract_all(report))
        .explode("message")
        .select(*QUOTED, "message", "time", node=_captured("message", report))
    )
    for rows in (nodes, pools):
        yield rows.filter(pl.col("message").str.contains(_NOT_DRAINED)).with_columns(
            controller=pl.lit("machine-config"), step=pl.lit("failed"), length=pl.lit(None, NUMBER)
        )


def _read_messages(reports: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield the steps of events or objects, and then the pods that their messages name."""
    reports = reports.with_columns(stated=_seconds(_captured("message", messages.STATED_LENGTH)))
    yield reports
    # Cluster API gives a line to each reason for which pods stay.
    lines = reports.with_columns(pl.col("message").str.split("\n")).explode("message")
    lines = lines.filter(pl.col("message").str.contains(r"[Pp]ods?\b|PDB|budget"))
    if not lines.is_empty():
        fields = messages.EVICTION_FIELDS.items()
        yield _pods(lines.with_columns(**{k: _captured("message", v) for k, v in fields}))


def _pods(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one `refused` step for each pod that a message names."""
    budget = pl.col("budget").str.extract_groups("(?:(?<namespace>.*)/)?(?<name>.*)").struct
    is_slow = pl.col("pods").str.contains(messages.POD_IS_TERMINATING).fill_null(False)
    cause = pl.col("reason").replace_strict(messages.CAUSES, default=None)
    return (
        rows.filter(pl.coalesce("pods", "budget").is_not_null())
        .with_columns(pl.col("pods").str.extract_all(messages.POD_MENTION))
        .explode("pods")
        .with_columns(
            step=pl.lit("refused"),
            pod_name=_captured("pods", messages.POD_NAME),
            pod_namespace=pl.coalesce(
                _captured("pods", messages.POD_NAMESPACE), budget["namespace"]
            ),
            cause=pl.when(is_slow).then(pl.lit("slow-pod")).otherwise(cause),
            # A message about several pods does not say which of them the budget covers.
            budget=pl.when(~is_slow & pl.struct("path", "line", "time", "budget").is_unique()).then(
                budget["name"]
            ),
        )
    )


def _look_up(column: str, meanings: dict[str, tuple[str, Step]]) -> tuple[pl.Expr, pl.Expr]:
    """Return the controller and the step for a column of phrases or reasons."""
    controllers, steps = zip(*meanings.values(), strict=True)
    key = pl.col(column)
    return (
        key.replace_strict(list(meanings), controllers, default=None),
        key.replace_strict(list(meanings), steps, default=None),
    )


def _captured(column: str, pattern: str) -> pl.Expr:
    """Return the first group that took part in the match."""
    groups = pl.col(column).str.extract_groups(pattern).struct
    numbers = range(1, re.compile(pattern).groups + 1)
    return groups.with_fields(_=pl.coalesce(pl.field(str(each)) for each in numbers)).struct["_"]


def _seconds(stated: pl.Expr) -> pl.Expr:
    return go_durations.seconds(stated.str.replace(" (m)inutes| (h)our", "${1}${2}"))
