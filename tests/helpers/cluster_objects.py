"""Synthetic pods, budgets, nodes and OpenShift objects for the tests of drains and updates."""

from manifests import cluster_version, condition, operator, pool, resource

PREFIX = "machineconfiguration.openshift.io"


def app_pod(name, labels=None, *, namespace="shop", on="w1", waiting=None, owner=None):
    """A ready pod, or one whose container waits for the reason `waiting`."""
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
    owners = [{"kind": owner, "name": "owner", "controller": True}] if owner else []
    return resource(
        *("v1", "Pod", name, namespace, -7200),
        metadata={"labels": labels or {}, "ownerReferences": owners},
        spec={"nodeName": on, "containers": [{"name": "app", "image": "registry.example/app:2"}]},
        status={
            "phase": "Pending" if waiting else "Running",
            "conditions": [condition("Ready", str(not waiting), -3600)],
            "containerStatuses": [{"name": "app", "ready": not waiting, "state": state}],
        },
    )


def selecting_budget(name, labels, *, healthy=1, needed=1, pods=1):
    status = {
        "disruptionsAllowed": max(0, healthy - needed),
        "currentHealthy": healthy,
        "desiredHealthy": needed,
        "expectedPods": pods,
    }
    spec = {"selector": {"matchLabels": labels}}
    return resource("policy/v1", "PodDisruptionBudget", name, "shop", spec=spec, status=status)


def pool_node(name, role="master", *, ready="True", since=-86400, cordoned=False, **config):
    """A node on the old config. `config` sets its annotations, such as `state`."""
    old = f"rendered-{role}-0a"
    stated = {"currentConfig": old, "desiredConfig": old, "state": "Done", **config}
    metadata = {
        "labels": {f"node-role.kubernetes.io/{role}": ""},
        "annotations": {f"{PREFIX}/{key}": value for key, value in stated.items()},
    }
    status = {"conditions": [condition("Ready", ready, since)]}
    spec = {"unschedulable": cordoned}
    return resource("v1", "Node", name, None, -86400, metadata, spec=spec, status=status)


def updating_pool(name, *conditions, **spec):
    behind = condition("Updated", "False", 0)
    return {**pool(name, behind, *conditions, updated=1), "spec": spec}


def updating(waiting_on, *conditions):
    """A ClusterVersion whose update began at 0."""
    version = cluster_version(("4.14.1", -900000, -897000), ("4.14.2", 0, None))
    said = f"Working towards 4.14.2: 700 of 860 done (81% complete), waiting on {waiting_on}"
    version["status"]["desired"] = {"version": "4.14.2"}
    version["status"]["conditions"] = [
        condition("Available", "True", -897000),
        condition("Progressing", "True", 0, said),
        *conditions,
    ]
    return version


def degraded_operator(name, message, since=0, namespaces=()):
    found = operator(name, condition("Degraded", "True", since, message))
    found["status"]["relatedObjects"] = [{"resource": "namespaces", "name": x} for x in namespaces]
    return found


def chain_of(finding):
    return [f"{each.kind}/{each.name}" for each in finding.chain]


def notes(finding):
    return "\n".join(finding.evidence["note"])
