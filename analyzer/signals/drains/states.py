"""Read what objects say about a drain that goes on while they are listed."""

from collections.abc import Iterator

import polars as pl

from analyzer.kinds import MACHINES, NODES
from analyzer.parsers.regex_fields import Patterns
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import NUMBER, QUOTED, TIME
from analyzer.signals.collection_time import age, collection_end, newest
from analyzer.tables import Tables, signal

_TYPE, _STATUS = pl.col("type"), pl.col("status")
_IS_HOOK = _TYPE.is_in(["Drainable", "Terminable"]) & (_STATUS == "False")
_IS_DRAINED = _TYPE.is_in(["Drained", "DrainingSucceeded"]) & (_STATUS == "True")
_NOT_DRAINED = "failed to drain node"
_NODE_REPORT = (
    rf'Node (\S+) is reporting: \\*"(?:[^"\\]|\\.)*|{_NOT_DRAINED} ?: ?(\S+) after 1 hour'
)


def has_hook(tables: Tables) -> pl.Expr:
    """Return a filter for the machines whose deletion waited for a lifecycle hook at some time."""
    return pl.col("name").is_in(
        tables.where(CONDITIONS, _IS_HOOK, kind="Machine")["name"].implode()
    )


@signal()
def deleting_machines(tables: Tables) -> pl.DataFrame:
    """Return the machines that were last seen in phase `Deleting`, and may still be draining."""
    if "Deleting" not in set(tables[MACHINES]["phase"]):
        return tables[MACHINES].clear()
    conditions = newest(tables.where(CONDITIONS, kind="Machine"), "namespace", "name", "type")
    not_draining = conditions.filter(_IS_HOOK | _IS_DRAINED)["name"].implode()
    machines = newest(tables[MACHINES], "namespace", "name")
    return machines.filter(~pl.col("name").is_in(not_draining), phase="Deleting")


def steps_in_objects(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield a step for each drain, with its `message`. It lasts until the object was listed."""
    is_dated = pl.col("time").is_not_null()
    at = pl.when(is_dated).then(pl.col("time").dt.epoch("us") / 1e6).otherwise(-pl.col("length"))
    for rows in (*_conditions(tables), *_machines(tables), *_degraded_nodes(tables)):
        now = pl.lit(collection_end(tables), TIME)
        yield rows.with_columns(
            source=pl.lit("state"),
            last_time=pl.when(is_dated).then(pl.max_horizontal(now, "time")),
            axis=pl.when(is_dated).then(pl.lit("")).otherwise("path"),
            at=at,
            last_at=at + pl.col("length").fill_null(0),
        )


def _conditions(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield the conditions in which Cluster API and Karpenter keep the state of a drain."""
    rows = tables.where(
        CONDITIONS,
        pl.col("kind").is_in(["Machine", "NodeClaim"]),
        _TYPE.is_in(["DrainingSucceeded", "Deleting", "Drained"]),
    )
    if rows.is_empty():
        return
    rows = newest(rows, "kind", "namespace", "name", "type").with_columns(
        machine="name", length=age(tables, "time")
    )
    in_v1beta1 = (_TYPE == "DrainingSucceeded") & (_STATUS == "False")
    is_draining = in_v1beta1 | ((_TYPE == "Deleting") & (pl.col("reason") == "DrainingNode"))
    yield rows.filter(is_draining, kind="Machine").with_columns(
        controller=pl.lit("cluster-api"), step=pl.lit("failed")
    )
    yield rows.filter(_STATUS != "True", kind="NodeClaim", reason="Draining").with_columns(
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
    if not said.count() or not said.str.contains(_NOT_DRAINED, literal=True).any():
        return
    nodes = newest(tables[NODES].drop_nulls("config_state"), "name").select(
        *QUOTED, node="name", message="config_reason", time=pl.lit(None, TIME)
    )
    # A pool's condition dates only the first of its nodes, so it gives none of them a length.
    pools = (
        newest(tables[CONDITIONS], "kind", "name", "type")
        .filter(pl.col("kind").is_in(["MachineConfigPool", "ClusterOperator"]))
        .filter(pl.col("type").is_in(["NodeDegraded", "Degraded"]), status="True")
        .with_columns(pl.col("message").str.extract_all(_NODE_REPORT))
        .explode("message")
    )
    named = Patterns(pools["message"]).captured(_NODE_REPORT)
    pools = pools.select(*QUOTED, "message", "time", node=named)
    for rows in (nodes, pools):
        yield rows.filter(pl.col("message").str.contains(_NOT_DRAINED)).with_columns(
            controller=pl.lit("machine-config"), step=pl.lit("failed"), length=pl.lit(None, NUMBER)
        )
