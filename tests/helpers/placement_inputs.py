"""Synthetic nodes, pods, claims and volumes, in a cluster that is captured at `NOW`."""

from manifests import condition, event, gather, resource
from support import found, load

NOW = 3600
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def findings(folder, rule, *objects):
    return found(load(folder, gather(NOW, *objects), rules=[rule]), rule)


def notes(finding):
    return "\n".join(finding.evidence["note"])


def chain(finding):
    return [f"{each.kind}/{each.name}" for each in finding.chain]


def node(name, labels=None, *, taints=(), cordoned=False, ready="True", created=-86400, **offers):
    parts = [(*pair.partition("=")[::2], effect) for pair, effect in (x.split(":") for x in taints)]
    return resource(
        *("v1", "Node", name, None, created),
        {"labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        spec={
            "unschedulable": cordoned,
            "taints": [dict(zip(("key", "value", "effect"), x, strict=True)) for x in parts],
        },
        status={
            "allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110", **offers},
            "conditions": [condition("Ready", ready, NOW - 1800)],
        },
    )


def control_plane():
    return node("cp", {CONTROL_PLANE: ""}, taints=[f"{CONTROL_PLANE}:NoSchedule"])


def _pod(name, status, *, age=1200, requests=None, claims=(), metadata=None, ports=(), **spec):
    container = {"name": "app", "resources": {"requests": requests or {}}, "ports": ports}
    volumes = [{"name": x, "persistentVolumeClaim": {"claimName": x}} for x in claims]
    spec = {"containers": [container], "volumes": volumes, **spec}
    return resource("v1", "Pod", name, "shop", NOW - age, metadata, spec=spec, status=status)


def pending(name, reasons=None, *, nodes=3, reason="Unschedulable", **spec):
    """A pod without a node. With no `reasons`, no scheduler has looked at it."""
    message = f"0/{nodes} nodes are available: {reasons}."
    conditions = [condition("PodScheduled", "False", NOW - 10, message, reason)] if reasons else []
    return _pod(name, {"phase": "Pending", "conditions": conditions}, **spec)


def started(name, on, **spec):
    run = {"name": "app", "ready": True, "state": {"running": {}}}
    status = {"phase": "Running", "podIP": "10.0.0.9", "containerStatuses": [run]}
    return _pod(name, status, nodeName=on, **spec)


def creating(name, on, **spec):
    run = {"name": "app", "state": {"waiting": {"reason": "ContainerCreating"}}}
    return _pod(name, {"phase": "Pending", "containerStatuses": [run]}, nodeName=on, **spec)


def claim(name="data", storage_class="fast", *, phase="Pending", age=1200, size="5Gi", **spec):
    spec = {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
        **spec,
    }
    kind = "PersistentVolumeClaim"
    return resource("v1", kind, name, "shop", NOW - age, spec=spec, status={"phase": phase})


def volume(name="pv-1", storage_class="fast", *, phase="Available", size="5Gi", **spec):
    spec = {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": size},
        **spec,
    }
    return resource("v1", "PersistentVolume", name, None, 0, spec=spec, status={"phase": phase})


def storage_class(provisioner, mode="Immediate", name="fast"):
    api = "storage.k8s.io/v1"
    return resource(
        api, "StorageClass", name, None, 0, provisioner=provisioner, volumeBindingMode=mode
    )


def happened(about, reason, message, ago=60, first_ago=None):
    return event(NOW - (first_ago or ago), reason, message, about, "shop", until=NOW - ago)


def node_terms(key, operator, *values):
    expression = {"key": key, "operator": operator, "values": values}
    return {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
