"""Containers that a probe restarts, and running pods that are not ready."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from analyzer.kinds import CONTAINER_PORTS, PROBES
from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.blockers.dependencies import needed_services
from analyzer.signals.blockers.pod_state import (
    POD_IN_KUBELET_LOG,
    RESET_SECONDS,
    container_state,
    containers,
    current_event,
    is_active,
    last_run,
    run_seconds,
    seconds_not_ready,
    seconds_running,
    seconds_since_logged,
)
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.exit_reasons import exit_reason
from analyzer.signals.snapshot import KubeObject, LoggedEvent

OTHER_PROTOCOL = re.compile(
    "malformed HTTP|HTTP response to HTTPS client|does not look like a TLS handshake"
    "|HTTP request to an HTTPS server|plain HTTP request was sent to HTTPS port"
    "|does not implement the grpc health protocol"
)
"""Matches the errors of a probe that speaks another protocol than its port."""

_KILLED = re.compile(r"Container (?:([\w-]+) )?failed (liveness|startup) probe")
_FAILED = re.compile(r'^(?:probeType=")?(Liveness|Readiness|Startup)(?:" | probe (?!warning))')
_NAMED_CONTAINER = re.compile(r'(?:containerName="|\):)([\w-]+)"')
_SIGNAL_EXITS = (137, 143)  # SIGKILL and SIGTERM
_HANDLED_EXITS = (0, 2)  # A clean stop, and Go after SIGTERM as process 1
_DEFAULT_GRACE_SECONDS = 30
_BRIEF_SECONDS = 60
# After 25 events about a pod the kubelet sends only one in 5 minutes, of any reason.
_CURRENT_KILL_SECONDS = 3600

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


@dataclass(frozen=True)
class ProbeFailure:
    """A probe that keeps failing. What the input does not show is None."""

    probe: str | None
    """`liveness`, `readiness` or `startup`."""
    container: str | None
    spec: Row | None
    """Its row of `PROBES`."""
    event: Row | None
    """The newest event that gives its error."""
    restarts_container: bool = False
    kill: Row | None = None
    """The event that proves that it restarts the container."""


def probe_failure(pod: KubeObject) -> ProbeFailure | None:
    """Return the probe that restarts a container of the pod, or else one that keeps it unready."""
    return killing_probe(pod) or _unready_probe(pod)


def killing_probe(pod: KubeObject, container: str | None = None) -> ProbeFailure | None:
    """Return the liveness or startup probe that keeps restarting a container, or this container."""
    if not is_active(pod) or (pod.row and not pod["restarts"]):
        return None
    failures = (*_proven_kills(pod), *_inferred_kills(pod))
    return next(
        (x for x in failures if container is None or x.container in (None, container)), None
    )


def failure_events(pod: KubeObject, probe: str | None, container: str | None) -> Iterator[Row]:
    """Yield the events in which a probe, or any probe, failed, the newest first."""
    for event in pod.events:
        if event["reason"] == "Unhealthy" and probe in (None, _probe_of(event) or ""):
            about = _container_of(event)
            if _probe_of(event) and (about == container or None in (about, container)):
                yield event


def seconds_allowed(spec: Row) -> tuple[int, int]:
    """Return the shortest and the longest run of a container whose probe never succeeds."""
    delay, period = spec["delay_seconds"] or 0, spec["period_seconds"] or 10
    failures, timeout = spec["failures"] or 3, spec["timeout_seconds"] or 1
    longest = delay + (failures + 1) * max(period, timeout) + _DEFAULT_GRACE_SECONDS
    return delay + (failures - 1) * period, longest


def _proven_kills(pod: KubeObject) -> Iterator[ProbeFailure]:
    for kill in pod.events:
        found = _KILLED.search(kill["message"]) if kill["reason"] == "Killing" else None
        if found and (kill["ago"] or 0) <= _CURRENT_KILL_SECONDS:
            failure = _failure(pod, found[2], found[1] or kill["container"], kill=kill, kills=True)
            if _explains_last_exit(pod, failure, kill) and _still_restarts(pod, failure, kill):
                yield failure


def _explains_last_exit(pod: KubeObject, failure: ProbeFailure, kill: Row) -> bool:
    if not (run := last_run(pod, failure.container)):
        return not pod.row or (kill["count"] or pod["restarts"]) >= min(2, pod["restarts"])
    ran = run_seconds(run)
    shortest, longest = seconds_allowed(failure.spec) if failure.spec else (0, 0)
    if run["reason"] not in ("Error", "Completed") or (ran is not None and ran < shortest - 1):
        return False
    # A program that handles SIGTERM may exit with any code.
    is_usual_end = 2 * (kill["count"] or 1) >= (run["restarts"] or 0)
    return run["exit_code"] in _SIGNAL_EXITS or is_usual_end or (ran or 0) <= longest


def _still_restarts(pod: KubeObject, failure: ProbeFailure, kill: Row | None) -> bool:
    """Return True if the container is killed again and again, and has not settled since."""
    if not pod.row:
        return bool(current_event(pod, "Killing"))
    state = container_state(pod, failure.container)
    ran = run_seconds(last_run(pod, failure.container))
    longest = seconds_allowed(failure.spec)[1] if failure.spec else RESET_SECONDS / 4
    restarts = (state or pod.row)["restarts"] or 0
    is_frequent = restarts >= 2 and (ran is None or ran <= max(longest, RESET_SECONDS))
    if not is_frequent and not (
        kill and ((kill["count"] or 1) >= 2 or _never_passes(pod, failure))
    ):
        return False
    is_running = state["state"] == "running" if state else pod["status"] == "Running"
    if not is_running:
        return True
    if (up := seconds_running(pod, failure.container)) is None:
        up = (kill["ago"] or 0) if kill else 0
    return up <= max(longest, min(1.5 * (ran or 0), RESET_SECONDS))


def _never_passes(pod: KubeObject, failure: ProbeFailure) -> bool:
    """Return True if a probe's port or protocol is wrong, so that one kill shows the next."""
    if not (failure.event and failure.spec):
        return False
    error = failure.event["message"]
    is_closed = "connection refused" in error and has_odd_port(pod, failure.spec)
    return is_closed or bool(OTHER_PROTOCOL.search(error))


def _inferred_kills(pod: KubeObject) -> Iterator[ProbeFailure]:
    """Find runs that a signal ended just when a probe that never succeeds would end them."""
    for spec in sorted(pod.rows(PROBES), key=lambda each: each["probe"] != "startup"):
        run = last_run(pod, spec["container"])
        if spec["probe"] == "readiness" or not run or (ran := run_seconds(run)) is None:
            continue
        shortest, longest = seconds_allowed(spec)
        exits = (*_SIGNAL_EXITS, *(_HANDLED_EXITS if has_odd_port(pod, spec) else ()))
        is_signalled = run["reason"] in ("Error", "Completed") and run["exit_code"] in exits
        if is_signalled and max(shortest, 1) <= ran <= longest:
            failure = _failure(pod, spec["probe"], spec["container"], kills=True)
            # If there are events of the pod, some would show that the probe failed.
            if (failure.event or not pod.events) and _still_restarts(pod, failure, None):
                yield failure


def has_odd_port(pod: KubeObject, spec: Row) -> bool:
    """Return True if the pod does not declare a probe's port, but does declare another probe's."""
    declared = {str(each["port"]) for each in pod.rows(CONTAINER_PORTS)}
    is_undeclared = (spec["port"] or "").isdigit() and spec["port"] not in declared
    return is_undeclared and any(each["port"] in declared for each in pod.rows(PROBES))


def _unready_probe(pod: KubeObject) -> ProbeFailure | None:
    if not is_active(pod):
        return None
    if present := containers(pod):
        unready = [x for x in present if x["state"] == "running" and x["ready"] is False]
        failures = (_blocking_probe(pod, each["name"]) for each in unready)
        return next((each for each in failures if each.spec or each.event), None)
    if pod.row:
        is_unready = (pod["ready_count"] or 0) < (pod["container_count"] or 0)
        return _blocking_probe(pod, None) if pod["phase"] == "Running" and is_unready else None
    event = current_event(pod, "Unhealthy", ended_by=("Started",))
    if not event or not _probe_of(event) or not _shows_lasting_failure(pod, event):
        return None
    return _failure(pod, _probe_of(event), _container_of(event))


def _shows_lasting_failure(pod: KubeObject, event: Row) -> bool:
    """Judge an event alone. Probes fail a few times whenever a container starts or stops."""
    if pod.event("Killing", ended_by=("Started",)):
        return False
    if event["form"] == "log":
        return seconds_since_logged(pod, event) <= _BRIEF_SECONDS
    ago = event["ago"] or 0
    has_length = event["first_time"] or event["first_age_seconds"]
    is_brief = has_length and (event["first_ago"] or 0) - ago < _BRIEF_SECONDS
    return ago <= RESET_SECONDS and not is_brief


def _blocking_probe(pod: KubeObject, container: str | None) -> ProbeFailure:
    """Return the startup probe until that has succeeded, and then the readiness probe."""
    failed = (_probe_of(each) for each in failure_events(pod, None, container))
    declared = {each["probe"] for each in pod.rows(PROBES) if each["container"] == container}
    possible = [x for x in ("readiness", "startup") if x in declared or not pod.shows("probes")]
    newest = next((each for each in failed if each in possible), None)
    return _failure(pod, newest or (possible[0] if declared and possible else None), container)


def _failure(
    pod: KubeObject,
    probe: str | None,
    container: str | None,
    *,
    kill: Row | None = None,
    kills: bool = False,
) -> ProbeFailure:
    specs = [x for x in pod.rows(PROBES) if x["probe"] == probe]
    spec = next((each for each in specs if container in (None, each["container"])), None)
    events = list(failure_events(pod, probe, container)) if probe else []
    # `describe` does not say which container an event is about, but the error may name the port.
    at_port = [each for each in events if spec and re.search(rf":{_port(spec)}\b", each["message"])]
    event = next(iter((len(specs) > 1 and at_port) or events), None)
    if container is None:
        container = spec["container"] if spec else _container_of(event) if event else None
    return ProbeFailure(probe, container, spec, event, kills, kill)


def _port(spec: Row) -> str:
    return re.escape(spec["port"] or "none")


def _probe_of(event: Row) -> str | None:
    return found[1].lower() if (found := _FAILED.match(event["message"])) else None


def _container_of(event: Row) -> str | None:
    named = _NAMED_CONTAINER.search(event["message"])
    return named[1] if named else event["container"]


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
        seconds = event["first_ago"] if event["ago"] <= RESET_SECONDS else None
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
