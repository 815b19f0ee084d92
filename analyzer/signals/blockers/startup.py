"""Pods whose sandbox or containers cannot be created."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.kinds import CONTAINER_SPECS, PROBES, VOLUMES
from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.pod_state import (
    POD_IN_KUBELET_LOG,
    containers,
    current_event,
    is_active,
    last_run,
    message_of,
    seconds_not_ready,
)
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import KubeObject, LoggedEvent

# The reasons that the kubelet gives for a container that waits, or that never ran.
_PULL_REASONS = (
    "ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError"
    "|RegistryUnavailable|SignatureValidationFailed"
)
_CONFIG_REASONS = (
    "CreateContainerConfigError|CreateContainerError|RunContainerError|StartError"
    "|ContainerCannotRun|P(?:reCreate|reStart|ostStart)HookError"
)
_REASON = re.compile(rf"\b(?:{_PULL_REASONS}|{_CONFIG_REASONS})\b")
_ABOUT_PULL = re.compile(
    rf"{_PULL_REASONS}|(?:to pull|pulling|inspect|default) image|can't be pulled|pull policy"
)
_OUT_OF_MEMORY = re.compile("OOM-killed|memory limit too low|cannot allocate memory")
_FAILURE_EVENTS = ("Failed", "InspectFailed", "ErrImageNeverPull", "FailedPostStartHook")
_SANDBOX_EVENTS = ("FailedCreatePodSandBox", "NetworkNotReady")
_AFTER_SANDBOX = ("Pulling", "Pulled", "Created", "Started")
_CREATING = re.compile(r"Pending|ContainerCreating|PodInitializing|Init:\d+/\d+")
_NAMED_CONTAINER = re.compile(r'(?:StartContainer\\?" for|^container) \\?"([\w-]+)')

_NOT_FOUND = re.compile(r'\b(?P<kind>secret|configmap)s? "(?P<name>[\w.-]+)" not found')
_NO_KEY = re.compile(
    r"find key (?P<key>\S+) in (?P<kind>Secret|ConfigMap) [\w-]+/(?P<name>[\w.-]+)"
)
_NO_KEY_IN_VOLUME = re.compile(r"references non-existent (secret|config) key(?:: ([\w.-]+))?")

_NETWORK_POD = re.compile(
    r"(?:rke2-)?(?:calico-node|canal|cilium|anetd|(?:kube-)?flannel|weave-net|aws-node|azure-cns"
    r"|ovnkube-node|ovs(?:-node)?|sdn|(?:kube-)?multus|kindnet|antrea-agent|kube-router|kube-ovn-cni)"
    r"(?:-ds)?(?:-amd64|-arm64)?-\w{5}"
)
ABOUT_NETWORK = re.compile("(?i)network (?:for|sandbox|is not ready)|network ?plugin|cni|multus")
"""Matches the errors of a sandbox that come from its network."""

_CONTAINER_FAILED = Message(
    "container-not-started",
    ('"StartContainer" for', r"\"StartContainer\" for"),
    where=rf"with (?:{_PULL_REASONS}|{_CONFIG_REASONS})",
    fields={"message": r'(failed to \\?"StartContainer.*?)(?:" pod="|$)', **POD_IN_KUBELET_LOG},
)
_NO_LOG_YET = Message(
    "container-waiting-to-start",
    (" is waiting to start: ",),
    where=rf"to start: (?:trying and failing|image can't|{_PULL_REASONS}|{_CONFIG_REASONS})",
    fields={"message": r'(container \\?".*)', "object_name": r'in pod \\?"([\w.-]+)'},
)
_SANDBOX_FAILED = Message(
    "sandbox-not-created",
    ("with CreatePodSandboxError: ", "network is not ready: "),
    where="Error syncing pod",
    fields={
        "message": r'(?:CreatePodSandboxError: \\?"|err="|skipping: (?:\[)?)'
        r'((?:Failed to create sandbox|CreatePodSandbox for|network is not).*?)(?:" pod="|$)',
        **POD_IN_KUBELET_LOG,
    },
)
_SOURCE_NOT_MOUNTED = Message(
    "config-not-mounted",
    ("MountVolume.SetUp failed for volume",),
    where=r"\(UID: [^)]+\) : (?:(?:secret|configmap)s? \S+ not found|.*references non-existent)",
    fields={
        "message": r"Error: .?(MountVolume.SetUp failed.*)",
        "object_name": r'\) pod \\?"([\w.-]+)\\?" \(UID',
    },
)


@dataclass(frozen=True)
class StartFailure:
    """A container whose image cannot be pulled, or that cannot be created or started."""

    is_pull: bool
    reason: str | None
    """The kubelet's word for it, such as `ImagePullBackOff`."""
    container: str | None
    reports: Sequence[Row]
    """The container's states and the events that have a message about it, the newest first."""
    row: Row
    """The container, the pod or the event that shows the failure."""


@dataclass(frozen=True)
class MissingConfig:
    """A Secret or ConfigMap that a pod needs, and that does not exist or lacks a key."""

    source: KubeObject
    key: str | None
    report: Row | None
    """The message that says so; None if the source is only missing from a list."""

    @property
    def state(self) -> str:
        return f"has no key {self.key}" if self.key else "does not exist"


def start_failure(pod: KubeObject) -> StartFailure | None:
    """Return the first container that the kubelet cannot pull, create or start."""
    for container in containers(pod):
        states = [container]
        if container["reason"] == "CrashLoopBackOff":
            states = list(filter(None, [last_run(pod, container["name"])]))
        if states and _REASON.fullmatch(reason := states[0]["reason"] or ""):
            return _failure(pod, reason, container["name"], states[0])
    if containers(pod):
        return None
    if pod.row:
        status = _REASON.search(pod["status"] or "")
        return status and _failure(pod, status[0], None, pod.row)
    event = current_event(pod, *_FAILURE_EVENTS, ended_by=("Started",))
    return _failure(pod, None, None, event) if event else None


def _failure(
    pod: KubeObject, reason: str | None, container: str | None, row: Row
) -> StartFailure | None:
    is_pull = bool(_ABOUT_PULL.search(reason or row["message"]))
    reports = [row] if container and row["message"] else []
    for event in pod.events:
        message = event["message"]
        if event["reason"] in _FAILURE_EVENTS and is_pull == bool(_ABOUT_PULL.search(message)):
            named = _NAMED_CONTAINER.search(message)
            about = event["container"] or (named and named[1])
            container = container or about
            if about in (None, container):
                reports.append(event)
    if any(_OUT_OF_MEMORY.search(each["message"]) for each in reports[:1]) and not is_pull:
        return None  # The limit is too low for the runtime itself; `crashes` reports that.
    return StartFailure(is_pull, reason, container, reports, row)


def missing_config(pod: KubeObject) -> MissingConfig | None:
    """Return the Secret or ConfigMap that a container's environment or a volume waits for."""
    if failure := start_failure(pod):
        if failure.is_pull or failure.reason not in (None, "CreateContainerConfigError"):
            return None
        reports, needed = failure.reports, pod.refers_to("environment")
    elif not pod.row or _is_creating(pod):
        failed = current_event(pod, "FailedMount", ended_by=(*_AFTER_SANDBOX, *_SANDBOX_EVENTS))
        reports = [each for each in pod.events if failed and each["reason"] == "FailedMount"]
        needed = [each for each in _mounted(pod) if each.presence == "absent"]
    else:
        return None
    named = filter(None, (_named_config(pod, report) for report in reports))
    # The kubelet tries again only after a while, so its last error may name what now exists.
    if found := next((x for x in named if x.key or x.source.presence != "present"), None):
        return found
    unlisted = [each for each in needed if each.presence.endswith("absent")]
    return MissingConfig(unlisted[0], None, None) if unlisted and not reports else None


def _named_config(pod: KubeObject, report: Row) -> MissingConfig | None:
    message = message_of(report)
    if found := _NO_KEY.search(message) or _NOT_FOUND.search(message):
        if "MountVolume" in message and not message.rstrip('"]').endswith(f": {found[0]}"):
            return None  # A storage driver's own Secret, which may be in any namespace.
        kind = "Secret" if found["kind"].lower() == "secret" else "ConfigMap"
        source = pod.snapshot.get(kind, pod.namespace, found["name"])
        return MissingConfig(source, found.groupdict().get("key"), report)
    if found := _NO_KEY_IN_VOLUME.search(message):
        volumes = (x for x in pod.rows(VOLUMES) if f'volume "{x["volume"]}"' in message)
        name = next((each["secret"] or each["config_map"] for each in volumes), None)
        kind = "Secret" if found[1] == "secret" else "ConfigMap"
        return MissingConfig(pod.snapshot.get(kind, pod.namespace, name), found[2] or "?", report)
    return None


def _mounted(pod: KubeObject) -> list[KubeObject]:
    required = {x["secret"] or x["config_map"] for x in pod.rows(VOLUMES) if not x["optional"]}
    return [each for each in pod.refers_to("mounts") if each.name in required]


def network_pods(node: KubeObject) -> list[KubeObject]:
    """Return the pods of well-known network plugins on a node."""
    return [x for x in node.referred_by("node", "Pod") if _NETWORK_POD.fullmatch(x.name or "")]


def _is_creating(pod: KubeObject) -> bool:
    """Return True if a pod is on a node, and none of its containers runs or has failed."""
    if present := containers(pod):
        # After a reboot, the containers that ran before it have ended for an unknown reason.
        waits = ("ContainerCreating", "PodInitializing", "Unknown")
        pending = [each for each in present if each["reason"] != "Completed"]
        return bool(pending) and all(each["reason"] in waits for each in pending)
    phase = pod["phase"] or ""
    return bool(_CREATING.fullmatch(phase) and (phase != "Pending" or pod["node"]))


def _has_sandbox(pod: KubeObject) -> bool:
    if condition := pod.condition("PodReadyToStartContainers"):
        return bool(condition["status"] == "True")
    return bool(pod["address"] and not pod["host_network"] and not pod["restarts"])


def _lacks_config(pod: KubeObject) -> Wait | None:
    if not is_active(pod) or not (missing := missing_config(pod)):
        return None
    return Wait(
        f"waits for a {missing.source.kind}",
        on={missing.source: missing.state},
        rule="container-config",
        seconds=seconds_not_ready(pod),
        row=missing.report,
    )


def _cannot_start(pod: KubeObject) -> Wait | None:
    if not is_active(pod) or not (failure := start_failure(pod)):
        return None
    state = "cannot pull its image" if failure.is_pull else "cannot start a container"
    rule = "image-pull" if failure.is_pull else "container-config"
    return Wait(state, rule=rule, seconds=seconds_not_ready(pod), row=failure.row)


def _lacks_sandbox(pod: KubeObject) -> Wait | None:
    event = current_event(pod, *_SANDBOX_EVENTS, ended_by=_AFTER_SANDBOX)
    if not event or not is_active(pod) or (pod.row and not _is_creating(pod)) or _has_sandbox(pod):
        return None
    if _OUT_OF_MEMORY.search(event["message"]) and "OOM" in event["message"]:
        return None
    nodes = pod.refers_to("node") if ABOUT_NETWORK.search(event["message"]) else ()
    plugins = [each for node in nodes for each in network_pods(node) if each is not pod]
    return Wait(
        "has no sandbox",
        on=dict.fromkeys(plugins),
        rule="sandbox-failed",
        seconds=seconds_not_ready(pod),
        row=event,
    )


def running_init_container(pod: KubeObject) -> Row | None:
    """Return the init container that the others wait for, unless it is a sidecar."""
    sidecars = {each["container"] for each in pod.rows(CONTAINER_SPECS) if each["sidecar"]}
    sidecars |= {each["container"] for each in pod.rows(PROBES)}  # Only sidecars may have probes.
    running = (x for x in containers(pod) if x["init"] and x["state"] == "running")
    return next((x for x in running if not x["ready"] and x["name"] not in sidecars), None)


def _is_still_starting(pod: KubeObject) -> Wait | None:
    """Find a pod that has not started although nothing says that a step has failed."""
    if not pod.row or not is_active(pod):
        return None
    seconds, init = seconds_not_ready(pod), running_init_container(pod)
    if init and not init["restarts"]:
        state = f"waits for its init container {init['name']}"
        ran = pod.seconds_since(init["started"])
        return Wait(
            state,
            rule="container-config",
            seconds=min(filter(None, (ran, seconds)), default=None),
            row=init,
        )
    if not _is_creating(pod) or pod["restarts"]:
        return None
    if pulling := pod.event("Pulling", ended_by=("Pulled", "Created", "Started")):
        return Wait("is pulling its image", rule="image-pull", seconds=pulling["ago"], row=pulling)
    if (pod["phase"] or "").startswith("Init:") and (pod["address"] or pod.event("Started")):
        return Wait("waits for an init container", rule="container-config", seconds=seconds)
    return Wait("has not started", rule="sandbox-failed", seconds=seconds)


CHECKS = (
    WaitCheck(
        ("Pod",), _lacks_config, logged=[LoggedEvent(_SOURCE_NOT_MOUNTED, "Pod", "FailedMount")]
    ),
    WaitCheck(
        ("Pod",),
        _cannot_start,
        logged=[LoggedEvent(each, "Pod", "Failed") for each in (_CONTAINER_FAILED, _NO_LOG_YET)],
    ),
    WaitCheck(
        ("Pod",),
        _lacks_sandbox,
        logged=[LoggedEvent(_SANDBOX_FAILED, "Pod", "FailedCreatePodSandBox")],
    ),
    WaitCheck(("Pod",), _is_still_starting),
)
