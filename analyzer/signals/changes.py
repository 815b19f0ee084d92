"""Changes that were made to the cluster: updates, revisions, reboots and rollouts of workloads."""

import polars as pl

from analyzer.kinds import REPLICA_SETS
from analyzer.schema.objects import EVENTS, VERSIONS
from analyzer.schema.table import CITATION, TEXT, TIME, Table
from analyzer.signals.hosts import hosts
from analyzer.signals.installs import installs
from analyzer.signals.nodes import restarts
from analyzer.signals.objects import current
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, signal

_CHANGES = Table(
    "changes",
    "Changes, each at the time when it began.",
    {
        **CITATION,
        "time": (TIME, "When"),
        "summary": (TEXT, "What happened, as a clause"),
        "node": (TEXT, "The node, if it concerns only one"),
        "operand": (TEXT, "For a revision, the static pod"),
        "namespace": (TEXT, "The namespace of `workload`"),
        "workload": (TEXT, "The Deployment, if it concerns only one"),
    },
)

_NODE = pl.col("node").fill_null("the node")
_UPDATE = pl.format("the update to {} began", "version")
_REVISION = pl.format("{} began to roll out revision {} to {}", "operand", "revision", _NODE)
_RESTART = (
    pl.when(kind="reboot")
    .then(pl.format("{} booted", _NODE))
    .otherwise(pl.format("the kubelet of {} restarted", _NODE))
)
_REBOOT = pl.format("{} began to reboot into a new machine config", _NODE)
_ROLLOUT = pl.format("Deployment {} began to roll out revision {}", "workload", "revision")
_SCALED = pl.format("Deployment {} scaled up ReplicaSet {}", "workload", "replica_set")


@signal(installs, restarts, rollouts)
def changes(tables: Tables) -> pl.DataFrame:
    """Return the changes in time order."""
    replica_sets = _new_replica_sets(tables)
    sources = (
        (_updates(tables), _UPDATE),
        (installs(tables), _REVISION),
        (restarts(tables), _RESTART),
        (rollouts(tables).periods.filter(kind="reboot"), _REBOOT),
        (replica_sets, _ROLLOUT),
        (_scaled_up(tables, besides=replica_sets["name"]), _SCALED),
    )
    found = [_CHANGES.conform(rows.with_columns(summary=x)) for rows, x in sources if len(rows)]
    return (
        pl.concat([_CHANGES.frame(), *found])
        .drop_nulls(["time", "summary"])
        .with_columns(node=hosts(tables).column(pl.col("node")))
        .sort("time", "path", "line")
        .unique(["time", "summary"], keep="first", maintain_order=True)
    )


def _updates(tables: Tables) -> pl.DataFrame:
    """Return the entries of the version history, without the install."""
    started = pl.col("started")
    return tables.where(VERSIONS, started > started.min()).with_columns(time=started)


def _new_replica_sets(tables: Tables) -> pl.DataFrame:
    later = current(tables, REPLICA_SETS).filter(pl.col("revision") > 1)
    return later.with_columns(time="created", workload=pl.col("name").str.extract(r"^(.+)-\w+$"))


def _scaled_up(tables: Tables, *, besides: pl.Series) -> pl.DataFrame:
    """Return the events of Deployments that scaled up a ReplicaSet other than `besides`."""
    events = tables.where(EVENTS, kind="Deployment", reason="ScalingReplicaSet")
    replica_set = pl.col("message").str.extract(r"Scaled up replica set (\S+)")
    events = events.with_columns(workload="name", replica_set=replica_set)
    return events.filter(~pl.col("replica_set").is_in(besides.implode()))
