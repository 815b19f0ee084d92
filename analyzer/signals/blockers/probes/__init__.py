"""Containers that a probe restarts, and running pods that are not ready."""

from analyzer.schema.logs import Message
from analyzer.signals.blockers.dependencies import needed_services
from analyzer.signals.blockers.pod_state import (
    POD_IN_KUBELET_LOG,
    RESET_SECONDS,
    seconds_not_ready,
    seconds_running,
)
from analyzer.signals.blockers.probes.failure import ProbeFailure
from analyzer.signals.blockers.probes.kills import killing_probe
from analyzer.signals.blockers.probes.unready import unready_probe
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.exit_reasons import exit_reason
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import KubeObject, LoggedEvent
from analyzer.signals.snapshot.events import hides_repeats

__all__ = ["CHECKS", "ProbeFailure", "closed_gates", "killing_probe", "probe_failure"]

_PROBE_FAILED = Message(
    "probe-failed",
    ('"Probe failed" probeType=', '" failed (failure): '),
    fields={"message": r"(?s)((?:probeType=|\w+ probe for ).*)", **POD_IN_KUBELET_LOG},
)
_PROBE_KILLED = Message(
    "probe-killed",
    (" probe, will be restarted",),
    where='containerMessage="',
    fields={"message": r'containerMessage="([^"]+)', **POD_IN_KUBELET_LOG},
)
_LOGGED = [
    LoggedEvent(_PROBE_FAILED, "Pod", "Unhealthy"),
    LoggedEvent(_PROBE_KILLED, "Pod", "Killing"),
]


def probe_failure(pod: KubeObject) -> ProbeFailure | None:
    """Return the probe that restarts a container of the pod, or else one that keeps it unready."""
    return killing_probe(pod) or unready_probe(pod)


def _fails_probe(pod: KubeObject) -> Wait | None:
    if not (failure := probe_failure(pod)):
        return None
    row = failure.kill or failure.event
    if failure.restarts_container:
        state = f"is restarted by its {failure.probe} probe"
        seconds = max((x["first_ago"] or 0 for x in (row, failure.event) if x), default=0) or None
    else:
        state = f"fails its {failure.probe} probe" if row else "runs but is not ready"
        seconds = _seconds_failing(pod, failure)
    on = dict.fromkeys(_unreached_services(pod, failure))
    return Wait(state, on=on, rule="probe-failing", seconds=seconds, row=row)


def _unreached_services(pod: KubeObject, failure: ProbeFailure) -> list[KubeObject]:
    """Return the services that the container's last error says it cannot connect to."""
    logged = exit_reason(pod, failure.container, previous=failure.restarts_container)
    return needed_services(pod, logged) if logged else []


def _seconds_failing(pod: KubeObject, failure: ProbeFailure) -> float | None:
    """Return how long the present run of a container has not been ready."""
    seconds, event = seconds_not_ready(pod), failure.event
    # Without the time of its condition, a pod may have been ready until the probe began to fail.
    if event and event["first_ago"] and not (pod.condition("Ready") or {}).get("time"):
        began = seconds if pod.row and hides_repeats(event) else event["first_ago"]
        seconds = began if event["ago"] <= RESET_SECONDS else None
    up = seconds_running(pod, failure.container) if pod["restarts"] else None
    return seconds if seconds is None or up is None else min(seconds, up)


def closed_gates(pod: KubeObject) -> list[str]:
    """Return the readiness gates whose conditions are not true."""
    return [each for each in pod["readiness_gates"] or () if not pod.condition(each, "True")]


def _waits_at_gate(pod: KubeObject) -> Wait | None:
    gates = closed_gates(pod)
    if not gates or not is_active(pod) or not pod.condition("ContainersReady", "True"):
        return None
    state = f"waits for its readiness gate {gates[0]}"
    row = pod.condition(gates[0])
    return Wait(state, rule="probe-failing", seconds=seconds_not_ready(pod), row=row)


CHECKS = (
    WaitCheck(("Pod",), _fails_probe, logged=_LOGGED),
    WaitCheck(("Pod",), _waits_at_gate),
)
