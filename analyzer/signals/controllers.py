"""Find, by its name, the controller of a custom resource or a finalizer."""

import re
from dataclasses import replace

from analyzer.schema.detection import Evidence
from analyzer.signals.indexes import grouped
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_CONTROLLER_NAME = re.compile(r"(.+?)-(?:controller|operator)(?:-controller)?(?:-manager)?")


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
    workloads = (each for each in snapshot.objects if each.kind in ("Deployment", "StatefulSet"))
    named = ((_CONTROLLER_NAME.fullmatch(each.name or ""), each) for each in workloads)
    return grouped((match[1], each) for match, each in named if match)


def _why_stopped(workload: KubeObject) -> str | None:
    if not workload.row:
        return "no longer exists" if workload.presence == "absent" else None
    if workload["desired"] == 0:
        return "is scaled to zero"
    return "has no ready pod" if workload.ready_pods == 0 else None
