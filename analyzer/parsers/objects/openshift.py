"""Rows from OpenShift's own kinds, and from Cluster API's machines."""

import re

from analyzer.parsers.objects.core import Rows, conditions, named
from analyzer.parsers.objects.fields import Fields, flag, integer, moment, part, parts, text
from analyzer.schema.objects import CLUSTERS, MACHINES, VERSIONS
from analyzer.schema.rollouts import NODE_REVISIONS, POOLS, REVISIONS

REVISION_STATUS = re.compile(r"revision-status-(\d{1,9})")
# The other config maps of a revision hold this name too, in their last owner reference.
REVISION_STATUS_TEXT = re.compile(r"name: [\"']?revision-status-\d+\b(?!\n +uid:.*\n +resourceV)")

_MACHINE_SET_LABELS = ("machine.openshift.io/cluster-api-machineset", "cluster.x-k8s.io/set-name")


def machine(fields: Fields) -> Rows:
    metadata, status = part(fields, "metadata"), part(fields, "status")
    owners = parts(metadata.get("ownerReferences"))
    sets = [owner.get("name") for owner in owners if owner.get("kind") == "MachineSet"]
    sets += [part(metadata, "labels").get(label) for label in _MACHINE_SET_LABELS]
    is_cluster_api = "infrastructureRef" in part(fields, "spec")
    group = (text(fields.get("apiVersion")) or "").partition("/")[0]
    row = {
        **named(fields),
        "api": group or ("cluster.x-k8s.io" if is_cluster_api else "machine.openshift.io"),
        "phase": text(status.get("phase")),
        "machine_set": next(filter(None, map(text, sets)), None),
        "node": text(part(status, "nodeRef").get("name")),
        "provider_id": text(part(fields, "spec").get("providerID")),
        "deleted": moment(metadata.get("deletionTimestamp")),
    }
    yield MACHINES, row
    yield from conditions("Machine", fields)


def cluster_version(fields: Fields) -> Rows:
    status = part(fields, "status")
    for entry in parts(status.get("history")) or [part(status, "desired")]:
        if version := text(entry.get("version")):
            row = {
                "product": "OpenShift",
                "version": version,
                "started": moment(entry.get("startedTime")),
                "completed": moment(entry.get("completionTime")),
                "state": text(entry.get("state")),
            }
            yield VERSIONS, row
    if cluster_id := text(part(fields, "spec").get("clusterID")):
        yield CLUSTERS, {"id": cluster_id}
    yield from conditions("ClusterVersion", fields)


def cluster_operator(fields: Fields) -> Rows:
    return conditions("ClusterOperator", fields)


def infrastructure(fields: Fields) -> Rows:
    status = part(fields, "status")
    name = text(status.get("infrastructureName"))
    platform = text(part(status, "platformStatus").get("type") or status.get("platform"))
    if name or platform:
        yield CLUSTERS, {"infrastructure": name, "platform": platform and platform.lower()}


def pool(fields: Fields) -> Rows:
    status = part(fields, "status")
    row = {
        **named(fields),
        "paused": bool(flag(part(fields, "spec").get("paused"))),
        "machines": integer(status.get("machineCount")),
        "updated": integer(status.get("updatedMachineCount")),
        "degraded": integer(status.get("degradedMachineCount")),
    }
    yield POOLS, row
    yield from conditions("MachineConfigPool", fields)


def static_pod_operator(fields: Fields) -> Rows:
    kind, status = fields["kind"], part(fields, "status")
    for entry in parts(status.get("nodeStatuses")):
        row = {
            "kind": kind,
            "node": text(entry.get("nodeName")),
            "current": integer(entry.get("currentRevision")),
            "target": integer(entry.get("targetRevision")),
            "latest": integer(status.get("latestAvailableRevision")),
        }
        yield NODE_REVISIONS, row
    yield from conditions(kind, fields)


def revision_status(fields: Fields) -> Rows:
    """The only config maps that are read, and of their data only the reason."""
    identity = named(fields)
    if found := REVISION_STATUS.fullmatch(identity["name"]):
        reason = text(part(fields, "data").get("reason"))
        yield REVISIONS, {**identity, "revision": int(found[1]), "reason": reason}
