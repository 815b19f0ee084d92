"""Find the periods of planned change: installs, upgrades, revisions, reboots and new nodes."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS, VERSIONS
from analyzer.schema.table import CITATION, FLAG, TEXT, TIME, Table
from analyzer.signals.hosts import hosts
from analyzer.signals.installs import installs
from analyzer.tables import Tables, signal

SETTLING = timedelta(minutes=5)
"""How long a new node, or the operators after an install or upgrade, take to become healthy."""
# An install or upgrade that takes longer than this is stuck, and no longer explains errors.
_LONGEST_INSTALL, _LONGEST_UPGRADE = timedelta(minutes=90), timedelta(hours=6)
# The API server may take 194 s to stop, and its successor a minute or two to be ready.
_POD_REPLACEMENT = timedelta(minutes=6)
# Bare metal can take this long to boot.
_REBOOT = timedelta(minutes=15)

_REBOOTING = Message("machine-config-reboot", ("initiating reboot: Node will reboot into ",))
_REGISTERED = Message(
    "node-registered",
    ("Successfully registered node", "was previously registered"),
    fields={"again": "(was previously registered)"},
)

_PERIODS = Table(
    "rollouts",
    "Periods of planned change.",
    {
        **CITATION,
        "time": (TIME, "Start"),
        "last_time": (TIME, "End, as recorded or else the latest that is usual"),
        "kind": (TEXT, "`install`, `upgrade`, `revision`, `reboot` or `join`"),
        "node": (TEXT, "The node, unless it concerns the whole cluster"),
        "operand": (TEXT, "The static pod of a revision rollout"),
        "shared": (FLAG, "Whether it can affect the whole cluster"),
        "summary": (TEXT, "Words that can follow `during`"),
    },
)


@signal(installs, _REBOOTING, _REGISTERED)
def rollout_periods(tables: Tables) -> pl.DataFrame:
    """Return the periods, oldest first."""
    if not (found := list(_periods(tables))):
        return _PERIODS.frame()
    return (
        pl.concat([_PERIODS.frame().lazy(), *found], how="diagonal_relaxed")
        .select(*_PERIODS.columns)
        .drop_nulls(["time", "last_time"])
        .sort("time", "kind", "node", "operand", "path", "line")
        .unique(["time", "kind", "node", "operand"], keep="first", maintain_order=True)
        .collect(engine="in-memory")
    )


def _periods(tables: Tables) -> Iterator[pl.LazyFrame]:
    has_history = tables[VERSIONS]["started"].count() > 0
    if has_history:
        yield _history(tables[VERSIONS].lazy())
    if not installs(tables).is_empty():
        yield _revisions(installs(tables).lazy())
        if not has_history:
            yield _install_from_events(tables[EVENTS].lazy())
    reboot_events = tables.where(
        EVENTS, pl.col("reason").is_in(["Reboot", "NodeDone"]), kind="Node"
    )
    if reboot_events.height or tables[_REBOOTING].height:
        yield _reboots(tables, reboot_events.lazy())
    if not tables.are_empty(NODES, _REGISTERED):
        yield (joins := _joins(tables))
        if not has_history:
            yield _install_from_joins(tables, joins)


def _history(versions: pl.LazyFrame) -> pl.LazyFrame:
    """Return the install and upgrades. ClusterVersion always keeps the install's entry."""
    started = pl.col("started")
    if_install = pl.when(started == started.min())
    longest = if_install.then(_LONGEST_INSTALL).otherwise(_LONGEST_UPGRADE)
    upgrade = "the upgrade to " + pl.col("version")
    return versions.select(
        *CITATION,
        time=started,
        last_time=pl.coalesce("completed", started + longest),
        kind=if_install.then(pl.lit("install")).otherwise(pl.lit("upgrade")),
        shared=True,
        summary=if_install.then(pl.lit("the install")).otherwise(upgrade),
    )


def _install_from_events(events: pl.LazyFrame) -> pl.LazyFrame:
    """Infer the install from events: several nodes get their first static pods only then."""
    time = pl.col("time")
    node = pl.col("message").str.extract(r'node \\?"([^"\\]+)\\?" from revision 0 to')
    return (
        events.filter(node.is_not_null(), reason="NodeTargetRevisionChanged")
        .filter(time <= time.min() + _LONGEST_INSTALL)
        .filter(node.n_unique() > 1)
        .sort("time", "path", "line")
        .select(
            *CITATION,
            time,
            last_time=time.max() + _POD_REPLACEMENT,
            kind=pl.lit("install"),
            shared=True,
            summary=pl.lit("the install"),
        )
        .head(1)
    )


def _install_from_joins(tables: Tables, joins: pl.LazyFrame) -> pl.LazyFrame:
    """Infer the install from nodes: it is the first minutes of the oldest, if that is a master."""
    return (
        joins.head(1)
        .filter(_is_control_plane(tables))
        .with_columns(
            kind=pl.lit("install"), node=None, shared=True, summary=pl.lit("the cluster's start")
        )
    )


def _revisions(installed: pl.LazyFrame) -> pl.LazyFrame:
    """Return a period for each installer that replaced a static pod."""
    operand = pl.col("operand")
    article = pl.when(operand == "etcd").then(pl.lit("an ")).otherwise(pl.lit("a "))
    shows_completions = pl.col("completed").is_not_null().any().over("operand")
    return (
        installed.drop_nulls(["operand", "node"])
        .filter(pl.coalesce("completed", "current").is_not_null() | ~shows_completions)
        .select(
            *CITATION,
            "node",
            "operand",
            time=pl.min_horizontal("started", "time"),
            last_time=pl.min_horizontal("current", pl.col("time") + _POD_REPLACEMENT),
            kind=pl.lit("revision"),
            shared=operand.is_in(["etcd", "kube-apiserver"]),
            summary=article + operand + " revision rollout",
        )
    )


def _reboots(tables: Tables, events: pl.LazyFrame) -> pl.LazyFrame:
    """Return a period from each `Reboot` of a node to its `NodeDone`."""
    records = [
        tables[_REBOOTING].lazy().select(*CITATION, "time", "node", reason=pl.lit("Reboot")),
        events.select(*CITATION, "time", node="name", reason="reason"),
        events.select(*CITATION, time="first_time", node="name", reason="reason"),
    ]
    done = pl.when(reason="NodeDone").then("time").backward_fill().over("node")
    return (
        pl.concat(records)
        .drop_nulls(["time", "node"])
        .with_columns(node=hosts(tables).column(pl.col("node")))
        .sort("time", "path", "line")
        .with_columns(
            last_time=pl.min_horizontal(done, pl.col("time") + _REBOOT),
            kind=pl.lit("reboot"),
            shared=_is_control_plane(tables),
            summary="the machine config reboot of " + pl.col("node"),
        )
        .filter(reason="Reboot")
    )


def _joins(tables: Tables) -> pl.LazyFrame:
    """Return each node's first minutes, oldest first."""
    # A kubelet reports success on every start, just after saying that the node was already there.
    again = pl.col("again").is_not_null()
    is_first = ~again & ~again.shift(fill_value=False).over("stream", "pid")
    host = hosts(tables).column(pl.col("node"))
    records = [
        tables[NODES].lazy().select(*CITATION, time="created", node="name"),
        tables[_REGISTERED].lazy().filter(is_first).select(*CITATION, "time", node=host),
    ]
    return (
        pl.concat(records)
        .drop_nulls(["time", "node"])
        .sort("time", "node", "path", "line")
        .unique("node", keep="first", maintain_order=True)
        .with_columns(
            last_time=pl.col("time") + SETTLING,
            kind=pl.lit("join"),
            shared=False,
            summary="the first minutes of " + pl.col("node"),
        )
    )


def _is_control_plane(tables: Tables) -> pl.Expr:
    """Return whether the column `node` names a node of the control plane."""
    nodes = tables[NODES]["name", "roles"].rows()
    masters = [name for name, roles in nodes if {"master", "control-plane"} & set(roles or ())]
    return pl.col("node").is_in(masters)
