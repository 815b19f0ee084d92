"""Find the services that a container waits for, from a line of its log or by inference."""

import re

from analyzer.kinds import SERVICE_PORTS
from analyzer.signals.exit_reasons import ExitReason
from analyzer.signals.indexes import grouped
from analyzer.signals.object_state import is_ready
from analyzer.signals.services.backends import backends
from analyzer.signals.services.ports import STORE_PORTS
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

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
        if any(each["port"] in STORE_PORTS for each in service.rows(SERVICE_PORTS))
    }


def named_services(pod: KubeObject, line: str) -> list[KubeObject]:
    """Return the services whose name or address is in a line, other than the pod's own."""
    words = (word.removesuffix(".") for word in re.findall(r"[\w.-]+", line))
    hosts = {re.sub(r"\.svc(?:\..*)?", "", word) for word in words}
    by_address = _by_address(pod.snapshot)
    found = {
        service
        for host in hosts
        for service in (*by_address.get(host, ()), *by_address.get(f"{host}.{pod.namespace}", ()))
    }
    return sorted((each for each in found if not _selects(each, pod)), key=str)


@remembered
def _by_address(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    """Return the services by cluster IP, and by `name.namespace` as far as that is shown."""
    return grouped(
        (address, each)
        for each in snapshot.listed("Service")
        for address in (".".join(filter(None, (each.name, each.namespace))), each["cluster_ip"])
        if address != "None"  # A headless Service.
    )


def _selects(service: KubeObject, pod: KubeObject) -> bool:
    return bool(service["selector"]) and set(service["selector"]) <= set(pod["labels"] or ())
