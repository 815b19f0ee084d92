"""Pods, with their containers' states, probes and placement rules."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from analyzer.kinds import pod_specs, selectors
from analyzer.kinds.columns import NOT_SHOWN, Column, matching
from analyzer.kinds.declaration import Details, DetailsTable, GetTable, Kind, Ref
from analyzer.kinds.forms import Description
from analyzer.kinds.metadata import METADATA
from analyzer.kinds.patterns import ADDRESS, AGE, DIGITS, FRACTION
from analyzer.kinds.pod_specs import CONTAINER, REQUIRED, containers_of, described_containers
from analyzer.kinds.values import (
    Fields,
    as_map,
    flag,
    get_map,
    get_maps,
    integer,
    parse_age,
    parse_time,
    quantity,
    text,
    texts,
)
from analyzer.schema.objects import CONTAINERS
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, TIME, Row

PROBES = DetailsTable(
    "probes",
    "The liveness, readiness and startup probes of pods.",
    {
        **CONTAINER,
        "probe": (TEXT, "`liveness`, `readiness` or `startup`"),
        "action": (TEXT, "`http`, `https`, `tcp`, `grpc` or `exec`"),
        "port": (TEXT, "A port's number or name"),
        "url_path": (TEXT, "The path of an HTTP probe, without its query"),
        "delay_seconds": (INTEGER, "Initial delay"),
        "timeout_seconds": (INTEGER, "Timeout"),
        "period_seconds": (INTEGER, "Period"),
        "failures": (INTEGER, "Failure threshold"),
    },
)
POD_AFFINITIES = DetailsTable(
    "pod_affinities",
    "The required pod affinity and anti-affinity terms of pods.",
    {
        "anti": (FLAG, "True for anti-affinity"),
        "topology_key": (TEXT, "The node label that says what is near"),
        "selector": (TEXTS, "Which pods count"),
        "namespaces": (TEXTS, "Their namespaces; empty for the pod's own, null for a selector"),
    },
)
TOPOLOGY_SPREADS = DetailsTable(
    "topology_spreads",
    "The topology spread constraints of pods.",
    {
        "topology_key": (TEXT, "The node label to spread over"),
        "max_skew": (INTEGER, "The largest difference allowed"),
        "required": (FLAG, "True for `DoNotSchedule`"),
        "selector": (TEXTS, "Which pods count"),
    },
)

_PROBES = ("liveness", "readiness", "startup")
_PROBE_ACTIONS = {"httpGet": "http", "tcpSocket": "tcp", "grpc": "grpc", "exec": "exec"}
_PROBE_NUMBERS = {  # The column's field, its word in `describe`, and its default.
    "delay_seconds": ("initialDelaySeconds", "delay", 0),
    "timeout_seconds": ("timeoutSeconds", "timeout", 1),
    "period_seconds": ("periodSeconds", "period", 10),
    "failures": ("failureThreshold", "#failure", 3),
}
_DESCRIBED_PROBE = re.compile(
    r"(?:http-get (?P<scheme>https?)://|(?P<action>tcp|grpc)(?:-socket)? )"
    r"[^\s/]*:(?P<port>[\w-]+)(?P<path>/(?:(?!%3F)[^\s?])*)?|exec "
)
_DESCRIBED_SPREAD = re.compile(
    r"(\S+):(\w+) when max skew (\d{1,9}) is exceeded(?: for selector (.+))?"
)
_RUNS = ("running", "waiting", "terminated")


def _statuses(fields: Fields) -> list[tuple[bool, Fields]]:
    status = get_map(fields, "status")
    keys = ("initContainerStatuses", "containerStatuses")
    return [(key == keys[0], each) for key in keys for each in get_maps(status.get(key))]


def _described_statuses(description: Description) -> list[tuple[bool, Fields]]:
    """Return the containers' statuses as a manifest has them."""

    def run(state: Any) -> Fields:
        keys = {"exitCode": "Exit Code", "startedAt": "Started", "finishedAt": "Finished"}
        keys |= {"reason": "Reason", "message": "Message"}
        return {state.value.lower(): {field: state[key].value for field, key in keys.items()}}

    return [
        (
            is_init,
            {
                "name": name,
                "ready": container["Ready"].value,
                "restartCount": container["Restart Count"].value,
                "state": run(container["State"]),
                "lastState": run(container["Last State"]),
            },
        )
        for is_init, name, container in described_containers(description)
    ]


def _runs(statuses: Iterable[tuple[bool, Fields]], pod: Row) -> Iterator[Row]:
    for is_init, container in statuses:
        for key in ("state", "lastState", "lastTerminationState"):
            for state, run in get_map(container, key).items():
                if state in _RUNS and isinstance(run, dict):
                    yield {
                        "pod": pod["name"],
                        "node": pod["node"],
                        "name": text(container.get("name")),
                        "init": is_init,
                        "ready": flag(container.get("ready")),
                        "restarts": integer(container.get("restartCount")),
                        "previous": key != "state",
                        "state": state,
                        "reason": text(run.get("reason")),
                        "message": text(run.get("message")),
                        "exit_code": integer(run.get("exitCode")),
                        "started": parse_time(run.get("startedAt")),
                        "finished": parse_time(run.get("finishedAt")),
                    }


def _restarts(statuses: Iterable[tuple[bool, Fields]]) -> int:
    return sum(integer(each.get("restartCount")) or 0 for _, each in statuses)


def _ready_count(statuses: Iterable[tuple[bool, Fields]]) -> int:
    return sum(bool(flag(each.get("ready"))) for is_init, each in statuses if not is_init)


def _total_requests(containers: Iterable[tuple[bool, Any]], overhead: Any = None) -> list[str]:
    """Return what the scheduler reserves: the sum of all that run together, or else the peak.

    Each container is given as whether it ends before the next starts, and its requests.
    """
    running: dict[str, float] = {}
    peak: dict[str, float] = {}
    for ends, requests in containers:
        for name, amount in as_map(texts(requests)).items():
            needed = running.get(name, 0) + (quantity(amount) or 0)
            peak[name] = max(peak.get(name, 0), needed)
            if not ends:
                running[name] = needed
    for name, amount in as_map(texts(overhead)).items():
        peak[name] = peak.get(name, 0) + (quantity(amount) or 0)
    return [f"{name}={round(amount, 3):.15g}" for name, amount in sorted(peak.items())]


def _requests(spec: Any) -> list[str]:
    containers = (
        (is_init and each.get("restartPolicy") != "Always", get_map(each, "resources", "requests"))
        for is_init, each in containers_of(get_map(spec))
    )
    return _total_requests(containers, get_map(spec, "overhead"))


def _described_requests(description: Description) -> Any:
    containers = described_containers(description)
    requests = _total_requests((is_init, each["Requests"].items) for is_init, _, each in containers)
    return _if_whole(description, requests)


def _if_whole(description: Description, value: Any) -> Any:
    """Return a sum over the containers, unless some may have been cut out of the paste."""
    return value if description.is_whole else NOT_SHOWN


def _probes(fields: Fields, _: Row) -> Iterator[Row]:
    for _init, container in containers_of(get_map(fields, "spec")):
        for name in _PROBES:
            if not (probe := get_map(container, f"{name}Probe")):
                continue
            key = next((key for key in _PROBE_ACTIONS if key in probe), "")
            handler = get_map(probe, key)
            yield {
                "container": text(container.get("name")),
                "probe": name,
                "action": "https" if handler.get("scheme") == "HTTPS" else _PROBE_ACTIONS.get(key),
                "port": text(handler.get("port")),
                "url_path": (text(handler.get("path")) or "").partition("?")[0] or None,
                **{
                    column: integer(probe.get(field)) or default
                    for column, (field, _word, default) in _PROBE_NUMBERS.items()
                },
            }


def _described_probes(description: Description, _: Row) -> Iterator[Row]:
    for _init, container_name, container in described_containers(description):
        for name in _PROBES:
            line = container[name.capitalize()].value
            if found := _DESCRIBED_PROBE.match(line):
                numbers = dict(re.findall(r"(#?\w+)=(\d{1,9})", line))
                yield {
                    "container": container_name,
                    "probe": name,
                    "action": found["scheme"] or found["action"] or "exec",
                    "port": found["port"],
                    "url_path": found["path"],
                    **{key: integer(numbers.get(each[1])) for key, each in _PROBE_NUMBERS.items()},
                }


def _affinities(fields: Fields, _: Row) -> Iterator[Row]:
    for key in ("podAffinity", "podAntiAffinity"):
        for term in get_maps(get_map(fields, "spec", "affinity", key).get(REQUIRED)):
            yield {
                "anti": key == "podAntiAffinity",
                "topology_key": text(term.get("topologyKey")),
                "selector": selectors.label_selector(term.get("labelSelector")),
                "namespaces": None
                if "namespaceSelector" in term
                else texts(term.get("namespaces")),
            }


def _spreads(fields: Fields, _: Row) -> Iterator[Row]:
    for spread in get_maps(get_map(fields, "spec").get("topologySpreadConstraints")):
        yield {
            "topology_key": text(spread.get("topologyKey")),
            "max_skew": integer(spread.get("maxSkew")),
            "required": spread.get("whenUnsatisfiable") == "DoNotSchedule",
            "selector": selectors.label_selector(spread.get("labelSelector")),
        }


def _described_gates(description: Description) -> list[str]:
    rows = description["Readiness Gates"].more  # A table of `Type` and `Status`.
    return [row.split()[0] for row in rows[1:] if row.strip()]


def _described_spreads(description: Description, _: Row) -> Iterator[Row]:
    for line in description["Topology Spread Constraints"].items:
        if found := _DESCRIBED_SPREAD.fullmatch(line):
            yield {
                "topology_key": found[1],
                "max_skew": int(found[3]),
                "required": found[2] == "DoNotSchedule",
                "selector": found[4] and selectors.requirements(found[4]),
            }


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
            lambda fields: _restarts(_statuses(fields)),
            describe=lambda each: (
                _restarts(_described_statuses(each)) if "Containers" in each else NOT_SHOWN
            ),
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
            describe=lambda each: _if_whole(each, len(each["Containers"].children)),
            get=("READY", matching(r"/(\d+)")),
        ),
        "ready_count": Column(
            INTEGER,
            "Those that are ready",
            lambda fields: _ready_count(_statuses(fields)),
            describe=lambda each: _if_whole(each, _ready_count(_described_statuses(each))),
            get=("READY", matching(r"(\d+)/")),
        ),
        "requests": Column(
            TEXTS,
            "What the scheduler reserves for it, in cores, bytes or items, such as `cpu=0.25`",
            ("spec", _requests),
            describe=_described_requests,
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
        Details(
            CONTAINERS,
            lambda fields, pod: _runs(_statuses(fields), pod),
            describe=lambda description, pod: _runs(_described_statuses(description), pod),
        ),
        *pod_specs.spec_details("spec", None),
        Details(PROBES, _probes, describe=_described_probes),
        Details(POD_AFFINITIES, _affinities),
        Details(TOPOLOGY_SPREADS, _spreads, describe=_described_spreads),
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
    describe=["Containers, Node", "Containers, Status", "QoS Class"],
    shapes=[
        "metadata spec.containers",
        "metadata status.containerStatuses",
        "metadata status.qosClass",
    ],
    conditions="PodScheduled|ContainersReady|PodReadyToStartContainers|DisruptionTarget",
    usable_if_truncated=True,
)
