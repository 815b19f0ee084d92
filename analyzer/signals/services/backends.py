"""What is behind a Service: its endpoints, pods and workloads."""

import re
from collections.abc import Sequence

from analyzer.kinds import SERVICE_PORTS
from analyzer.kinds.values import as_map
from analyzer.schema.detection import Evidence
from analyzer.signals.indexes import grouped
from analyzer.signals.object_state import is_ready
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered
from analyzer.wording import counted

_KINDS = ("Pod", "Deployment", "StatefulSet", "DaemonSet", "DeploymentConfig")


def has_endpoints(service: KubeObject) -> bool | None:
    """Return whether a Service has an address to send traffic to, or None if that is not shown."""
    # A slice keeps its addresses when a named target port is wrong, so Endpoints come first.
    for kind in ("Endpoints", "EndpointSlice"):
        if shown := [x for x in service.referred_by("service", kind) if x.shows("ready_addresses")]:
            return any(each["ready_addresses"] for each in shown)
    counts = [x["endpoints"] for x in service.rows(SERVICE_PORTS) if x["endpoints"] is not None]
    return any(counts) if counts else None


@remembered
def backends(service: KubeObject) -> Sequence[KubeObject]:
    """Return the pods and workloads that a Service selects. Names decide where labels cannot."""
    found = _selected_by(service)
    found += [x for each in service.referred_by("service") for x in each.refers_to("endpoint")]
    found += [pod for each in found for pod in each.pods if not pod_labels(pod)]
    if not found and not any(is_ruled_out(service, each) for each in named_like(service)):
        found = named_like(service)
    return [each for each in dict.fromkeys(found) if each.row and not each.has_finished]


def named_like(service: KubeObject) -> list[KubeObject]:
    """Return the pods and workloads that are named like a Service: `web` for `web` or `web-svc`."""
    stem = re.sub(r"-(?:svc|service|headless)$", "", service.name or "")
    by_name = _by_name(service.snapshot, service.namespace)
    names = dict.fromkeys((service.name or "", stem, f"{stem}-deployment"))
    return [each for name in names for each in by_name.get(name, ())]


def is_scaled_to_zero(service: KubeObject) -> bool:
    """Return True if a Service selects only workloads with no replicas."""
    selected = backends(service)
    return bool(selected) and all(each["desired"] == 0 for each in selected)


def backend_evidence(service: KubeObject | None) -> list[Evidence]:
    """Cite what the input shows behind the Service of a webhook or an aggregated API."""
    if not service or not service.row:
        return []
    selected, selector = backends(service), ",".join(service["selector"] or ())
    if ready := sum(map(is_ready, selected)):
        state = f"has {counted(ready, 'ready pod')}"
    elif is_scaled_to_zero(service):
        state = f"selects {selected[0]}, which is scaled to zero"
    elif has_endpoints(service) is not False:
        return []
    elif selected or not selector:
        state = "has no ready endpoint"
    else:
        state = f"has no endpoints, and no pod in the input has the labels {selector}"
    return [service.cite("Backend", f"{service} {state}")]


def is_ruled_out(service: KubeObject, unmatched: KubeObject) -> bool:
    """Return True if the input shows enough of the labels to say that they do not match."""
    wanted, labels = as_map(service["selector"] or ()), as_map(pod_labels(unmatched))
    differs = any(labels.get(key, value) != value for key, value in wanted.items())
    return bool(wanted) and (differs or shows_all_labels(unmatched))


def pod_labels(backend: KubeObject) -> Sequence[str]:
    """Return the labels of a pod, or those that a workload gives its pods."""
    if backend.kind == "Pod":
        return backend["labels"] or ()
    return backend["pod_labels"] or backend["selector"] or ()


def shows_all_labels(backend: KubeObject) -> bool:
    """Return True if `pod_labels` gives all the labels, and not only those of a selector."""
    return backend.shows("labels" if backend.kind == "Pod" else "pod_labels")


def possible_backends(snapshot: Snapshot, namespace: str | None) -> list[KubeObject]:
    """Return the workloads of a namespace, and its pods that have not finished."""
    return [x for kind in _KINDS for x in snapshot.listed(kind, namespace) if not x.has_finished]


def _selected_by(service: KubeObject) -> list[KubeObject]:
    wanted = set(service["selector"] or ())
    by_label = _by_label(service.snapshot, service.namespace)
    fewest = min((by_label.get(label, []) for label in wanted), key=len, default=[])
    return [each for each in fewest if wanted.issubset(pod_labels(each))]


@remembered
def _by_label(snapshot: Snapshot, namespace: str | None) -> dict[str, list[KubeObject]]:
    possible = possible_backends(snapshot, namespace)
    return grouped((label, each) for each in possible for label in pod_labels(each))


@remembered
def _by_name(snapshot: Snapshot, namespace: str | None) -> dict[str, list[KubeObject]]:
    return grouped((each.shared_name, each) for each in possible_backends(snapshot, namespace))
