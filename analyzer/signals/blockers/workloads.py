"""Workloads that wait for their pods."""

from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject

# The default progress deadline of a Deployment. Other workloads have none, and get the same.
_DEADLINE_SECONDS = 600


def _waits_for_pods(workload: KubeObject) -> Wait | None:
    shortfall = _shortfall(workload)
    if not shortfall or workload["terminating"]:
        return _passes_on(workload)
    children = dict.fromkeys(sorted(filter(_may_exist, workload.children), key=_ordinal))
    # A ReplicaSet is reported as its Deployment, which may be paused and knows the deadline.
    if workload["paused"] or (workload.workload is not workload and workload.workload.row):
        return Wait(shortfall, on=children)
    seconds, row = _seconds_short(workload), workload.condition("Available", "False")
    timed_out = workload.condition("Progressing", "False")
    if timed_out and timed_out["reason"] == "ProgressDeadlineExceeded":
        shortfall, row = f"{shortfall}, rollout timed out", timed_out
        seconds = (workload.seconds_in(timed_out) or 0) + _deadline(workload)
    if seconds is None:  # It may have been healthy a moment ago.
        is_stuck = workload.ready_pods == 0 and (workload.age or 0) >= _deadline(workload)
    else:
        is_stuck = seconds >= _deadline(workload)
    rule = "resource-not-ready" if is_stuck else None
    return Wait(shortfall, on=children, rule=rule, seconds=seconds, row=row, is_last_resort=True)


def _shortfall(workload: KubeObject) -> str | None:
    """Return what a workload's counts say is missing."""
    desired, ready, updated = workload["desired"], workload.ready_pods, workload["updated"]
    if not desired:
        return None
    if ready is not None and ready < desired:
        return f"{ready} of {desired} ready"
    if updated is None or _is_updated_by_hand(workload):
        return None
    if updated < desired - (workload["partition"] or 0):
        return f"{updated} of {desired} updated, the old pods still run"
    is_surging = (workload["current"] or 0) > desired or any(
        each.ready_pods in range(each["desired"] or 0) for each in workload.children
    )
    return "new pods not ready, the old pods still run" if is_surging else None


def _is_updated_by_hand(workload: KubeObject) -> bool:
    """Return True if old pods may be there on purpose."""
    if workload.kind in ("StatefulSet", "DaemonSet"):
        return bool(workload["strategy"] != "RollingUpdate")
    return bool(workload["paused"])


def _passes_on(workload: KubeObject) -> Wait | None:
    """Return a wait for a workload whose counts are complete or unknown."""
    children, desired = workload.children, workload["desired"]
    if desired is not None and workload.kind != "ReplicaSet":
        children = [x for x in children if not x["terminating"] and x["desired"] != 0]
    if not children:
        return None
    return Wait("has a stuck pod", on=dict.fromkeys(children), only_if_blocked=True)


def _may_exist(child: KubeObject) -> bool:
    return child.presence in ("present", "unknown")


def _deadline(workload: KubeObject) -> float:
    return float(workload["deadline_seconds"] or _DEADLINE_SECONDS)


def _seconds_short(workload: KubeObject) -> float | None:
    """Return for how long a workload has lacked pods, if the input shows that."""
    if unavailable := workload.condition("Available", "False"):
        return workload.seconds_in(unavailable)
    if workload["generation"] and not workload["observed_generation"]:
        return workload.age  # No controller has ever looked at it.
    pods = [pod for child in workload.children for pod in (child, *child.children)]
    durations = (_seconds_not_ready(pod) for pod in pods if pod.kind == "Pod")
    return max((each for each in durations if each is not None), default=None)


def _seconds_not_ready(pod: KubeObject) -> float | None:
    if pod["terminating"] or pod["phase"] in ("Succeeded", "Failed"):
        return None
    if pod["phase"] == "Pending":
        return pod.age
    not_ready = pod.condition("Ready", "False")
    return pod.seconds_in(not_ready) if not_ready else None


def _ordinal(child: KubeObject) -> tuple[int, str]:
    """Return a key that puts `db-2` before `db-10`: a StatefulSet waits for its lowest pod."""
    return len(child.name or ""), child.name or ""


CHECKS = (WaitCheck(WORKLOAD_KINDS, _waits_for_pods),)
