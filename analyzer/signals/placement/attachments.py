"""Which pods and nodes use a volume, and why it does not reach a pod."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.schema.objects import CONTAINERS
from analyzer.schema.table import Row
from analyzer.signals.object_state import is_down
from analyzer.signals.placement.pods import is_gone
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

TIMED_OUT = re.compile(r"Unable to (?:attach or )?mount volumes")
KUBELET_NOISE = r"failed to sync \w+ cache|not registered|failed to fetch token"
"""Every kubelet reports these for a moment when it starts, or when a pod ends."""

_FAILED = ("FailedAttachVolume", "FailedMount", "FailedMapVolume")
# The kubelet does these only once every volume is mounted.
_LATER_STEPS = (
    *("FailedCreatePodSandBox", "AddedInterface", "Pulling", "Pulled", "Created", "Started"),
    *("Failed", "BackOff", "Killing"),
)
_CREATING = re.compile(r"Pending|ContainerCreating|PodInitializing|Init:0/\d+")
_MISSING_CONFIG = re.compile(
    r'[:\[,] ?(?:secret|configmap)s? \\?"[^"]+" not found|references non-existent \w+ key'
)
_VOLUME = re.compile(r'for volume \\?"([^"\\]+)')
_USED_BY = re.compile(r"already used by pod\(s\) ((?:[a-z0-9./-]+(?:, )?)+)")
_COMMON_WORDS = {"csi", "com", "io", "org", "net", "k8s", "sigs", "kubernetes", "storage", "driver"}


@dataclass(frozen=True)
class Holder:
    """What keeps a volume on another node. Each part is None if the input does not show it."""

    claim: KubeObject | None
    pod: KubeObject | None
    node: KubeObject | None
    attachment: KubeObject | None

    @property
    def is_node_down(self) -> bool:
        return self.node is not None and is_down(self.node)

    @property
    def is_pod_leaving(self) -> bool:
        return bool(self.pod and self.pod["terminating"])

    @property
    def awaited(self) -> dict[KubeObject, str | None]:
        """What the new pod waits for. That the old pod is unready is not why it has the volume."""
        pod = self.pod
        if pod and (self.is_pod_leaving or pod["ready_count"] == pod["container_count"]):
            return {pod: "still uses the volume"}
        return {self.node: "still has the volume"} if self.node else {}


def claims_of(pod: KubeObject) -> list[KubeObject]:
    return list(dict.fromkeys([*pod.refers_to("claim"), *pod.referred_by("used-by")]))


@remembered
def pods_using(claim: KubeObject) -> list[KubeObject]:
    """Return the pods that name a claim and have not ended."""
    pods = dict.fromkeys([*claim.referred_by("claim", "Pod"), *claim.refers_to("used-by")])
    return [each for each in pods if not each.has_finished]


def attachments_of(pod: KubeObject) -> list[KubeObject]:
    return [each for claim in claims_of(pod) for each in _attachments(claim)]


def may_be_mounting(pod: KubeObject) -> bool:
    """Return True unless the input shows that a pod is past mounting, or has no node yet."""
    if not pod.row:
        return not is_gone(pod)
    if (pod["address"] and not pod["host_network"]) or pod["terminating"]:
        return False
    states = [pod["phase"], *(each["reason"] for each in pod.rows(CONTAINERS))]
    has_node = pod["node"] or not pod.shows("node")
    return bool(has_node) and all(_CREATING.fullmatch(each or "") for each in states)


def volume_failure(pod: KubeObject) -> Row | None:
    """Return the event that best says why a volume of a pod is still not mounted.

    It is None where a Secret or a ConfigMap is missing, which is a fault of configuration.
    """
    if not pod.event(*_FAILED, ended_by=_LATER_STEPS):
        return None
    attached: set[str | None] = set()
    failures = []
    for event in pod.events:
        if event["reason"] == "SuccessfulAttachVolume":
            attached.add(volume_named(event))
        is_over = event["reason"] == "FailedAttachVolume" and volume_named(event) in attached
        if event["reason"] in _FAILED and not is_over:
            failures.append(event)
    best = min(failures, key=lambda each: bool(TIMED_OUT.match(each["message"])), default=None)
    if best is None or _MISSING_CONFIG.search(best["message"]):
        return None
    return best if pod.row or not re.search(KUBELET_NOISE, best["message"]) else None


def volume_named(event: Row | None) -> str | None:
    found = _VOLUME.search(event["message"]) if event else None
    return found[1] if found else None


def find_holder(pod: KubeObject) -> Holder | None:
    """Find what keeps a pod's volume on another node.

    The event is sent only once and expires, so the objects alone can show it too.
    """
    event = volume_failure(pod)
    is_reported = event is not None and "Multi-Attach error" in event["message"]
    is_unexplained = TIMED_OUT.match(event["message"]) if event else not _has_other_trouble(pod)
    if not (is_reported or (is_unexplained and pod["node"])):
        return None
    for claim in claims_of(pod):
        is_exclusive = claim["access_modes"] == ["ReadWriteOnce"] or is_reported
        is_meant = not is_reported or claim["volume"] in (None, volume_named(event))
        holder = _holder_of(claim, pod) if is_exclusive and is_meant else None
        if holder and (holder.attachment or event):
            return holder
    if not (event and is_reported):
        return None
    named = _USED_BY.search(event["message"])
    name = named[1].split(", ")[0].rpartition("/")[2] if named else None
    old = pod.snapshot.get("Pod", pod.namespace, name) if name else None
    if old and old.presence in ("absent", "probably-absent"):
        old = None
    return Holder(None, old, next(iter(old.refers_to("node")), None) if old else None, None)


@remembered
def driver_pods(snapshot: Snapshot, driver: str | None) -> Sequence[KubeObject]:
    """Return the pods whose names say that they run a CSI driver or a provisioner."""
    # The first word tells a driver from others of its vendor: `ebs` in `ebs.csi.aws.com`.
    words = re.findall(r"\w+", (driver or "").rpartition("/")[2])
    word = next((each for each in words if each not in _COMMON_WORDS), None)
    return [
        pod
        for pod in snapshot.listed("Pod")
        for name in [pod.name or ""]
        if word in name.split("-") and re.search("csi|provisioner", name) and "operator" not in name
    ]


def _has_other_trouble(pod: KubeObject) -> bool:
    return pod.event(*_FAILED, *_LATER_STEPS, "SuccessfulAttachVolume") is not None


def _attachments(claim: KubeObject) -> list[KubeObject]:
    volumes = claim.refers_to("volume")
    return [x for volume in volumes for x in volume.referred_by("volume", "VolumeAttachment")]


def _holder_of(claim: KubeObject, pod: KubeObject) -> Holder | None:
    attachments = [each for each in _attachments(claim) if each["attached"]]
    if any(each["node"] == pod["node"] for each in attachments):
        return None
    elsewhere = [x for x in pods_using(claim) if x["node"] not in (None, pod["node"])]
    old = next((each for each in elsewhere if not may_be_mounting(each)), None)
    attachment = next(iter(attachments), None)
    if not (user := attachment or old):
        return None
    return Holder(claim, old, next(iter(user.refers_to("node")), None), attachment)
