"""What the checks of starting and running pods share."""

import re

from analyzer.schema.objects import CONTAINERS
from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.time_axis import collected_at

POD_IN_KUBELET_LOG = {
    "object_namespace": r'\bpod="([\w-]+)/|"[\w.-]+_([\w-]+)\([\w-]+\)',
    "object_name": r'\bpod="[\w-]+/([\w.-]+)"|"([\w.-]+)_[\w-]+\([\w-]+\)',
}
"""The fields of a `LoggedEvent`: `pod="namespace/name"`, or the older `"name_namespace(uid)"`."""

_ENDED = ("Succeeded", "Failed", "Completed", "Evicted", "Terminating")
# The kubelet logs a lasting failure at each sync of the pod, which is at most 90 s apart.
_CURRENT_LOG_SECONDS = 180
_SHORT_SECONDS = 300


def is_active(pod: KubeObject) -> bool:
    """Return True unless the pod has finished or is being deleted."""
    return not pod["terminating"] and pod["phase"] not in _ENDED


def containers(pod: KubeObject) -> list[Row]:
    """Return the present state of each container, init containers first."""
    present = (each for each in pod.rows(CONTAINERS) if not each["previous"])
    return sorted(present, key=lambda each: not each["init"])


def last_run(pod: KubeObject, container: str | None) -> Row | None:
    """Return the last run of a container that has ended."""
    runs = (x for x in pod.rows(CONTAINERS) if (x["name"], x["state"]) == (container, "terminated"))
    return min(runs, key=lambda run: run["previous"], default=None)


def current_event(pod: KubeObject, *reasons: str, ended_by: tuple[str, ...] = ()) -> Row | None:
    """Return the pod's newest such event. A log line alone counts only if it is very recent."""
    event = pod.event(*reasons, ended_by=ended_by)
    if event and not pod.row and event["form"] == "log":
        return event if (event["ago"] or 0) <= _CURRENT_LOG_SECONDS else None
    return event


def message_of(row: Row) -> str:
    """Return a message on one line, without the escapes that a log puts before quotes."""
    return " ".join(re.sub(r'\\+"', '"', row["message"] or "").split())


def seconds_not_ready(pod: KubeObject) -> float | None:
    """Return how long the pod has been on its node without being ready, if the input shows it."""
    ready = pod.condition("Ready", "False")
    seconds = ready and pod.seconds_in(ready)
    if seconds is None:
        scheduled = pod.event("Scheduled")
        seconds = scheduled["ago"] if scheduled else pod.age or pod.seconds_since(pod["started"])
    if not pod.row or (seconds or 0) < _SHORT_SECONDS:
        warned = [x["first_ago"] for x in pod.events if x["type"] == "Warning" and x["first_ago"]]
        return max([seconds or 0, *warned]) if _is_timed(pod) else None
    return seconds


def _is_timed(pod: KubeObject) -> bool:
    """Return False if the present is only guessed from the newest time in the pod's own status."""
    has_ages = any(each["first_ago"] for each in pod.events) or pod["age_seconds"] is not None
    return has_ages or bool(pod.row and collected_at(pod.snapshot.tables))
