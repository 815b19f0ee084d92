"""Rows from the kinds that every Kubernetes cluster has."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from analyzer.parsers.objects.fields import Fields, flag, integer, moment, part, parts, text
from analyzer.parsers.objects.refusals import RefusedError
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS, NODES, PODS
from analyzer.schema.rollouts import BUDGETS, CSRS
from analyzer.schema.table import Row, Table

Rows: TypeAlias = Iterator[tuple[Table, Row]]

ROLE_LABEL = "node-role.kubernetes.io/"
CONFIG_ANNOTATION = "machineconfiguration.openshift.io/"


def named(fields: Fields) -> Row:
    metadata = part(fields, "metadata")
    if not (name := text(metadata.get("name"))):
        raise RefusedError("has no name")
    return {
        "namespace": text(metadata.get("namespace")),
        "name": name,
        "created": moment(metadata.get("creationTimestamp")),
    }


def conditions(kind: str, fields: Fields) -> Rows:
    for condition in parts(part(fields, "status").get("conditions")):
        if text(condition.get("type")):
            yield CONDITIONS, {"kind": kind, **named(fields), **_condition(condition)}


def _condition(condition: Fields) -> Row:
    return {
        "type": text(condition.get("type")),
        "status": _status(condition),
        "reason": text(condition.get("reason")),
        "message": text(condition.get("message")),
        "time": moment(condition.get("lastTransitionTime")),
        "heartbeat": moment(condition.get("lastHeartbeatTime")),
    }


def _status(condition: Fields) -> str | None:
    return status.capitalize() if (status := text(condition.get("status"))) else None


def event(fields: Fields) -> Rows:
    """Both styles of `v1`, their `events.k8s.io` spelling, and Insights' compacted form."""
    get = fields.get
    metadata, series = part(fields, "metadata"), part(fields, "series")
    about = part(get("involvedObject") or get("regarding"))
    source = part(get("source") or get("deprecatedSource"))
    first = moment(get("firstTimestamp") or get("deprecatedFirstTimestamp")) or moment(
        get("eventTime")
    )
    last = (
        moment(series.get("lastObservedTime"))
        or moment(get("lastTimestamp") or get("deprecatedLastTimestamp"))
        or first
        or moment(metadata.get("creationTimestamp"))
    )
    count = integer(series.get("count") or get("count") or get("deprecatedCount"))
    row = {
        "form": "object",
        "uid": text(metadata.get("uid")),
        "event_name": text(metadata.get("name")),
        "namespace": text(metadata.get("namespace") or about.get("namespace") or get("namespace")),
        "kind": text(about.get("kind")),
        "name": text(about.get("name")),
        "type": text(get("type")),
        "reason": text(get("reason")),
        "message": text(get("message") or get("note")),
        "component": text(
            source.get("component") or get("reportingComponent") or get("reportingController")
        ),
        "host": text(source.get("host") or get("reportingInstance")),
        "count": max(count or 1, 1),
        "first_time": first or last,
        "time": last,
    }
    if not (row["reason"] or row["message"] or row["name"]):
        raise RefusedError("is an event with no subject, reason or message")
    yield EVENTS, row


def node(fields: Fields) -> Rows:
    spec, status = part(fields, "spec"), part(fields, "status")
    labels, annotations = (part(fields, "metadata", key) for key in ("labels", "annotations"))
    roles = {
        text(label.removeprefix(ROLE_LABEL)) for label in labels if label.startswith(ROLE_LABEL)
    }
    roles.add(text(labels.get("kubernetes.io/role")))
    addresses = (text(address.get("address")) for address in parts(status.get("addresses")))
    ready = (
        _status(each) for each in parts(status.get("conditions")) if each.get("type") == "Ready"
    )
    row = {
        **named(fields),
        "roles": sorted(filter(None, roles)),
        "addresses": list(dict.fromkeys(filter(None, addresses))),
        "ready": next(ready, None),
        "unschedulable": bool(flag(spec.get("unschedulable"))),
        "kubelet_version": text(part(status, "nodeInfo").get("kubeletVersion")),
        "boot_id": text(part(status, "nodeInfo").get("bootID")),
        "provider_id": text(spec.get("providerID")),
        "config_state": text(annotations.get(CONFIG_ANNOTATION + "state")),
        "config_reason": text(annotations.get(CONFIG_ANNOTATION + "reason")),
    }
    yield NODES, row
    yield from conditions("Node", fields)


def node_condition(fields: Fields) -> Rows:
    """A condition pasted without its node: only a node's have a heartbeat."""
    yield CONDITIONS, {"kind": "Node", **_condition(fields)}


def pod(fields: Fields) -> Rows:
    identity, status = named(fields), part(fields, "status")
    host = text(part(fields, "spec").get("nodeName"))
    containers = parts(status.get("initContainerStatuses")) + parts(status.get("containerStatuses"))
    row = {
        **identity,
        "node": host,
        "address": text(status.get("podIP")),
        "phase": text(status.get("phase")),
        "restarts": sum(integer(each.get("restartCount")) or 0 for each in containers),
    }
    yield PODS, row
    owner = {"namespace": identity["namespace"], "pod": identity["name"], "node": host}
    for container in containers:
        for run in _runs(container):
            yield CONTAINERS, {**owner, **run}


def _runs(container: Fields) -> Iterator[Row]:
    for key in ("state", "lastState", "lastTerminationState"):
        for state, run in part(container, key).items():
            if state in ("running", "waiting", "terminated") and isinstance(run, dict):
                yield {
                    "name": text(container.get("name")),
                    "restarts": integer(container.get("restartCount")),
                    "previous": key != "state",
                    "state": state,
                    "reason": text(run.get("reason")),
                    "exit_code": integer(run.get("exitCode")),
                    "started": moment(run.get("startedAt")),
                    "finished": moment(run.get("finishedAt")),
                }


def budget(fields: Fields) -> Rows:
    status = part(fields, "status")
    row = {
        **named(fields),
        "allowed": integer(status.get("disruptionsAllowed")),
        "healthy": integer(status.get("currentHealthy")),
        "needed": integer(status.get("desiredHealthy")),
        "expected": integer(status.get("expectedPods")),
    }
    yield BUDGETS, row


def signing_request(fields: Fields) -> Rows:
    spec = part(fields, "spec")
    verdicts = [text(each.get("type")) for each in parts(part(fields, "status").get("conditions"))]
    row = {
        **named(fields),
        "signer": text(spec.get("signerName")),
        "requester": text(spec.get("username")),
        "state": signing_state(verdicts),
    }
    yield CSRS, row


def signing_state(verdicts: Sequence[str | None]) -> str:
    return next((each for each in ("Denied", "Failed", "Approved") if each in verdicts), "Pending")
