"""What the checks of starting and running pods share."""

import re
from collections.abc import Sequence

from analyzer.schema.objects import CONTAINERS
from analyzer.schema.table import Row
from analyzer.signals.collection_time import collection_end
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.snapshot.memo import remembered

POD_IN_KUBELET_LOG = {
    "object_namespace": r'\bpod="([\w-]+)/|"[\w.-]+_([\w-]+)\([\w-]+\)',
    "object_name": r'\bpod="[\w-]+/([\w.-]+)"|"([\w.-]+)_[\w-]+\([\w-]+\)',
}
"""The fields of a `LoggedEvent`: `pod="namespace/name"`, or the older `"name_namespace(uid)"`."""

SANDBOX_FAILURES = ("FailedCreatePodSandBox", "NetworkNotReady")
AFTER_SANDBOX = ("Pulling", "Pulled", "Created", "Started")
"""The events that show that a pod's volumes are mounted and its sandbox exists."""

RESET_SECONDS = 600
"""The kubelet forgets a container's restarts once it has run for this long."""

_ON_NODE = ("Scheduled", "Failed", "BackOff", "FailedMount", *SANDBOX_FAILURES, *AFTER_SANDBOX)
_LONGEST_BACK_OFF_SECONDS = 300
_CREATING = re.compile(r"Pending|ContainerCreating|PodInitializing|Init:\d+/\d+")
# The kubelet logs a lasting failure at each sync of the pod, which is at most 90 s apart.
_CURRENT_LOG_SECONDS = 180
# A pod that seems younger than this may have older warnings, which then give the length.
_SHORT_SECONDS = 300


def is_creating(pod: KubeObject) -> bool:
    """Return True if a pod is on a node, and none of its containers runs or has failed."""
    if present := containers(pod):
        # After a reboot, the containers that ran before it have ended for an unknown reason.
        waits = ("ContainerCreating", "PodInitializing", "Unknown")
        pending = [each for each in present if each["reason"] != "Completed"]
        return bool(pending) and all(each["reason"] in waits for each in pending)
    phase = pod["phase"] or ""
    has_node = pod["node"] or (is_cut(pod) and was_scheduled(pod))
    return bool(_CREATING.fullmatch(phase) and (phase != "Pending" or has_node))


def is_cut(pod: KubeObject) -> bool:
    """Return True for a description without its containers. Events then stand for their state."""
    shows_state = pod["status"] or containers(pod) or pod.condition("Ready", "True")
    return pod["form"] == "describe" and not shows_state


def was_scheduled(pod: KubeObject) -> bool:
    """Return True if a pod's node is not shown, but an event shows that it has one."""
    return not pod.shows("node") and bool(pod.event(*_ON_NODE))


@remembered
def containers(pod: KubeObject) -> Sequence[Row]:
    """Return the present state of each container, init containers first."""
    present = (each for each in pod.rows(CONTAINERS) if not each["previous"])
    return sorted(present, key=lambda each: not each["init"])


def last_run(pod: KubeObject, container: str | None) -> Row | None:
    """Return the last run of a container that has ended."""
    runs = (x for x in pod.rows(CONTAINERS) if (x["name"], x["state"]) == (container, "terminated"))
    return min(runs, key=lambda run: run["previous"], default=None)


def run_seconds(run: Row | None) -> float | None:
    """Return the length of a run that has ended."""
    is_timed = run and run["started"] and run["finished"]
    return (run["finished"] - run["started"]).total_seconds() if run and is_timed else None


def seconds_running(pod: KubeObject, container: str | None) -> float | None:
    """Return how long a container has run. Printed ages come first: a paste has no exact time."""
    started, restarts = pod.event("Started"), pod["restarts"] or 0
    if started and started["ago"] is not None and (started["count"] or 0) > restarts:
        return float(started["ago"])  # No start was dropped from the event.
    state, run = container_state(pod, container), last_run(pod, container)
    since = state["started"] if state else None
    if (ended_ago := pod["restart_age_seconds"]) is None:
        return pod.seconds_since(since)
    if since and run and run["finished"]:
        return float(max(0, ended_ago - (since - run["finished"]).total_seconds()))
    return float(max(0, ended_ago - min(10 * 2 ** min(restarts, 5), _LONGEST_BACK_OFF_SECONDS)))


def container_state(pod: KubeObject, container: str | None) -> Row | None:
    """Return the present state of one container."""
    return next((each for each in containers(pod) if each["name"] == container), None)


def current_event(pod: KubeObject, *reasons: str, ended_by: tuple[str, ...] = ()) -> Row | None:
    """Return the pod's newest such event. A log line alone counts only if it is very recent."""
    event = pod.event(*reasons, ended_by=ended_by)
    if event and not pod.row and event["form"] == "log":
        return event if seconds_since_logged(pod, event) <= _CURRENT_LOG_SECONDS else None
    return event


def seconds_since_logged(pod: KubeObject, event: Row) -> float:
    """Return the age of a log line. Logs may have been collected long after the objects."""
    end = collection_end(pod.snapshot.tables)
    return (end - event["time"]).total_seconds() if end and event["time"] else 0


def seconds_not_ready(pod: KubeObject) -> float | None:
    """Return how long the pod has been on its node without being ready, if the input shows it."""
    ready = pod.condition("Ready", "False")
    seconds = pod.seconds_in(ready) if ready else None
    if seconds is None:
        scheduled = pod.event("Scheduled")
        seconds = scheduled["ago"] if scheduled else pod.age or pod.seconds_since(pod["started"])
    if not pod.row or (seconds or 0) < _SHORT_SECONDS:
        warned = [x["first_ago"] for x in pod.events if x["type"] == "Warning" and x["first_ago"]]
        # Without either, the present is only guessed from the newest time in the pod's status.
        is_timed = any(each["first_ago"] for each in pod.events) or (pod.row and pod.is_timed)
        return max([seconds or 0, *warned]) if is_timed else None
    return seconds


def pod_facts(pod: KubeObject) -> dict[str, str | None]:
    """Return the facts that advice needs about a pod, whatever the finding's subject is."""
    return {"namespace": pod.namespace, "pod": pod.name, "node": node_of(pod)}


def node_of(pod: KubeObject) -> str | None:
    """Return the name of a pod's node: its own, or that of the kubelet that reported on it."""
    reported = (each["host"] for each in pod.events if each["type"] == "Warning")
    return pod["node"] or next(filter(None, reported), None)
