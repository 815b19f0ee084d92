"""Claims that are not bound, and pods that wait for a volume."""

import re
from collections.abc import Sequence

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.nodes import is_down
from analyzer.signals.blockers.scheduling import lacks_node, seconds_pending
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.placement.attachments import (
    KUBELET_NOISE,
    attachments_of,
    claims_of,
    driver_pods,
    find_holder,
    is_creating,
    pods_using,
    volume_failure,
)
from analyzer.signals.placement.refusals import parse_refusals, scheduler_verdict
from analyzer.signals.placement.volumes import (
    mismatches,
    missing_class,
    nearest_volume,
    provisioner_of,
)
from analyzer.signals.snapshot import KubeObject, LoggedEvent, Snapshot
from analyzer.signals.snapshot.memo import remembered

CLAIM_MISSING = "its claim does not exist"

_CLAIM = "PersistentVolumeClaim"
_MOST_GUESSED = 50
_FAILURES = ("ProvisioningFailed", "VolumeMismatch", "FailedBinding", "ClaimLost", "ClaimMisbound")
_IN_PROGRESS = ("ExternalProvisioning", "Provisioning")
_DELAYED = ("WaitForFirstConsumer", "WaitForPodScheduled")
_MISSING_CLAIM = re.compile(
    r'persistentvolumeclaims? \\?"([^"\\]+)\\?" not found|create the persistentvolumeclaim "([^"]+)'
)
_UNUSABLE_CLAIM = re.compile(
    r"unbound (?:immediate )?PersistentVolumeClaims|PersistentVolumeClaim is not bound"
    r"|binding volumes: |non-existent p|persistentvolumeclaim \S+ is being deleted"
)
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


@remembered
def _unbound(claim: KubeObject) -> Wait | None:
    if claim.row and (claim["phase"] not in ("Pending", "Lost") or claim["terminating"]):
        return None
    done = ["ProvisioningSucceeded"]
    event = claim.event(*_FAILURES, ended_by=done) or claim.event(*_IN_PROGRESS, ended_by=done)
    if not event and (not claim.row or _waits_for_its_pod(claim)):
        return None
    if not event and any(_last_filter(x) not in (None, "no-volume") for x in pods_using(claim)):
        return None  # The scheduler refuses a pod with an unbound claim before it tries any node.
    on: dict[KubeObject, str | None] = {}
    if storage_class := missing_class(claim):
        on[storage_class] = "does not exist"
    if not event or event["reason"] == "ExternalProvisioning":
        drivers = driver_pods(claim.snapshot, provisioner_of(claim))
        on |= {each: None for each in drivers if each.workload.kind != "DaemonSet"}
    seconds = seconds_pending(claim)
    if event and seconds is None and (ages := [x.age for x in pods_using(claim) if x.age]):
        seconds = max(*ages, event["first_ago"] or 0)
    if event and claim.event(*_DELAYED):  # Until then it was waiting for a pod.
        seconds = event["first_ago"]
    state = "has lost its volume" if claim["phase"] == "Lost" else "not bound"
    return Wait(state, on=on, rule="claim-unbound", seconds=seconds, row=event)


def _waits_for_its_pod(claim: KubeObject) -> bool:
    """Return True if a claim is bound only once its pod has a node, and is not why it has none."""
    modes = [each["binding_mode"] for each in claim.refers_to("storage-class")]
    if claim["phase"] == "Lost" or not ("WaitForFirstConsumer" in modes or claim.event(*_DELAYED)):
        return False
    for pod in pods_using(claim):
        if _last_filter(pod) == "no-volume":
            volume = nearest_volume(claim)
            return bool(volume and claim.shows("request") and not mismatches(claim, volume))
        if pod["node"] and is_creating(pod):  # It set `nodeName`, so no scheduler chose a node.
            return False
    return True


def _waits_for_claim(pod: KubeObject) -> Wait | None:
    if not (lacks_node(pod) or (pod.row and is_creating(pod))):
        return None
    message, claims = _scheduler_message(pod), claims_of(pod)
    seconds, verdict = seconds_pending(pod), scheduler_verdict(pod)
    # The scheduler names a missing claim first. If it says anything else, the list was trimmed.
    missing = [x for x in claims if x.presence == "absent" and not pod["node"] and not message]
    if named := _MISSING_CLAIM.search(message):
        missing.insert(0, pod.snapshot.get(_CLAIM, pod.namespace, named[1] or named[2]))
    if gone := {each: "does not exist" for each in missing if not each.row}:
        return Wait(CLAIM_MISSING, on=gone, rule="claim-unbound", seconds=seconds, row=verdict)

    is_blamed = _UNUSABLE_CLAIM.search(message) or _last_filter(pod) == "no-volume"
    if not claims and not pod.shows("volumes") and (is_blamed or not message):
        # A table does not say which pod uses a claim, but their names are usually alike.
        unused = _without_pods(pod.snapshot, pod.namespace)
        stem = pod.shared_name
        claims = [x for x in unused if stem in (x.name or "")] or (unused if is_blamed else [])
    if unbound := [each for each in claims if _unbound(each)]:
        return Wait("waits for its claim", on=dict.fromkeys(unbound), seconds=seconds, row=verdict)
    unusable: dict[KubeObject, str | None] = {x: None for x in claims if not x.row}
    unusable |= {each: "is being deleted" for each in claims if each["terminating"]}
    if is_blamed and (unusable or not claims):
        return Wait(
            "waits for its claim", on=unusable, rule="claim-unbound", seconds=seconds, row=verdict
        )
    return None


@remembered
def _without_pods(snapshot: Snapshot, namespace: str | None) -> list[KubeObject]:
    """Return some unbound claims of a namespace whose pods the input does not show."""
    claims = [x for x in snapshot.objects if x.kind == _CLAIM and x.namespace in (namespace, None)]
    return [each for each in claims if _unbound(each) and not pods_using(each)][:_MOST_GUESSED]


def _last_filter(pod: KubeObject) -> str | None:
    _, refusals = parse_refusals(_scheduler_message(pod))
    return refusals[-1].filter if refusals else None


def _scheduler_message(pod: KubeObject) -> str:
    verdict = scheduler_verdict(pod) if lacks_node(pod) else None
    return (verdict and verdict["message"]) or ""


def _waits_for_volume(pod: KubeObject) -> Wait | None:
    if not is_creating(pod):
        return None
    event, holder = volume_failure(pod), find_holder(pod)
    failed = [x for x in attachments_of(pod) if x["node"] == pod["node"] and _not_attached(x)]
    on: dict[KubeObject, str | None] = dict.fromkeys(failed)
    if holder:
        state, on = "its volume is attached to another node", holder.awaited
        if not on and len(down := list(filter(is_down, pod.snapshot.listed("Node")))) == 1:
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
    scheduled, event = pod.condition("PodScheduled", "True"), pod.event("Scheduled")
    known = scheduled and pod.seconds_in(scheduled), event and event["ago"], seconds_pending(pod)
    return next((each for each in known if isinstance(each, int | float)), None)


def _not_attached(attachment: KubeObject) -> Wait | None:
    if attachment["attached"] or attachment["deleted"] or not attachment["attach_error"]:
        return None
    return Wait("cannot be attached", rule="volume-stuck", seconds=attachment.age)


_LOGGED = (
    LoggedEvent(_ATTACH_FAILED, "Pod", "FailedAttachVolume"),
    LoggedEvent(_MOUNT_FAILED, "Pod", "FailedMount"),
)
CHECKS = (
    WaitCheck((_CLAIM,), _unbound),
    WaitCheck(("Pod",), _waits_for_claim),
    WaitCheck(("Pod",), _waits_for_volume, _LOGGED),
    WaitCheck(("VolumeAttachment",), _not_attached),
)
