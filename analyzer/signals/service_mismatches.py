"""How a Service's selector or ports fail to fit the pods that it is meant for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from analyzer.kinds import CONTAINER_PORTS, PROBES, SERVICE_PORTS
from analyzer.kinds.values import as_map
from analyzer.schema.table import Row
from analyzer.signals.backends import (
    backend_index,
    backends,
    has_endpoints,
    is_ready,
    is_ruled_out,
    pod_labels,
    shows_all_labels,
)
from analyzer.signals.listening import listening_ports
from analyzer.signals.objects import is_listed_whole
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.snapshot.memo import remembered

# Two label values are this similar if one is a misspelling of the other, or has a short suffix.
_SIMILAR = 0.75
# DNS, DHCP, TFTP, NTP, SNMP, syslog, Jaeger and StatsD. Manifests often leave their protocol out.
_UDP_PORTS = (53, 67, 69, 123, 161, 162, 514, 5353, 5775, 6831, 6832, 8125, 9125)
# Templates declare this port, and it often stays in a manifest whose program uses another.
_TEMPLATE_PORT = 80
# Healthy operators often declare other ports for these than they listen on.
_MONITORING = re.compile("metrics|prometheus|health|probe")


@dataclass(frozen=True)
class Mismatch:
    cause: str
    """`selector`, `target-port` or `protocol`."""
    backend: KubeObject
    """One of the pods that the Service is meant for, or their workload."""
    is_likely: bool
    """False if healthy Services look the same."""
    port: Row | None = None
    in_use: Row | None = None
    """The log line or the probe which shows that the program uses the port that it declares."""

    @property
    def holds_if_unready(self) -> bool:
        """Whether it is a fault even before a pod is ready. A probe that fails proves nothing."""
        if not (self.is_likely and self.port):
            return False
        if not self.in_use:
            return self.cause == "protocol"
        return self.in_use["port"] == str(self.port["port"]) or not self.backend.event("Unhealthy")


@remembered
def mismatch_of(service: KubeObject) -> Mismatch | None:
    """Return what does not fit between a Service and its pods."""
    if not service["selector"]:
        return None
    if selected := backends(service):
        return _wrong_port(service, selected)
    return None if has_endpoints(service) else _wrong_selector(service)


def _wrong_selector(service: KubeObject) -> Mismatch | None:
    """Find the pods that a Service whose selector matches none was most likely meant for."""
    index, wanted = backend_index(service.snapshot), as_map(service["selector"])
    namesakes = [
        x for x in index.named_like(service) if is_ruled_out(service, x) and x["desired"] != 0
    ]

    def rank(each: KubeObject) -> tuple[bool, bool, float]:
        similarity = _similarity(wanted, as_map(pod_labels(each)))
        is_near = each in namesakes or similarity >= _SIMILAR
        # A second Service, for replicas or a canary, may select nothing on purpose.
        is_meant = each.shared_name == service.name or (is_near and not _has_service(each))
        return is_meant, is_near, similarity

    ranked = {each: rank(each) for each in (*index.labelled(service.namespace), *namesakes)}
    nearest = max(ranked, key=ranked.__getitem__, default=None)
    if nearest is None or not ranked[nearest][1]:
        return None
    return Mismatch("selector", nearest, ranked[nearest][0] and _selects_nothing(service))


@remembered
def _has_service(backend: KubeObject) -> bool:
    return any(each.referred_by("selects", "Service") for each in (backend, *backend.pods))


def _selects_nothing(service: KubeObject) -> bool:
    """Return True if the input rules out pods that it does not show."""
    snapshot, namespace = service.snapshot, service.namespace
    return has_endpoints(service) is False or (
        is_listed_whole(snapshot.tables, "Pod", namespace)
        and all(map(shows_all_labels, snapshot.listed("Pod", namespace)))
    )


def _similarity(wanted: Mapping[str, str], labels: Mapping[str, str]) -> float:
    """Return how near labels come to the requirement that they meet worst, from 0 to 1."""
    return min(
        _likeness(value, labels[key])
        if key in labels
        else _SIMILAR * (value in labels.values())  # The right value under another key.
        for key, value in wanted.items()
    )


@lru_cache(maxsize=4096)
def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _wrong_port(service: KubeObject, selected: Sequence[KubeObject]) -> Mismatch | None:
    """Find a port of a Service that leads to no port of its pods."""
    ports = [each for each in service.rows(SERVICE_PORTS) if each["target_port"]]
    # Running pods count, and a template only where no pod shows its ports.
    showing = [each for each in selected if each.shows(CONTAINER_PORTS.name)]
    showing = [each for each in showing if each.kind == "Pod"] or showing
    declared = [port for each in showing for port in each.rows(CONTAINER_PORTS)]
    numbered = [each for each in ports if each["target_port"].isdigit()]
    if not any(each["port_name"] or each["form"] == "object" for each in declared):
        # Without the ports' names, only the lack of endpoints shows that a name is wrong.
        ready = [each for each in (*showing, *selected) if is_ready(each) and pod_labels(each)]
        if ports and not numbered and ready and has_endpoints(service) is False:
            return Mismatch("target-port", ready[0], True, ports[0])
        judged = numbered
    else:
        judged = ports
    wrong = [each for each in judged if declared and not _leads_to_any([each], declared)]
    backend = next((each for each in showing if each.rows(CONTAINER_PORTS)), service)
    found = (_judge(service, each, backend, declared, len(wrong) == len(ports)) for each in wrong)
    return max(filter(None, found), key=lambda each: each.is_likely, default=None)


def _judge(
    service: KubeObject, port: Row, backend: KubeObject, declared: list[Row], are_all_wrong: bool
) -> Mismatch | None:
    """Judge a port that no container declares. A program may listen on it all the same."""
    target = port["target_port"]
    if same := [each for each in declared if _is_target(port, each)]:
        if _leads_to_any(service.rows(SERVICE_PORTS), same):
            return None  # It serves both protocols, and declares one.
        is_udp = (
            "udp" in f"{port['port_name']} {same[0]['port_name']}" or same[0]["port"] in _UDP_PORTS
        )
        may_work = port["protocol"] == "UDP" and is_udp and target.isdigit()
        return Mismatch("protocol", backend, not may_work, port)
    if (
        _MONITORING.search(f"{service.name} {port['port_name']}")
        and backend.shared_name != service.name
    ):
        return None
    services = (service, *backend.referred_by("selects", "Service"))
    served = [each for other in services for each in other.rows(SERVICE_PORTS)]
    unserved = [
        each
        for each in backend.rows(CONTAINER_PORTS)
        if not _leads_to_any(served, [each]) and not _MONITORING.search(each["port_name"] or "")
    ]
    if not target.isdigit():
        is_likely = are_all_wrong and bool(unserved) and not has_endpoints(service)
        return Mismatch("target-port", backend, is_likely, port)
    used = _ports_in_use(backend) if unserved else {}
    if not unserved or target in used:
        return None
    is_namesake = backend in backend_index(service.snapshot).named_like(service)
    numbers = [each["port"] for each in unserved]
    is_meant = port["port"] in numbers or (is_namesake and len(numbers) == 1)
    in_use = next((used[str(each)] for each in numbers if str(each) in used), None)
    is_likely = are_all_wrong and is_meant and (in_use is not None or numbers != [_TEMPLATE_PORT])
    return Mismatch("target-port", backend, is_likely, port, in_use)


def _ports_in_use(backend: KubeObject) -> dict[str, Row]:
    """Return the ports that a probe checks or the log names, each with that probe or line."""
    named = {each["port_name"]: str(each["port"]) for each in backend.rows(CONTAINER_PORTS)}
    probed = {str(named.get(x["port"], x["port"])): x for x in backend.rows(PROBES) if x["port"]}
    return probed | listening_ports(backend)


def _is_target(port: Row, declared: Row) -> bool:
    return port["target_port"] in (str(declared["port"]), declared["port_name"] or "")


def _leads_to_any(ports: Sequence[Row], declared: Sequence[Row]) -> bool:
    return any(_is_target(a, b) and a["protocol"] == b["protocol"] for a in ports for b in declared)
