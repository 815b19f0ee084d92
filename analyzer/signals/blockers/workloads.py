"""Workloads that wait for their pods."""

from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.object_state import is_active, lacks_ready_pods
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject

# The default progress deadline of a Deployment. Other workloads have none, and get the same.
_DEADLINE_SECONDS = 600


def _waits_for_pods(workload: KubeObject) -> Wait | None:
    state = None if workload["terminating"] else _missing_pods(workload) or _rollout(workload)
    if not state:
        return _looks_healthy(workload)
    existing = (each for each in workload.children if each.presence in ("present", "unknown"))
    children = dict.fromkeys(sorted(existing, key=_ordinal))
    # A ReplicaSet is reported as its Deployment, which may be paused and knows the deadline.
    if _is_paused(workload) or (workload.workload is not workload and workload.workload.row):
        return Wait(state, on=children)
    deadline = workload["deadline_seconds"] or _DEADLINE_SECONDS
    row = workload.condition("Progressing", "False")
    if row and row["reason"] == "ProgressDeadlineExceeded":
        state, seconds = f"{state}, rollout timed out", deadline + (workload.seconds_in(row) or 0)
    else:
        row, seconds = workload.condition("Available", "False"), _seconds_lacking_pods(workload)
    if seconds is None:
        is_stuck = lacks_ready_pods(workload) and (workload.age or deadline) >= deadline
    else:
        is_stuck = seconds >= deadline
    rule = "resource-not-ready" if is_stuck else None
    return Wait(state, on=children, rule=rule, seconds=seconds, row=row, is_last_resort=True)


def _looks_healthy(workload: KubeObject) -> Wait | None:
    """Return a wait for a workload whose counts are complete, or are not in the input."""
    children = workload.children
    if workload["desired"] is not None and workload.workload is workload:
        # What is left of an earlier revision does not hold a complete workload up.
        children = [each for each in children if not each["terminating"] and each["desired"] != 0]
    state = f"waits for its {'Job' if workload.kind == 'CronJob' else 'pods'}"
    return Wait(state, on=dict.fromkeys(children), only_if_blocked=True) if children else None


def _missing_pods(workload: KubeObject) -> str | None:
    if not lacks_ready_pods(workload):
        return None
    state = f"{workload.ready_pods} of {workload['desired']} ready"
    is_ordered = workload.kind == "StatefulSet" and workload["pod_management"] != "Parallel"
    if is_ordered and 0 < (workload["current"] or 0) < workload["desired"]:
        return f"{state}, and it starts pods one by one"
    return state


def _rollout(workload: KubeObject) -> str | None:
    """Return the state of an update that has not finished, though enough pods are ready."""
    desired, updated = workload["desired"], workload["updated"]
    if not desired or updated is None or _may_keep_old_pods(workload):
        return None
    if updated < desired - (workload["partition"] or 0):
        return f"{updated} of {desired} updated, the old pods still run"
    if (workload["current"] or 0) > desired or any(map(lacks_ready_pods, workload.children)):
        return "new pods not ready, the old pods still run"
    return None


def _may_keep_old_pods(workload: KubeObject) -> bool:
    if workload.kind in ("StatefulSet", "DaemonSet"):
        has_one_revision = (workload["current_revision"] or "") == workload["update_revision"]
        return bool(workload["strategy"] != "RollingUpdate" or has_one_revision)
    return _is_paused(workload)


def _is_paused(workload: KubeObject) -> bool:
    progressing = workload.condition("Progressing")
    return bool(workload["paused"] or (progressing and progressing["reason"] == "DeploymentPaused"))


def _seconds_lacking_pods(workload: KubeObject) -> float | None:
    """Return for how long a workload has lacked pods, if the input shows that."""
    if workload["generation"] and not workload["observed_generation"]:
        return workload.age  # Its controller has never seen it.
    durations = [_seconds_pending_or_unready(pod) for pod in workload.pods]
    if unavailable := workload.condition("Available", "False"):
        durations.append(workload.seconds_in(unavailable))
    longest = max((each for each in durations if each is not None), default=None)
    return longest if workload.is_timed or (longest or 0) >= _DEADLINE_SECONDS else None


def _seconds_pending_or_unready(pod: KubeObject) -> float | None:
    if not is_active(pod):
        return None
    if pod["phase"] in ("Pending", "ContainerCreating"):
        return pod.age
    not_ready = pod.condition("Ready", "False")
    return pod.seconds_in(not_ready) if not_ready else None


def _ordinal(child: KubeObject) -> tuple[int, str]:
    """Return a key that puts `db-2` before `db-10`: a StatefulSet waits for its lowest pod."""
    return len(child.name or ""), child.name or ""


CHECKS = (WaitCheck(WORKLOAD_KINDS, _waits_for_pods),)
