"""Describe the drains that one blocker holds up."""

from collections.abc import Sequence

from analyzer.rulekit import (
    Confidence,
    Detection,
    Lanes,
    Limits,
    ObjectState,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    span,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.drains import BlockedDrain

_WHY = {
    "machine-api": "A machine is deleted only once its node is drained, however long that takes.",
    "cluster-api": "A machine is deleted only once its node is drained or its timeout passes.",
    "gardener": "A machine is deleted only once its node is drained or its timeout passes.",
    "karpenter": "Karpenter removes a node only once it is drained or its grace period passes.",
    "machine-config": "A node takes its new config only once drained, and its pool waits for it.",
    "kubectl": "kubectl retries a refused eviction every 5 s, until its timeout if it has one.",
    "unknown": "A refused eviction is retried every 5 s until the drain times out.",
}
_MOST_DRAINS_CITED = 20


def describe(
    tables: Tables, group: Sequence[BlockedDrain], stuck: Sequence[BlockedDrain], limits: Limits
) -> Detection:
    """Return the detection for a group of drains. With none that is `stuck`, it is a lead."""
    drains = stuck or group
    worst, blocker = drains[0], drains[0].blocker
    names = list(dict.fromkeys(drain.name for drain in drains))
    nodes = sorted({drain.node for drain in drains if drain.node})
    return Detection(
        title=_title(worst, len(names), is_stuck=bool(stuck)),
        severity=_severity(worst, limits),
        confidence=_confidence(worst, limits) if stuck else "possible",
        subject=Subject(worst.kind, worst.name, node=worst.node),
        evidence=[
            *blocker.evidence(),
            *(cite(drain.row, "Drain", _note(drain)) for drain in drains[:_MOST_DRAINS_CITED]),
        ],
        why=_WHY[worst.controller],
        start=min((drain.start for drain in group if drain.start), default=None),
        end=max((drain.end for drain in drains if drain.end), default=None),
        ongoing=True if any(drain.ongoing for drain in drains) else worst.ongoing,
        facts={
            "driver": worst.controller,
            "drains": len(names),
            "nodes": nodes,
            "machines": sorted({drain.machine for drain in drains if drain.machine}),
            "duration_seconds": round(worst.seconds),
            "cause": blocker.cause,
            "budget": blocker.budget,
            "pod": blocker.pod,
            "pod_namespace": blocker.namespace,
        },
        tags=_tags(worst),
        hosts=nodes,
        related=[Subject("Node", node) for node in nodes],
        chain=_chain(tables, worst),
        identity=_identity(worst),
        picture=_picture(drains),
    )


def _title(worst: BlockedDrain, count: int, *, is_stuck: bool) -> str:
    noun = "node claim" if worst.kind == "NodeClaim" else worst.kind.lower()
    what = counted(count, noun) if count > 1 else worst.name or "a node"
    has_ended, by_budget = worst.ongoing is False, worst.blocker.cause == "budget"
    if not is_stuck or not worst.seconds:
        if by_budget:
            return f"A disruption budget is blocking the drain of {what}"
        return f"The drain of {what} has not finished"
    bound = "over " if worst.row["at_least"] else "up to " if count > 1 else ""
    length = bound + span(worst.seconds)
    if by_budget:
        verb = "blocked" if has_ended else "has blocked"
        return f"A disruption budget {verb} the drain of {what} for {length}"
    return f"The drain of {what} {'failed' if has_ended else 'has been stuck'} for {length}"


def _note(drain: BlockedDrain) -> str:
    row, name, length = drain.row, drain.name or "a node", span(drain.seconds)
    if row["worst_step"] == "deleting":
        return f"{name}: deleted {length} ago and still there"
    if not drain.seconds:
        return f"{name}: not drained; the input does not show for how long"
    ending = ", then drained" if row["outcome"] == "drained" else ""
    if row["at_least"] or not row["failures"]:
        return f"{name}: not drained after {length}{ending}"
    # The count of an event can lag behind the attempts by half an hour.
    bound = "at least " if row["source"] == "event" else ""
    return f"{name}: {bound}{counted(row['failures'], 'failure')} in {length}{ending}"


def _tags(worst: BlockedDrain) -> set[str]:
    tags = {worst.controller, worst.blocker.cause or "unexplained"}
    if worst.blocker.budget:
        tags.add("named")
    if worst.blocker.is_too_strict:
        tags.add("too-strict")
    if worst.controller in ("machine-api", "machine-config"):
        tags.add("openshift")
    return tags


def _severity(worst: BlockedDrain, limits: Limits) -> Severity:
    is_long = worst.seconds >= limits["long"]
    if worst.ongoing is False:
        return "medium" if is_long else "low"
    return "high" if is_long else "medium"


def _confidence(worst: BlockedDrain, limits: Limits) -> Confidence:
    return "confirmed" if worst.blocker.refusals or worst.seconds >= limits["long"] else "probable"


def _chain(tables: Tables, drain: BlockedDrain) -> Sequence[ObjectState]:
    """Return what waits for the drain and what it waits for, as far as they are known."""
    if drain.ongoing is False:
        return []
    graph, blocker = blocker_graph(tables), drain.blocker
    node = graph.snapshot.find("Node", None, drain.node)
    if node in graph.waits and graph.waits[node].rule == "drain-blocked":
        chain = graph.chain_states(node)
        return chain if len(chain) > 1 else []
    # Only messages show this drain, so the graph does not have it.
    pod_state = "does not terminate" if blocker.cause == "slow-pod" else "cannot be evicted"
    named = [
        ObjectState(drain.kind, None, drain.name, "not drained"),
        ObjectState("Pod", blocker.namespace, blocker.pod, pod_state),
        ObjectState("PodDisruptionBudget", blocker.namespace, blocker.budget, "allows no eviction"),
    ]
    return [each for each in named if each.name and (blocker.refusals or blocker.pod)]


def _identity(drain: BlockedDrain) -> str:
    """Name the fault after its blocker, since machines get new names. Baselines store this."""
    # It leaves out what selectors show, so that it is the same with and without the pod's labels.
    blocker = drain.blocker
    said = blocker.refusals[0] if blocker.refusals else {}
    workload = (said.get("pod_name") or "").partition("-")[0]
    alike = [row for row in blocker.exhausted if workload and row["name"].startswith(workload)]
    likely = alike or blocker.exhausted
    budget = likely[0] if len(likely) == 1 else {}
    controller = "unknown" if drain.controller == "kubectl" else drain.controller
    namespace = said.get("pod_namespace") or budget.get("namespace")
    name = said.get("budget") or budget.get("name") or said.get("pod_name")
    return f"{controller} {namespace}/{name}"


def _picture(drains: Sequence[BlockedDrain]) -> Lanes | None:
    spans = tuple(
        Span(drain.name or "drain", drain.start, drain.end, "failing", "fault")
        for drain in drains
        if drain.start and drain.end
    )
    return Lanes(spans) if spans else None
