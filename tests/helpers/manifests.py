"""Synthetic Kubernetes objects and `oc` output, with times in seconds from `support.START`."""

import json

from support import at, iso


def listing(*items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)


def gather(seconds, *items):
    """The files of a must-gather that holds `items` and was collected at `seconds`."""
    return {
        "timestamp": f"{at(seconds):%Y-%m-%d %H:%M:%S}.5 +0000 UTC m=+1.5\n",
        "cluster-scoped-resources/all.json": listing(*items),
    }


def table(*rows):
    """Rows of cells, aligned as `oc get` aligns them."""
    widths = [max(len(str(cell)) for cell in column) + 3 for column in zip(*rows, strict=True)]
    return [
        "".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def resource(api, kind, name, namespace=None, created=None, metadata=None, **body):
    known = {"namespace": namespace, "creationTimestamp": None if created is None else iso(created)}
    metadata = {"name": name, **{k: v for k, v in known.items() if v}, **(metadata or {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **body}


def condition(kind, status, seconds, message="", reason=""):
    return {
        "type": kind,
        "status": status,
        "lastTransitionTime": iso(seconds),
        "message": message,
        "reason": reason,
    }


def event(seconds, reason, message, about, namespace="default", *, until=None, count=1, host=None):
    kind, name = about.split("/")
    return resource(
        *("v1", "Event", f"{name}.{reason}.{seconds}".lower(), namespace),
        involvedObject={"kind": kind, "name": name, "namespace": namespace},
        reason=reason,
        message=message,
        type="Normal",
        count=count,
        firstTimestamp=iso(seconds),
        lastTimestamp=iso(seconds if until is None else until),
        source={"host": host} if host else {},
    )


def operator_event(seconds, reason, message, operand="etcd"):
    name = f"{operand}-operator"
    return event(seconds, reason, message, f"Deployment/{name}", f"openshift-{name}")


def installed(seconds, revision, node="cp-a", operand="etcd"):
    message = f"Successfully installed revision {revision}"
    pod_name = f"Pod/installer-{revision}-{node}"
    return event(seconds, "StaticPodInstallerCompleted", message, pod_name, f"openshift-{operand}")


def cluster_version(*history):
    """Each entry is (version, started, completed or None), the oldest first."""
    entries = [
        {
            "version": version,
            "state": "Partial" if completed is None else "Completed",
            "startedTime": iso(started),
            "completionTime": None if completed is None else iso(completed),
        }
        for version, started, completed in reversed(history)
    ]
    status = {"history": entries}
    return resource("config.openshift.io/v1", "ClusterVersion", "version", status=status)


def install(start, end):
    return listing(cluster_version(("4.16.3", start, end)))


def upgrade(start, end):
    return cluster_version(("4.14.1", -900000, -897000), ("4.14.2", start, end))


def operator(name, *conditions):
    status = {"conditions": conditions}
    return resource("config.openshift.io/v1", "ClusterOperator", name, status=status)


def pool(name, *conditions, machines=3, updated=3):
    status = {"conditions": conditions, "machineCount": machines, "updatedMachineCount": updated}
    api = "machineconfiguration.openshift.io/v1"
    return resource(api, "MachineConfigPool", name, status=status)


def node(name, created=-86400, role="worker", state="Done", reason=""):
    prefix = "machineconfiguration.openshift.io"
    metadata = {
        "labels": {f"node-role.kubernetes.io/{role}": ""},
        "annotations": {f"{prefix}/state": state, f"{prefix}/reason": reason},
    }
    return resource("v1", "Node", name, None, created, metadata, spec={}, status={})


def machine(name, phase, created, deleted=None, conditions=(), api="machine.openshift.io/v1beta1"):
    metadata = {} if deleted is None else {"deletionTimestamp": iso(deleted)}
    status = {"phase": phase, "nodeRef": {"name": f"node-{name}"}, "conditions": conditions}
    namespace = "openshift-machine-api"
    return resource(
        api, "Machine", name, namespace, created, metadata, spec={}, status=status if phase else {}
    )


def budget(name, namespace, allowed=0, pods=2):
    status = {
        "disruptionsAllowed": allowed,
        "currentHealthy": pods,
        "desiredHealthy": pods - allowed,
        "expectedPods": pods,
    }
    return resource("policy/v1", "PodDisruptionBudget", name, namespace, status=status)


def ended(started, finished, code=1, reason="Error"):
    times = {"startedAt": iso(started), "finishedAt": iso(finished)}
    return {"terminated": {"exitCode": code, "reason": reason, **times}}


def running(since):
    return {"running": {"startedAt": iso(since)}}


def pod(name, state, last=None, *, namespace="shop", container="app", restarts=0, **more):
    run = {"name": container, "restartCount": restarts, "state": state, "lastState": last or {}}
    return resource(
        *("v1", "Pod", name, namespace, more.get("created", -7200)),
        spec={"nodeName": more.get("on", "worker-1")},
        status={"phase": more.get("phase", "Running"), "containerStatuses": [run]},
    )
