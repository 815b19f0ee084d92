"""Pods that have no node."""

import re

from analyzer.schema.logs import Message
from analyzer.signals.blockers.pod_state import was_scheduled
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.collection_time import collected_at
from analyzer.signals.object_state import is_down
from analyzer.signals.placement.diagnosis import find_obstacle
from analyzer.signals.placement.nodes import node_index
from analyzer.signals.placement.pods import is_gone
from analyzer.signals.placement.scheduler import scheduler_verdict
from analyzer.signals.snapshot import KubeObject, LoggedEvent, Snapshot
from analyzer.signals.snapshot.memo import remembered

DEFAULT_SCHEDULER = "default-scheduler"
GATED = "held by a scheduling gate"
IGNORED = "no scheduler has looked at it"

_SCHEDULER_POD = re.compile(r"(?:openshift-)?kube-scheduler-(?!guard-|operator-)")
_POD = {
    "object_namespace": r'(?:pod="|Unable to schedule )([a-z0-9-]+)/',
    "object_name": r'(?:pod="|Unable to schedule )[a-z0-9-]+/([a-z0-9.-]+)',
}
_REFUSED = Message(
    "scheduler_refused_pod",
    (" nodes are available: ",),
    where="Unable to schedule ",
    fields={**_POD, "message": r'(0/\d+ nodes are available: (?:[^"\\\n]|\\.|"[\w.-]+" )*)'},
    in_any_file=True,
)
_BOUND = Message(
    "scheduler_bound_pod",
    ("Successfully bound pod to node",),
    fields={**_POD, "message": "(Successfully bound pod to node)"},
)


def lacks_node(pod: KubeObject) -> bool:
    """Return True if a pod is waiting to be scheduled, as far as the input shows."""
    if pod["node"] or pod["terminating"] or pod.condition("PodScheduled", "True"):
        return False
    if not (pod.row and pod.name):
        verdict = scheduler_verdict(pod)
        return bool(
            verdict and "deleting pod" not in (verdict["message"] or "") and not is_gone(pod)
        )
    return pod["phase"] in ("Pending", "SchedulingGated") and not was_scheduled(pod)


def seconds_pending(pod: KubeObject) -> float | None:
    """Return how long a pod has waited since it was created, or since its first event."""
    # An excerpt of events does not show that a wait was short, but those of a bundle do.
    if pod.age is not None or not (pod.row or _has_all_events(pod)):
        return pod.age
    return max(filter(None, (each["first_ago"] for each in pod.events)), default=None)


def _has_all_events(pod: KubeObject) -> bool:
    """Return True if the events of an object were saved by a collection whose time is known."""
    is_saved = all(each["form"] == "object" for each in pod.events)
    return is_saved and collected_at(pod.snapshot.tables) is not None


def _unscheduled(pod: KubeObject) -> Wait | None:
    if not lacks_node(pod):
        return None
    verdict = scheduler_verdict(pod)
    on: dict[KubeObject, str | None] = {}
    reasons = pod["status"], verdict and verdict["reason"]
    if pod["scheduling_gates"] or "SchedulingGated" in reasons:
        state = GATED
    elif verdict is None and pod.shows("tolerations"):
        # `describe` prints the tolerations after the conditions, so none was cut off.
        name = pod["scheduler"] or DEFAULT_SCHEDULER
        state, on = IGNORED, dict.fromkeys(_scheduler_pods(pod.snapshot, name))
    else:
        state, on = "cannot be scheduled" if verdict else "Pending", _nodes_awaited(pod)
    return Wait(state, on=on, rule="pod-unschedulable", seconds=seconds_pending(pod), row=verdict)


def _nodes_awaited(pod: KubeObject) -> dict[KubeObject, str | None]:
    """Return a few nodes that would take a pod if they were Ready."""
    obstacle = find_obstacle(pod)
    down = node_index(pod.snapshot).in_order(obstacle.nodes)[:3] if obstacle.is_node_down else []
    nodes = [*down, *obstacle.spares]
    return {each: "not Ready" for each in nodes if is_down(each)}


@remembered
def _scheduler_pods(snapshot: Snapshot, name: str) -> list[KubeObject]:
    """Return what runs a scheduler, going by names. If that is stuck, it explains the wait."""
    if name != DEFAULT_SCHEDULER:
        return [each for each in snapshot.listed("Deployment") if each.name == name]
    return [each for each in snapshot.listed("Pod") if _SCHEDULER_POD.match(each.name or "")]


_LOGGED = LoggedEvent(_REFUSED, "Pod", "FailedScheduling"), LoggedEvent(_BOUND, "Pod", "Scheduled")
CHECKS = (WaitCheck(("Pod",), _unscheduled, _LOGGED),)
