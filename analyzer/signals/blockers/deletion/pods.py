"""What keeps a deleted pod: its node, its runtime, its network or a volume."""

import re

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.deletion.obstacle import Obstacle, finalizers_of
from analyzer.signals.blockers.pod_state import POD_IN_KUBELET_LOG, current_event
from analyzer.signals.object_evidence import current_warning, message_of
from analyzer.signals.object_state import is_down
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

KILL_FAILED = Message(
    "pod-kill-failed",
    ("KillPodSandboxError", "KillContainerError"),
    where="Error syncing pod",
    fields={**POD_IN_KUBELET_LOG, "message": r'(failed to \\*"Kill.*?)(?:" pod=.*)?$'},
)
UNMOUNT_FAILED = Message(
    "pod-unmount-failed",
    ("UnmountVolume.TearDown failed for volume", "error cleaning subPath mounts for volume"),
    fields={
        "uid": r'\(UID: \\*"([\w-]+)',
        "message": r"((?:UnmountVolume\.TearDown failed|error cleaning subPath mounts) for .*)",
    },
)


def pod_obstacle(pod: KubeObject) -> Obstacle | None:
    """Return what keeps a pod, or None if it is not being deleted."""
    if not pod["terminating"]:
        event = None if pod.row else current_event(pod, "FailedKillPod")
        is_taken = not pod.name and len(_terminating_pods(pod.snapshot)) == 1
        return _not_stopped(event) if event and not is_taken else None
    # When the kubelet has finished, it deletes the pod again with no grace period.
    if pod["finalizers"] and pod["grace_seconds"] == 0:
        return finalizers_of(pod)
    if node := next(filter(is_down, pod.refers_to("node")), None):
        return Obstacle(None, "its node is not Ready", on={node: None})
    if event := current_warning(pod, "FailedKillPod") or _nameless_failure(pod):
        return _not_stopped(event)
    if line := _unmount_failures(pod.snapshot).get(pod["uid"]):
        return Obstacle("teardown-failed", "a volume cannot be unmounted", row=line)
    if pod["finalizers"] or not pod.shows("finalizers"):
        return finalizers_of(pod)
    return Obstacle(None, "its kubelet has not confirmed that it stopped")


def _not_stopped(event: Row) -> Obstacle:
    if re.search("destroy network|teardown pod|KillPodSandbox.*(?:CNI|cni)", message_of(event)):
        return Obstacle("teardown-failed", "its network cannot be torn down", row=event)
    return Obstacle("teardown-failed", "the runtime cannot stop it", row=event)


def _nameless_failure(pod: KubeObject) -> Row | None:
    """Return an event that was pasted without its pod, if only this pod is Terminating."""
    nameless = pod.snapshot.find("Pod", None, None)
    is_only = _terminating_pods(pod.snapshot) == [pod]
    return current_warning(nameless, "FailedKillPod") if nameless and is_only else None


@remembered
def _terminating_pods(snapshot: Snapshot) -> list[KubeObject]:
    return [each for each in snapshot.listed("Pod") if each["terminating"]]


@remembered
def _unmount_failures(snapshot: Snapshot) -> dict[str, Row]:
    """Return the kubelet's last failure to unmount a volume, by the uid of the pod."""
    lines = snapshot.tables[UNMOUNT_FAILED].drop_nulls("uid").sort("time", "path", "line")
    return {each["uid"]: each for each in lines.unique("uid", keep="last").to_dicts()}
