"""Find a port of a Service that leads to no port of its pods.

The `ports` of a container are only a note, and its program may listen on any other, with any
protocol. So a number or a protocol that differs proves nothing, unless something else shows what
the program uses. A name is different: Kubernetes must find it among the declared ports.
"""

import re
from collections.abc import Sequence

from analyzer.kinds import CONTAINER_PORTS, CONTAINER_SPECS, PROBES, SERVICE_PORTS
from analyzer.schema.table import Row
from analyzer.signals.listening import listening_ports
from analyzer.signals.object_state import is_ready
from analyzer.signals.services.backends import backends, has_endpoints, named_like, pod_labels
from analyzer.signals.services.mismatch import Mismatch
from analyzer.signals.snapshot import KubeObject

STORE_PORTS = {
    *(1433, 1521, 3306, 5432, 6379, 9042, 9200, 11211, 26257, 27017),
    *(4222, 5672, 9092, 2181, 8500, 8761, 8848),
}
"""The TCP ports of well-known databases, queues and registries."""

# DNS, DHCP, TFTP, NTP, SNMP, syslog, Jaeger and StatsD. Manifests often leave their protocol out.
_UDP_PORTS = (53, 67, 69, 123, 161, 162, 514, 5353, 5775, 6831, 6832, 8125, 9125)
_TCP_NAME = re.compile(r"\b(?:http|grpc|tcp|web)\b")
# Healthy operators often declare other ports for these than they listen on.
_MONITORING = re.compile("metrics|prometheus|health|probe")


def wrong_port(service: KubeObject) -> Mismatch | None:
    """Return the port of a Service that is likeliest to be wrong, if any may be."""
    ports = [each for each in service.rows(SERVICE_PORTS) if each["target_port"]]
    # Running pods count, and a template only where no pod shows its ports.
    showing = [each for each in backends(service) if each.shows(CONTAINER_PORTS.name)]
    showing = [each for each in showing if each.kind == "Pod"] or showing
    declared = [port for each in showing for port in each.rows(CONTAINER_PORTS)]
    shows_names = any(each["port_name"] or each["form"] == "object" for each in declared)
    judged = [each for each in ports if shows_names or each["target_port"].isdigit()]
    if ports and not judged and has_endpoints(service) is False:
        # Without the ports' names, only the lack of endpoints shows that a name is wrong.
        ready = [x for x in (*showing, *backends(service)) if is_ready(x) and pod_labels(x)]
        return Mismatch("target-port", ready[0], True, ports[0]) if ready else None
    if not declared:
        return None
    backend = next(each for each in showing if each.rows(CONTAINER_PORTS))
    wrong = [each for each in judged if not _leads_to_any([each], declared)]
    found = (
        _wrong_protocol(service, port, backend, same)
        if (same := [each for each in declared if _is_target(port, each)])
        else _wrong_target(service, port, backend, are_all_wrong=len(wrong) == len(ports))
        for port in wrong
    )
    return max(filter(None, found), key=lambda each: each.is_likely, default=None)


def _wrong_protocol(
    service: KubeObject, port: Row, backend: KubeObject, same: Sequence[Row]
) -> Mismatch | None:
    """Judge a port whose target is declared, in the rows `same`, with another protocol."""
    if _leads_to_any(service.rows(SERVICE_PORTS), same):
        return None  # It serves both protocols, and declares one.
    number, names = same[0]["port"], f"{port['port_name']} {same[0]['port_name']}"
    # TCP is the default, so it is also what a manifest that leaves the protocol out declares.
    if same[0]["protocol"] != "TCP" or not port["target_port"].isdigit():
        return Mismatch("protocol", backend, True, port)
    probe = _probed_ports(backend).get(str(number))
    is_udp = "udp" in names or number in _UDP_PORTS
    is_tcp = bool(probe or number in STORE_PORTS or _TCP_NAME.search(names))
    return Mismatch("protocol", backend, is_tcp and not is_udp, port, probe)


def _wrong_target(
    service: KubeObject, port: Row, backend: KubeObject, *, are_all_wrong: bool
) -> Mismatch | None:
    """Judge a port whose target no container declares."""
    is_for_monitoring = _MONITORING.search(f"{service.name} {port['port_name']}")
    if is_for_monitoring and backend.shared_name != service.name:
        return None
    target, unserved = port["target_port"], _unserved_ports(service, backend)
    if not target.isdigit():
        is_likely = are_all_wrong and bool(unserved) and not has_endpoints(service)
        return Mismatch("target-port", backend, is_likely, port)
    used = _probed_ports(backend) | listening_ports(backend) if unserved else {}
    if not unserved or target in used:
        return None
    number = next((each for each in unserved if each in used), None)
    if number is None:
        return Mismatch("target-port", backend, False, port)
    is_likely = (
        are_all_wrong
        and _is_main_port(service, port, backend, number)
        and not _has_portless_container(backend)
    )
    return Mismatch("target-port", backend, is_likely, port, used[number])


def _is_main_port(service: KubeObject, port: Row, backend: KubeObject, number: str) -> bool:
    """Return True if a Service's port is meant for a port that the program is seen to use."""
    if str(port["port"]) == number:
        return True
    if backend not in named_like(service) or len(_unserved_ports(service, backend)) > 1:
        return False
    # Many programs answer HTTP health checks on a port of their own, and declare only that.
    probe = _probed_ports(backend).get(number)
    is_served = probe and (probe["action"] in ("tcp", "grpc") or probe["url_path"] in (None, "/"))
    return bool(is_served) or number in listening_ports(backend)


def _has_portless_container(backend: KubeObject) -> bool:
    """Return True if a container that declares no port, such as a proxy, may have the target."""
    specs = backend.rows(CONTAINER_SPECS)
    running = {each["container"] for each in specs if each["sidecar"] or not each["init"]}
    return not running <= {each["container"] for each in backend.rows(CONTAINER_PORTS)}


def _unserved_ports(service: KubeObject, backend: KubeObject) -> list[str]:
    """Return the numbers of the declared ports that no Service leads to, and that one might."""
    services = (service, *backend.referred_by("selects", "Service"))
    served = [each for other in services for each in other.rows(SERVICE_PORTS)]
    return [
        str(each["port"])
        for each in backend.rows(CONTAINER_PORTS)
        if not _leads_to_any(served, [each]) and not _MONITORING.search(each["port_name"] or "")
    ]


def _probed_ports(backend: KubeObject) -> dict[str, Row]:
    """Return the numbers of the ports that a probe checks, each with that probe."""
    named = {each["port_name"]: each["port"] for each in backend.rows(CONTAINER_PORTS)}
    return {str(named.get(x["port"], x["port"])): x for x in backend.rows(PROBES) if x["port"]}


def _is_target(port: Row, declared: Row) -> bool:
    return port["target_port"] in (str(declared["port"]), declared["port_name"] or "")


def _leads_to_any(ports: Sequence[Row], declared: Sequence[Row]) -> bool:
    return any(_is_target(a, b) and a["protocol"] == b["protocol"] for a in ports for b in declared)
