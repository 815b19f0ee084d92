"""Decide how much a unit's fault matters, by its role, its Node and the host's other units."""

from analyzer.rulekit import Confidence, Limits, Severity

from .faults import ROLES, Fault


def is_harmless(fault: Fault) -> bool:
    """Return True for a wait for kubeadm that has ended, or a runtime that is not in use."""
    if fault.awaits_kubeadm:
        return not fault.ongoing
    if fault.role != "runtime" or not fault.node or not fault.node["runtime"]:
        return False
    used = fault.node["runtime"].partition(":")[0].replace("-", "")
    # Docker runs its containers through containerd.
    needed = ("docker", "containerd") if used == "docker" else (used,)
    return not any(name in fault.unit.program for name in needed)


def severity_of(fault: Fault, limits: Limits) -> Severity:
    if not fault.role:
        return "low"
    if fault.ongoing:
        return "medium" if fault.role == "setup" else "high"
    is_long = (fault.seconds or 0) >= limits["long_seconds"]
    return "medium" if is_long and fault.unit.failure_count >= limits["many_failures"] else "low"


def confidence_of(fault: Fault, limits: Limits) -> Confidence:
    """Let the Node confirm a doubtful fault, or cast doubt on one that should have marked it."""
    if fault.awaits_kubeadm:
        return "possible"
    if fault.role not in ("agent", "runtime") or not fault.ongoing:
        return fault.confidence
    ready = fault.node and fault.node["ready"]
    if ready == "True":
        is_new = fault.seconds is not None and fault.seconds < limits["starting_seconds"]
        return fault.confidence if is_new or fault.state == "restarting" else "possible"
    if ready:
        return "probable" if fault.confidence == "possible" else fault.confidence
    return "possible" if _has_substitute(fault) else fault.confidence


def _has_substitute(fault: Fault) -> bool:
    """Return True if another unit on the host runs, and does the same job."""
    others = fault.unit.neighbours
    running = (x.program for x in others if x.status and x.status["detail"] == "running")
    # k3s and RKE2 bring their own runtime.
    return any(ROLES.get(x) == fault.role or x.startswith(("k3s", "rke2")) for x in running)
