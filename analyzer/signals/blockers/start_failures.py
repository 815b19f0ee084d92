"""Read why the kubelet cannot pull, create or start a container."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.pod_state import (
    POD_IN_KUBELET_LOG,
    containers,
    current_event,
    is_cut,
    last_run,
)
from analyzer.signals.snapshot import KubeObject, LoggedEvent

# The reasons that the kubelet gives for a container that waits, or that never ran.
_PULL_REASONS = (
    "ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError"
    "|RegistryUnavailable|SignatureValidationFailed"
)
_CONFIG_REASONS = (
    "CreateContainerConfigError|CreateContainerError|RunContainerError|StartError"
    "|ContainerCannotRun|P(?:reCreate|reStart|ostStart)HookError"
)
_REASON = re.compile(rf"\b(?:{_PULL_REASONS}|{_CONFIG_REASONS})\b")
_ABOUT_PULL = re.compile(
    rf"{_PULL_REASONS}|(?:to pull|pulling|inspect|default) image|can't be pulled|pull policy"
)
_FAILURE_EVENTS = ("Failed", "InspectFailed", "ErrImageNeverPull", "FailedPostStartHook")
_NAMED_CONTAINER = re.compile(r'(?:StartContainer\\?" for|^container) \\?"([\w-]+)')

_CONTAINER_FAILED = Message(
    "container-not-started",
    ('"StartContainer" for', r"\"StartContainer\" for"),
    where=rf"with (?:{_PULL_REASONS}|{_CONFIG_REASONS})",
    fields={"message": r'(failed to \\?"StartContainer.*?)(?:" pod="|$)', **POD_IN_KUBELET_LOG},
)
_NO_LOG_YET = Message(
    "container-waiting-to-start",
    (" is waiting to start: ",),
    where=rf"to start: (?:trying and failing|image can't|{_PULL_REASONS}|{_CONFIG_REASONS})",
    fields={"message": r'(container \\?".*)', "object_name": r'in pod \\?"([\w.-]+)'},
)
LOGGED_FAILURES = [LoggedEvent(each, "Pod", "Failed") for each in (_CONTAINER_FAILED, _NO_LOG_YET)]


@dataclass(frozen=True)
class StartFailure:
    """A container whose image cannot be pulled, or that cannot be created or started."""

    is_pull: bool
    reason: str | None
    """The kubelet's word for it, such as `ImagePullBackOff`."""
    container: str | None
    reports: Sequence[Row]
    """The container's states and the events that have a message about it, the newest first."""
    row: Row
    """The container, the pod or the event that shows the failure."""


def start_failure(pod: KubeObject) -> StartFailure | None:
    """Return the first container that the kubelet cannot pull, create or start."""
    for container in containers(pod):
        states = [container]
        if container["reason"] == "CrashLoopBackOff":
            states = list(filter(None, [last_run(pod, container["name"])]))
        if states and _REASON.fullmatch(reason := states[0]["reason"] or ""):
            return _failure(pod, reason, container["name"], states[0])
    if containers(pod):
        return None
    if pod.row and not is_cut(pod):
        status = _REASON.search(pod["status"] or "")
        return status and _failure(pod, status[0], None, pod.row)
    event = current_event(pod, *_FAILURE_EVENTS, ended_by=("Started",))
    return _failure(pod, None, None, event) if event else None


def _failure(pod: KubeObject, reason: str | None, container: str | None, row: Row) -> StartFailure:
    is_pull = bool(_ABOUT_PULL.search(reason or row["message"]))
    reports = [row] if container and row["message"] else []
    for event in pod.events:
        message = event["message"]
        if event["reason"] in _FAILURE_EVENTS and is_pull == bool(_ABOUT_PULL.search(message)):
            named = _NAMED_CONTAINER.search(message)
            about = event["container"] or (named and named[1])
            container = container or about
            if about in (None, container):
                reports.append(event)
    return StartFailure(is_pull, reason, container, reports, row)
