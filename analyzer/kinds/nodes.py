"""Nodes, and the leases that are their heartbeats."""

import re
from typing import Any

from analyzer.kinds import selectors
from analyzer.kinds.columns import NOT_SHOWN, Column, annotation, matching
from analyzer.kinds.declaration import GetTable, Kind
from analyzer.kinds.forms import Description, TableRow
from analyzer.kinds.patterns import ADDRESS, NODE_STATUS
from analyzer.kinds.values import get_map, get_maps, text, texts
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, TIME

_ROLE_LABEL = "node-role.kubernetes.io/"
_ADDRESS_TYPES = ("InternalIP", "ExternalIP", "Hostname", "InternalDNS")
_TITLES = (
    *("NAME", "STATUS", "ROLES", "AGE", "VERSION", "INTERNALIP", "EXTERNALIP", "OSIMAGE"),
    *("KERNELVERSION", "CONTAINERRUNTIME", "LABELS", "REST"),
)
_WIDE = "NAME STATUS ROLES AGE VERSION INTERNALIP EXTERNALIP"
_READY_ROW = re.compile(r"\s*Ready\s+(True|False|Unknown)\s")
_REQUESTED_ROW = re.compile(r"\s*([a-z][\w./-]*)\s+(\d\w*)(?: \(\d+%\))?\s+\d\w*(?: \(\d+%\))?")


def _roles(labels: Any) -> list[str]:
    labels = get_map(labels)
    keys = texts(list(labels))
    roles = [key.removeprefix(_ROLE_LABEL) for key in keys if key.startswith(_ROLE_LABEL)]
    return sorted(set(texts([*roles, labels.get("kubernetes.io/role")])))


def _described_roles(description: Description) -> Any:
    key = "Roles" if "Roles" in description else "Role"
    return sorted(texts(description[key].value)) if key in description else NOT_SHOWN


def _distinct(addresses: Any) -> list[str]:
    return list(dict.fromkeys(texts(addresses)))


def _described_addresses(description: Description) -> Any:
    values = {key: section.value for key, section in description.walk()}
    return (
        _distinct([*map(values.get, _ADDRESS_TYPES), *texts(values.get("Addresses"))]) or NOT_SHOWN
    )


def _listed_addresses(row: TableRow) -> Any:
    return [row["INTERNALIP"], row.get("EXTERNALIP")] if "INTERNALIP" in row else NOT_SHOWN


def _ready(conditions: Any) -> str | None:
    ready = (each for each in get_maps(conditions) if each.get("type") == "Ready")
    return (text(next(ready, {}).get("status")) or "").capitalize()


def _described_ready(description: Description) -> Any:
    return next(
        (found[1] for found in map(_READY_ROW.match, description.lines) if found), NOT_SHOWN
    )


def _requested(description: Description) -> Any:
    rows = map(_REQUESTED_ROW.fullmatch, description["Allocated resources"].more)
    return [f"{row[1]}={row[2]}" for row in rows if row] or NOT_SHOWN


def _system_info(meaning: str, field: str, key: str, title: str | None = None) -> Column:
    return Column(
        TEXT,
        meaning,
        f"status.nodeInfo.{field}",
        describe=f"System Info.{key}",
        get=title and (title, lambda cell: cell.removeprefix("<unknown>")),
    )


def _machine_config(meaning: str, name: str) -> Column:
    return annotation(TEXT, meaning, f"machineconfiguration.openshift.io/{name}")


def _label_columns(row: TableRow) -> list[str]:
    return [f"{title}={cell}" for title, cell in row.items() if cell and title not in _TITLES]


NODES = Kind(
    "Node",
    "Nodes: one row for each state and form in which a node was seen.",
    short=["no"],
    namespaced=False,
    columns={
        "roles": Column(
            TEXTS,
            "Roles, such as `master` and `worker`",
            ("metadata.labels", _roles),
            describe=_described_roles,
            get=("ROLES", lambda cell: sorted(texts(cell))),
            if_not_shown=[],
        ),
        "addresses": Column(
            TEXTS,
            "IP addresses and host names",
            ("status.addresses[].address", _distinct),
            describe=_described_addresses,
            get=_listed_addresses,
            if_not_shown=[],
        ),
        "ready": Column(
            TEXT,
            "`True`, `False` or `Unknown`; `NotReady` if a table does not say which",
            ("status.conditions", _ready),
            describe=_described_ready,
            get=("STATUS", lambda cell: re.sub("^Ready$", "True", cell.partition(",")[0])),
        ),
        "unschedulable": Column(
            FLAG,
            "Whether it is cordoned",
            "spec.unschedulable",
            describe="Unschedulable",
            get=("STATUS", lambda cell: "SchedulingDisabled" in cell),
            empty=False,
            if_not_shown=False,
        ),
        "taints": Column(
            TEXTS,
            "Taints, as `key=value:Effect`",
            ("spec.taints", selectors.taints),
            describe="Taints",
        ),
        "label_columns": Column(
            TEXTS, "The columns that `get -L` added, such as `ZONE=east`", get=_label_columns
        ),
        "allocatable": Column(
            TEXTS,
            "What pods may request in all, such as `cpu=3500m`",
            "status.allocatable",
            describe="Allocatable",
        ),
        "requested": Column(TEXTS, "What its pods request, from `describe`", describe=_requested),
        "pod_count": Column(
            INTEGER,
            "Its pods that have not ended, from `describe`",
            describe=("Non-terminated Pods", matching(r"(\d+) in total")),
        ),
        "kubelet_version": _system_info(
            "Kubelet version", "kubeletVersion", "Kubelet Version", "VERSION"
        ),
        "runtime": _system_info(
            "Container runtime, such as `containerd://1.7.2`",
            "containerRuntimeVersion",
            "Container Runtime Version",
            "CONTAINERRUNTIME",
        ),
        "os_image": _system_info("Operating system", "osImage", "OS Image", "OSIMAGE"),
        "architecture": _system_info("Such as `amd64`", "architecture", "Architecture"),
        "boot_id": _system_info("Changes with each boot", "bootID", "Boot ID"),
        "provider_id": Column(
            TEXT, "The cloud's id for it", "spec.providerID", describe="ProviderID?"
        ),
        "pod_cidr": Column(TEXT, "Its pods' address range", "spec.podCIDR", describe="PodCIDR?"),
        "config_state": _machine_config("The machine config daemon's state", "state"),
        "config_reason": _machine_config("The daemon's reason for that state", "reason"),
        "current_config": _machine_config("The machine config that it runs", "currentConfig"),
        "desired_config": _machine_config("The machine config that it should run", "desiredConfig"),
        "desired_drain": _machine_config("The drain or uncordon requested", "desiredDrain"),
        "applied_drain": _machine_config("The last one that was completed", "lastAppliedDrain"),
        "phase": Column(TEXT, "Always null; see `ready`"),
    },
    get=GetTable(
        ["NAME STATUS ROLES AGE"],
        {
            "STATUS": NODE_STATUS,
            "ROLES": r"\S+",
            "VERSION": r"(?:v[0-9]\S*)?",
            **dict.fromkeys(("INTERNALIP", "EXTERNALIP"), f"(?={ADDRESS}(?: |$))\\S+"),
            **dict.fromkeys(("OSIMAGE", "REST"), r"\S.*"),
            "CONTAINERRUNTIME": r"\S+://\S*|<unknown>",
        },
        shared_headers=["NAME STATUS AGE"],
        headerless=[
            (titles, {"VERSION": r"v1\.\S+"})
            for titles in (
                "NAME STATUS ROLES AGE VERSION",
                "NAME STATUS AGE VERSION",
                f"{_WIDE} OSIMAGE KERNELVERSION CONTAINERRUNTIME",
                f"{_WIDE} REST",
            )
        ],
        usual=["NAME STATUS ROLES AGE VERSION", "NAME STATUS AGE"],
    ),
    describe=["Roles", "System Info", "Taints, Unschedulable"],
    shapes=["metadata status.nodeInfo", "metadata status.daemonEndpoints"],
    conditions="(?:Memory|Disk|PID)Pressure|OutOfDisk|NetworkUnavailable",
    usable_if_truncated=True,
)

LEASES = Kind(
    "Lease",
    "Leases: the heartbeats of nodes, and the locks of leader elections.",
    groups=["coordination.k8s.io"],
    columns={
        "holder": Column(TEXT, "Who holds it", "spec.holderIdentity", get="HOLDER"),
        "acquired": Column(TIME, "When the holder took it", "spec.acquireTime"),
        "renewed": Column(TIME, "When it was last renewed", "spec.renewTime"),
        "duration_seconds": Column(
            INTEGER, "How long a renewal lasts", "spec.leaseDurationSeconds"
        ),
        "transitions": Column(INTEGER, "How often the holder changed", "spec.leaseTransitions"),
    },
    get=GetTable(["NAME HOLDER AGE"], {"HOLDER": r"\S*"}),
    shapes=["metadata spec.leaseDurationSeconds"],
)
