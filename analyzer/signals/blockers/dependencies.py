"""Find the services that a container waits for, from a line of its log or by inference."""

import re

from analyzer.kinds import SERVICE_PORTS
from analyzer.signals.backends import backends, is_ready
from analyzer.signals.exit_reasons import ExitReason
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

# Databases, queues and registries, without which most of their clients do not start.
_STORE_PORTS = {
    *(1433, 1521, 3306, 5432, 6379, 9042, 9200, 11211, 26257, 27017),
    *(4222, 5672, 9092, 2181, 8500, 8761, 8848),
}
_NAMES_HOST = re.compile(r"[A-Za-z][\w.-]*:\d{2,5}\b|\d+(?:\.\d+){3}|[Hh]ost")


def needed_services(pod: KubeObject, error: ExitReason) -> list[KubeObject]:
    """Return the services that an error of a pod is about, if it is a failure to connect."""
    if not error.is_about_connection:
        return []
    named = named_services(pod, error.words)
    # Java's drivers say `Connection refused`, and not to what.
    return named if named or _NAMES_HOST.search(error.words) else stores_down(pod)


def stores_down(pod: KubeObject) -> list[KubeObject]:
    """Return the Services of the databases, queues and registries beside a pod that are down."""
    if is_store(pod) or pod.is_of_platform:
        return []
    stores = _stores(pod.snapshot, pod.namespace).items()
    return [service for service, pods in stores if pods and not any(map(is_ready, pods))]


def is_store(pod: KubeObject) -> bool:
    """Return True if a pod runs a database, a queue or a registry, going by its Service's port."""
    return any(pod in pods for pods in _stores(pod.snapshot, pod.namespace).values())


@remembered
def _stores(snapshot: Snapshot, namespace: str | None) -> dict[KubeObject, list[KubeObject]]:
    return {
        service: [each for each in backends(service) if each.kind == "Pod"]
        for service in snapshot.listed("Service", namespace)
        if any(each["port"] in _STORE_PORTS for each in service.rows(SERVICE_PORTS))
    }


def named_services(pod: KubeObject, line: str) -> list[KubeObject]:
    """Return the services whose name or address is in a line, other than the pod's own."""
    words = (word.removesuffix(".") for word in re.findall(r"[\w.-]+", line))
    hosts = {re.sub(r"\.svc(?:\..*)?", "", word) for word in words}
    return [
        service
        for service in pod.snapshot.listed("Service")
        if not hosts.isdisjoint(_addresses(service, pod.namespace))
        if not service["selector"] or not set(service["selector"]) <= set(pod["labels"] or ())
    ]


def _addresses(service: KubeObject, client_namespace: str | None) -> set[str | None]:
    short_name = service.name if service.namespace in (None, client_namespace) else None
    address = None if service["cluster_ip"] == "None" else service["cluster_ip"]
    return {short_name, f"{service.name}.{service.namespace}", address}
