"""Workloads that wait for their pods."""

from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import KubeObject


def _waits_for_pods(workload: KubeObject) -> Wait | None:
    children = dict.fromkeys(workload.children)
    if not workload.row:
        return None
    desired = workload["desired"]
    ready = workload["available"] if workload["ready"] is None else workload["ready"]
    if desired is not None and ready is not None and ready < desired:
        return Wait(f"{ready} of {desired} ready", on=children)
    return None


CHECKS = (WaitCheck(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), _waits_for_pods),)
