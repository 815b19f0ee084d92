"""Find the installs of static pod revisions, per operand and node.

An operator picks a revision for a node (`targeted`) and runs an installer pod there (`started`).
The installer writes the manifest (`completed`) or stops for a newer one (`superseded`), and at last
the pod is ready (`current`). A table of pods shows that an installer `succeeded`, but not when.
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.kinds import PODS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CONTAINERS, EVENTS
from analyzer.schema.table import INTEGER, TEXT, TIME
from analyzer.signals.hosts import hosts
from analyzer.signals.time_axis import TIME_AXIS, event_time, on_time_axis, seconds_between
from analyzer.tables import Tables, signal

OPERAND = "(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)"
QUOTES_AN_EVENT = (
    r'Event\(v1\.ObjectReference|"Event occurred"|Server rejected|Unable to write event'
)
"""Matches a log line that is also read as an event, or that was written long after its event."""
_INSTALLER = r"installer-(\d+)-(?:retry-\d+-)?([a-z0-9][a-z0-9.-]*)"
_INSTALLER_GROUPS = {"revision": 1, "node": 2}
_INSTALLED = r"Successfully installed revision (\d+)"
_NODE_UPDATE = r'node \\?"([^"\\]+)\\?" from revision \d+ to (\d+)'
# Printing a row takes less than this, and creating or installing a revision takes more.
_ROW_PRINT_TIME = timedelta(milliseconds=500)

_MANIFEST_WRITTEN = Message(
    "installer-wrote-manifest",
    ("Writing static pod manifest ", 'Writing pod manifest "/etc/kubernetes/static-pod-resources'),
    fields={
        "operand": f"/{OPERAND}-pod",
        "revision": r'-pod-(\d+)/[a-z-]+\.yaml" \.\.\.|"revision":"(\d+)"',
    },
)
# An event as `jq`, a CI job or a person printed it: any line with a time and the message.
_COMPLETION_TEXT = Message(
    "installer-completed",
    ("Successfully installed revision ",),
    unless=QUOTES_AN_EVENT,
    fields={
        "operand": f"openshift-{OPERAND}",
        "installer": r"(installer-\d+-[a-z0-9.-]*[a-z0-9])",
        "revision": _INSTALLED,
    },
)
_SUPERSEDED = Message(
    "installer-yielded",
    ("more recent revision present on node",),
    unless="OperatorStatusChanged|InstallerPodFailed|Degraded",
    fields={"revision": r"thisRevision=(\d+)"},
)
_RETARGETED = Message(
    "installer-retargeted",
    ("moving to (v1.NodeStatus)", '" is in transition to '),
    unless=r"TargetRevision: \(int32\) 0,",
    fields={
        "target": r'"([^"]+)" (?:moving|is in transition) to',
        "revision": r"TargetRevision: \(int32\) (\d+)|in transition to (\d+)",
    },
)

_STEPS = pl.Schema(
    {**TIME_AXIS, "step": TEXT, "source": TEXT, "operand": TEXT, "node": TEXT, "revision": INTEGER}
)
_TIMED_STEPS = ("started", "completed", "current")
_NO_INSTALLS = pl.Schema({**_STEPS, **dict.fromkeys(_TIMED_STEPS, TIME)}).to_frame()
_EVENT_STEPS = {
    "NodeTargetRevisionChanged": "targeted",
    "PodCreated": "started",
    "Started": "started",
    "StaticPodInstallerCompleted": "completed",
    "NodeCurrentRevisionChanged": "current",
}
# A pasted table may not show its namespace.
_IS_OF_AN_OPERAND = pl.col("operand").is_not_null() | pl.col("namespace").is_null()
_FILE_NAME = pl.col("path").str.extract(r"([^/]*?)(?:\.(?:log|txt|gz))*$")


def operand_of(*texts: str | pl.Expr) -> pl.Expr:
    """Return the operand from the first of `texts` that holds its namespace."""
    columns = (pl.col(text) if isinstance(text, str) else text for text in texts)
    return pl.coalesce(column.str.extract(f"openshift-{OPERAND}") for column in columns)


def event_operand() -> pl.Expr:
    """Return the operand of an event. A pasted table may show only the operator's deployment."""
    deployment = pl.col("name").str.extract(f"^(?:openshift-)?{OPERAND}-operator$")
    return pl.coalesce(operand_of("namespace"), deployment)


def log_operand() -> pl.Expr:
    """Return the operand of a log line, from its pod's namespace or else the name of its file."""
    return operand_of("namespace", _FILE_NAME)


def without_printed_tables(quoted: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows of an event table in a log: they carry the time at which it was printed."""
    if quoted.is_empty():
        return quoted
    neighbours = (pl.col("time").diff(step).over("path").abs() for step in (1, -1))
    apart = (pl.min_horizontal(neighbours) >= _ROW_PRINT_TIME).fill_null(True)
    return quoted.sort("time", "path", "line").filter(apart)


def is_in_excerpt(tables: Tables, seconds: float) -> pl.Expr:
    """Return a filter for the rows that come from a log file shorter than `seconds`."""
    length = seconds_between(pl.min("time"), pl.max("last_time")).over("path")
    return pl.col("path").is_in(tables[ACTIVITY].filter(length < seconds)["path"].implode())


@signal(_MANIFEST_WRITTEN, _COMPLETION_TEXT, _SUPERSEDED, _RETARGETED)
def install_steps(tables: Tables) -> pl.DataFrame:
    """Return each step with its `source` (`event`, `pod`, `log` or `named file`)."""
    if not (found := [*_from_events(tables), *_from_pods(tables), *_from_logs(tables)]):
        return _STEPS.to_frame()
    # A step with no operand is of the only one that its file names.
    named = pl.col("operand").drop_nulls()
    operand_of_file = pl.when(named.n_unique() == 1).then(named.first()).over("path")
    # One node installs at a time, so a step with no node is on that of the step before it.
    node = pl.col("node").forward_fill().over("axis", "operand", "revision")
    return (
        pl.concat(found)
        .drop_nulls("revision")
        .sort("axis", "at", "path", "line", "step", nulls_last=True, maintain_order=True)
        .with_columns(hosts(tables).column(pl.col("node")), pl.coalesce("operand", operand_of_file))
        .with_columns(node)
        .collect(engine="in-memory")
    )


@signal(install_steps)
def installs(tables: Tables) -> pl.DataFrame:
    """Return one row per operand, node and revision that has a time.

    It cites the completion, or else the first step. `started`, `completed` and `current` are the
    times of those steps, where they were seen.
    """
    if install_steps(tables).is_empty():
        return _NO_INSTALLS
    time = pl.col("time")
    return (
        install_steps(tables)
        .lazy()
        .drop_nulls("time")
        .sort(pl.col("step") != "completed", maintain_order=True)
        .group_by("operand", "node", "revision", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "time").first(),
            **{step: time.filter(pl.col("step") == step).min() for step in _TIMED_STEPS},
        )
        .sort("time", "operand", "node", "revision")
        .collect(engine="in-memory")
    )


def _steps(rows: pl.LazyFrame, **columns: pl.Expr) -> pl.LazyFrame:
    """Return the rows as `_STEPS`, with `columns` for those that they lack."""
    return rows.with_columns(**columns).select(*_STEPS).cast(_STEPS, strict=False)


def _installer(name: pl.Expr, part: str) -> pl.Expr:
    """Return the `node` or the `revision` in the name of an installer pod."""
    return name.str.extract(f"^{_INSTALLER}$", _INSTALLER_GROUPS[part])


def _from_events(tables: Tables) -> Iterator[pl.LazyFrame]:
    if tables.are_empty(EVENTS):
        return
    message = pl.col("message").str
    pod = pl.coalesce(message.extract(r"Created Pod/(\S+)"), "name")
    events = (
        tables[EVENTS]
        .lazy()
        .filter(pl.col("reason").is_in([*_EVENT_STEPS]))
        .with_columns(
            operand=pl.coalesce(event_operand(), operand_of(message.extract(r" -n (\S+)")))
        )
        .filter(_IS_OF_AN_OPERAND)
    )
    yield _steps(
        events,
        **event_time(),
        step=pl.col("reason").replace(_EVENT_STEPS),
        source=pl.lit("event"),
        node=pl.coalesce(message.extract(_NODE_UPDATE, 1), _installer(pod, "node")),
        revision=pl.coalesce(
            message.extract(_NODE_UPDATE, 2),
            message.extract(_INSTALLED),
            _installer(pod, "revision"),
        ),
    )


def _from_pods(tables: Tables) -> Iterator[pl.LazyFrame]:
    if tables.are_empty(PODS):
        return
    name = pl.col("name")
    # A table lists one namespace without naming it; the static pods in it show which.
    static = name.str.extract(f"^(?:openshift-)?{OPERAND}-").drop_nulls().first()
    operand = pl.when(pl.col("namespace").is_null()).then(static.over("listing"))
    pods = (
        tables[PODS]
        .lazy()
        .with_columns(operand=operand.otherwise(operand_of("namespace")))
        .filter(name.str.starts_with("installer-"), _IS_OF_AN_OPERAND)
        .with_columns(**on_time_axis(pl.col("created"), pl.col("age_seconds")))
    )
    succeeded = pods.filter(pl.col("phase").is_in(["Succeeded", "Completed"]))
    finished = (
        tables[CONTAINERS]
        .lazy()
        .filter(name="installer", exit_code=0)
        .with_columns(name="pod", operand=operand_of("namespace"))
        .with_columns(**on_time_axis(pl.col("finished")))
        .drop_nulls(["operand", "time"])
    )
    for rows, step in ((pods, "started"), (succeeded, "succeeded"), (finished, "completed")):
        yield _steps(
            rows,
            step=pl.lit(step),
            source=pl.lit("pod"),
            # A long node name is cut short in the pod's name, so the pod's own field comes first.
            node=pl.coalesce("node", _installer(name, "node")),
            revision=_installer(name, "revision"),
        )


def _from_logs(tables: Tables) -> Iterator[pl.LazyFrame]:
    installer = pl.coalesce("pod", _FILE_NAME).str.extract(_INSTALLER, 0)
    own = {
        "node": pl.coalesce(_installer(installer, "node"), "node"),
        "revision": pl.coalesce("revision", _installer(installer, "revision")),
    }
    if len(hits := tables[_MANIFEST_WRITTEN]):
        yield _logged_steps(hits, "completed", **own)
    if len(hits := tables[_COMPLETION_TEXT]):
        operand, node = (
            pl.coalesce("operand", log_operand()),
            _installer(pl.col("installer"), "node"),
        )
        yield _logged_steps(without_printed_tables(hits), "completed", operand=operand, node=node)
    if len(hits := tables[_SUPERSEDED]):
        yield _logged_steps(hits, "superseded", operand=log_operand(), **own)
    if len(hits := tables[_RETARGETED]):
        yield _logged_steps(hits, "targeted", operand=log_operand(), node=pl.col("target"))


def _logged_steps(hits: pl.DataFrame, step: str, **columns: pl.Expr) -> pl.LazyFrame:
    # A file that is named like an installer pod tells its steps apart, but proves no node's name.
    is_named = pl.col("pod").is_null() & _FILE_NAME.str.contains(_INSTALLER)
    source = pl.when(is_named).then(pl.lit("named file")).otherwise(pl.lit("log"))
    when = on_time_axis(pl.col("time"))
    return _steps(hits.lazy(), **when, step=pl.lit(step), source=source, **columns)
