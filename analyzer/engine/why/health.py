"""Judge an object that waits for nothing, and name the command that would show more of it."""

import shlex

from analyzer.engine.advice import with_blanks
from analyzer.signals.backends import has_endpoints, is_ready
from analyzer.signals.blockers.generic import ready_condition
from analyzer.signals.blockers.resources import resource_name
from analyzer.signals.platform import Platform
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject

_PRIVATE_KINDS = ("Secret", "ConfigMap")
_KINDS_WITHOUT_STATUS = (
    *_PRIVATE_KINDS,
    "ServiceAccount",
    "StorageClass",
    "PriorityClass",
    "LimitRange",
    "ResourceQuota",
    "NetworkPolicy",
)
_GOOD_PHASES = ("Succeeded", "Completed", "Complete", "Bound", "Available", "Active", "Running")


def sign_of_health(each: KubeObject) -> str | None:
    """Return what shows that an object is not stuck. That no check objects is not enough."""
    if not each.row:
        return None
    if each.kind in _KINDS_WITHOUT_STATUS:
        return "exists, and has no status to wait for"
    if each.kind == "Pod" and each["phase"] not in ("Succeeded", "Completed"):
        if each["phase"] in ("Failed", "Evicted"):
            return f"has ended ({each['reason'] or each['phase']})"
        return "ready" if is_ready(each) else None
    if each.kind == "Service":
        return "has endpoints" if has_endpoints(each) else None
    if each.kind == "Node" and each["ready"] == "True":
        return "Ready, and cordoned" if each["unschedulable"] else "Ready"
    if each.kind in WORKLOAD_KINDS and each["desired"] is not None:
        ready, desired = each.ready_pods, each["desired"]
        if ready is not None and ready >= desired:
            return f"{ready} of {desired} ready" if desired else "scaled to zero"
        return None
    if (
        condition := ready_condition(each)
        or each.condition("Complete")
        or each.condition("Updated")
    ):
        return f"{condition['type']}=True" if condition["status"] == "True" else None
    return each["phase"] if each["phase"] in _GOOD_PHASES else None


def fetch_command(each: KubeObject, platform: Platform) -> str:
    """Return the one command that fetches an object with what could explain it."""
    resource = resource_name(each).lstrip("-")
    if each.kind in WORKLOAD_KINDS:
        words = [",".join(dict.fromkeys([resource, "replicaset", "pod", "event"]))]
    elif each.kind == "Service":
        words = ["service,endpointslice,deployment,replicaset,pod,event"]
    elif each.kind in ("Pod", "PersistentVolumeClaim") or each["form"] == "object":
        words = [f"{resource},event"]
    else:
        words = [f"{resource}/{each.name}" if each.name else resource]
    scope = ["-n", each.namespace] if each.namespace else []
    # The YAML of a Secret would put its values into the user's next paste.
    output = [] if each.kind in _PRIVATE_KINDS else ["-o", "yaml"]
    return shlex.join([with_blanks("kubectl", platform), *scope, "get", *words, *output])
