"""Machines and machine sets, of OpenShift's Machine API and of Cluster API."""

import re
from typing import Any

from analyzer.kinds.columns import NOT_SHOWN, Column, Source, matching
from analyzer.kinds.declaration import Cells, GetTable, Kind, Ref
from analyzer.kinds.forms import TableRow
from analyzer.kinds.patterns import (
    AGE,
    CAMEL_CASE,
    DATE_OR_NONE,
    DIGITS,
    KIND_PREFIX,
    MACHINE_PHASE,
    NAME,
    TRUTH,
    or_blank,
)
from analyzer.kinds.values import Fields, get_map, get_maps, text
from analyzer.schema.names import RANDOM_CHARACTER
from analyzer.schema.table import INTEGER, TEXT, TEXTS, TIME

_MACHINE_API, _CLUSTER_API = _GROUPS = ("machine.openshift.io", "cluster.x-k8s.io")
_SET_LABELS = ("machine.openshift.io/cluster-api-machineset", "cluster.x-k8s.io/set-name")
# A MachineSet names its machines after itself, plus five characters that hold no vowel.
_GENERATED_NAME = rf"([^/]+)-{RANDOM_CHARACTER}{{5}}$"
# What the cloud calls an instance type or a zone: anything that is not a phase or an age.
_CLOUD_WORD = rf"(?:(?!(?:{CAMEL_CASE}|{AGE})(?: |$))\S+)?"


def _api(fields: Fields) -> str:
    is_cluster_api = "infrastructureRef" in get_map(fields, "spec")
    group = (text(fields.get("apiVersion")) or "").partition("/")[0]
    return group or (_CLUSTER_API if is_cluster_api else _MACHINE_API)


def _listed_api(row: TableRow) -> str:
    return row.group or (_CLUSTER_API if row.keys() & {"NODENAME", "CLUSTER"} else _MACHINE_API)


def _machine_set(metadata: Any) -> str | None:
    owners = get_maps(get_map(metadata).get("ownerReferences"))
    sets = [owner.get("name") for owner in owners if owner.get("kind") == "MachineSet"]
    sets += [get_map(metadata, "labels").get(label) for label in _SET_LABELS]
    return next(filter(None, map(text, sets)), None)


def _provider_error(conditions: Any) -> str | None:
    failed = (x for x in get_maps(conditions) if x.get("reason") == "MachineCreationFailed")
    return text(next(failed, {}).get("message"))


def _listed_node(row: TableRow) -> Any:
    return row.get("NODE", row.get("NODENAME", NOT_SHOWN))


def _has_its_phase_in_place(cells: Cells) -> bool:
    """Return False if damage moved a phase, or its first letter, under another title."""
    moved = (re.fullmatch(f"{MACHINE_PHASE}|[A-Z]", cell or "") for cell in cells.values())
    return bool(cells["PHASE"]) or not any(moved)


def _error(field: str, cluster_api_field: str) -> Source:
    return (
        "status",
        lambda status: get_map(status).get(field) or get_map(status).get(cluster_api_field),
    )


MACHINES = Kind(
    "Machine",
    "Machines: one row for each listing in which a machine was seen.",
    groups=_GROUPS,
    short=["ma"],
    columns={
        "api": Column(TEXT, f"`{_MACHINE_API}` or `{_CLUSTER_API}`", _api, get=_listed_api),
        "phase": Column(
            TEXT, "Phase; null when the controller has not yet set one", "status.phase", get="PHASE"
        ),
        "machine_set": Column(
            TEXT,
            "Its MachineSet",
            ("metadata", _machine_set),
            get=("NAME", matching(_GENERATED_NAME)),
        ),
        "node": Column(TEXT, "Its node", "status.nodeRef.name", get=_listed_node),
        "provider_id": Column(TEXT, "The cloud's id for it", "spec.providerID", get="PROVIDERID"),
        "addresses": Column(TEXTS, "IP addresses and host names", "status.addresses[].address"),
        "error_reason": Column(TEXT, "Why it failed", _error("errorReason", "failureReason")),
        "error_message": Column(
            TEXT, "The same in words", _error("errorMessage", "failureMessage")
        ),
        "provider_error": Column(
            TEXT,
            "Why OpenShift's provider could not create its instance",
            ("status.providerStatus.conditions", _provider_error),
        ),
        "updated": Column(TIME, "When its status last changed", "status.lastUpdated"),
    },
    refs=[Ref("node", "Node", "node"), Ref("owner", "MachineSet", "machine_set")],
    get=GetTable(
        [
            "NAME PHASE TYPE REGION ZONE",
            "NAME PHASE PROVIDERID",
            "NAME PHASE NODENAME CLUSTER",
            "NAME PHASE CREATED DELETED",
        ],
        {
            # Or else the words "waited 5m" would be a machine that has no phase.
            "NAME": rf"{KIND_PREFIX}(?=\S*[-0-9])(?=\S*[a-z]){NAME}",
            "PHASE": or_blank(CAMEL_CASE),
            # Only a zone can be a number; a MachineSet's row has several.
            **dict.fromkeys(("TYPE", "REGION"), rf"(?![0-9]+(?: |$)){_CLOUD_WORD}"),
            "ZONE": _CLOUD_WORD,
            **dict.fromkeys(("NODE", "NODENAME"), or_blank(rf"(?!{AGE}(?: |$)){NAME}")),
            "CLUSTER": NAME,
            "PROVIDERID": or_blank(r"\S+://\S*"),
            "STATE": r"(?:(?!\S*[.:0-9])[A-Za-z]\S*(?: [a-z]+)?)?",
            "VERSION": r"(?:v[0-9]\S*)?",
            **dict.fromkeys(("READY", "AVAILABLE", "UPTODATE"), f"{TRUTH}?"),
            "DELETED": DATE_OR_NONE,
        },
        is_row=_has_its_phase_in_place,
        asked_headers=["NAME PHASE"],
        unused="TYPE REGION ZONE STATE CLUSTER VERSION READY AVAILABLE UPTODATE",
        headerless=[
            (
                f"{scope}NAME PHASE TYPE REGION ZONE AGE{wide}",
                {"PHASE": MACHINE_PHASE, "TYPE": r"\S*[a-z]\S*", "REGION": r"[a-zA-Z]\S*"},
            )
            for scope in ("", "NAMESPACE ")
            for wide in ("", " NODE PROVIDERID STATE")
        ],
        usual=["NAME PHASE TYPE REGION ZONE AGE", "NAME PHASE CREATED DELETED"],
    ),
    shapes=["metadata spec.providerSpec"],
    conditions="Drainable|Terminable|InstanceExists",
)

MACHINE_SETS = Kind(
    "MachineSet",
    "Machine sets.",
    groups=_GROUPS,
    short=["ms"],
    columns={
        "desired": Column(INTEGER, "Machines that it should have", "spec.replicas", get="DESIRED"),
        "current": Column(
            INTEGER, "Machines that it has", "status.replicas", get="CURRENT", empty=0
        ),
        "ready": Column(
            INTEGER, "Those whose node is ready", "status.readyReplicas", get="READY", empty=0
        ),
        "error_message": Column(TEXT, "Why it failed", _error("errorMessage", "failureMessage")),
    },
    get=GetTable(
        ["NAME DESIRED CURRENT READY AVAILABLE AGE"],
        {
            **dict.fromkeys(("DESIRED", "CURRENT"), DIGITS),
            **dict.fromkeys(("READY", "AVAILABLE"), f"(?:{DIGITS})?"),
        },
    ),
)
