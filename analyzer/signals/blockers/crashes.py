"""Containers that keep crashing, or that run out of memory."""

import re
from dataclasses import dataclass

from analyzer.schema.table import Row
from analyzer.signals.blockers.dependencies import is_store, needed_services, stores_down
from analyzer.signals.blockers.pod_state import (
    RESET_SECONDS,
    containers,
    current_event,
    last_run,
    run_seconds,
    seconds_running,
)
from analyzer.signals.blockers.probes import killing_probe
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.exit_reasons import OUT_OF_MEMORY_AT_START, exit_reason
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_FAILED_STATUS = re.compile(r"(?:Init:)?(?:Error|OOMKilled|ExitCode:\d+|Signal:\d+)")
_STARTED = ("Started", "Pulling")
# A container that has run this much longer than last time may have got past its fault.
_OUTLIVED_SECONDS = 30


@dataclass(frozen=True)
class Crash:
    """A container that was restarted after it failed, and that may fail again."""

    row: Row
    """The container, or else the pod's row in a table or its event."""
    container: str | None = None
    restarts: int | None = None
    run: Row | None = None
    """Its last run that ended."""
    is_backing_off: bool = False
    is_down: bool = True
    """False if it has started again and may have recovered."""

    @property
    def is_out_of_memory(self) -> bool:
        return "OOMKilled" in ((self.run or {}).get("reason") or self.row.get("status") or "")

    @property
    def ran(self) -> float | None:
        """The seconds for which the last run lasted."""
        seconds = run_seconds(self.run)
        never_started = seconds and self.run and self.run["started"].timestamp() <= 0
        return 0 if never_started else seconds


def crash_of(pod: KubeObject) -> Crash | None:
    """Return a pod's crashing container. One that a probe keeps killing does not count."""
    if not is_active(pod):
        return None
    present = containers(pod)
    crashes = [crash for each in present if (crash := _of_container(pod, each))]
    if not crashes and not (present and all(each["ready"] for each in present)):
        crashes = list(filter(None, [_of_table(pod) if pod.row else _of_event(pod)]))
    own = (x for x in crashes if x.is_out_of_memory or not killing_probe(pod, x.container))
    return max(own, key=lambda each: (each.is_down, each.restarts or 0), default=None)


def _of_container(pod: KubeObject, container: Row) -> Crash | None:
    name, restarts = container["name"], container["restarts"]
    run = last_run(pod, name) if restarts != 0 or container["state"] != "running" else None
    if container["reason"] == "CrashLoopBackOff":
        return Crash(container, name, restarts, run, is_backing_off=True)
    if not restarts or not run or not run["exit_code"]:
        return None
    crash = Crash(container, name, restarts, run)
    is_recent = (pod.seconds_since(run["finished"]) or 0) <= RESET_SECONDS
    if not is_recent or crash.ran is None or crash.ran >= RESET_SECONDS:
        return None
    has_outlived = (seconds_running(pod, name) or 0) > crash.ran + _OUTLIVED_SECONDS
    is_up = container["state"] == "running" and (container["ready"] or has_outlived or restarts < 2)
    return Crash(container, name, restarts, run, is_down=not is_up and run["reason"] != "Unknown")


def _of_table(pod: KubeObject) -> Crash | None:
    status, restarts = pod["status"] or "", pod["restarts"]
    if status.endswith("CrashLoopBackOff"):
        return Crash(pod.row or {}, restarts=restarts, is_backing_off=True)
    # For a few seconds after each exit, the status is the reason for that exit.
    ago = pod["age_seconds"] if pod["restart_age_seconds"] is None else pod["restart_age_seconds"]
    if _FAILED_STATUS.fullmatch(status) and restarts and ago is not None and ago <= RESET_SECONDS:
        return Crash(pod.row or {}, restarts=restarts)
    return None


def _of_event(pod: KubeObject) -> Crash | None:
    event = current_event(pod, "BackOff")
    if not event or "restarting failed" not in event["message"]:
        return None
    named = re.search(r"failed container (\S+) in pod", event["message"])
    is_recent = (event["ago"] or 0) <= RESET_SECONDS
    return Crash(event, named[1] if named else event["container"]) if is_recent else None


def out_of_memory_at_start(pod: KubeObject) -> Row | None:
    """Return the status or event that says that a pod's memory limit is too low to start it."""
    if not is_active(pod) or pod.condition("Ready", "True"):
        return None
    down = [each for each in containers(pod) if each["state"] != "running"]
    if containers(pod) and not down:
        return None
    event = current_event(pod, "Failed", "FailedCreatePodSandBox", ended_by=_STARTED)
    reports = filter(None, (*down, *(last_run(pod, each["name"]) for each in down), event))
    return next((x for x in reports if re.search(OUT_OF_MEMORY_AT_START, x["message"] or "")), None)


def _has_too_little_memory(pod: KubeObject) -> Wait | None:
    report = out_of_memory_at_start(pod)
    return Wait("has too little memory to start", rule="oom-kill", row=report) if report else None


def _crashes(pod: KubeObject) -> Wait | None:
    if not (crash := crash_of(pod)) or not crash.is_down:
        return None
    if crash.is_out_of_memory:
        return Wait("keeps running out of memory", rule="oom-kill", row=crash.row)
    reason = exit_reason(pod, crash.container)
    if reason and reason.is_error:
        services = needed_services(pod, reason)
    else:  # With no error to go by, several programs that crash at once are the only sign.
        services = stores_down(pod) if len(_crashing(pod.snapshot, pod.namespace)) > 1 else []
    return Wait("keeps crashing", on=dict.fromkeys(services), rule="crash-loop", row=crash.row)


@remembered
def _crashing(snapshot: Snapshot, namespace: str | None) -> set[str]:
    """Return the names of the workloads of a namespace whose pods are down after a crash."""
    crashes = ((pod, crash_of(pod)) for pod in snapshot.listed("Pod", namespace))
    return {
        pod.shared_name for pod, crash in crashes if crash and crash.is_down and not is_store(pod)
    }


TOO_LITTLE_MEMORY = WaitCheck(("Pod",), _has_too_little_memory)
"""Comes before the checks of a pod's start, since any of its steps can fail in this way."""

CHECKS = (WaitCheck(("Pod",), _crashes),)
