"""Nodes that cannot be drained, and the pods and disruption budgets that keep them."""

from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.drains import BlockedDrain, blocked_drains
from analyzer.signals.object_state import is_unready, lacks_ready_pods
from analyzer.signals.snapshot import KubeObject
from analyzer.tables import Tables, signal


@signal(blocked_drains)
def failing_drains(tables: Tables) -> dict[tuple[str, str | None], BlockedDrain]:
    """Return the drains that are failing now, under their node, their pod and their budget."""
    failing = (
        each
        for each in reversed(blocked_drains(tables))
        if each.ongoing is not False and each.row["worst_step"] in ("failed", "refused", "waiting")
    )
    return {
        (kind, name): each
        for each in failing
        for kind, name in (
            ("Node", each.node),
            ("Pod", each.blocker.pod),
            ("PodDisruptionBudget", each.blocker.budget),
        )
        if name
    }


def _drain_of(each: KubeObject) -> BlockedDrain | None:
    drain = failing_drains(each.snapshot.tables).get((each.kind, each.name))
    if drain and each.namespace and drain.blocker.namespace not in (None, each.namespace):
        return None
    return drain


def _node_not_drained(node: KubeObject) -> Wait | None:
    if not (drain := _drain_of(node)):
        return None
    blocker, get = drain.blocker, node.snapshot.get
    on: dict[KubeObject, str | None] = {}
    if blocker.pod:
        state = "does not terminate" if blocker.cause == "slow-pod" else "cannot be evicted"
        on[get("Pod", blocker.namespace, blocker.pod)] = state
    if blocker.budget and not any(map(_pod_protected, on)):
        on = {get("PodDisruptionBudget", blocker.namespace, blocker.budget): None}
    return Wait("not drained", on=on, rule="drain-blocked", seconds=drain.seconds, row=drain.row)


def _pod_protected(pod: KubeObject) -> Wait | None:
    """Return the wait of a healthy pod for its budget. An unready pod's own fault says more."""
    drain = _drain_of(pod)
    if not drain or not drain.blocker.budget or is_unready(pod):
        return None
    budget = pod.snapshot.get("PodDisruptionBudget", pod.namespace, drain.blocker.budget)
    return Wait("cannot be evicted", on={budget: None}, row=pod.row or drain.row)


def _budget_exhausted(budget: KubeObject) -> Wait | None:
    if not (drain := _drain_of(budget)):
        return None
    healthy, needed = budget["healthy"], budget["needed"]
    counts = "" if None in (healthy, needed) else f" ({healthy} healthy, {needed} needed)"
    pods = () if drain.blocker.is_too_strict else budget.refers_to("selects")
    unready = [pod for pod in pods if is_unready(pod)]
    # A replica that was never created is its workload's fault.
    short = [x.workload for x in pods if lacks_ready_pods(x.workload)]
    on = dict.fromkeys(unready or short)
    return Wait(f"allows no eviction{counts}", on=on, row=budget.row or drain.row)


CHECKS = (
    WaitCheck(("Node",), _node_not_drained, reads=(failing_drains,)),
    WaitCheck(("Pod",), _pod_protected),
    WaitCheck(("PodDisruptionBudget",), _budget_exhausted),
)
