"""Find the services that a container waits for, from a line of its log."""

import re

from analyzer.signals.snapshot import KubeObject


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
