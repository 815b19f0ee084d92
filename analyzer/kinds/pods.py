"""Pods."""

from dataclasses import replace
from typing import Any

from analyzer.kinds import container_states, pod_scheduling, pod_specs, probes
from analyzer.kinds.columns import AFTER_SLASH, BEFORE_SLASH, NOT_SHOWN, Column, matching
from analyzer.kinds.declaration import GetTable, Kind, Ref
from analyzer.kinds.forms import Description
from analyzer.kinds.metadata import METADATA
from analyzer.kinds.patterns import ADDRESS, AGE, DIGITS, FRACTION
from analyzer.kinds.values import get_maps, parse_age
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, TIME


def _described_container_count(description: Description) -> Any:
    return len(description["Containers"].children) if description.is_whole else NOT_SHOWN


def _described_gates(description: Description) -> list[str]:
    rows = description["Readiness Gates"].more  # A table of `Type` and `Status`.
    return [row.split()[0] for row in rows[1:] if row.strip()]


def _last_restart(cell: str) -> Any:
    age = parse_age(matching(r"\((\w+) ago\)")(cell))
    return age.seconds if age else NOT_SHOWN


PODS = Kind(
    "Pod",
    "Pods: one row for each state and form in which a pod was seen.",
    short=["po"],
    columns={
        "node": Column(
            TEXT, "Its node", "spec.nodeName", describe=("Node", matching("^([^/]+)")), get="NODE"
        ),
        "address": Column(TEXT, "Its IP address", "status.podIP", describe="IP", get="IP"),
        "phase": replace(METADATA["phase"], get="STATUS"),
        "status": Column(TEXT, "The STATUS cell of a table, such as `Init:0/1`", get="STATUS"),
        "reason": Column(TEXT, "Such as `Evicted`", "status.reason", describe="Reason?"),
        "message": Column(TEXT, "The message of `reason`", "status.message", describe="Message?"),
        "started": Column(
            TIME, "When the kubelet took it", "status.startTime", describe="Start Time?"
        ),
        "restarts": Column(
            INTEGER,
            "Restarts of all its containers",
            container_states.restarts,
            describe=container_states.described_restarts,
            get=("RESTARTS", matching(r"^(\d+)")),
        ),
        "restart_age_seconds": Column(
            INTEGER,
            "Time since the last restart, as a table printed it",
            get=("RESTARTS", _last_restart),
        ),
        "container_count": Column(
            INTEGER,
            "Its containers, without init containers; a table counts sidecars too",
            ("spec.containers", lambda listed: len(get_maps(listed))),
            describe=_described_container_count,
            get=("READY", AFTER_SLASH),
        ),
        "ready_count": Column(
            INTEGER,
            "Those that are ready",
            container_states.ready_count,
            describe=container_states.described_ready_count,
            get=("READY", BEFORE_SLASH),
        ),
        "requests": Column(
            TEXTS,
            "What the scheduler reserves for it, in cores, bytes or items, such as `cpu=0.25`",
            ("spec", pod_scheduling.requests),
            describe=pod_scheduling.described_requests,
        ),
        **pod_specs.spec_columns("spec", ""),
        "scheduling_gates": Column(TEXTS, "Scheduling gates", "spec.schedulingGates[].name"),
        "readiness_gates": Column(
            TEXTS,
            "Conditions that must be true too",
            "spec.readinessGates[].conditionType",
            describe=_described_gates,
        ),
        "nominated_node": Column(
            TEXT,
            "The node on which others are being preempted for it",
            "status.nominatedNodeName",
            describe="NominatedNodeName?",
            get="NOMINATEDNODE",
        ),
        "priority": Column(INTEGER, "Priority", "spec.priority", describe="Priority"),
        "host_network": Column(
            FLAG, "Whether it uses its node's network", "spec.hostNetwork", empty=False
        ),
        "restart_policy": Column(TEXT, "`Always`, `OnFailure` or `Never`", "spec.restartPolicy"),
        "pull_secrets": Column(TEXTS, "Image pull secrets", "spec.imagePullSecrets[].name"),
        "grace_seconds": Column(
            INTEGER,
            "The grace period of its deletion",
            "metadata.deletionGracePeriodSeconds",
            describe=("Termination Grace Period?", matching(r"(\d+)s")),
        ),
        "owners": replace(METADATA["owners"], describe="Controlled By?"),
    },
    details=[
        container_states.RUNS,
        *pod_specs.spec_details("spec", None),
        probes.DETAILS,
        *pod_scheduling.DETAILS,
    ],
    refs=[
        Ref("node", "Node", "node"),
        Ref("pull-secret", "Secret", "pull_secrets"),
        *pod_specs.SPEC_REFS,
    ],
    get=GetTable(
        ["NAME READY STATUS RESTARTS"],
        {
            "READY": FRACTION,
            "STATUS": r"[A-Z]\S*",
            "RESTARTS": rf"{DIGITS}(?: \({AGE} ago\))?",
            "IP": ADDRESS,
        },
        headerless=[
            (f"{scope}NAME READY STATUS RESTARTS AGE{wide}", {})
            for scope in ("", "NAMESPACE ")
            for wide in ("", " IP NODE NOMINATEDNODE READINESSGATES")
        ],
    ),
    describe=["Containers, Node", "Containers, Status", "Node, Status", "QoS Class"],
    shapes=[
        "metadata spec.containers",
        "metadata status.containerStatuses",
        "metadata status.qosClass",
    ],
    conditions="PodScheduled|ContainersReady|PodReadyToStartContainers|DisruptionTarget",
    usable_if_truncated=True,
)
