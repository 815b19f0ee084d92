"""Read the checks of members' health that etcdctl and OpenShift's etcd operator make."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.failed_calls import QUOTES_AN_OLD_ERROR
from analyzer.tables import Tables, signal

OPERATOR_GAP_SECONDS = 150
"""The operator checks once a minute or so, and waits 30 s for an answer."""
UNHEALTHY = r", ([\w.-]+) is unhealthy"
_AVAILABLE = r"(\d+) of \d+ members are available"
_VOTERS = r"\d+ of (\d+) members are available"

OPERATOR_REPORT = Message(
    "etcd-operator-report",
    (
        "health check for member (",
        "Unhealthy etcd member found: ",
        "UnhealthyEtcdMember found: [",
        " members are available, ",
    ),
    unless=QUOTES_AN_OLD_ERROR,
    fields={
        "name": rf"for member \(([\w.-]+)\) failed|member found: ([\w.-]+)|{UNHEALTHY}"
        r"|UnhealthyEtcdMember found: \[([\w. -]+)\]",
        "available": _AVAILABLE,
        "voters": _VOTERS,
    },
)


@signal()
def operator_conditions(tables: Tables) -> pl.DataFrame:
    """Return the conditions that count the members, with `available` and `voters` as in its log."""
    message = pl.col("message").str
    is_own = pl.col("kind").is_in(["Etcd", "ClusterOperator"]).fill_null(True)
    rows = tables.where(CONDITIONS, is_own, message.contains("members are available", literal=True))
    if rows.is_empty():
        return rows
    return rows.with_columns(available=message.extract(_AVAILABLE), voters=message.extract(_VOTERS))


@signal()
def etcdctl_checks(tables: Tables) -> pl.DataFrame:
    """Return etcdctl's rows that say whether a member answered. Those of a member list do not."""
    return tables.where(ETCD_MEMBERS, pl.col("healthy").is_not_null())


@signal()
def etcdctl_quorum(tables: Tables) -> pl.DataFrame:
    """Return etcdctl's rows that prove quorum. A health check needs quorum; a status does not."""
    passed_health_check = pl.col("healthy") & pl.col("term").is_null()
    return tables.where(ETCD_MEMBERS, pl.col("leader") | passed_health_check)
