"""The controllers that keep a number of pods running."""

from dataclasses import replace
from typing import Any

from analyzer.kinds import pod_specs, selectors
from analyzer.kinds.columns import (
    AFTER_SLASH,
    BEFORE_SLASH,
    NOT_SHOWN,
    Column,
    Source,
    annotation,
    matching,
)
from analyzer.kinds.declaration import GetTable, Kind
from analyzer.kinds.forms import Description, TableRow
from analyzer.kinds.patterns import DIGITS, FRACTION
from analyzer.kinds.values import get_map, get_maps
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS

TEMPLATE_COLUMNS = {
    "selector": Column(
        TEXTS,
        "Which pods are its own",
        ("spec.selector", selectors.label_selector),
        describe=("Selector", selectors.requirements),
        get=("SELECTOR", selectors.requirements),
    ),
    "pod_labels": Column(
        TEXTS, "Labels of its pods", "spec.template.metadata.labels", describe="Pod Template.Labels"
    ),
    **pod_specs.spec_columns("spec.template.spec", "Pod Template."),
}
TEMPLATE_DETAILS = pod_specs.spec_details("spec.template.spec", "Pod Template")
_COUNTS = dict.fromkeys(("DESIRED", "CURRENT", "READY", "UPTODATE", "AVAILABLE"), DIGITS)
_MEANINGS = {
    "desired": "Pods that it should have",
    "current": "Pods that it has",
    "ready": "Pods that are ready",
    "updated": "Pods of the newest template",
    "available": "Pods that have been ready for long enough",
}
_PAUSED = Column(FLAG, "Whether its rollout is paused", "spec.paused", empty=False)


def _counts(**sources: tuple[str, Source, Source]) -> dict[str, Column]:
    """Return the replica counts, each from its sources in the manifest, `describe` and `get`."""
    return {
        name: Column(INTEGER, _MEANINGS[name], path, describe=describe, get=get, empty=0)
        for name, (path, describe, get) in sources.items()
    }


def _before(word: str) -> Source:
    """Return the source of a number in a line such as `Replicas: 2 desired | 1 updated`."""
    return "Replicas", matching(rf"(\d+) {word}")


def _deployment_desired(row: TableRow) -> Any:
    return row.get("DESIRED") or AFTER_SLASH(row.get("READY")) or NOT_SHOWN


def _revision(meaning: str) -> Column:
    return annotation(INTEGER, meaning, "deployment.kubernetes.io/revision")


DEPLOYMENTS = Kind(
    "Deployment",
    "Deployments.",
    groups=["apps", "extensions"],
    short=["deploy"],
    columns={
        **_counts(
            current=("status.replicas", _before("total"), "CURRENT"),
            ready=("status.readyReplicas", None, ("READY", BEFORE_SLASH)),
            updated=("status.updatedReplicas", _before("updated"), "UPTODATE"),
            available=("status.availableReplicas", _before("available"), "AVAILABLE"),
        ),
        "desired": Column(
            INTEGER,
            _MEANINGS["desired"],
            "spec.replicas",
            describe=_before("desired"),
            get=_deployment_desired,
            empty=1,
        ),
        "paused": _PAUSED,
        "strategy": Column(
            TEXT, "`RollingUpdate` or `Recreate`", "spec.strategy.type", describe="StrategyType"
        ),
        "deadline_seconds": Column(INTEGER, "Progress deadline", "spec.progressDeadlineSeconds"),
        "revision": _revision("Its newest revision"),
        **TEMPLATE_COLUMNS,
    },
    details=TEMPLATE_DETAILS,
    refs=pod_specs.SPEC_REFS,
    get=GetTable(
        ["NAME READY UPTODATE AVAILABLE", "NAME DESIRED CURRENT UPTODATE AVAILABLE"],
        {**_COUNTS, "READY": FRACTION},
        usual=[f"{scope}NAME READY UPTODATE AVAILABLE AGE" for scope in ("", "NAMESPACE ")],
    ),
    describe=["StrategyType", "NewReplicaSet"],
    shapes=["metadata spec.progressDeadlineSeconds"],
)

_REPLICAS = _counts(
    desired=("spec.replicas", _before("desired"), "DESIRED"),
    current=("status.replicas", _before("current"), "CURRENT"),
    ready=("status.readyReplicas", None, "READY"),
    available=("status.availableReplicas", None, None),
)

REPLICA_SETS = Kind(
    "ReplicaSet",
    "Replica sets.",
    groups=["apps", "extensions"],
    short=["rs"],
    columns={
        **_REPLICAS,
        "revision": _revision("The revision of its deployment that it runs"),
        **TEMPLATE_COLUMNS,
    },
    details=TEMPLATE_DETAILS,
    refs=pod_specs.SPEC_REFS,
    get=GetTable(
        cells=_COUNTS,
        shared_headers=["NAME DESIRED CURRENT READY AGE"],
        usual=[f"{scope}NAME DESIRED CURRENT READY AGE" for scope in ("", "NAMESPACE ")],
    ),
    describe=["Replicas, Pods Status"],
)

# These two older kinds have a plain map as their selector.
_OLD_TEMPLATE_COLUMNS = {
    **TEMPLATE_COLUMNS,
    "selector": replace(TEMPLATE_COLUMNS["selector"], manifest="spec.selector"),
}

REPLICATION_CONTROLLERS = Kind(
    "ReplicationController",
    "Replication controllers.",
    short=["rc"],
    columns={**_REPLICAS, **_OLD_TEMPLATE_COLUMNS},
    details=TEMPLATE_DETAILS,
    refs=pod_specs.SPEC_REFS,
    get=GetTable(cells=_COUNTS),
    describe=["Replicas, Pods Status"],
)

DEPLOYMENT_CONFIGS = Kind(
    "DeploymentConfig",
    "OpenShift's deployment configs.",
    groups=["apps.openshift.io"],
    short=["dc"],
    columns={
        **_counts(
            desired=("spec.replicas", None, "DESIRED"),
            current=("status.replicas", None, None),
            ready=("status.readyReplicas", None, None),
            updated=("status.updatedReplicas", None, "CURRENT"),
        ),
        "paused": _PAUSED,
        **_OLD_TEMPLATE_COLUMNS,
    },
    details=TEMPLATE_DETAILS,
    refs=pod_specs.SPEC_REFS,
    get=GetTable(["NAME REVISION DESIRED CURRENT"], {**_COUNTS, "TRIGGEREDBY": r"(?:\S+)?"}),
)


def _claim_sizes(templates: Any) -> list[str]:
    return [
        f"{get_map(each, 'metadata').get('name')}={size}"
        for each in get_maps(templates)
        if (size := get_map(each, "spec", "resources", "requests").get("storage"))
    ]


def _described_claim_sizes(description: Description) -> list[str]:
    lines = description["Volume Claims"].children
    names, sizes = ([x.value for key, x in lines if key == each] for each in ("Name", "Capacity"))
    return [f"{name}={size}" for name, size in zip(names, sizes, strict=False)]


STATEFUL_SETS = Kind(
    "StatefulSet",
    "Stateful sets.",
    groups=["apps"],
    short=["sts"],
    columns={
        **_counts(
            desired=("spec.replicas", _before("desired"), ("READY", AFTER_SLASH)),
            current=("status.replicas", _before("total"), None),
            ready=("status.readyReplicas", None, ("READY", BEFORE_SLASH)),
            updated=("status.updatedReplicas", None, None),
        ),
        "strategy": Column(
            TEXT,
            "`RollingUpdate` or `OnDelete`",
            "spec.updateStrategy.type",
            describe="Update Strategy",
        ),
        "partition": Column(
            INTEGER,
            "Pods below this ordinal are not updated",
            "spec.updateStrategy.rollingUpdate.partition",
            describe="Update Strategy.Partition",
            empty=0,
        ),
        "pod_management": Column(TEXT, "`OrderedReady` or `Parallel`", "spec.podManagementPolicy"),
        "claim_sizes": Column(
            TEXTS,
            "What each claim template asks for, such as `data=10Gi`",
            ("spec.volumeClaimTemplates", _claim_sizes),
            describe=_described_claim_sizes,
        ),
        "current_revision": Column(TEXT, "The revision of its old pods", "status.currentRevision"),
        "update_revision": Column(TEXT, "The revision of its new pods", "status.updateRevision"),
        **TEMPLATE_COLUMNS,
    },
    details=TEMPLATE_DETAILS,
    refs=pod_specs.SPEC_REFS,
    get=GetTable(cells={"READY": FRACTION}, shared_headers=["NAME READY AGE"]),
    describe=["Replicas, Pods Status, Update Strategy", "Replicas, Pods Status, Volume Claims"],
    shapes=["metadata spec.podManagementPolicy"],
)

DAEMON_SETS = Kind(
    "DaemonSet",
    "Daemon sets.",
    groups=["apps", "extensions"],
    short=["ds"],
    columns={
        **_counts(
            desired=(
                "status.desiredNumberScheduled",
                "Desired Number of Nodes Scheduled",
                "DESIRED",
            ),
            current=(
                "status.currentNumberScheduled",
                "Current Number of Nodes Scheduled",
                "CURRENT",
            ),
            ready=("status.numberReady", None, "READY"),
            updated=(
                "status.updatedNumberScheduled",
                "Number of Nodes Scheduled with Up-to-date Pods",
                "UPTODATE",
            ),
            available=(
                "status.numberAvailable",
                "Number of Nodes Scheduled with Available Pods",
                "AVAILABLE",
            ),
        ),
        "strategy": Column(TEXT, "`RollingUpdate` or `OnDelete`", "spec.updateStrategy.type"),
        "max_unavailable": Column(
            TEXT, "A number or a percentage", "spec.updateStrategy.rollingUpdate.maxUnavailable"
        ),
        **TEMPLATE_COLUMNS,
    },
    details=TEMPLATE_DETAILS,
    refs=pod_specs.SPEC_REFS,
    get=GetTable(["NAME DESIRED CURRENT READY UPTODATE AVAILABLE NODESELECTOR"], _COUNTS),
    describe=["Desired Number of Nodes Scheduled"],
    shapes=["metadata status.desiredNumberScheduled"],
)
