"""Write synthetic Kubernetes objects in the layout of a must-gather."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from tools.bench.measuring import Truth

Object = dict[str, Any]

_CREATED, _NOW = "2024-03-05T08:00:00Z", "2024-03-05T09:00:00Z"
_PODS_PER_NODE = 30
_PODS_PER_WORKLOAD = 10
_PODS_PER_NAMESPACE = 100
_FAULTS = ("Unschedulable", "ImagePullBackOff", "CrashLoopBackOff", "CreateContainerConfigError")
_MESSAGES = {
    "Unschedulable": "0/{nodes} nodes are available: {nodes} Insufficient cpu.",
    "ImagePullBackOff": 'Back-off pulling image "registry.example.test/{app}:1.0"',
    "CrashLoopBackOff": "back-off 5m0s restarting failed container=web pod={pod}",
    "CreateContainerConfigError": 'secret "{app}-settings" not found',
}
_EVENT_REASONS = {"Unschedulable": "FailedScheduling", "CreateContainerConfigError": "Failed"}


def pod_files(folder: Path, count: int) -> Truth:
    """Write a file for each of `count` healthy pods."""
    for number in range(count):
        pod = _pod(number, nodes=max(1, count // _PODS_PER_NODE), fault=None)
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        _write(folder / f"namespaces/{namespace}/pods/{name}/{name}.yaml", _yaml(pod))
    return {"files": count}


def stuck_cluster(folder: Path, pods: int) -> Truth:
    """Write a cluster in which every fifth Deployment has only stuck pods, for four reasons."""
    nodes = pods // _PODS_PER_NODE
    _write(folder / "timestamp", "2024-03-05 09:00:00 +0000 UTC\n")
    for number in range(nodes):
        path = folder / f"cluster-scoped-resources/core/nodes/worker-{number}.yaml"
        _write(path, _yaml(_node(number)))
    for first in range(0, pods, _PODS_PER_NAMESPACE):
        numbers = range(first, min(pods, first + _PODS_PER_NAMESPACE))
        place = folder / f"namespaces/{_namespace(first)}"
        members = [_pod(number, nodes, _fault(number)) for number in numbers]
        _write_list(place / "core/pods.yaml", members)
        _write_list(place / "core/events.yaml", _warnings(numbers, nodes))
        for kind in ("Deployment", "ReplicaSet"):
            workloads = (_workload(kind, number) for number in numbers[::_PODS_PER_WORKLOAD])
            _write_list(place / f"apps/{kind.lower()}s.yaml", workloads)
    return {"nodes": nodes, "events": sum(_fault(number) is not None for number in range(pods))}


def many_events(folder: Path, count: int) -> Truth:
    """Write one list of `count` routine events."""
    reasons = ("Pulled", "Created", "Started", "Scheduled")
    events = (
        _event(number, number // 10, "Normal", reasons[number % 4], f"Step {number} of web is done")
        for number in range(count)
    )
    _write_list(folder / "events.yaml", events)
    return {"events": count}


def _fault(pod: int) -> str | None:
    workload = pod // _PODS_PER_WORKLOAD
    return None if workload % 5 else _FAULTS[workload // 5 % len(_FAULTS)]


def _namespace(pod: int) -> str:
    return f"team-{pod // _PODS_PER_NAMESPACE}"


def _app(pod: int) -> str:
    return f"app-{pod // _PODS_PER_WORKLOAD}"


def _reference(kind: str, pod: int) -> Object:
    """Return the kind, name and uid of a pod, or of the workload that owns it."""
    suffix = {"Deployment": "", "ReplicaSet": "-5d8f7c", "Pod": f"-5d8f7c-{pod:05x}"}[kind]
    number = pod if kind == "Pod" else pod // _PODS_PER_WORKLOAD
    uid = f"{number:08x}-0000-4000-8000-{len(suffix):012x}"
    return {"kind": kind, "name": _app(pod) + suffix, "uid": uid}


def _metadata(kind: str, pod: int, owner: str | None) -> Object:
    reference = _reference(kind, pod)
    metadata = {
        "name": reference["name"],
        "namespace": _namespace(pod),
        "uid": reference["uid"],
        "creationTimestamp": _CREATED,
        "labels": {"app": _app(pod)},
    }
    if owner:
        owned_by = _reference(owner, pod) | {"apiVersion": "apps/v1", "controller": True}
        metadata["ownerReferences"] = [owned_by]
    return metadata


def _condition(kind: str, is_true: bool, **more: str) -> Object:
    return {"type": kind, "status": str(is_true), "lastTransitionTime": _CREATED, **more}


def _message(fault: str, pod: int, nodes: int) -> str:
    return _MESSAGES[fault].format(nodes=nodes, app=_app(pod), pod=_reference("Pod", pod)["name"])


def _pod(number: int, nodes: int, fault: str | None) -> Object:
    image = f"registry.example.test/{_app(number)}:1.0"
    resources = {"requests": {"cpu": "64" if fault == "Unschedulable" else "100m", "memory": "1Gi"}}
    spec: Object = {"containers": [{"name": "web", "image": image, "resources": resources}]}
    status: Object = {"phase": "Running" if fault in (None, "CrashLoopBackOff") else "Pending"}
    if fault == "Unschedulable":
        message = _message(fault, number, nodes)
        status["conditions"] = [_condition("PodScheduled", False, reason=fault, message=message)]
    else:
        spec["nodeName"] = f"worker-{number % nodes}"
        status["conditions"] = [_condition("PodScheduled", True), _condition("Ready", not fault)]
        status["containerStatuses"] = [_container_status(number, nodes, fault) | {"image": image}]
    metadata = _metadata("Pod", number, "ReplicaSet")
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def _container_status(pod: int, nodes: int, fault: str | None) -> Object:
    status: Object = {"name": "web", "ready": not fault, "restartCount": 0}
    if not fault:
        return status | {"state": {"running": {"startedAt": _CREATED}}}
    if fault == "CrashLoopBackOff":
        ended = {"exitCode": 1, "reason": "Error", "startedAt": _NOW, "finishedAt": _NOW}
        status |= {"restartCount": 14, "lastState": {"terminated": ended}}
    waiting = {"reason": fault, "message": _message(fault, pod, nodes)}
    return status | {"state": {"waiting": waiting}}


def _workload(kind: str, pod: int) -> Object:
    ready = 0 if _fault(pod) else _PODS_PER_WORKLOAD
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": _metadata(kind, pod, "Deployment" if kind == "ReplicaSet" else None),
        "spec": {"replicas": _PODS_PER_WORKLOAD, "selector": {"matchLabels": {"app": _app(pod)}}},
        "status": {
            "replicas": _PODS_PER_WORKLOAD,
            "readyReplicas": ready,
            "availableReplicas": ready,
        },
    }


def _node(number: int) -> Object:
    labels = {"kubernetes.io/hostname": f"worker-{number}", "node-role.kubernetes.io/worker": ""}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": f"worker-{number}", "creationTimestamp": _CREATED, "labels": labels},
        "status": {
            "allocatable": {"cpu": "16", "memory": "64Gi", "pods": "250"},
            "conditions": [_condition("Ready", True, lastHeartbeatTime=_NOW)],
            "nodeInfo": {"kubeletVersion": "v1.29.2"},
        },
    }


def _warnings(pods: range, nodes: int) -> Iterator[Object]:
    for pod in pods:
        if fault := _fault(pod):
            reason = _EVENT_REASONS.get(fault, "BackOff")
            yield _event(pod, pod, "Warning", reason, _message(fault, pod, nodes))


def _event(number: int, pod: int, level: str, reason: str, message: str) -> Object:
    about = _reference("Pod", pod) | {"namespace": _namespace(pod)}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{about['name']}.{number:016x}", "namespace": about["namespace"]},
        "involvedObject": about,
        "type": level,
        "reason": reason,
        "message": message,
        "count": 12,
        "firstTimestamp": _CREATED,
        "lastTimestamp": _NOW,
    }


def _yaml(value: object) -> str:
    return yaml.dump(value, Dumper=yaml.CSafeDumper)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _write_list(path: Path, items: Iterable[Object]) -> None:
    """Write one item at a time: a measured process inherits this one's peak memory."""
    _write(path, "apiVersion: v1\nitems:\n")
    with path.open("a") as file:
        file.writelines(_yaml([item]) for item in items)
        file.write("kind: List\n")
