"""Pods whose sandbox or containers cannot be created."""

import re

from analyzer.kinds import CONTAINER_SPECS, PROBES
from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.dependencies import named_services
from analyzer.signals.blockers.missing_config import missing_config
from analyzer.signals.blockers.pod_state import (
    AFTER_SANDBOX,
    POD_IN_KUBELET_LOG,
    RESET_SECONDS,
    SANDBOX_FAILURES,
    containers,
    current_event,
    is_creating,
    seconds_not_ready,
)
from analyzer.signals.blockers.start_failures import LOGGED_FAILURES, start_failure
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.exit_reasons import exit_reason
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import KubeObject, LoggedEvent

_NETWORK_POD = re.compile(
    r"(?:rke2-)?(?:calico-node|canal|cilium|anetd|(?:kube-)?flannel|weave-net|aws-node|azure-cns"
    r"|ovnkube-node|ovs(?:-node)?|sdn|(?:kube-)?multus|kindnet|antrea-agent|kube-router|kube-ovn-cni)"
    r"(?:-ds)?(?:-amd64|-arm64)?-\w{5}"
)
ABOUT_NETWORK = r"(?i)network (?:for|sandbox|is not ready)|network ?plugin|\bcni\b|multus"
"""Matches the errors of a sandbox that come from its network."""

NOT_TAKEN = "has not been taken by its kubelet"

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


def network_pods(node: KubeObject) -> list[KubeObject]:
    """Return the pods of well-known network plugins on a node."""
    return [x for x in node.referred_by("node", "Pod") if _NETWORK_POD.fullmatch(x.name or "")]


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
    event = current_event(pod, *SANDBOX_FAILURES, ended_by=AFTER_SANDBOX)
    if not event or not is_active(pod) or _has_sandbox(pod) or (pod.row and not is_creating(pod)):
        return None
    nodes = pod.refers_to("node") if re.search(ABOUT_NETWORK, event["message"]) else ()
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
    running = [x for x in containers(pod) if x["init"] and x["state"] == "running"]
    if not running:
        return None
    sidecars = {each["container"] for each in pod.rows(CONTAINER_SPECS) if each["sidecar"]}
    sidecars |= {each["container"] for each in pod.rows(PROBES)}  # Only sidecars may have probes.
    return next((x for x in running if not x["ready"] and x["name"] not in sidecars), None)


def _is_still_starting(pod: KubeObject) -> Wait | None:
    """Find a pod that has not started although nothing says that a step has failed."""
    if not pod.row or not is_active(pod):
        return None
    if init := running_init_container(pod):
        return _waits_for_init(pod, init)
    if not is_creating(pod) or pod["restarts"]:
        return None
    seconds = seconds_not_ready(pod)
    if pulling := pod.event("Pulling", ended_by=("Pulled", "Created", "Started")):
        return Wait("is pulling its image", rule="image-pull", seconds=pulling["ago"], row=pulling)
    if (pod["phase"] or "").startswith("Init:") and (pod["address"] or pod.event("Started")):
        return Wait("waits for an init container", rule="container-config", seconds=seconds)
    # A kubelet reports the state of each container as soon as it takes a pod.
    if not containers(pod) and (pod["status"] == "Pending" or pod["form"] == "object"):
        return Wait(NOT_TAKEN, rule="sandbox-failed", seconds=seconds)
    return Wait("has not started", rule="sandbox-failed", seconds=seconds)


def _waits_for_init(pod: KubeObject, init: Row) -> Wait | None:
    ran = pod.seconds_since(init["started"])
    if init["restarts"] and (ran or 0) < RESET_SECONDS:
        return None  # It may be about to fail again.
    waited = seconds_not_ready(pod)
    seconds = min(ran, waited) if ran and waited else waited
    state = f"waits for its init container {init['name'] or ''}".strip()
    logged = exit_reason(pod, init["name"], previous=False)
    on = dict.fromkeys(named_services(pod, logged.words) if logged else ())
    return Wait(state, on=on, rule="container-config", seconds=seconds, row=init)


CHECKS = (
    WaitCheck(("Pod",), _lacks_config),
    WaitCheck(("Pod",), _cannot_start, logged=LOGGED_FAILURES),
    WaitCheck(
        ("Pod",), _lacks_sandbox, logged=[LoggedEvent(_SANDBOX_FAILED, "Pod", SANDBOX_FAILURES[0])]
    ),
    WaitCheck(("Pod",), _is_still_starting),
)
