"""Describe a machine config pool that is degraded, paused or held up by unavailable nodes."""

from collections.abc import Iterator

from analyzer.rulekit import (
    MOST_CITED,
    Confidence,
    Detection,
    Evidence,
    KubeObject,
    Limits,
    cite,
    listed,
    span,
)
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.blockers.pools import (
    failed_nodes,
    is_updating,
    max_unavailable,
    pool_cause,
    pool_failure,
    pool_of,
    unavailable_nodes,
)

_WHY = {
    "pool-degraded": "A failed node counts as unavailable, and a degraded pool stops an update.",
    "pool-paused": "A paused pool gives no node its new config.",
    "node-unavailable": "An unavailable node uses up `maxUnavailable`, so no other is updated.",
}
_REASON_TAGS = {
    "on-disk-state": ("unexpected on-disk state", "content mismatch for file", "mode mismatch"),
    "drain": ("failed to drain node",),
}


def pools_of(graph: BlockerGraph) -> list[KubeObject]:
    """Return the listed pools, and those that only a node's annotations name."""
    named = (pool_of(x) for x in graph.snapshot.listed("Node") if x["config_state"])
    return list(dict.fromkeys([*graph.snapshot.listed("MachineConfigPool"), *filter(None, named)]))


def describe_pool(graph: BlockerGraph, pool: KubeObject, limits: Limits) -> Detection | None:
    """Return a detection if the pool has been unable to update for too long."""
    cause = pool_cause(pool)
    if not cause or not _has_lasted(graph, pool, cause, limits):
        return None
    nodes = list(unavailable_nodes(pool)) if cause == "node-unavailable" else failed_nodes(pool)
    wait, version = graph.waits.get(pool), _waiting_update(graph, pool)
    evidence = [*_cite_cause(pool, cause), *_cite_progress(graph, pool, version)]
    return Detection(
        title=_title(pool, cause, [each.name or "" for each in nodes], version),
        severity="high" if version else "medium",
        confidence=_confidence(graph, pool, cause),
        subject=pool.subject,
        evidence=evidence,
        why=_WHY[cause],
        start=wait.row["time"] if wait and wait.row else None,
        facts={
            "cause": cause,
            "version": version["desired"] if version else None,
            "pool": pool.name,
            "node": nodes[0].name if nodes else None,
        },
        tags=_tags(pool, cause, nodes, evidence),
        chain=graph.chain_states(pool if wait else nodes[0]),
        related=[each.subject for each in (*nodes, *graph.waiters(pool))],
    )


def _waiting_update(graph: BlockerGraph, pool: KubeObject) -> KubeObject | None:
    """Return the ClusterVersion, if it waits for an operator that waits for this pool."""
    waiting = (each for operator in graph.waiters(pool) for each in graph.waiters(operator))
    return next((x for x in waiting if x.kind == "ClusterVersion" and graph.waits[x].rule), None)


def _tags(
    pool: KubeObject, cause: str, nodes: list[KubeObject], evidence: list[Evidence]
) -> list[str]:
    said = " ".join(each.note for each in evidence)
    tags = [tag for tag, signs in _REASON_TAGS.items() if any(sign in said for sign in signs)]
    if pool.condition("RenderDegraded", "True"):
        tags.append("render")
    if cause == "node-unavailable" and nodes[0]["unschedulable"] and not is_updating(nodes[0]):
        tags.append("cordoned")
    return tags


def _has_lasted(graph: BlockerGraph, pool: KubeObject, cause: str, limits: Limits) -> bool:
    """Return False while the state can be a step of a healthy update."""
    seconds = graph.waits[pool].seconds if pool in graph.waits else None
    if seconds is not None and pool.is_timed and seconds < limits["pool_seconds"]:
        return False
    if cause != "node-unavailable":
        return True
    lasting = [
        node
        for node, state in unavailable_nodes(pool).items()
        if state != "not Ready" or (graph.waits[node].seconds or 0) >= limits["reboot_seconds"]
    ]
    return len(lasting) >= max_unavailable(pool)


def _confidence(graph: BlockerGraph, pool: KubeObject, cause: str) -> Confidence:
    if cause != "pool-paused":
        return "confirmed"
    if not graph.waiters(pool):
        return "possible"
    return "confirmed" if pool["paused"] else "probable"


def _title(pool: KubeObject, cause: str, nodes: list[str], version: KubeObject | None) -> str:
    if cause == "node-unavailable":
        problem = f"waits for {listed(nodes, 1)}, which {'are' if nodes[1:] else 'is'} unavailable"
    elif cause == "pool-paused":
        problem = "is paused"
    elif nodes:
        problem = f"cannot update {nodes[0] if len(nodes) == 1 else f'{len(nodes)} nodes'}"
    else:
        problem = "is degraded"
    if version:
        target = version["desired"] or "a new version"
        return f"The update to {target} has stopped: the {pool.name} pool {problem}"
    behind = ", and its nodes are not updated" if cause == "pool-paused" else ""
    return f"The {pool.name} pool {problem}{behind}"


def _cite_cause(pool: KubeObject, cause: str) -> Iterator[Evidence]:
    if cause == "node-unavailable":
        limit = f"maxUnavailable is {max_unavailable(pool)}"
        for node, state in list(unavailable_nodes(pool).items())[:MOST_CITED]:
            yield node.cite("Node", f"{node.name} is {state}; {limit}")
    elif cause == "pool-paused":
        note = "spec.paused is true" if pool["paused"] else "it is neither updated nor updating"
        yield pool.cite("Paused", note)
    else:
        nodes, failure = failed_nodes(pool), pool_failure(pool)
        for node in nodes[:2]:
            yield node.cite("Node", f"{node.name}: {node['config_reason'] or node['config_state']}")
        if failure and failure["message"] and not any(x["config_reason"] for x in nodes):
            yield cite(failure, "Says", " ".join(failure["message"].split(", Node ")[0].split()))


def _cite_progress(
    graph: BlockerGraph, pool: KubeObject, version: KubeObject | None
) -> Iterator[Evidence]:
    for label, each in (("Pool", pool), ("Update", version)):
        if each and (wait := graph.waits.get(each)) and (row := wait.row or each.row):
            lasting = f", for {span(wait.seconds)}" if wait.seconds else ""
            yield cite(row, label, wait.state + lasting)
