"""Drains that have failed for long, from attempts, from objects' states and from evictions."""

import polars as pl

from analyzer.rulekit import Limits, Tables
from analyzer.schema.objects import CONDITIONS, MACHINES, NODES
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Table
from analyzer.signals.drains import LONGEST_RETRY_SECONDS, drains
from analyzer.signals.moments import age, horizon, newest, seconds_between

from ._backlog import hooked, openshift_machines
from ._blockers import HOLDOUT

# The machine config operator says that a drain failed only once it has tried for this long.
_CONFIG_DRAIN_SECONDS = 3600
_EVICTION_RETRY_SECONDS = 5
_GAVE_UP = r"failed to drain node ?: ?([a-z0-9.-]+) after 1 hour"

_STUCK = Table(
    "stuck_drains",
    "One row per drain and source.",
    {
        **QUOTED,
        "time": (TIME, "Since when it failed"),
        "last_time": (TIME, "When it was last seen to fail"),
        "driver": (TEXT, "Who drains, or `unknown`"),
        "machine": (TEXT, "The Machine being deleted"),
        "node": (TEXT, "The node"),
        "outcome": (TEXT, "`drained` or `failing`"),
        "failures": (INTEGER, "Failed attempts"),
        "seconds": (NUMBER, "For how long it failed"),
        "floor": (FLAG, "Whether `seconds` is only the least that the message implies"),
        "failing": (FLAG, "Whether a failure is seen, and not merely a slow deletion"),
        "ongoing": (FLAG, "Whether it had not ended when the input was collected"),
    },
)


def stuck_drains(tables: Tables, limits: Limits) -> pl.DataFrame:
    def long(*frames: pl.DataFrame) -> pl.DataFrame:
        rows = pl.concat([_STUCK.frame(), *(_STUCK.conform(frame) for frame in frames)])
        return rows.filter(pl.col("seconds") >= limits["stuck"])

    found = long(*_attempted(tables), *_given_up(tables), *_unfinished(tables))
    if found.is_empty():
        found = long(*_refused(tables))
    if found.is_empty():
        found = long(*_lingering(tables, limits))
    return found.with_columns(
        pl.col("failing", "ongoing").fill_null(True),
        pl.col("floor").fill_null(False),
        subject=pl.coalesce("machine", "node"),
    )


def _recent(tables: Tables) -> pl.Expr:
    """A drain that is retried no more has ended, whether or not its success was recorded."""
    silence = seconds_between("last_time", pl.lit(horizon(tables), TIME))
    return (silence <= LONGEST_RETRY_SECONDS).fill_null(True)


def _attempted(tables: Tables) -> list[pl.DataFrame]:
    if drains(tables).is_empty():
        return []
    return [drains(tables).with_columns(ongoing=(pl.col("outcome") == "failing") & _recent(tables))]


def _given_up(tables: Tables) -> list[pl.DataFrame]:
    """Nodes whose machine config daemon reports an hour of failure, itself or through its pool."""
    said = pl.concat([tables[NODES]["config_reason"], tables[CONDITIONS]["message"]])
    if not said.str.contains("failed to drain node", literal=True).any():
        return []
    nodes = newest(tables[NODES].drop_nulls("config_state"), "name").filter(
        pl.col("config_reason").str.contains("failed to drain node", literal=True)
    )
    pools = (
        newest(tables[CONDITIONS], "kind", "name", "type")
        .filter(pl.col("type").is_in(["NodeDegraded", "Degraded"]), status="True")
        .with_columns(node=pl.col("message").str.extract_all(_GAVE_UP))
        .explode("node")
        .with_columns(pl.col("node").str.extract(_GAVE_UP))
        .drop_nulls("node")
    )
    # A pool's condition dates only the first of its nodes, so the others get no length from it.
    began = pl.col("time") - pl.duration(seconds=_CONFIG_DRAIN_SECONDS)
    reports = [
        nodes.select(*QUOTED, node="name"),
        pools.select(*QUOTED, "node", time=began, last_time=pl.lit(horizon(tables), TIME)),
    ]
    return [
        rows.with_columns(
            driver=pl.lit("machine-config"), seconds=_CONFIG_DRAIN_SECONDS, floor=True
        )
        for rows in reports
    ]


def _unfinished(tables: Tables) -> list[pl.DataFrame]:
    """Cluster API machines, which keep the state of their drain in a condition."""
    conditions = tables[CONDITIONS].filter(pl.col("type").is_in(["DrainingSucceeded", "Deleting"]))
    if conditions.is_empty():
        return []
    kind, status = pl.col("type"), pl.col("status")
    draining = newest(conditions, "namespace", "name", "type").filter(
        ((kind == "DrainingSucceeded") & (status == "False"))
        | ((kind == "Deleting") & (pl.col("reason") == "DrainingNode"))
    )
    nodes = dict(tables[MACHINES].select("name", "node").drop_nulls().rows())
    return [
        draining.with_columns(
            driver=pl.lit("cluster-api"),
            machine="name",
            node=pl.col("name").replace_strict(nodes, default=None),
            seconds=age(tables, "time"),
            last_time=pl.lit(horizon(tables), TIME),
        )
    ]


def _refused(tables: Tables) -> list[pl.DataFrame]:
    """Evictions refused over and over by a drain that has not reported a failure yet.

    `oc adm drain` prints no times, but its retries are evenly spaced.
    """
    refusals = tables[HOLDOUT].drop_nulls(["refused", "victim"])
    if refusals.is_empty():
        return []
    silence = seconds_between(pl.col("last_time").shift(), "time") > LONGEST_RETRY_SECONDS
    pod = ("stream", "home", "victim")
    spells = (
        refusals.with_columns(spell=silence.fill_null(False).cum_sum().over(pod))
        .group_by(*pod, "spell", maintain_order=True)
        .agg(pl.col(*QUOTED, "time").first(), pl.max("last_time"), failures=pl.sum("count"))
    )
    retries = (pl.col("failures") - 1) * _EVICTION_RETRY_SECONDS
    finished = drains(tables).filter(outcome="drained")["last_time"].max()
    return [
        spells.with_columns(
            driver=pl.lit("unknown"),
            seconds=pl.coalesce(seconds_between("time", "last_time"), retries),
            ongoing=_recent(tables)
            & (pl.col("last_time") > pl.lit(finished, TIME)).fill_null(True),
        )
    ]


def _lingering(tables: Tables, limits: Limits) -> list[pl.DataFrame]:
    """The Machine API stores no failure: a blocked machine merely stays in phase `Deleting`."""
    if not tables[MACHINES]["deleted"].count():
        return []
    machines = newest(openshift_machines(tables), "namespace", "name").drop_nulls(
        ["deleted", "node"]
    )
    drained = tables[CONDITIONS].filter(kind="Machine", type="Drained", status="True")["name"]
    return [
        machines.filter(~hooked(tables), ~pl.col("name").is_in(drained.implode()), phase="Deleting")
        .with_columns(
            driver=pl.lit("machine-api"),
            machine="name",
            time="deleted",
            seconds=age(tables, "deleted"),
            failing=False,
        )
        .filter(pl.col("seconds") >= limits["lingering"])
    ]
