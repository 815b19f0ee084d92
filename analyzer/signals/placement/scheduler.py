"""Read the scheduler's message `0/6 nodes are available: 3 Insufficient cpu, 3 node(s) ...`."""

import re
from dataclasses import dataclass
from functools import lru_cache

from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

# A pod that names its node, as a DaemonSet's does, is not tried on the others at all.
_NOT_NAMED = r"\[NodeAffinity\]|prefilter result"
# In the order in which the scheduler runs its filters. A node reports only the first that fails.
_FILTERS = {
    "cordoned": r"were unschedulable",
    "taint": r"taint(?: \{(?P<detail>[^}]*)\})?|were not ready|had \w+ pressure",
    "labels": r"match (?:Pod's )?node (?:selector|affinity)|" + _NOT_NAMED,
    "host-port": r"free ports",
    "resources": r"Insufficient (?P<detail>\S+)|Too many pods",
    "volume-in-use": r"ReadWriteOncePod|no available disk",
    "volume-limit": r"max volume count",
    "volume-affinity": r"volume node affinity|PersistentVolume's node affinity|volume zone",
    "no-volume": r"available persistent volumes to bind",
    "volume-capacity": r"enough free storage",
    "topology-spread": r"topology spread",
    "pod-affinity": r"pod affinity rules",
    "pod-anti-affinity": r"(?:pod|pods) anti-affinity rules",
}
UNKNOWN = "unknown"
# A reason of another plugin is from nodes that at least have the pod's labels.
_ORDER = [*list(_FILTERS)[:3], UNKNOWN, *list(_FILTERS)[3:]]
_HEAD = re.compile(r"0/(\d{1,9}) nodes are available: (.*)", re.S)
_TAIL = re.compile(r"\.*(?: (?:no new claims to deallocate|preemption: ).*|; waiting.*)?$", re.S)
_COUNTED = re.compile(r"(?:^|, )(\d{1,9}) (.+?)(?=, \d|$)")


@dataclass(frozen=True)
class Reason:
    """One reason in the scheduler's message, and the number of nodes that it applies to."""

    filter: str
    """A key of `_FILTERS`, or `UNKNOWN`."""
    count: int
    text: str
    detail: str | None = None
    """The resource, or the taint as `key=value`."""

    def comes_after(self, other: str) -> bool:
        """Return True if these nodes have passed another filter."""
        return _ORDER.index(self.filter) > _ORDER.index(other)


def scheduler_verdict(pod: KubeObject) -> Row | None:
    """Return the condition or event in which the scheduler last refused a pod.

    One that was pasted without the pod's name belongs to the only Pending pod, if there is one.
    """
    only_pending = _only_pending_pod(pod.snapshot)
    if only_pending and not pod.name:
        return None
    unnamed = pod.snapshot.find("Pod", pod.namespace, None) if pod is only_pending else None
    return _own_verdict(pod) or (_own_verdict(unnamed) if unnamed else None)


@remembered
def _only_pending_pod(snapshot: Snapshot) -> KubeObject | None:
    pods = [x for x in snapshot.listed("Pod") if x["phase"] == "Pending" and not x["node"]]
    return pods[0] if len(pods) == 1 and pods[0].name and pods[0]["form"] == "table" else None


def _own_verdict(pod: KubeObject) -> Row | None:
    condition = pod.condition("PodScheduled", "False")
    if condition and condition["message"]:
        return condition
    if not (newest := pod.event("FailedScheduling", ended_by=["Scheduled"])):
        return condition
    # A log line repeats the event, and a pager may have cut it off.
    sent = (x for x in pod.events if x["reason"] == "FailedScheduling" and x["form"] != "log")
    return next(sent, newest)


def without_preemption(message: str) -> str:
    """Cut off what follows the reasons. The part on preemption has counts of its own."""
    return _TAIL.sub("", " ".join(message.replace('\\"', '"').split()), count=1)


@lru_cache(maxsize=1024)
def parse_reasons(message: str) -> tuple[int | None, tuple[Reason, ...]]:
    """Return the number of nodes, and the reasons in the order of their filters."""
    if not (head := _HEAD.search(without_preemption(message))):
        return None, ()
    reasons = [_reason(int(count), words) for count, words in _COUNTED.findall(head[2])]
    tried = [each for each in reasons if not re.search(_NOT_NAMED, each.text)] or reasons
    return int(head[1]), tuple(sorted(tried, key=lambda each: _ORDER.index(each.filter)))


def _reason(count: int, reason: str) -> Reason:
    text = f"{count} {reason}"
    for name, pattern in _FILTERS.items():
        if found := re.search(pattern, reason):
            detail = found.groupdict().get("detail")
            if name == "resources":
                return Reason(name, count, text, detail or "pods")
            return Reason(name, count, text, detail and re.sub(": ?", "=", detail).rstrip("="))
    return Reason(UNKNOWN, count, text)
