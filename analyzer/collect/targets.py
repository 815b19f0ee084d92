"""Choose the pods whose logs are read, and the nodes whose kubelets are."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from analyzer.collect.plan import is_name
from analyzer.kinds.values import Fields, get_map, get_maps, parse_time, text

_STUCK_AFTER = timedelta(minutes=1)
_RECENT_RESTART = timedelta(hours=1)
# Matched against `NAMESPACE/POD`.
_CONTROL_PLANE = re.compile(
    r"kube-system/.*(?:etcd|apiserver|controller|scheduler|autoscaler|karpenter).*"
    r"|(?:cap[a-z]+-[a-z-]*system|karpenter)/.*"
    r"|openshift-(?:etcd|apiserver|kube-(?:apiserver|controller-manager|scheduler)|machine-api"
    r"|machine-config|cluster-(?:api|version|machine-approver)|cloud-controller-manager)"
    r"(?:-operator)?/(?!.*-guard-|revision-pruner-|kube-rbac-proxy-).*"
    r"|openshift-cluster-csi-drivers/.*controller.*"
)


@dataclass(frozen=True)
class Pod:
    """What the choice needs of a pod. A whole list of pods would take too much memory."""

    namespace: str
    name: str
    node: str | None
    owner: str
    runs: tuple[tuple[str, str], ...]
    """The logs that exist: a container, and `current` or `previous`."""
    is_control_plane: bool
    is_unhealthy: bool
    is_stuck: bool
    """Whether its kubelet should have started or stopped it by now."""


def pod_of_interest(fields: Fields, now: datetime) -> Pod | None:
    """Return a pod if it is unhealthy or a part of the control plane."""
    metadata, status = get_map(fields, "metadata"), get_map(fields, "status")
    namespace, name = str(metadata.get("namespace", "")), str(metadata.get("name", ""))
    if not is_name(namespace) or not is_name(name):
        return None
    node = text(get_map(fields, "spec").get("nodeName"))
    owner = next(iter(get_maps(metadata.get("ownerReferences"))), {})
    containers = [
        *get_maps(status.get("initContainerStatuses")),
        *get_maps(status.get("containerStatuses")),
    ]
    is_stuck = _is_stuck(metadata, status, now)
    is_ready = _is_ready(fields) and not any(_has_restarted(each, now) for each in containers)
    pod = Pod(
        namespace,
        name,
        node if is_name(node) else None,
        f"{namespace}/{owner.get('name', name)}",
        tuple(dict.fromkeys(run for each in containers for run in _runs(each))),
        is_control_plane=owner.get("kind") != "DaemonSet"
        and bool(_CONTROL_PLANE.fullmatch(f"{namespace}/{name}")),
        is_unhealthy=is_stuck or not (is_ready or status.get("phase") == "Succeeded"),
        is_stuck=is_stuck,
    )
    return pod if pod.is_control_plane or pod.is_unhealthy else None


def not_ready_node(fields: Fields) -> str | None:
    """Return the name of a node that is not Ready."""
    name = text(get_map(fields, "metadata").get("name"))
    return name if is_name(name) and not _is_ready(fields) else None


def one_of_each_first(pods: Iterable[Pod]) -> list[Pod]:
    """Order pods so that a limit drops further replicas before it drops a workload."""
    replicas: Counter[str] = Counter()
    ranked = []
    for pod in sorted(pods, key=lambda each: (each.namespace, each.name)):
        replicas[pod.owner] += 1
        ranked.append((replicas[pod.owner], pod))
    return [pod for _, pod in sorted(ranked, key=lambda pair: pair[0])]


def suspect_nodes(not_ready: Iterable[str], pods: Iterable[Pod]) -> list[str]:
    """Return the nodes that are not Ready, and then those with the most stuck pods."""
    stuck = Counter(sorted(each.node for each in pods if each.is_stuck and each.node))
    return list(dict.fromkeys([*sorted(not_ready), *(node for node, _ in stuck.most_common())]))


def _is_ready(fields: Fields) -> bool:
    conditions = get_maps(get_map(fields, "status").get("conditions"))
    return any(each.get("type") == "Ready" and each.get("status") == "True" for each in conditions)


def _is_stuck(metadata: Fields, status: Fields, now: datetime) -> bool:
    # A pod's `deletionTimestamp` is the end of its grace period.
    since = parse_time(metadata.get("deletionTimestamp"))
    if not since and status.get("phase") == "Pending":
        since = parse_time(metadata.get("creationTimestamp"))
    return since is not None and now - since > _STUCK_AFTER


def _has_restarted(container: Fields, now: datetime) -> bool:
    ended = parse_time(get_map(container, "lastState", "terminated").get("finishedAt"))
    return ended is not None and now - ended < _RECENT_RESTART


def _runs(container: Fields) -> Iterator[tuple[str, str]]:
    if is_name(container.get("name")):
        if get_map(container, "state").keys() & {"running", "terminated"}:
            yield container["name"], "current"
        if "terminated" in get_map(container, "lastState"):
            yield container["name"], "previous"
