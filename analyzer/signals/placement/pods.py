"""What a pod asks of a node, from its own spec or from that of a replica or its workload."""

import re
from collections.abc import Iterable
from typing import Any

from analyzer.kinds import CONTAINER_PORTS, POD_AFFINITIES, selectors
from analyzer.kinds.values import as_map, quantity
from analyzer.schema.table import Row
from analyzer.signals.indexes import grouped
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

PLAIN_LABEL = re.compile(r"[\w./-]+=[\w.-]*")


def by_label(objects: Iterable[KubeObject]) -> dict[str | None, list[KubeObject]]:
    """Return the objects under each `key=value` that they have, and all of them under None."""
    return grouped((label, each) for each in objects for label in (None, *(each["labels"] or ())))


def is_gone(pod: KubeObject) -> bool:
    """Return True if only events show a pod, and its workload has all that it wants."""
    workload, desired = pod.workload, pod.workload["desired"]
    if pod.row or desired is None:
        return False
    return workload.ready_pods == desired and workload["updated"] in (None, desired)


def best_shown(pod: KubeObject) -> KubeObject:
    """Return the pod or, if only a table shows it, a Pending replica that is shown in full."""
    if pod.shows("tolerations"):
        return pod
    return _shown_replicas(pod.snapshot).get(replica_key(pod), pod)


def spec_value(pod: KubeObject, column: str) -> Any:
    """Return a list from a pod's spec, or None if the input does not show it."""
    sources = (best_shown(pod), pod.owner, pod.workload)
    return next((each[column] or [] for each in sources if each and each.shows(column)), None)


def requests_of(pod: KubeObject) -> dict[str, float]:
    """Return what a pod needs of a node, in cores, bytes or items."""
    return {**amounts(pod["requests"] or best_shown(pod)["requests"]), "pods": 1}


def amounts(resources: Iterable[str] | None) -> dict[str, float]:
    return {name: quantity(amount) or 0 for name, amount in as_map(resources or []).items()}


def bound_volumes(pod: KubeObject) -> list[KubeObject]:
    return [volume for claim in pod.refers_to("claim") for volume in claim.refers_to("volume")]


def host_ports(pod: KubeObject) -> list[str]:
    ports = (each for each in pod.rows(CONTAINER_PORTS) if each["host_port"])
    return [f"{each['host_port']}/{each['protocol']}" for each in ports]


@remembered
def pods_by_host_port(snapshot: Snapshot) -> dict[str, list[KubeObject]]:
    """Return the pods that hold each host port on some node."""
    pods = _scheduled_by_label(snapshot).get(None, ())
    return grouped((port, pod) for pod in pods for port in host_ports(pod))


def affinity_terms(pod: KubeObject, *, anti: bool) -> list[Row]:
    return [each for each in best_shown(pod).rows(POD_AFFINITIES) if each["anti"] == anti]


def peers_of(pod: KubeObject, term: Row) -> tuple[KubeObject, ...]:
    """Return the scheduled pods that a term of an affinity or a topology spread selects."""
    named = term.get("namespaces", [])
    namespaces = (None,) if named is None else tuple(named or [pod.namespace])
    if term["selector"] is None:
        return ()
    return _scheduled(pod.snapshot, namespaces, tuple(term["selector"]))


@remembered
def _scheduled(
    snapshot: Snapshot, namespaces: tuple[str | None, ...], selector: tuple[str, ...]
) -> tuple[KubeObject, ...]:
    label = next(filter(PLAIN_LABEL.fullmatch, selector), None)
    return tuple(
        pod
        for pod in _scheduled_by_label(snapshot).get(label, ())
        if (None in namespaces or pod.namespace in namespaces)
        and selectors.matches(selector, pod.labels)
    )


@remembered
def _scheduled_by_label(snapshot: Snapshot) -> dict[str | None, list[KubeObject]]:
    pods = snapshot.listed("Pod")
    return by_label(each for each in pods if each["node"] and not each.has_finished)


@remembered
def _shown_replicas(snapshot: Snapshot) -> dict[tuple[str | None, str], KubeObject]:
    pods = (each for each in snapshot.listed("Pod") if each.shows("tolerations"))
    return {replica_key(each): each for each in pods if not each["node"]}


def replica_key(pod: KubeObject) -> tuple[str | None, str]:
    """Return what the pods of one revision of a workload share."""
    name = pod.name or ""
    return pod.namespace, name.rpartition("-")[0] or name
