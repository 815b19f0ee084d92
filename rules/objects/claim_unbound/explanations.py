"""Say why no volume is made for a claim, and why none of the existing ones fits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from analyzer.rulekit import Evidence, KubeObject, Row, cite, counted, listed
from analyzer.signals.objects import is_listed_whole
from analyzer.signals.placement.attachments import pods_using
from analyzer.signals.placement.volumes import (
    mismatches,
    missing_class,
    nearest_volume,
    provisioner_of,
    volumes_for,
)

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
# What the controller says when a claim names its volume.
_MISMATCHES = {
    "too small": "capacity",
    "accessMode": "access-mode",
    "volumeMode": "volume-mode",
    "storageClassName does not match": "no-storage-class",
    "already bound": "no-free-volume",
}


@dataclass(frozen=True)
class Explanation:
    cause: str | None
    problem: str
    """Completes a title that begins with the claim."""
    evidence: Sequence[Evidence] = ()
    tags: Collection[str] = ()
    may_pass: bool = False
    """True if this is also how a healthy claim looks for a short time."""


def explain(claim: KubeObject, event: Row | None) -> Explanation:
    """Explain an unbound claim, with the event that says why, if there is one."""
    found = _explain(claim, event["reason"] if event else None, event["message"] if event else "")
    quoted = [cite(event, "Event", event["message"])] if event else []
    return replace(found, evidence=[*found.evidence, *quoted])


def _explain(claim: KubeObject, reason: str | None, message: str) -> Explanation:
    provisioner, name = provisioner_of(claim), claim["storage_class"]
    if claim["phase"] == "Lost" or reason in ("ClaimLost", "ClaimMisbound"):
        return Explanation("volume-lost", f"has lost its volume {claim['volume'] or ''}".rstrip())
    if claim["volume"] or reason == "VolumeMismatch":
        return _named_volume(claim, message)
    if missing := missing_class(claim):
        problem = f"names the storage class {missing.name}, which does not exist"
        return Explanation("no-storage-class", problem, _classes(claim))
    is_classless = message.startswith("storageclass") or any(
        each.presence == "absent" for each in claim.refers_to("storage-class")
    )
    if (
        provisioner == _NO_PROVISIONER
        or _NO_PROVISIONER in message
        or (is_classless and volumes_for(claim))
    ):
        return _no_volume_fits(claim)
    if reason == "FailedBinding" or (claim.shows("storage_class") and not name):
        return _no_volume_fits(claim) if volumes_for(claim) else _no_class(claim)
    return _not_provisioned(claim, provisioner or "its provisioner", reason, message)


def _not_provisioned(claim: KubeObject, who: str, reason: str | None, message: str) -> Explanation:
    if reason == "ProvisioningFailed":
        if "Selector is not supported" in message:
            return Explanation("selector", f"has a selector, which {who} does not support")
        return Explanation("provisioning-failed", f"has no volume: {who} fails", may_pass=True)
    if claim.event("Provisioning"):
        return Explanation(None, f"has no volume: {who} has not finished", may_pass=True)
    if reason == "ExternalProvisioning" or claim["provisioner"]:
        return Explanation("provisioner-silent", f"gets no answer from {who}", may_pass=True)
    if pod := next((each for each in pods_using(claim) if each["node"]), None):
        note = f"{pod.name} has a node, but no scheduler chose one for the claim"
        evidence = [replace(pod.cite("Node", note), inferred=True)]
        return Explanation(None, "is not bound", evidence, ["bypassed"], may_pass=True)
    return Explanation(None, "is not bound", tags=["lacks-input"], may_pass=True)


def _named_volume(claim: KubeObject, message: str) -> Explanation:
    if volumes_for(claim) and (compared := _no_volume_fits(claim)).cause:
        return compared
    problem = f"cannot be bound to {claim['volume'] or 'the volume that it names'}"
    if any(each.presence in ("absent", "probably-absent") for each in claim.refers_to("volume")):
        return Explanation(
            "no-free-volume", f"names the volume {claim['volume']}, which is missing"
        )
    cause = next((cause for words, cause in _MISMATCHES.items() if words in message), None)
    return Explanation(cause, problem, tags=() if cause else ["lacks-input"])


def _no_class(claim: KubeObject) -> Explanation:
    """Explain a claim that has no class, where the input shows no volume without one either."""
    volumes = claim.snapshot.listed("PersistentVolume")
    free = next((each for each in volumes if each["phase"] == "Available"), None)
    note = free and f"{free.name} is free, but has the storage class {free['storage_class']}"
    evidence = [free.cite("Volume", note)] if free and note else []
    problem = "has no storage class, and no volume fits it"
    return Explanation("no-storage-class", problem, [*evidence, *_classes(claim)])


def _no_volume_fits(claim: KubeObject) -> Explanation:
    volumes, nearest = volumes_for(claim), nearest_volume(claim)
    if nearest and (differences := mismatches(claim, nearest)):
        first = differences[0]
        notes = [f"{nearest.name} has {x.offered}; the claim needs {x.wanted}" for x in differences]
        problem = f"needs {first.wanted}, but the nearest free volume has {first.offered}"
        return Explanation(first.cause, problem, [nearest.cite("Volume", x) for x in notes])
    if nearest:
        has = ", ".join(filter(None, [nearest["capacity"], *(nearest["access_modes"] or ())]))
        note = f"{nearest.name} is free and has {has}"
        if claim.shows("request"):
            return Explanation(None, "is not bound", [nearest.cite("Volume", note)], may_pass=True)
        evidence = [nearest.cite("Volume", f"{note}; the input does not show what the claim needs")]
        problem = "fits no free volume: compare its size, access modes and selector"
        return Explanation(None, problem, evidence, ["lacks-input"])
    snapshot, kind = claim.snapshot, "PersistentVolume"
    if not (volumes or snapshot.listed(kind) or is_listed_whole(snapshot.tables, kind, None)):
        return Explanation(None, "needs a volume made by hand, and none fits", tags=["lacks-input"])
    return _none_free(claim, volumes)


def _none_free(claim: KubeObject, volumes: Sequence[KubeObject]) -> Explanation:
    if not volumes:
        problem = f"needs a volume made by hand, and the class {claim['storage_class']} has none"
        return Explanation("no-free-volume", problem)
    released = next((each for each in volumes if each["phase"] == "Released"), None)
    volume = released or volumes[0]
    state = "Released, and still kept for" if released else "taken by"
    more = f"; {counted(len(volumes) - 1, 'other')} not free either" if volumes[1:] else ""
    evidence = [volume.cite("Volume", f"{volume.name} is {state} {volume['claim']}{more}")]
    tags = ["released"] if released else []
    return Explanation("no-free-volume", "is not bound: no volume is free", evidence, tags)


def _classes(claim: KubeObject) -> list[Evidence]:
    classes = claim.snapshot.listed("StorageClass")
    names = [f"{each.name}{' (default)' if each['is_default'] else ''}" for each in classes]
    return [each.cite("Classes", f"only {listed(names, most=5)}") for each in classes[:1]]
