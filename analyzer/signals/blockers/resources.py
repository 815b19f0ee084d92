"""What the checks and rules for objects of any kind share."""

import re
from dataclasses import replace

from analyzer.schema.detection import Evidence
from analyzer.schema.table import Row
from analyzer.signals.snapshot import CURRENT_SECONDS, KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_CONTROLLER_NAME = re.compile(r"(.+?)-(?:controller|operator)(?:-controller)?(?:-manager)?")


def resource_name(resource: KubeObject) -> str:
    """Return the word by which kubectl knows an object's kind, such as `bucket.example.com`."""
    group = resource["group"] if "." in (resource["group"] or "") else None
    kind = resource.kind.lower()
    return f"{kind}.{group}" if group and "." not in kind else kind


def current_warning(resource: KubeObject, *reasons: str) -> Row | None:
    """Return its newest Warning event, of any reason or one of those given, if that is recent."""
    warnings = (
        each
        for each in resource.events
        if (each["reason"] in reasons if reasons else each["type"] == "Warning")
    )
    return next((each for each in warnings if (each["ago"] or 0) <= CURRENT_SECONDS), None)


def stopped_controller(resource: KubeObject) -> list[Evidence]:
    """Cite a workload that is named like the resource's controller and does not run.

    Nothing in an object names its controller. So this is a hint, and never a link in a chain.
    """
    domains = [
        resource["group"] or "",
        *(x.partition("/")[0] for x in resource["finalizers"] or ()),
    ]
    words = {resource.kind.lower(), *(word for x in domains for word in x.split(".")[:-1])}
    controllers = _controllers(resource.snapshot)
    named = [each for word in sorted(words) for each in controllers.get(word, ())]
    states = [_why_stopped(each) for each in named]
    if not named or not all(states):
        return []
    seen = named[0].cite("Operator", f"{named[0]}, named like its controller, {states[0]}")
    return [replace(seen, inferred=True)]


@remembered
def _controllers(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    """Return the workloads named `WORD-operator` or `WORD-controller`, by that word."""
    found: dict[str, list[KubeObject]] = {}
    for each in snapshot.objects:
        is_workload = each.kind in ("Deployment", "StatefulSet")
        if is_workload and (named := _CONTROLLER_NAME.fullmatch(each.name or "")):
            found.setdefault(named[1], []).append(each)
    return found


def _why_stopped(workload: KubeObject) -> str | None:
    if not workload.row:
        return "no longer exists" if workload.presence == "absent" else None
    if workload["desired"] == 0:
        return "is scaled to zero"
    return "has no ready pod" if workload.ready_pods == 0 else None
