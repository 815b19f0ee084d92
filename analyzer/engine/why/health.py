"""Find what shows that an object is healthy."""

from analyzer.signals.blockers.generic import bad_conditions, ready_condition
from analyzer.signals.object_state import is_ready
from analyzer.signals.services.backends import backends, has_endpoints
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject

_KINDS_WITHOUT_STATUS = (
    "Secret",
    "ConfigMap",
    "ServiceAccount",
    "StorageClass",
    "PriorityClass",
    "LimitRange",
    "ResourceQuota",
    "NetworkPolicy",
)
_UPDATED_KINDS = ("ClusterVersion", "ClusterOperator")
_GOOD_PHASES = ("Succeeded", "Completed", "Complete", "Bound", "Available", "Active", "Running")


def sign_of_health(each: KubeObject) -> str | None:
    """Return what shows that an object is not stuck. That no check finds a wait is not enough."""
    if not each.row:
        return None
    if each.kind in _KINDS_WITHOUT_STATUS:
        return "exists, and has no status to wait for"
    if each.kind == "Pod":
        return _of_pod(each)
    if each.kind == "Service":
        return _of_service(each)
    if each.kind == "Node" and each["ready"] == "True":
        return "Ready, and cordoned" if each["unschedulable"] else "Ready"
    is_updating = each.kind in _UPDATED_KINDS and each.condition("Progressing", "True")
    if is_updating or bad_conditions(each):
        return None
    if each.kind in (*WORKLOAD_KINDS, "MachineSet") and each["desired"] is not None:
        ready, desired = each.ready_pods, each["desired"]
        if ready is not None and ready >= desired:
            return f"{ready} of {desired} ready" if desired else "scaled to zero"
        return None
    condition = ready_condition(each) or each.condition("Complete") or each.condition("Updated")
    if condition:
        return f"{condition['type']}=True" if condition["status"] == "True" else None
    return each["phase"] if each["phase"] in _GOOD_PHASES else None


def _of_pod(pod: KubeObject) -> str | None:
    if pod.has_finished:
        return f"has ended ({pod['reason'] or pod['phase']})"
    return "ready" if is_ready(pod) else None


def _of_service(service: KubeObject) -> str | None:
    if service["type"] == "ExternalName":
        return "an alias in DNS, with no pods to wait for"
    if has_endpoints(service):
        return "has endpoints"
    return "selects a ready pod" if any(map(is_ready, backends(service))) else None
