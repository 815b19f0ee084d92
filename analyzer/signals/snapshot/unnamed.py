"""Find the pod that events are about, where they were pasted without the head of `describe`."""

import re
from collections.abc import Sequence

from analyzer.schema.table import Row
from analyzer.signals.snapshot.kube_object import KubeObject
from analyzer.tables import sole

_NAMES_POD = re.compile(
    r"^Successfully assigned ([\w-]+)/([\w.-]+) to | in pod ([\w.-]+)_([\w-]+)\("
)
# For the reason of a warning, the STATUS that `kubectl get` prints while it lasts.
_STATUSES = {
    "FailedScheduling": "Pending",
    "FailedMount|FailedAttachVolume|FailedCreatePodSandBox|NetworkNotReady": (
        r"ContainerCreating|Init:0/\d+"
    ),
    "Failed|InspectFailed": r"(?:Init:)?(?:\w*Image\w*|\w+Container\w*Error)",
    "Unhealthy": "Running",
}


def pod_of_events(events: Sequence[Row], pods: Sequence[KubeObject]) -> KubeObject | None:
    """Return the unready pod that the events name, or one of the only replicas that they fit."""
    unready = [x for x in pods if x["form"] == "table" and x["ready_count"] != x["container_count"]]
    if named := _named_pods(events):
        fitting = [pod for pod in unready if {pod.name} == {name for _, name in named}]
    else:
        reason = next((x["reason"] or "" for x in events if x["type"] == "Warning"), "")
        status = next((y for x, y in _STATUSES.items() if re.fullmatch(x, reason)), None)
        fitting = [pod for pod in unready if status and re.fullmatch(status, pod["status"] or "")]
    return fitting[0] if len({(x.namespace, x.shared_name) for x in fitting}) == 1 else None


def named_pod(events: Sequence[Row]) -> tuple[str, str] | None:
    """Return the namespace and name of the pod that the events' messages name, if only one."""
    return sole(_named_pods(events))


def _named_pods(events: Sequence[Row]) -> set[tuple[str, str]]:
    found = (_NAMES_POD.search(each["message"]) for each in events)
    return {(each[1] or each[4], each[2] or each[3]) for each in found if each}
