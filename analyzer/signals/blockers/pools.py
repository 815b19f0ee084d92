"""OpenShift's machine config pools, and the nodes that keep them from updating."""

import re
from collections.abc import Sequence

from analyzer.kinds import selectors
from analyzer.schema.table import Row
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.indexes import grouped
from analyzer.signals.object_state import is_down
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_FAILED_STATES = ("Degraded", "Unreconcilable")
_RENDERED = re.compile(r"rendered-(.+)-[0-9a-f]+")
_REPORTING = re.compile(r"Node (\S+) is reporting")


def pool_cause(pool: KubeObject) -> str | None:
    """Return why a pool cannot update: `pool-degraded`, `pool-paused` or `node-unavailable`."""
    if pool_failure(pool) or failed_nodes(pool):
        return "pool-degraded"
    if not _has_work(pool):
        return None
    # A table does not show `spec.paused`, but only a paused pool is neither updated nor updating.
    if pool["paused"] or (not pool.shows("paused") and pool.condition("Updating", "False")):
        return "pool-paused"
    return "node-unavailable" if len(unavailable_nodes(pool)) >= max_unavailable(pool) else None


def pool_failure(pool: KubeObject) -> Row | None:
    """Return the condition that says most about why a pool is degraded."""
    found = (pool.condition(x, "True") for x in ("RenderDegraded", "NodeDegraded", "Degraded"))
    return next(filter(None, found), None)


def failed_nodes(pool: KubeObject) -> list[KubeObject]:
    """Return a pool's nodes that failed to apply their config."""
    return [node for node in _members(pool) if node["config_state"] in _FAILED_STATES]


def unavailable_nodes(pool: KubeObject) -> dict[KubeObject, str]:
    """Return the nodes that count against a pool's `maxUnavailable`, but not for a good reason."""
    return {node: state for node in _members(pool) if (state := _unavailability(node))}


def max_unavailable(pool: KubeObject) -> int:
    """Return how many of a pool's nodes may be unavailable at once."""
    stated = re.fullmatch(r"(\d+)(%?)", pool["max_unavailable"] or "")
    if not stated:
        return 1
    return max(1, int(stated[1]) * (pool["machines"] or 0) // 100 if stated[2] else int(stated[1]))


def is_updating(node: KubeObject) -> bool:
    """Return True if the machine config operator is at work on a node."""
    is_behind = node["current_config"] != node["desired_config"]
    is_draining = node["desired_drain"] != node["applied_drain"]
    return bool(is_behind or is_draining or node["config_state"] == "Working")


def pool_of(node: KubeObject) -> KubeObject | None:
    """Return a node's pool. Of those that select it, `master` wins and `worker` loses."""
    if rendered := _RENDERED.fullmatch(node["desired_config"] or ""):
        return node.snapshot.get("MachineConfigPool", None, rendered[1])
    pools = [pool for pool in node.snapshot.listed("MachineConfigPool") if _selects(pool, node)]
    return min(pools, key=lambda pool: (pool.name != "master", pool.name == "worker"), default=None)


def _selects(pool: KubeObject, node: KubeObject) -> bool:
    if pool["node_selector"] and node.shows("labels"):
        return selectors.matches(pool["node_selector"], node.labels)
    return pool.name in (node["roles"] or ())


def _members(pool: KubeObject) -> Sequence[KubeObject]:
    return _nodes_by_pool(pool.snapshot).get(pool, ())


@remembered
def _nodes_by_pool(snapshot: Snapshot) -> dict[KubeObject | None, list[KubeObject]]:
    return grouped((pool_of(node), node) for node in snapshot.listed("Node"))


def _has_work(pool: KubeObject) -> bool:
    if None in (pool["updated"], pool["machines"]):
        return pool.condition("Updated", "False") is not None
    return bool(pool["updated"] < pool["machines"])


def _unavailability(node: KubeObject) -> str | None:
    if is_down(node):
        return "not Ready"
    if node.condition("DiskPressure", "True"):
        return "short of disk space"
    # Without its annotations, a cordoned node may be the one that is being updated.
    if node["unschedulable"] and node["config_state"] and not is_updating(node):
        return None if _is_being_removed(node) else "cordoned, and not by the update"
    return None


def _is_being_removed(node: KubeObject) -> bool:
    is_scaled_down = any("ToBeDeletedByClusterAutoscaler" in x for x in node["taints"] or ())
    return is_scaled_down or any(x["terminating"] for x in node.referred_by("node", "Machine"))


def _pool_not_updated(pool: KubeObject) -> Wait | None:
    cause, failure = pool_cause(pool), pool_failure(pool)
    if not cause and not _has_work(pool):
        return None
    counts = f"{pool['updated']} of {pool['machines']} nodes updated"
    states = [counts] if None not in (pool["updated"], pool["machines"]) else []
    on: dict[KubeObject, str | None] = {}
    if cause == "pool-degraded":
        states.insert(0, "degraded")
        names = _REPORTING.findall((failure and failure["message"]) or "")
        reporting = [pool.snapshot.get("Node", None, name) for name in names]
        on = dict.fromkeys(failed_nodes(pool) or reporting, "cannot apply its config")
    elif cause == "pool-paused":
        states.insert(0, "paused")
    elif cause == "node-unavailable":
        on = dict(unavailable_nodes(pool))
    else:
        on = dict.fromkeys(x for x in _members(pool) if is_updating(x) or x["unschedulable"])
    condition = failure or pool.condition("Updated", "False") or pool.condition("Updating", "True")
    return Wait(
        ", ".join(states) or "updating",
        on=on,
        rule="update-stuck" if cause else None,
        seconds=pool.seconds_in(condition) if condition else None,
        row=condition,
    )


def _config_not_applied(node: KubeObject) -> Wait | None:
    if node["config_state"] not in _FAILED_STATES:
        return None
    return Wait("cannot apply its config", rule="update-stuck")


CHECKS = (
    WaitCheck(("MachineConfigPool",), _pool_not_updated),
    WaitCheck(("Node",), _config_not_applied),
)
