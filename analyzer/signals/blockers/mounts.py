"""Pods whose volumes are not attached or not mounted."""

import re
from collections.abc import Sequence

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.scheduling import seconds_pending
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.object_state import down_nodes
from analyzer.signals.placement.attachments import (
    KUBELET_NOISE,
    attachments_of,
    driver_pods,
    find_holder,
    may_be_mounting,
    volume_failure,
)
from analyzer.signals.snapshot import KubeObject, LoggedEvent

_UNREGISTERED = re.compile(r"driver name (\S+) not found in the list of registered CSI drivers")
_POD_NAME = r'(?:pod|for pod) \\?"([a-z0-9.-]+)\\?" \(UID'
_ATTACH_FAILED = Message(
    "volume_attach_failed",
    ("Multi-Attach error for volume", "AttachVolume.Attach failed"),
    unless="Event occurred|Event\\(v1",
    fields={"message": r"((?:Multi-Attach error|AttachVolume\.Attach failed) for volume .*)"},
    in_any_file=True,
)

_MOUNT_FAILED = Message(
    "volume_mount_failed",
    ("MountVolume.SetUp failed", "MountVolume.MountDevice failed"),
    unless=f"{KUBELET_NOISE}|Event occurred",
    fields={"object_name": _POD_NAME, "message": r"(MountVolume\.\w+ failed for volume .*)"},
    in_any_file=True,
)


def _waits_for_volume(pod: KubeObject) -> Wait | None:
    if not may_be_mounting(pod):
        return None
    event, holder = volume_failure(pod), find_holder(pod)
    failed = [x for x in attachments_of(pod) if x["node"] == pod["node"] and _not_attached(x)]
    on: dict[KubeObject, str | None] = dict.fromkeys(failed)
    if holder:
        state, on = "its volume is attached to another node", holder.awaited
        if not on and len(down := down_nodes(pod.snapshot)) == 1:
            state, on = f"{state}, probably the one that is not Ready", dict.fromkeys(down)
    elif failed or (event and event["reason"] == "FailedAttachVolume"):
        state = "its volume is not attached"
    elif event:
        state, on = "its volume is not mounted", dict.fromkeys(_node_plugins(pod, event))
    else:
        return None
    return Wait(state, on=on, rule="volume-stuck", seconds=_seconds_on_node(pod), row=event)


def _node_plugins(pod: KubeObject, event: Row) -> Sequence[KubeObject]:
    """Return the pods of a CSI driver that has not registered with the pod's node."""
    driver = _UNREGISTERED.search(event["message"])
    pods = driver_pods(pod.snapshot, driver[1]) if driver else ()
    return [each for each in pods if each["node"] == pod["node"] and each is not pod]


def _seconds_on_node(pod: KubeObject) -> float | None:
    condition, event = pod.condition("PodScheduled", "True"), pod.event("Scheduled")
    if condition and (seconds := pod.seconds_in(condition)) is not None:
        return seconds
    return event["ago"] if event and event["ago"] is not None else seconds_pending(pod)


def _not_attached(attachment: KubeObject) -> Wait | None:
    if attachment["attached"] or attachment["deleted"] or not attachment["attach_error"]:
        return None
    return Wait("cannot be attached", rule="volume-stuck", seconds=attachment.age)


_LOGGED = (
    LoggedEvent(_ATTACH_FAILED, "Pod", "FailedAttachVolume"),
    LoggedEvent(_MOUNT_FAILED, "Pod", "FailedMount"),
)

CHECKS = (
    WaitCheck(("Pod",), _waits_for_volume, _LOGGED),
    WaitCheck(("VolumeAttachment",), _not_attached),
)
