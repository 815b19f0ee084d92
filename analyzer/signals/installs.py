"""Find the installs of static pod revisions, per operand and node.

An operator picks a revision for a node (`targeted`) and runs an installer pod there (`started`).
The installer writes the manifest (`completed`) or stops for a newer one (`superseded`), and at last
the pod is ready (`current`). A table of pods shows that an installer `succeeded`, but not when.
"""

from datetime import timedelta

import polars as pl

from analyzer.kinds import PODS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CONTAINERS, EVENTS
from analyzer.schema.table import INTEGER, TEXT
from analyzer.signals.hosts import hosts
from analyzer.signals.time_axis import TIME_AXIS, event_time, on_time_axis, seconds_between
from analyzer.tables import Tables, signal

OPERAND = "(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)"
QUOTES_AN_EVENT = (
    r'Event\(v1\.ObjectReference|"Event occurred"|Server rejected|Unable to write event'
)
"""Matches a log line that is also read as an event, or that was written long after its event."""
_INSTALLER = r"installer-(?<revision>\d+)-(?:retry-\d+-)?(?<node>[a-z0-9][a-z0-9.-]*)"
_NODE_UPDATE = r'node \\?"(?<node>[^"\\]+)\\?" from revision \d+ to (?<revision>\d+)'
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
        "revision": r"Successfully installed revision (\d+)",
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
    found = [*_from_events(tables), *_from_pods(tables), *_from_logs(tables)]
    if not found:
        return pl.DataFrame(schema=_STEPS)
    steps = pl.concat(frame.select(*_STEPS).cast(_STEPS) for frame in found)
    steps = steps.drop_nulls("revision").with_columns(node=hosts(tables).column(pl.col("node")))
    steps = steps.sort("axis", "at", "path", "line", "step", nulls_last=True)
    return _with_nodes(_with_operands(steps))


@signal(install_steps)
def installs(tables: Tables) -> pl.DataFrame:
    """Return one row per operand, node and revision that has a time.

    It cites the completion, or else the first step. `started`, `completed` and `current` are the
    times of those steps, where they were seen.
    """
    steps = install_steps(tables).drop_nulls("time")
    return (
        steps.sort(pl.col("step") != "completed", maintain_order=True)
        .group_by("operand", "node", "revision", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "time").first(),
            **{
                step: pl.col("time").filter(pl.col("step") == step).min()
                for step in ("started", "completed", "current")
            },
        )
        .sort("time", "operand", "node", "revision")
    )


def _step(
    rows: pl.DataFrame, step: str | pl.Expr, source: str | pl.Expr, parts: pl.Expr
) -> pl.DataFrame:
    return rows.with_columns(
        step=pl.lit(step) if isinstance(step, str) else step,
        source=pl.lit(source) if isinstance(source, str) else source,
        node=parts.struct["node"],
        revision=parts.struct["revision"].cast(pl.Int64, strict=False),
    )


def _from_events(tables: Tables) -> list[pl.DataFrame]:
    steps = {
        "NodeTargetRevisionChanged": "targeted",
        "PodCreated": "started",
        "Started": "started",
        "StaticPodInstallerCompleted": "completed",
        "NodeCurrentRevisionChanged": "current",
    }
    if tables[EVENTS].is_empty():
        return []
    reason, message = pl.col("reason"), pl.col("message")
    pod = pl.coalesce(message.str.extract(r"Created Pod/(\S+)"), "name")
    installer, move = (
        pod.str.extract_groups(f"^{_INSTALLER}$"),
        message.str.extract_groups(_NODE_UPDATE),
    )
    parts = pl.struct(
        node=pl.coalesce(move.struct["node"], installer.struct["node"]),
        revision=pl.coalesce(
            move.struct["revision"],
            message.str.extract(r"Successfully installed revision (\d+)"),
            installer.struct["revision"],
        ),
    )
    events = tables[EVENTS].filter(reason.is_in(list(steps)))
    events = events.with_columns(
        **event_time(),
        operand=pl.coalesce(event_operand(), operand_of(message.str.extract(r" -n (\S+)"))),
    )
    events = events.filter(pl.col("operand").is_not_null() | pl.col("namespace").is_null())
    return [_step(events, reason.replace(steps), "event", parts)]


def _from_pods(tables: Tables) -> list[pl.DataFrame]:
    if tables[PODS].is_empty():
        return []
    named = pl.col("name").str.extract_groups(f"^{_INSTALLER}$")
    # A long node name is cut short in the pod's name, so the pod's own field comes first.
    parts = pl.struct(
        node=pl.coalesce("node", named.struct["node"]), revision=named.struct["revision"]
    )
    # A table lists one namespace without naming it; the static pods in it show which.
    static = pl.col("name").str.extract(f"^(?:openshift-)?{OPERAND}-").drop_nulls().first()
    operand = pl.when(pl.col("namespace").is_null()).then(static.over("listing"))
    pods = (
        tables[PODS]
        .with_columns(operand=operand.otherwise(operand_of("namespace")))
        .filter(
            pl.col("name").str.starts_with("installer-"),
            pl.col("operand").is_not_null() | pl.col("namespace").is_null(),
        )
        .with_columns(**on_time_axis(pl.col("created"), pl.col("age_seconds")))
    )
    runs = (
        tables[CONTAINERS]
        .filter(name="installer", exit_code=0)
        .with_columns(
            name="pod", operand=operand_of("namespace"), **on_time_axis(pl.col("finished"))
        )
        .drop_nulls(["operand", "time"])
    )
    succeeded = pods.filter(pl.col("phase").is_in(["Succeeded", "Completed"]))
    return [
        _step(pods, "started", "pod", parts),
        _step(succeeded, "succeeded", "pod", parts),
        _step(runs, "completed", "pod", parts),
    ]


def _from_logs(tables: Tables) -> list[pl.DataFrame]:
    installer = pl.coalesce("pod", _FILE_NAME).str.extract_groups(_INSTALLER)
    revision = pl.coalesce("revision", installer.struct["revision"])
    own = pl.struct(node=pl.coalesce(installer.struct["node"], "node"), revision=revision)
    located = log_operand()
    quoted = pl.col("installer").str.extract_groups(_INSTALLER).struct["node"]
    quotes = without_printed_tables(tables[_COMPLETION_TEXT])
    targets = pl.struct(node="target", revision="revision")
    kinds = [
        (tables[_MANIFEST_WRITTEN], "completed", pl.col("operand"), own),
        (quotes, "completed", pl.coalesce("operand", located), pl.struct("revision", node=quoted)),
        (tables[_SUPERSEDED], "superseded", located, own),
        (tables[_RETARGETED], "targeted", located, targets),
    ]
    # A file that is named like an installer pod tells its steps apart, but proves no node's name.
    is_named = pl.col("pod").is_null() & _FILE_NAME.str.contains(_INSTALLER)
    source = pl.when(is_named).then(pl.lit("named file")).otherwise(pl.lit("log"))
    return [
        _step(
            hits.with_columns(operand=operand, **on_time_axis(pl.col("time"))), step, source, parts
        )
        for hits, step, operand, parts in kinds
        if not hits.is_empty()
    ]


def _with_operands(steps: pl.DataFrame) -> pl.DataFrame:
    """Give a step with no operand the only one that its file names."""
    named = pl.col("operand").drop_nulls()
    only = pl.when(named.n_unique() == 1).then(named.first()).over("path")
    return steps.with_columns(operand=pl.coalesce("operand", only))


def _with_nodes(steps: pl.DataFrame) -> pl.DataFrame:
    """Give a step with no node that of the step before it: one node installs at a time."""
    last = pl.col("node").forward_fill().over("axis", "operand", "revision")
    return steps.with_columns(node=last)
