"""Claims that are not bound, and the pods that wait for them."""

import re

from analyzer.signals.blockers.scheduling import lacks_node, seconds_pending
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.placement.attachments import (
    claims_of,
    driver_pods,
    may_be_mounting,
    pods_using,
)
from analyzer.signals.placement.scheduler import parse_reasons, scheduler_verdict
from analyzer.signals.placement.volumes import (
    mismatches,
    missing_class,
    nearest_volume,
    provisioner_of,
)
from analyzer.signals.snapshot import KubeObject, Snapshot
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
        seconds = (
            claim.seconds_recurring(event) if event["type"] == "Warning" else event["first_ago"]
        )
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
        if pod["node"] and may_be_mounting(pod):  # It set `nodeName`, so no scheduler chose a node.
            return False
    return True


def _waits_for_claim(pod: KubeObject) -> Wait | None:
    if not (lacks_node(pod) or (pod.row and may_be_mounting(pod))):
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
        claims = _guessed_claims(pod, is_blamed=bool(is_blamed))
    state = "waits for its claim"
    if unbound := [each for each in claims if _unbound(each)]:
        return Wait(state, on=dict.fromkeys(unbound), seconds=seconds, row=verdict)
    unusable: dict[KubeObject, str | None] = {x: None for x in claims if not x.row}
    unusable |= {each: "is being deleted" for each in claims if each["terminating"]}
    if is_blamed and (unusable or not claims):
        return Wait(state, on=unusable, rule="claim-unbound", seconds=seconds, row=verdict)
    return None


def _guessed_claims(pod: KubeObject, *, is_blamed: bool) -> list[KubeObject]:
    """Guess a pod's claims, which a table does not show. Their names are usually like the pod's."""
    unused, stem = _without_pods(pod.snapshot, pod.namespace), pod.shared_name
    return [each for each in unused if stem in (each.name or "")] or (unused if is_blamed else [])


@remembered
def _without_pods(snapshot: Snapshot, namespace: str | None) -> list[KubeObject]:
    """Return some unbound claims of a namespace whose pods the input does not show."""
    claims = [x for x in snapshot.objects if x.kind == _CLAIM and x.namespace in (namespace, None)]
    return [each for each in claims if _unbound(each) and not pods_using(each)][:_MOST_GUESSED]


def _last_filter(pod: KubeObject) -> str | None:
    """Return the furthest of the scheduler's filters that a node has reached for a pod."""
    _, reasons = parse_reasons(_scheduler_message(pod))
    return reasons[-1].filter if reasons else None


def _scheduler_message(pod: KubeObject) -> str:
    verdict = scheduler_verdict(pod) if lacks_node(pod) else None
    return (verdict and verdict["message"]) or ""


CHECKS = (WaitCheck((_CLAIM,), _unbound), WaitCheck(("Pod",), _waits_for_claim))
