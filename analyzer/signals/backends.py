"""What is behind a Service: its endpoints, pods and workloads, and why they do not fit it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from analyzer.kinds import CONTAINER_PORTS, PROBES, SERVICE_PORTS
from analyzer.schema.table import Row
from analyzer.signals.objects import is_listed_whole
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.workloads import GENERATED_SUFFIX

_CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "DeploymentConfig")
# Two label values are this similar if one is a misspelling of the other, or has a short suffix.
_SIMILAR = 0.75
# DNS, DHCP, TFTP, NTP, SNMP, syslog, Jaeger and StatsD. Manifests often leave their protocol out.
_UDP_PORTS = (53, 67, 69, 123, 161, 162, 514, 5353, 5775, 6831, 6832, 8125, 9125)


@dataclass(frozen=True)
class Mismatch:
    """How a Service fails to fit the pods that it is meant for."""

    cause: str
    """`selector`, `target-port` or `protocol`."""
    backend: KubeObject
    """One of those pods, or their workload."""
    is_likely: bool
    """False if healthy Services look the same."""
    port: Row | None = None


def has_endpoints(service: KubeObject) -> bool | None:
    """Return whether a Service has an address to send traffic to, or None if that is not shown."""
    lists = sorted(service.referred_by("service"), key=lambda each: each.kind != "Endpoints")
    if shown := [each for each in lists if each.shows("ready_addresses")]:
        return any(each["ready_addresses"] for each in shown if each.kind == shown[0].kind)
    counts = [x["endpoints"] for x in service.rows(SERVICE_PORTS) if x["endpoints"] is not None]
    return any(counts) if counts else None


def backends(service: KubeObject) -> list[KubeObject]:
    """Return the pods and workloads that a Service selects. Names decide where labels cannot."""
    index = service.snapshot.derive(_Index)
    selector = service["selector"]
    found = [
        each
        for each in (index.with_label(service.namespace, selector[0]) if selector else ())
        if {*selector} <= {*pod_labels(each)}
    ]
    found += [x for each in service.referred_by("service") for x in each.refers_to("endpoint")]
    found += [x for each in found for x in _pods_of(each) if not pod_labels(x)]
    if not found:
        namesakes = list(index.named(service.namespace, service.name or ""))
        found = [] if any(_is_ruled_out(service, each) for each in namesakes) else namesakes
    return [each for each in dict.fromkeys(found) if each.row and not _has_finished(each)]


def is_ready(pod: KubeObject) -> bool:
    """Return True if a pod can get traffic."""
    if pod.kind != "Pod" or pod["terminating"]:
        return False
    if ready := pod.condition("Ready"):
        return bool(ready["status"] == "True")
    return bool(pod["container_count"]) and pod["ready_count"] == pod["container_count"]


def pod_labels(backend: KubeObject) -> Sequence[str]:
    """Return the labels of a pod, or those that a workload gives its pods."""
    if backend.kind == "Pod":
        return backend["labels"] or ()
    return backend["pod_labels"] or backend["selector"] or ()


def nearest_backend(service: KubeObject) -> Mismatch | None:
    """Return the pods that a Service whose selector matches none was most likely meant for."""
    index, wanted = service.snapshot.derive(_Index), _as_map(service["selector"])
    namesakes = dict.fromkeys(index.named(service.namespace, service.name or ""))

    def rank(each: KubeObject) -> tuple[bool, bool, float]:
        similarity = _similarity(wanted, _as_map(pod_labels(each)))
        is_meant = each in namesakes or similarity >= _SIMILAR
        has_no_service = not any(
            x.referred_by("selects", "Service") for x in (each, *_pods_of(each))
        )
        return _stem(each) == service.name or (is_meant and has_no_service), is_meant, similarity

    ruled_out = [
        each for each in namesakes if _is_ruled_out(service, each) and each["desired"] != 0
    ]
    ranked = {each: rank(each) for each in (*index.running(service.namespace), *ruled_out)}
    nearest = max(ranked, key=ranked.__getitem__, default=None)
    if nearest is None or not ranked[nearest][1]:
        return None
    pods = service.snapshot.listed("Pod", service.namespace)
    is_unmatched = has_endpoints(service) is False or (
        is_listed_whole(service.snapshot.tables, "Pod", service.namespace)
        and all(map(_shows_all_labels, pods))
    )
    return Mismatch("selector", nearest, ranked[nearest][0] and is_unmatched)


def port_mismatch(service: KubeObject, selected: Sequence[KubeObject]) -> Mismatch | None:
    """Return a port of a Service that leads to no port of its pods."""
    ports = [each for each in service.rows(SERVICE_PORTS) if each["target_port"]]
    declaring = [each for each in selected if each.rows(CONTAINER_PORTS)]
    declared = [port for each in declaring for port in each.rows(CONTAINER_PORTS)]
    names = [each for each in ports if not each["target_port"].isdigit()]
    ready = [each for each in selected if is_ready(each)]
    if ports and names == ports and ready and has_endpoints(service) is False:
        return Mismatch("target-port", (declaring or ready)[0], True, ports[0])
    if not declaring:
        return None
    shows_names = any(x["port_name"] or x["form"] == "object" for x in declared)
    judged = [each for each in ports if shows_names or each not in names]
    wrong = [each for each in judged if not any(_leads_to(each, x) for x in declared)]
    found = (
        _judge_port(service, x, declaring[0], declared, len(wrong) == len(ports)) for x in wrong
    )
    return max(filter(None, found), key=lambda each: each.is_likely, default=None)


def _judge_port(
    service: KubeObject, port: Row, backend: KubeObject, declared: list[Row], is_every_port: bool
) -> Mismatch | None:
    """Judge a port that no container declares. A program may listen on such a port all the same."""
    target = port["target_port"]
    probed = {each["port"] for each in backend.rows(PROBES)}
    others = [
        x for each in (service, *backend.referred_by("selects")) for x in each.rows(SERVICE_PORTS)
    ]
    unused = [each for each in declared if not any(_leads_to(x, each) for x in others)]
    if same := [each for each in declared if target in (str(each["port"]), each["port_name"])]:
        if any(_leads_to(x, each) for x in service.rows(SERVICE_PORTS) for each in same):
            return None  # It serves both protocols, and declares one.
        says_udp = "udp" in f"{port['port_name']}{same[0]['port_name']}"
        may_serve_udp = port["protocol"] == "UDP" and (says_udp or same[0]["port"] in _UDP_PORTS)
        return Mismatch("protocol", backend, not (may_serve_udp and target.isdigit()), port)
    if not target.isdigit():
        return Mismatch("target-port", backend, is_every_port and bool(unused), port)
    if target in probed or not unused:
        return None
    is_meant = any(
        port["port"] == each["port"] or (each["port_name"] or "-") == port["port_name"]
        for each in unused
    )
    is_only_choice = len(unused) == 1 and _stem(backend) == service.name
    return Mismatch("target-port", backend, is_every_port and (is_meant or is_only_choice), port)


def _leads_to(port: Row, declared: Row) -> bool:
    is_target = port["target_port"] in (str(declared["port"]), declared["port_name"] or "")
    return is_target and port["protocol"] == declared["protocol"]


class _Index:
    """The pods and workloads of each namespace, by label and by name."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._by_label: defaultdict[str, dict[str | None, list[KubeObject]]] = defaultdict(dict)
        self._by_stem: defaultdict[str, dict[str | None, list[KubeObject]]] = defaultdict(dict)
        self._running: dict[str | None, dict[str, KubeObject]] = {}
        for each in (x for kind in ("Pod", *_CONTROLLERS) for x in snapshot.listed(kind)):
            if _has_finished(each):
                continue
            for label in pod_labels(each):
                self._by_label[label].setdefault(each.namespace, []).append(each)
            self._by_stem[_stem(each)].setdefault(each.namespace, []).append(each)
            if _shows_all_labels(each) and each["desired"] != 0 and not each["terminating"]:
                self._running.setdefault(each.namespace, {}).setdefault(_stem(each), each)

    def with_label(self, namespace: str | None, label: str) -> Iterator[KubeObject]:
        return _within(self._by_label.get(label, {}), namespace)

    def named(self, namespace: str | None, service: str) -> Iterator[KubeObject]:
        """Yield those that are named like a Service: `web` for `web` or `web-svc`."""
        stem = re.sub(r"-(?:svc|service|headless)$", "", service)
        for name in dict.fromkeys((service, stem, f"{stem}-deployment")):
            yield from _within(self._by_stem.get(name, {}), namespace)

    def running(self, namespace: str | None) -> Iterator[KubeObject]:
        """Yield one pod of each workload, or the workload itself, if its labels are known."""
        for each in dict.fromkeys((namespace, None)) if namespace else self._running:
            yield from self._running.get(each, {}).values()


def _within(
    found: Mapping[str | None, list[KubeObject]], namespace: str | None
) -> Iterator[KubeObject]:
    for each in (namespace, None) if namespace else found:
        yield from found.get(each, ())


def _pods_of(workload: KubeObject) -> list[KubeObject]:
    below = [x for child in workload.children for x in (child, *child.children)]
    return [each for each in below if each.kind == "Pod"]


def _stem(backend: KubeObject) -> str:
    """Return the name of a workload, or the name that a pod shares with its replicas."""
    name = backend.name or ""
    return re.sub(GENERATED_SUFFIX, "", name) if backend.kind == "Pod" else name


def _is_ruled_out(service: KubeObject, unmatched: KubeObject) -> bool:
    """Return True if the input shows enough of the labels to say that they do not match."""
    wanted, labels = _as_map(service["selector"] or ()), _as_map(pod_labels(unmatched))
    differs = any(labels.get(key, value) != value for key, value in wanted.items())
    return bool(wanted) and (differs or _shows_all_labels(unmatched))


def _shows_all_labels(backend: KubeObject) -> bool:
    return backend.shows("labels" if backend.kind == "Pod" else "pod_labels")


def _has_finished(pod: KubeObject) -> bool:
    return pod["phase"] in ("Succeeded", "Failed") or pod["status"] in ("Completed", "Evicted")


def _as_map(labels: Sequence[str]) -> dict[str, str]:
    return dict(each.partition("=")[::2] for each in labels)


def _similarity(wanted: Mapping[str, str], labels: Mapping[str, str]) -> float:
    """Return how near labels come to the requirement that they meet worst, from 0 to 1."""
    return min(
        SequenceMatcher(None, value, labels[key]).ratio()
        if key in labels
        else 0.9 * (value in labels.values())  # The right value under another key.
        for key, value in wanted.items()
    )
