"""The state of the cluster that a reader should know before any finding."""

import re
from collections.abc import Sequence

import polars as pl

from analyzer.kinds import MACHINE_CONFIG_POOLS, NODES
from analyzer.schema.objects import ALERTS, CONDITIONS, VERSIONS
from analyzer.schema.table import Row
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.collection_time import collection_end, newest
from analyzer.signals.objects import current
from analyzer.tables import Tables, signal
from analyzer.wording import listed, span

_KINDS = ("ClusterVersion", "ClusterOperator", "MachineConfigPool")
# These fire on a healthy cluster, by design or until someone configures alerting.
_ROUTINE_ALERTS = ["Watchdog", "InfoInhibitor", "AlertmanagerReceiversNotConfigured"]


@signal(blocker_graph)
def context(tables: Tables) -> tuple[str, ...]:
    """Return short sentences on the last update, operators, pools and firing alerts."""
    of_cluster = tables.where(
        CONDITIONS, pl.col("kind").is_in(_KINDS), pl.col("name").is_not_null()
    )
    conditions = newest(of_cluster, "kind", "name", "type").to_dicts()
    degraded_pools = _names(conditions, "MachineConfigPool", "Degraded")
    updating = _names(conditions, "MachineConfigPool", "Updating")
    updating_pools = [name for name in updating if name not in degraded_pools]
    troubles = {
        "Unavailable operator": _names(conditions, "ClusterOperator", "Available", "False"),
        "Degraded operator": _names(conditions, "ClusterOperator", "Degraded"),
        "Degraded machine config pool": _with_progress(tables, degraded_pools),
        "Updating machine config pool": _with_progress(tables, updating_pools),
        "Firing alert": _alerts(tables[ALERTS]),
    }
    sentences = (
        _update_in_history(tables) if _has_history(tables) else _update_in_conditions(conditions),
        _all_healthy(tables, conditions),
        *(f"{what}{'s' * (len(x) > 1)}: {listed(x)}." for what, x in troubles.items() if x),
    )
    return tuple(filter(None, sentences))


def _matching(conditions: Sequence[Row], kind: str, condition: str) -> list[Row]:
    return [each for each in conditions if (each["kind"], each["type"]) == (kind, condition)]


def _names(conditions: Sequence[Row], kind: str, condition: str, status: str = "True") -> list[str]:
    """Return the objects of a kind whose condition has this status."""
    return sorted(
        x["name"] for x in _matching(conditions, kind, condition) if x["status"] == status
    )


def _has_history(tables: Tables) -> bool:
    return tables[VERSIONS]["started"].count() > 0


def _update_in_conditions(conditions: Sequence[Row]) -> str | None:
    """Describe an update from the ClusterVersion's condition, which is all that `get` shows."""
    for each in _matching(conditions, "ClusterVersion", "Progressing"):
        if each["status"] == "True":
            target = re.search(r"(?:towards|apply) (\d[^\s:]*)", each["message"] or "")
            return f"An install or upgrade{f' to {target[1]}' if target else ''} is under way."
    return None


def _update_in_history(tables: Tables) -> str | None:
    history = tables[VERSIONS].drop_nulls("started").sort("started", "completed")
    *earlier, last = history.unique("started", keep="last", maintain_order=True).to_dicts()
    if last["state"] == "Completed" and last["completed"]:
        change = "last upgrade" if earlier else "install"
        return f"The {change} completed at {last['completed']:%Y-%m-%d %H:%M} UTC."
    if last["state"] != "Partial" or last["completed"]:
        return None
    now = collection_end(tables)
    is_timed = now is not None and now > last["started"]
    length = f" for {span((now - last['started']).total_seconds())}" if is_timed else ""
    if not earlier:
        return f"The install of {last['version']} has been under way{length}."
    versions = f"from {earlier[-1]['version']} to {last['version']}"
    return f"An upgrade {versions} has been under way{length}."


def _all_healthy(tables: Tables, conditions: Sequence[Row]) -> str | None:
    """Say so if every node, operator and pool is healthy, and no object is stuck."""
    operators = [each["status"] for each in _matching(conditions, "ClusterOperator", "Available")]
    if len(operators) < 2 or {*operators} != {"True"}:
        return None
    if any(
        _names(conditions, kind, "Degraded") for kind in ("ClusterOperator", "MachineConfigPool")
    ):
        return None
    nodes = current(tables, NODES)["ready"]
    if {*nodes} != {"True"} or blocker_graph(tables).roots:
        return None
    ready = f"all {len(nodes)} nodes are" if len(nodes) > 1 else "the node is"
    healthy = f"all {len(operators)} operators are healthy"
    return f"Now {ready} Ready, {healthy}, and no listed object is stuck."


def _with_progress(tables: Tables, pools: list[str]) -> list[str]:
    """Add to each pool's name how many of its nodes are updated, where that is known."""
    if not pools:
        return []
    counts = newest(tables[MACHINE_CONFIG_POOLS], "name")["name", "updated", "machines"]
    progress = {
        name: f" ({updated} of {machines} nodes updated)"
        for name, updated, machines in counts.drop_nulls().rows()
    }
    return [name + progress.get(name, "") for name in pools]


def _alerts(alerts: pl.DataFrame) -> list[str]:
    """Return the names of the alerts that mean trouble, the critical ones first."""
    if alerts.is_empty():
        return []
    severity = pl.col("severity").fill_null("warning")
    serious = alerts.filter(
        ~pl.col("name").is_in(_ROUTINE_ALERTS), ~severity.is_in(["info", "none"])
    )
    return list(dict.fromkeys(serious.sort(severity != "critical", "name")["name"]))
