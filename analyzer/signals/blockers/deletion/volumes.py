"""What keeps a deleted claim or persistent volume."""

from collections.abc import Sequence

from analyzer.signals.blockers.deletion.obstacle import (
    CLAIM_PROTECTION,
    Obstacle,
    dependents,
    finalizers_of,
)
from analyzer.signals.object_evidence import current_warning
from analyzer.signals.object_state import all_pods_show, is_ready
from analyzer.signals.objects import is_listed_whole
from analyzer.signals.snapshot import KubeObject
from analyzer.wording import listed

_COMPLETED = ("Succeeded", "Completed")


def claim_obstacle(claim: KubeObject) -> Obstacle | None:
    """Return the pods that keep a deleted claim, if any do."""
    is_protected = not claim.shows("finalizers") or CLAIM_PROTECTION in (claim["finalizers"] or ())
    if claim.kind != "PersistentVolumeClaim" or not is_protected:
        return None
    # Every pod that is on a node counts, even a finished one.
    named = dict.fromkeys([*claim.referred_by("claim", "Pod"), *claim.refers_to("used-by")])
    pods = [x for x in named if x.presence != "absent" and (x["node"] or not x.shows("node"))]
    if staying := [each for each in pods if not each["terminating"]]:
        # A pod's own fault does not explain why it keeps the claim, so the chain leaves it out.
        sound = [x for x in staying if not x.row or is_ready(x) or x["phase"] in _COMPLETED]
        on = {
            x: "has finished, but names it" if x["phase"] in _COMPLETED else "uses it"
            for x in sound
        }
        return Obstacle("in-use", f"in use by {_pod_names(staying)}", on=on, users=staying)
    if pods:
        return Obstacle(
            "in-use", f"in use by {_pod_names(pods)}", on=dict.fromkeys(pods), users=pods
        )
    if claim["finalizers"] == [CLAIM_PROTECTION] and not _shows_its_users(claim):
        unseen = claim.snapshot.get("Pod", claim.namespace, None)
        return Obstacle("in-use", "in use by a pod", on={unseen: None})
    return None


def _pod_names(pods: Sequence[KubeObject]) -> str:
    return f"pod{'s' * (len(pods) > 1)} {listed([each.name or '' for each in pods], most=2)}"


def _shows_its_users(claim: KubeObject) -> bool:
    """Return True if the input would have shown any pod that uses a claim."""
    snapshot, namespace = claim.snapshot, claim.namespace
    is_whole = is_listed_whole(snapshot.tables, "Pod", namespace)
    return claim.shows("used_by") or (is_whole and all_pods_show(snapshot, namespace, "volumes"))


def volume_obstacle(volume: KubeObject) -> Obstacle | None:
    """Return what keeps a persistent volume, or None if it is not being deleted."""
    # A released volume is deleted at the storage system first, so it may not be Terminating yet.
    is_released = volume["phase"] not in ("Bound", "Available") and volume.presence != "absent"
    if is_released and (event := current_warning(volume, "VolumeFailedDelete")):
        detaching = dict.fromkeys(each for each in dependents(volume) if each["terminating"])
        return Obstacle("teardown-failed", "its storage cannot be deleted", on=detaching, row=event)
    if not volume["terminating"]:
        return None
    claims = [x for x in volume.refers_to("claim") if x.presence != "absent"]
    if claims and volume["phase"] not in ("Released", "Failed", "Available"):
        on = dict.fromkeys(claims, "is bound to it")
        return Obstacle("in-use", f"bound to claim {claims[0].name}", on=on, users=claims)
    return finalizers_of(volume)
