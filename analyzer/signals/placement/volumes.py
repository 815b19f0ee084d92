"""Compare a claim with the volumes that could be bound to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.kinds import selectors
from analyzer.kinds.values import as_map, quantity
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_NO_CLASS = re.compile(r'storageclass\S* "([^"]+)" not found')
_USES_CLASS = ("Provisioning", "ProvisioningFailed", "ExternalProvisioning", "WaitForFirstConsumer")
_NAMED_PROVISIONER = re.compile(r"""external provisioner ['"]([^'"]+)""")


@dataclass(frozen=True)
class Mismatch:
    """One way in which a volume differs from what a claim asks for."""

    cause: str
    wanted: str
    offered: str


def provisioner_of(claim: KubeObject) -> str | None:
    """Return the provisioner that a claim's annotation, storage class or event names."""
    event = claim.event("ExternalProvisioning")
    named = _NAMED_PROVISIONER.search(event["message"]) if event else None
    of_class = [each["provisioner"] for each in claim.refers_to("storage-class")]
    return next(filter(None, [claim["provisioner"], *of_class, named and named[1]]), None)


def missing_class(claim: KubeObject) -> KubeObject | None:
    """Return a claim's storage class if it does not exist and the claim needs it.

    Volumes that are made by hand often have a class for which no StorageClass exists.
    """
    event = claim.event("ProvisioningFailed")
    named = _NO_CLASS.search(event["message"]) if event else None
    name = claim["storage_class"] or (named and named[1])
    # A provisioner names its volumes `pvc-<uid>`.
    if not name or any(not (each.name or "").startswith("pvc-") for each in volumes_for(claim)):
        return None
    found = claim.snapshot.get("StorageClass", None, name)
    if named:
        return None if found.row else found
    # Only a class that exists leads to these events. A list that lacks it was trimmed.
    return found if found.presence == "absent" and not claim.event(*_USES_CLASS) else None


def volumes_for(claim: KubeObject) -> Sequence[KubeObject]:
    """Return the volume that a claim names, or else those of its storage class."""
    if named := claim.refers_to("volume"):
        return [each for each in named if each.row]
    return _of_class(claim.snapshot, claim["storage_class"]) if claim.row else ()


@remembered
def nearest_volume(claim: KubeObject) -> KubeObject | None:
    """Return the free volume that differs least from what a claim asks for."""
    if not claim.row:
        return None
    volumes = (
        volumes_for(claim) if claim["volume"] else _free(claim.snapshot, claim["storage_class"])
    )
    own = (None, f"{claim.namespace}/{claim.name}")
    return min(
        (each for each in volumes if each["phase"] == "Available" and each["claim"] in own),
        key=lambda x: (len(mismatches(claim, x)), -(quantity(x["capacity"]) or 0)),
        default=None,
    )


def mismatches(claim: KubeObject, volume: KubeObject) -> list[Mismatch]:
    """Return what keeps a volume from being bound to a claim, as far as the input shows both."""
    found = []
    classes = [each["storage_class"] or "none" for each in (claim, volume)]
    if classes[0] != classes[1]:
        found.append(Mismatch("no-storage-class", *(f"storage class {x}" for x in classes)))
    wanted, offered = claim["access_modes"], volume["access_modes"]
    if wanted and offered and not set(wanted) <= set(offered):
        found.append(Mismatch("access-mode", ", ".join(wanted), ", ".join(offered)))
    size = claim["request"] or _size_in_template(claim)
    request, capacity = quantity(size), quantity(volume["capacity"])
    if size and request and capacity and request > capacity:
        found.append(Mismatch("capacity", size, volume["capacity"]))
    selector = claim["selector"] if volume.shows("labels") and not claim["volume"] else None
    if selector and not selectors.matches(selector, volume.labels):
        labels = f"the labels {','.join(volume['labels'])}" if volume.labels else "no labels"
        found.append(Mismatch("selector", f"the labels {','.join(selector)}", labels))
    modes = claim["volume_mode"], volume["volume_mode"]
    if set(modes) == {"Block", "Filesystem"}:
        found.append(Mismatch("volume-mode", *(f"volume mode {x}" for x in modes)))
    return found


@remembered
def _size_in_template(claim: KubeObject) -> str | None:
    """Return the size that a StatefulSet asks for. `describe` omits it for an unbound claim."""
    stem = re.sub(r"-\d+$", "", claim.name or "")
    sizes = (
        size
        for owner in claim.snapshot.listed("StatefulSet", claim.namespace)
        for template, size in as_map(owner["claim_sizes"] or ()).items()
        if stem == f"{template}-{owner.name}"
    )
    return next(sizes, None)


@remembered
def _of_class(snapshot: Snapshot, name: str | None) -> list[KubeObject]:
    return [each for each in snapshot.listed("PersistentVolume") if each["storage_class"] == name]


@remembered
def _free(snapshot: Snapshot, name: str | None) -> list[KubeObject]:
    """Return the free volumes of a class, and only one of several that are alike."""
    columns = ("capacity", "access_modes", "volume_mode", "labels", "claim")
    free = (each for each in _of_class(snapshot, name) if each["phase"] == "Available")
    return list({str([each[column] for column in columns]): each for each in free}.values())
