"""Objects whose deletion does not finish, and what keeps each of them."""

import re

from analyzer.schema.objects import CONDITIONS
from analyzer.signals.blockers.deletion.namespaces import namespace_obstacle
from analyzer.signals.blockers.deletion.obstacle import FOREGROUND, Obstacle, finalizers_of
from analyzer.signals.blockers.deletion.pods import KILL_FAILED, UNMOUNT_FAILED, pod_obstacle
from analyzer.signals.blockers.deletion.volumes import claim_obstacle, volume_obstacle
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.object_evidence import current_warning
from analyzer.signals.object_state import is_down
from analyzer.signals.snapshot import KubeObject, LoggedEvent

__all__ = ["CHECKS", "FOREGROUND", "Obstacle", "obstacle_of"]


def obstacle_of(deleted: KubeObject) -> Obstacle | None:
    """Return what keeps an object, or None if it is not being deleted."""
    match deleted.kind:
        case "Namespace":
            return namespace_obstacle(deleted)
        case "Pod":
            return pod_obstacle(deleted)
        case "PersistentVolume":
            return volume_obstacle(deleted)
    if not deleted["terminating"] or _waits_for_its_node(deleted):
        return None
    return claim_obstacle(deleted) or _cleanup_failed(deleted) or finalizers_of(deleted)


def _not_deleted(deleted: KubeObject) -> Wait | None:
    if not (obstacle := obstacle_of(deleted)):
        return None
    if _is_in_grace_period(deleted):
        return Wait("Terminating, within its grace period")
    is_patient = any(map(_is_in_grace_period, obstacle.on))
    return Wait(
        f"{'Terminating' if deleted['terminating'] else 'not deleted'}: {obstacle.reason}",
        on=obstacle.on,
        rule=None if is_patient else "deletion-stuck",
        seconds=_seconds_overdue(deleted, obstacle),
        row=obstacle.row,
        # If a pod waits for the volume, `volume-stuck` says more.
        is_last_resort=deleted.kind == "VolumeAttachment",
    )


def _is_in_grace_period(pod: KubeObject) -> bool:
    # A pod's `deletionTimestamp` is the end of its grace period.
    overdue = pod.seconds_since(pod["deleted"], pod["deleted_seconds"])
    is_timed = pod.is_timed or pod["deleted_seconds"] is not None
    return pod.kind == "Pod" and overdue == 0 and is_timed


def _seconds_overdue(deleted: KubeObject, obstacle: Obstacle) -> float | None:
    seconds = deleted.seconds_since(deleted["deleted"], deleted["deleted_seconds"])
    if seconds is not None:
        return seconds
    # The namespace controller sets its conditions at its first attempt.
    conditions = deleted.rows(CONDITIONS) if deleted.kind == "Namespace" else ()
    signs = [*map(deleted.seconds_in, conditions)]
    if obstacle.row and "first_ago" in obstacle.row:
        signs.append(deleted.seconds_recurring(obstacle.row))
    return max((each for each in signs if each is not None), default=None)


def _waits_for_its_node(deleted: KubeObject) -> bool:
    """Return True for a Machine that may still be draining its node, or a Node that is down."""
    if deleted.kind != "Machine":
        return deleted.kind == "Node" and is_down(deleted)
    may_have_node = deleted["node"] or not deleted.shows("node")
    return bool(may_have_node and not deleted.condition("Drained", "True"))


def _cleanup_failed(deleted: KubeObject) -> Obstacle | None:
    if deleted.row and deleted["detach_error"]:
        row = {**deleted.row, "message": deleted["detach_error"]}
        return Obstacle("teardown-failed", "the volume cannot be detached", row=row)
    event = current_warning(deleted, "SyncLoadBalancerFailed", "DeleteLoadBalancerFailed")
    if event and re.search("delet|remov|exists before cleanup", event["message"], re.IGNORECASE):
        return Obstacle("teardown-failed", "its load balancer cannot be deleted", row=event)
    return None


CHECKS = (
    WaitCheck(
        None,
        _not_deleted,
        logged=[LoggedEvent(KILL_FAILED, "Pod", "FailedKillPod")],
        reads=[UNMOUNT_FAILED],
    ),
)
