"""What is behind a Service: its endpoints, pods and workloads."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from analyzer.kinds import SERVICE_PORTS
from analyzer.kinds.values import as_map
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_ByNamespace: TypeAlias = dict[str | None, list[KubeObject]]
_KINDS = ("Pod", "Deployment", "StatefulSet", "DaemonSet", "DeploymentConfig")


class BackendIndex:
    """The pods and workloads of each namespace, by label and by name."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._by_label: defaultdict[str, _ByNamespace] = defaultdict(dict)
        self._by_name: defaultdict[str, _ByNamespace] = defaultdict(dict)
        self._labelled: _ByNamespace = {}
        first: dict[tuple[str | None, str], KubeObject] = {}
        for each in (x for kind in _KINDS for x in snapshot.listed(kind) if not x.has_finished):
            name = each.shared_name
            self._by_name[name].setdefault(each.namespace, []).append(each)
            for label in pod_labels(each):
                self._by_label[label].setdefault(each.namespace, []).append(each)
            if shows_all_labels(each) and each["desired"] != 0 and not each["terminating"]:
                first.setdefault((each.namespace, name), each)
        for each in first.values():
            self._labelled.setdefault(each.namespace, []).append(each)

    def selected_by(self, service: KubeObject) -> list[KubeObject]:
        """Return those that have every label of a Service's selector."""
        wanted = service["selector"] or ()
        having = (_within(self._by_label.get(label, {}), service.namespace) for label in wanted)
        fewest: list[KubeObject] = min(having, key=len, default=[])
        return [each for each in fewest if {*wanted} <= {*pod_labels(each)}]

    def named_like(self, service: KubeObject) -> list[KubeObject]:
        """Return those that are named like a Service: `web` for `web` or `web-svc`."""
        stem = re.sub(r"-(?:svc|service|headless)$", "", service.name or "")
        names = dict.fromkeys((service.name or "", stem, f"{stem}-deployment"))
        return [
            x for name in names for x in _within(self._by_name.get(name, {}), service.namespace)
        ]

    def labelled(self, namespace: str | None) -> list[KubeObject]:
        """Return one pod of each running workload, or the workload, if its labels are known."""
        return _within(self._labelled, namespace)


@remembered
def backend_index(snapshot: Snapshot) -> BackendIndex:
    return BackendIndex(snapshot)


def has_endpoints(service: KubeObject) -> bool | None:
    """Return whether a Service has an address to send traffic to, or None if that is not shown."""
    # A slice keeps its addresses when a named target port is wrong, so Endpoints come first.
    for kind in ("Endpoints", "EndpointSlice"):
        if shown := [x for x in service.referred_by("service", kind) if x.shows("ready_addresses")]:
            return any(each["ready_addresses"] for each in shown)
    counts = [x["endpoints"] for x in service.rows(SERVICE_PORTS) if x["endpoints"] is not None]
    return any(counts) if counts else None


def backends(service: KubeObject) -> list[KubeObject]:
    """Return the pods and workloads that a Service selects. Names decide where labels cannot."""
    index = backend_index(service.snapshot)
    found = index.selected_by(service)
    found += [x for each in service.referred_by("service") for x in each.refers_to("endpoint")]
    found += [pod for each in found for pod in each.pods if not pod_labels(pod)]
    if not found:
        namesakes = index.named_like(service)
        found = [] if any(is_ruled_out(service, each) for each in namesakes) else namesakes
    return [each for each in dict.fromkeys(found) if each.row and not each.has_finished]


def is_scaled_to_zero(service: KubeObject) -> bool:
    """Return True if a Service selects only workloads with no replicas."""
    selected = backends(service)
    return bool(selected) and all(each["desired"] == 0 for each in selected)


def is_ready(pod: KubeObject) -> bool:
    """Return True if it is a pod that can get traffic."""
    if pod.kind != "Pod" or pod["terminating"]:
        return False
    if ready := pod.condition("Ready"):
        return bool(ready["status"] == "True")
    return bool(pod["container_count"]) and pod["ready_count"] == pod["container_count"]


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
    return backend.shows("labels" if backend.kind == "Pod" else "pod_labels")


def _within(
    found: Mapping[str | None, list[KubeObject]], namespace: str | None
) -> list[KubeObject]:
    """Return those that may be in a namespace. A paste does not always show it."""
    return [x for each in ((namespace, None) if namespace else found) for x in found.get(each, ())]
