"""The state of the cluster that a reader should know before any finding."""

import polars as pl

from analyzer.kinds import MACHINE_CONFIG_POOLS, NODES
from analyzer.schema.objects import ALERTS, CONDITIONS, VERSIONS
from analyzer.schema.table import Row
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.objects import current
from analyzer.signals.time_axis import collection_end, newest
from analyzer.tables import Tables, signal
from analyzer.wording import listed, span

# These fire on a healthy cluster, by design or until someone configures alerting.
_ROUTINE_ALERTS = ["Watchdog", "InfoInhibitor", "AlertmanagerReceiversNotConfigured"]


@signal(blocker_graph)
def context(tables: Tables) -> tuple[str, ...]:
    """Return short sentences on the last update, operators, pools and firing alerts."""
    conditions = newest(tables[CONDITIONS].drop_nulls("name"), "kind", "name", "type")
    sentences = [
        _upgrade(tables, conditions),
        _all_healthy(tables, conditions),
        _named("Unavailable operator", _with(conditions, "ClusterOperator", "Available", "False")),
        _named("Degraded operator", _with(conditions, "ClusterOperator", "Degraded", "True")),
        _named("Degraded machine config pool", _pools(tables, conditions, "Degraded")),
        _named("Updating machine config pool", _pools(tables, conditions, "Updating")),
        _named("Firing alert", _alerts(tables[ALERTS])),
    ]
    return tuple(filter(None, sentences))


def _named(label: str, names: list[str]) -> str | None:
    return f"{label}{'s' * (len(names) > 1)}: {listed(names)}." if names else None


def _with(conditions: pl.DataFrame, kind: str, condition: str, status: str) -> list[str]:
    return sorted(conditions.filter(kind=kind, type=condition, status=status)["name"])


def _upgrade(tables: Tables, conditions: pl.DataFrame) -> str | None:
    history = tables[VERSIONS].drop_nulls("started").sort("started", "completed")
    if history.is_empty():
        progress = conditions.filter(kind="ClusterVersion", type="Progressing", status="True")
        if progress.is_empty():
            return None
        target = progress["message"].str.extract(r"(?:towards|apply) (\d[^\s:]*)")[0]
        return f"An install or upgrade{f' to {target}' if target else ''} is under way."
    *earlier, last = history.unique("started", keep="last", maintain_order=True).rows(named=True)
    if last["state"] == "Completed" and last["completed"]:
        change = "last upgrade" if earlier else "install"
        return f"The {change} completed at {last['completed']:%Y-%m-%d %H:%M} UTC."
    if last["state"] != "Partial" or last["completed"]:
        return None
    now = collection_end(tables)
    running = now is not None and now > last["started"]
    length = f" for {span((now - last['started']).total_seconds())}" if running else ""
    if not earlier:
        return f"The install of {last['version']} has been under way{length}."
    versions = f"from {earlier[-1]['version']} to {last['version']}"
    return f"An upgrade {versions} has been under way{length}."


def _all_healthy(tables: Tables, conditions: pl.DataFrame) -> str | None:
    """Say so if every node, operator and pool is healthy, and no object is stuck."""
    nodes = current(tables, NODES)
    operators = conditions.filter(kind="ClusterOperator", type="Available")
    is_healthy = (
        len(nodes) > 0
        and len(operators) > 1
        and (nodes["ready"].fill_null("") == "True").all()
        and (operators["status"] == "True").all()
        and not _with(conditions, "ClusterOperator", "Degraded", "True")
        and not _with(conditions, "MachineConfigPool", "Degraded", "True")
        and not blocker_graph(tables).roots
    )
    if not is_healthy:
        return None
    ready = f"all {len(nodes)} nodes are" if len(nodes) > 1 else "the node is"
    healthy = f"all {len(operators)} operators are healthy"
    return f"Now {ready} Ready, {healthy}, and no listed object is stuck."


def _pools(tables: Tables, conditions: pl.DataFrame, state: str) -> list[str]:
    names = _with(conditions, "MachineConfigPool", state, "True")
    if state != "Degraded":
        degraded = _with(conditions, "MachineConfigPool", "Degraded", "True")
        names = [name for name in names if name not in degraded]
    pools = {
        pool["name"]: pool for pool in newest(tables[MACHINE_CONFIG_POOLS], "name").rows(named=True)
    }
    return [name + _progress(pools.get(name)) for name in names]


def _progress(pool: Row | None) -> str:
    if not pool or pool["updated"] is None or pool["machines"] is None:
        return ""
    return f" ({pool['updated']} of {pool['machines']} nodes updated)"


def _alerts(alerts: pl.DataFrame) -> list[str]:
    severity = pl.col("severity").fill_null("warning")
    worrying = alerts.filter(
        ~pl.col("name").is_in(_ROUTINE_ALERTS), ~severity.is_in(["info", "none"])
    )
    return (
        worrying.sort(severity != "critical", "name")["name"].unique(maintain_order=True).to_list()
    )
