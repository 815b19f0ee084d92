"""Which kind a decoded value is, when it says so and when it does not, and who reads that kind."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from analyzer.parsers.objects import core, openshift, reports
from analyzer.parsers.objects.core import Rows
from analyzer.parsers.objects.fields import Fields, part, parts, text

SECRET = frozenset({"Secret", "Kubeconfig", "OAuthAccessToken", "OAuthAuthorizeToken"})

_CONFIG = ("config.openshift.io",)
# Kinds collide (Longhorn and the metrics API have a `Node`), so each comes with its API groups.
_READERS: dict[str, tuple[tuple[str, ...], Callable[[Fields], Rows]]] = {
    "Event": (("", "events.k8s.io"), core.event),
    "Node": (("",), core.node),
    "NodeCondition": (("",), core.node_condition),
    "Pod": (("",), core.pod),
    "PodDisruptionBudget": (("policy",), core.budget),
    "CertificateSigningRequest": (("certificates.k8s.io",), core.signing_request),
    "ConfigMap": (("",), openshift.revision_status),
    "Machine": (("machine.openshift.io", "cluster.x-k8s.io"), openshift.machine),
    "MachineConfigPool": (("machineconfiguration.openshift.io",), openshift.pool),
    "ClusterVersion": (_CONFIG, openshift.cluster_version),
    "ClusterOperator": (_CONFIG, openshift.cluster_operator),
    "Infrastructure": (_CONFIG, openshift.infrastructure),
    **dict.fromkeys(
        ("Etcd", "KubeAPIServer", "KubeControllerManager", "KubeScheduler"),
        (("operator.openshift.io",), openshift.static_pod_operator),
    ),
    "EtcdAnswer": ((), reports.etcd_answer),
    "ServerVersion": ((), reports.server_version),
    "Alerts": ((), reports.alerts),
}
_BY_PLURAL = {f"{kind.lower()}s": kind for kind in (*_READERS, "Secret")}
_SELF_LINK = re.compile(r"/apis?/(?:([^/]+)/)??v\w+/(?:namespaces/[^/]+/)?(\w+)/[^/]+(?:/status)?")
# For values that state no kind: fields that only one kind has. The first match wins.
_SHAPES = [
    (kind, [path.split(".") for path in paths.split()])
    for kind, paths in (
        ("Event", "involvedObject"),
        ("Event", "regarding"),
        ("Event", "lastTimestamp reason"),
        ("Node", "metadata status.nodeInfo"),
        ("Node", "metadata status.daemonEndpoints"),
        ("NodeCondition", "lastHeartbeatTime type"),
        ("Pod", "metadata spec.containers"),
        ("Pod", "metadata status.containerStatuses"),
        ("Pod", "metadata status.qosClass"),
        ("PodDisruptionBudget", "metadata status.desiredHealthy"),
        ("CertificateSigningRequest", "metadata spec.username spec.usages"),
        ("Machine", "metadata spec.providerSpec"),
        ("MachineConfigPool", "metadata status.machineCount"),
        ("ClusterVersion", "spec.clusterID"),
        ("ClusterOperator", "metadata status.relatedObjects"),
        ("Infrastructure", "status.infrastructureName"),
        ("ConfigMap", "metadata data.revision"),
        ("Secret", "metadata data type"),
        ("Secret", "auths"),
        ("Secret", "pullSecret"),
        ("Kubeconfig", "clusters users"),
        ("EtcdAnswer", "header.cluster_id"),
        ("EtcdAnswer", "Endpoint Status"),
        ("EtcdAnswer", "endpoint health"),
        ("ServerVersion", "gitVersion major"),
        ("ServerVersion", "info.gitVersion"),
        ("ServerVersion", "serverVersion"),
        ("ServerVersion", "clientVersion"),
        ("Alerts", "labels.alertname"),
        ("Alerts", "data.alerts"),
        ("Alerts", "data.groups"),
        ("Alerts", "data.resultType"),
    )
]
_INTERNAL_FORM_DEPTH = 6  # Down to Status.ContainerStatuses[].State.Terminated.Reason.


def item_kind(list_kind: str | None) -> str | None:
    return list_kind.removesuffix("List") or None if list_kind else None


def is_needed(kind: str, document: str) -> bool:
    """Whether an object is worth parsing, judged from its kind and its raw text."""
    if kind == "ConfigMap":
        return bool(openshift.REVISION_STATUS_TEXT.search(document))
    # `Config` is a kubeconfig or an operator's settings, and a `List` may be in flow style.
    return kind.removesuffix("List") in _READERS or kind in ("Config", "List")


def stands_in_part(kind: str, fields: Fields) -> bool:
    """Not so a machine, whose lost phase would look like one that was never set."""
    is_safe = kind in ("Node", "Pod", "ClusterVersion", "ClusterOperator", "Infrastructure")
    return is_safe and text(part(fields, "metadata").get("name")) is not None


def identify(value: Any, listed_kind: str | None) -> Iterator[tuple[str, Fields]]:
    """The objects in a value, each with its kind: none if it is not recognised."""
    if not isinstance(value, dict):
        return
    if "object" in value and "type" in value:  # A watch event.
        value = part(value, "object")
    if "metadata" not in value and "name" in value and value.keys() & {"Spec", "InvolvedObject"}:
        value = _from_internal_form(value)
    stated = text(value.get("kind"))
    if stated and stated.endswith("List") and (items := parts(value.get("items"))):
        kinds = ((_kind(item, item_kind(stated)), item) for item in items)
        yield from ((kind, item) for kind, item in kinds if kind)
    elif kind := _kind(value, listed_kind):
        yield kind, value


def rows(kind: str, fields: Fields) -> Rows:
    if kind not in _READERS:
        return iter(())
    return _READERS[kind][1](fields if fields.get("kind") == kind else {**fields, "kind": kind})


def _kind(fields: Fields, listed_kind: str | None) -> str | None:
    kind, api = text(fields.get("kind")) or listed_kind, text(fields.get("apiVersion"))
    group = api.rpartition("/")[0] if api else None
    if not (kind and api) and (link := _self_link(fields)):
        kind, group = kind or _BY_PLURAL.get(link[2], link[2]), link[1] or ""
    if kind is None or (kind == "Config" and "clusters" in fields):
        return _shape(fields) or kind or ("Object" if "uid" in part(fields, "metadata") else None)
    if kind in _READERS and group is not None and group not in _READERS[kind][0]:
        return f"{kind}.{group}"
    return kind


def _self_link(fields: Fields) -> re.Match[str] | None:
    return _SELF_LINK.fullmatch(text(part(fields, "metadata").get("selfLink")) or "")


def _shape(fields: Fields) -> str | None:
    for kind, paths in _SHAPES:
        if all(path[-1] in part(fields, *path[:-1]) for path in paths):
            return kind
    return None


def _from_internal_form(fields: Fields) -> Fields:
    """Old `cluster-info dump` wrote Go's field names, with the metadata inline."""
    return {**_lower_first(fields, _INTERNAL_FORM_DEPTH), "metadata": fields}


def _lower_first(value: Any, depth: int) -> Any:
    if depth and isinstance(value, dict):
        return {k[:1].lower() + k[1:]: _lower_first(v, depth - 1) for k, v in value.items()}
    if depth and isinstance(value, list):
        return [_lower_first(each, depth - 1) for each in value]
    return value
