"""What keeps a deleted object, and the finalizers that can keep one of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from analyzer.kinds.declaration import plural_of
from analyzer.schema.table import Row
from analyzer.signals.admission.webhooks import failed_call_of
from analyzer.signals.snapshot import KubeObject
from analyzer.wording import listed

FOREGROUND = "foregroundDeletion"
CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
_VOLUME_PROTECTION = "kubernetes.io/pv-protection"


@dataclass(frozen=True)
class Obstacle:
    """What keeps an object whose deletion was requested."""

    cause: str | None
    """`finalizer`, `in-use`, `teardown-failed`, `api-unavailable`, or None if it is not shown."""
    reason: str
    """A few words that follow `Terminating: `."""
    _: KW_ONLY
    on: Mapping[KubeObject, str | None] = field(default_factory=dict)
    row: Row | None = None
    """The event, condition or log line that says so, with its `message`."""
    finalizers: Sequence[str] = ()
    users: Sequence[KubeObject] = ()


def finalizers_of(deleted: KubeObject) -> Obstacle:
    """Return the finalizers that are left, and the objects that they are likely to wait for."""
    on: dict[KubeObject, str | None] = {x: None for x in dependents(deleted) if x["terminating"]}
    if (call := failed_call_of(deleted)) and call.refuser:
        on[call.refuser] = None  # Removing a finalizer is an update, which webhooks can block.
    if not (finalizers := deleted["finalizers"]):
        return Obstacle(None, "the input does not show why", on=on)
    # Kubernetes removes its own finalizers by itself, so any other is the likelier obstacle.
    others = [x for x in finalizers if x not in (FOREGROUND, CLAIM_PROTECTION, _VOLUME_PROTECTION)]
    if not others and FOREGROUND in finalizers:
        return Obstacle("finalizer", "waits for its dependents", on=on, finalizers=[FOREGROUND])
    finalizers = others or finalizers
    return Obstacle("finalizer", waits_for(finalizers), on=on, finalizers=finalizers)


def waits_for(finalizers: Sequence[str]) -> str:
    """Return words such as `waits for finalizer example.com/cleanup`."""
    return f"waits for finalizer{'s' * (len(finalizers) > 1)} {listed(finalizers, most=2)}"


def dependents(deleted: KubeObject) -> Sequence[KubeObject]:
    """Return the objects that must go before this one can."""
    match deleted.kind:
        case "CustomResourceDefinition":
            plural, _, group = (deleted.name or "").partition(".")
            return instances(deleted.snapshot.objects, plural, group)
        case "PersistentVolume":
            return deleted.referred_by("volume", "VolumeAttachment")
        case "Node":
            return deleted.referred_by("node", "Pod")
    return deleted.children


def instances(objects: Sequence[KubeObject], plural: str, group: str) -> list[KubeObject]:
    """Return those of the objects that are of one resource, such as `buckets` of `example.com`."""
    return [
        each
        for each in objects
        if each.row and each["group"] in (None, group)
        if plural in (each.kind.lower(), plural_of(each.kind.partition(".")[0].lower()))
    ]
