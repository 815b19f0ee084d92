"""A Job has failed for good, and Kubernetes will not try it again.

The finding quotes why its last pod failed. Of a CronJob, only the last run that ended counts.

Evidence: the Job's `Failed` condition or status; an event such as `BackoffLimitExceeded` or
`DeadlineExceeded`. Several failed attempts of a Job that may still be retrying are `possible`.

Look-alikes: the failed attempts of a Job that then completed; a CronJob whose later run succeeded.
A failure during an install or upgrade is `low`, and so is an old one of a Job that runs only once.
"""

from collections.abc import Iterator
from datetime import timedelta

from analyzer.rulekit import (
    Detection,
    Evidence,
    KubeObject,
    Limits,
    Root,
    Row,
    cite,
    counted,
    kinds,
    root_rule,
    span,
)
from analyzer.signals.blockers.jobs import failed_pods
from analyzer.signals.blockers.pod_state import containers
from analyzer.signals.exit_reasons import describe_exit, exit_reason
from analyzer.signals.rollouts import rollouts


def describe(root: Root, limits: Limits) -> Detection:
    job, final, ago = root.object, root.wait.row, root.wait.seconds
    pods = failed_pods(job)
    pod = next(iter(pods), None)
    run = next((each for each in containers(pod) if each["exit_code"]), None) if pod else None
    container = run["name"] if run else None
    reason = next(filter(None, (exit_reason(x, container) for x in (*pods, job))), None)
    now = job["seen_at"] or job.snapshot.now
    failed_at = now - timedelta(seconds=ago) if now and ago is not None else None
    # The platform's operators run their Jobs again after an install or an update. Nobody else does.
    changes = rollouts(job.snapshot.tables)
    during = changes.explains(failed_at, failed_at) if job.is_of_platform else None
    is_scheduled = job.workload.kind == "CronJob" and not job.workload["suspended"]
    is_past = not is_scheduled and (ago or 0) > limits["stale"]
    attempts = job["failed"] or len(pods) or None
    tags = {
        "deadline": final and final["reason"] == "DeadlineExceeded",
        "oom": run and run["reason"] == "OOMKilled",
        "log-read": reason,
        "pod": pod,
        "final": final,
        "scheduled": is_scheduled,
    }
    return Detection(
        title=f"{job} {_outcome(job, final, attempts)}",
        severity="low" if is_past or (during and not is_scheduled) else "medium",
        confidence="confirmed" if final else "possible",
        subject=job.workload.subject,
        evidence=[
            root.cite("Job", (final and final["message"]) or root.wait.state),
            *([reason.cite()] if reason else ()),
            *(_cite_pod(pod, run) if pod else ()),
        ],
        why=f"This was during {during}." if during else None,
        start=failed_at,
        end=failed_at,
        ongoing=False if is_past else None,
        facts={
            "job": job.name,
            "reason": final and final["reason"],
            "attempts": attempts,
            "pod": pod and pod.name,
            "exit_code": run and run["exit_code"],
            "error": reason.words if reason and reason.is_error else None,
            "citation": reason and reason.citation,
        },
        tags={tag for tag, applies in tags.items() if applies},
        related=[each.subject for each in pods],
    )


def _outcome(job: KubeObject, final: Row | None, attempts: int | None) -> str:
    if not final:
        return f"has failed {attempts} times"
    if final["reason"] == "DeadlineExceeded":
        seconds = job["deadline_seconds"]
        return "did not finish within its deadline" + (f" of {span(seconds)}" if seconds else "")
    return f"failed after {counted(attempts, 'attempt')}" if attempts else "failed"


def _cite_pod(pod: KubeObject, run: Row | None) -> Iterator[Evidence]:
    if pod["reason"]:  # The kubelet ended it, as by an eviction.
        yield pod.cite("Pod", f"{pod.name}: {pod['message'] or pod['reason']}")
    elif run:
        yield cite(run, "Pod", f"{run['name']} of {pod.name} exited with {describe_exit(run)}")
    else:
        yield pod.cite("Pod", f"{pod.name} ended as {pod['phase']}")


RULE = root_rule("job-failed", [kinds.JOBS], describe, reads=[rollouts])
