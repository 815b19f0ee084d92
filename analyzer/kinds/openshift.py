"""OpenShift's cluster version, infrastructure and operators."""

import re
from collections.abc import Iterator
from typing import Any

from analyzer.kinds.columns import Column
from analyzer.kinds.conditions import listed_conditions
from analyzer.kinds.declaration import Cells, Details, GetTable, Kind, Ref
from analyzer.kinds.forms import TableRow, time_before
from analyzer.kinds.patterns import AGE, TRUTH
from analyzer.kinds.values import Fields, get_map, get_maps, integer, parse_age, parse_time, text
from analyzer.schema.objects import CLUSTERS, CONDITIONS, VERSIONS
from analyzer.schema.rollouts import NODE_REVISIONS
from analyzer.schema.table import TEXT, TEXTS, Row

_CONFIG = ["config.openshift.io"]
_UPGRADE = re.compile(r"(?:Working towards|Unable to apply) (\d+\.\d+[^\s:]*)")
_PROGRESS_CELLS = {
    "VERSION": r"(?:[0-9]+\.[0-9]\S*)?",
    **dict.fromkeys(("AVAILABLE", "PROGRESSING", "DEGRADED"), f"{TRUTH}?"),
    "SINCE": f"{AGE}?",
    **dict.fromkeys(("MESSAGE", "STATUS"), rf"(?!(?:{TRUTH}|{AGE}|[0-9]+\.[0-9]\S*)(?: |$)).*"),
}


def _has_since(cells: Cells) -> bool:
    """Return True for a real row. So many cells may be blank that any sentence would fit."""
    return bool(cells.get("SINCE"))


def _history(fields: Fields, _: Row) -> Iterator[Row]:
    status = get_map(fields, "status")
    for entry in get_maps(status.get("history")) or [get_map(status, "desired")]:
        if version := text(entry.get("version")):
            yield {
                "product": "OpenShift",
                "version": version,
                "started": parse_time(entry.get("startedTime")),
                "completed": parse_time(entry.get("completionTime")),
                "state": text(entry.get("state")),
            }


def _listed_history(row: TableRow, cluster: Row) -> Iterator[Row]:
    if (target := cluster["desired"]) and target != row.get("VERSION"):
        since = time_before(row.moment, parse_age(row.get("SINCE")))
        yield {"product": "OpenShift", "version": target, "state": "Partial", "started": since}
    if version := row.get("VERSION"):
        yield {"product": "OpenShift", "version": version, "state": "Completed"}


def _listed_target(row: TableRow) -> str | None:
    return found[1] if (found := _UPGRADE.match(row.get("STATUS") or "")) else row.get("VERSION")


def _cluster_id(fields: Fields, _: Row) -> Iterator[Row]:
    if cluster_id := text(get_map(fields, "spec").get("clusterID")):
        yield {"id": cluster_id}


CLUSTER_VERSIONS = Kind(
    "ClusterVersion",
    "OpenShift's cluster version.",
    groups=_CONFIG,
    namespaced=False,
    columns={
        "desired": Column(
            TEXT, "The version that it works towards", "status.desired.version", get=_listed_target
        ),
        "requested": Column(TEXT, "The version that was asked for", "spec.desiredUpdate.version"),
        "channel": Column(TEXT, "Update channel", "spec.channel"),
    },
    details=[
        Details(VERSIONS, _history, get=_listed_history),
        Details(CLUSTERS, _cluster_id),
        Details(
            CONDITIONS,
            get=lambda row, _: listed_conditions(row, timed="PROGRESSING", explained="PROGRESSING"),
        ),
    ],
    get=GetTable(
        ["NAME VERSION AVAILABLE PROGRESSING SINCE STATUS"], _PROGRESS_CELLS, is_row=_has_since
    ),
    shapes=["spec.clusterID"],
    usable_if_truncated=True,
)


def _operator_version(versions: Any) -> Any:
    return next((e.get("version") for e in get_maps(versions) if e.get("name") == "operator"), None)


def _related(objects: Any) -> list[str]:
    keys = ("resource", "group", "namespace", "name")
    fields = ([text(each.get(key)) or "" for key in keys] for each in get_maps(objects))
    return [
        f"{resource}{'.' if group else ''}{group}/{namespace}{'/' if namespace else ''}{name}"
        for resource, group, namespace, name in fields
        if resource
    ]


def _operator_conditions(row: TableRow, _: Row) -> Iterator[Row]:
    if row.get("AVAILABLE") == "False":
        explained = "AVAILABLE"
    else:
        explained = "DEGRADED" if row.get("DEGRADED") == "True" else "PROGRESSING"
    return listed_conditions(row, timed="AVAILABLE", explained=explained)


CLUSTER_OPERATORS = Kind(
    "ClusterOperator",
    "OpenShift's cluster operators.",
    groups=_CONFIG,
    short=["co"],
    namespaced=False,
    columns={
        "version": Column(
            TEXT,
            "The version that it has reached",
            ("status.versions", _operator_version),
            get="VERSION",
        ),
        "related": Column(
            TEXTS,
            "Related objects, as `resource.group/namespace/name`",
            ("status.relatedObjects", _related),
        ),
    },
    details=[Details(CONDITIONS, get=_operator_conditions)],
    refs=[Ref("related", None, "related")],
    get=GetTable(
        ["NAME AVAILABLE PROGRESSING DEGRADED SINCE"],
        _PROGRESS_CELLS,
        is_row=_has_since,
        headerless=[
            (
                "NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE",
                {**dict.fromkeys(("AVAILABLE", "PROGRESSING", "DEGRADED"), TRUTH), "SINCE": AGE},
            )
        ],
    ),
    shapes=["metadata status.relatedObjects"],
    usable_if_truncated=True,
)


def _infrastructure(fields: Fields, _: Row) -> Iterator[Row]:
    status = get_map(fields, "status")
    name = text(status.get("infrastructureName"))
    platform = text(get_map(status, "platformStatus").get("type") or status.get("platform"))
    if name or platform:
        yield {"infrastructure": name, "platform": platform and platform.lower()}


INFRASTRUCTURES = Kind(
    "Infrastructure",
    groups=_CONFIG,
    namespaced=False,
    details=[Details(CLUSTERS, _infrastructure)],
    shapes=["status.infrastructureName"],
    usable_if_truncated=True,
)


def _node_revisions(fields: Fields, _: Row) -> Iterator[Row]:
    status = get_map(fields, "status")
    for entry in get_maps(status.get("nodeStatuses")):
        yield {
            "node": text(entry.get("nodeName")),
            "current": integer(entry.get("currentRevision")),
            "target": integer(entry.get("targetRevision")),
            "latest": integer(status.get("latestAvailableRevision")),
        }


STATIC_POD_OPERATORS = [
    Kind(
        name,
        groups=["operator.openshift.io"],
        namespaced=False,
        details=[Details(NODE_REVISIONS, _node_revisions)],
    )
    for name in ("Etcd", "KubeAPIServer", "KubeControllerManager", "KubeScheduler")
]
