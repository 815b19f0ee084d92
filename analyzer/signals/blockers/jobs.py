"""Jobs that have failed, or that keep failing."""

import re

from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.indexes import grouped
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_FAILED_PHASE = re.compile("Failed|(?:Init:)?(?:Error|OOM)")
_JOB_FAILURES = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "PodFailurePolicy",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
)

# A CronJob names its jobs after the time for which they were scheduled.
_SCHEDULED_JOB = re.compile(r"(.+)-(\d{8,})")


def failed_pods(job: KubeObject) -> list[KubeObject]:
    """Return the attempts of a job that failed, the newest first."""
    failed = (each for each in job.children if _FAILED_PHASE.match(each["phase"] or ""))
    return sorted(failed, key=lambda pod: pod.age or 0)


def _job_failed(job: KubeObject) -> Wait | None:
    if job["terminating"] or _has_succeeded(job):
        return None
    final = job.condition("Failed", "True") or job.condition("FailureTarget", "True")
    seconds = job.seconds_in(final) if final else None
    if event := None if job["active"] else job.event(*_JOB_FAILURES, ended_by=["Completed"]):
        final = final if final and final["reason"] else event
        seconds = event["ago"] if seconds is None else seconds
    pods = failed_pods(job)
    failures = job["failed"] or len(pods)
    if not (final or (failures > 1 and not job["succeeded"])) or _is_superseded(job):
        return None
    on: dict[KubeObject, str | None] = dict.fromkeys(job.children)
    on |= dict.fromkeys(pods[:1], "failed")
    state = "failed" if final else f"{failures} attempts failed"
    return Wait(state, on=on, rule="job-failed", seconds=seconds, row=final)


def _has_succeeded(job: KubeObject) -> bool:
    has_enough = (job["succeeded"] or 0) >= (job["completions"] or 1)
    return bool(has_enough or job["completed"] or job.condition("Complete", "True"))


def _is_superseded(job: KubeObject) -> bool:
    """Return True if a later run of the job's CronJob has ended, well or not."""
    cron_job = job.owner
    succeeded = cron_job["last_succeeded"] if cron_job else None
    if succeeded and job["created"] and succeeded > job["created"]:
        return True
    if not (named := _SCHEDULED_JOB.fullmatch(job.name or "")):
        return False
    return _last_ended(job.snapshot, job.namespace).get(named[1], 0) > int(named[2])


@remembered
def _last_ended(snapshot: Snapshot, namespace: str | None) -> dict[str, int]:
    """Return, for each CronJob's name, the time in the name of its last job that has ended."""
    jobs = snapshot.listed("Job", namespace)
    ended = (x.name or "" for x in jobs if _has_succeeded(x) or x.condition("Failed", "True"))
    times = grouped((x[1], int(x[2])) for x in map(_SCHEDULED_JOB.fullmatch, ended) if x)
    return {name: max(each) for name, each in times.items()}


CHECKS = (WaitCheck(("Job",), _job_failed),)
