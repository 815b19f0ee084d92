"""Synthetic pods that do not start or are not ready, in a must-gather collected at `NOW`."""

from manifests import condition, ended, event, gather, resource
from support import iso, load

NOW = 3600
POD = "web-6d5f7c9b8d-2xk4q"
IMAGE = "registry.example.com/shop/web:1.4"


def waiting(reason, message=None):
    return {"waiting": {"reason": reason, "message": message}}


def pod(state, *, name=POD, age=1800, last=None, restarts=0, ready=False, init=False, **more):
    """A pod with the container `app`. `more` has `container`, `spec`, `status` and `namespace`."""
    container = {"name": "app", "image": IMAGE, **more.get("container", {})}
    run = {"name": "app", "state": state, "lastState": last or {}, "restartCount": restarts}
    spec = {"nodeName": "worker-1", "containers": [container]}
    status = {
        "phase": "Running" if ("running" in state or last) and not init else "Pending",
        "conditions": [condition("Ready", str(ready), NOW - age)],
        "containerStatuses": [{**run, "ready": ready}],
        "startTime": iso(NOW - age),
    }
    if init:
        spec |= {"initContainers": [container], "containers": [{"name": "main", "image": "main"}]}
        status["initContainerStatuses"] = status["containerStatuses"]
        status["containerStatuses"] = [{"name": "main", "state": waiting("PodInitializing")}]
    owner = {"kind": "ReplicaSet", "name": name.rpartition("-")[0], "controller": True}
    return resource(
        *("v1", "Pod", name, more.get("namespace", "shop"), NOW - age),
        {"ownerReferences": [owner], **more.get("metadata", {})},
        spec=spec | more.get("spec", {}),
        status=status | more.get("status", {}),
    )


def warning(reason, message, name=POD, *, ago=10, over=600, count=9):
    first, last = NOW - ago - over, NOW - ago
    made = event(first, reason, message, f"Pod/{name}", "shop", until=last, count=count)
    made["metadata"]["name"] += f".{len(message)}"
    return made | {"type": "Warning"}


def database(state):
    """The Service `db`, and its one pod in a state."""
    labels = {"app": "db"}
    spec = {"selector": labels, "ports": [{"port": 5432}]}
    service = resource("v1", "Service", "db", "shop", 0, spec=spec)
    return service, pod(state, name="db-0", metadata={"labels": labels})


def analyse(folder, *items, files=None):
    return load(folder, gather(NOW, *items) | (files or {}))


def notes(finding):
    return "\n".join(each.note for each in finding.citations)


def advice(finding):
    return "\n".join(f"{each.text} {each.command} {each.risk}" for each in finding.advice.now)


def crashing(restarts=5, **more):
    return pod(
        waiting("CrashLoopBackOff"), last=ended(NOW - 40, NOW - 20), restarts=restarts, **more
    )
