"""Find the liveness or startup probe that keeps restarting a container."""

import re
from collections.abc import Iterator

from analyzer.kinds import PROBES
from analyzer.schema.table import Row
from analyzer.signals.blockers.pod_state import (
    RESET_SECONDS,
    container_state,
    current_event,
    last_run,
    run_seconds,
    seconds_running,
)
from analyzer.signals.blockers.probes.failure import (
    OTHER_PROTOCOL,
    ProbeFailure,
    failure_of,
    has_odd_port,
    seconds_allowed,
)
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import KubeObject

_KILLED = re.compile(r"Container (?:([\w-]+) )?failed (liveness|startup) probe")
_SIGNAL_EXITS = (137, 143)  # SIGKILL and SIGTERM
_HANDLED_EXITS = (0, 2)  # A clean stop, and Go after SIGTERM as process 1
# After 25 events about a pod the kubelet sends only one in 5 minutes, of any reason.
_CURRENT_KILL_SECONDS = 3600
# How long a probe whose settings are not in the input may take to end a run.
_USUAL_RUN_SECONDS = 150


def killing_probe(pod: KubeObject, container: str | None = None) -> ProbeFailure | None:
    """Return the liveness or startup probe that keeps restarting a container, or this container."""
    if not is_active(pod) or (pod.row and not pod["restarts"]):
        return None
    failures = (*_proven_kills(pod), *_inferred_kills(pod))
    return next(
        (x for x in failures if container is None or x.container in (None, container)), None
    )


def _proven_kills(pod: KubeObject) -> Iterator[ProbeFailure]:
    """Find the `Killing` events that name a probe, and that still describe the container."""
    for kill in pod.events:
        found = _KILLED.search(kill["message"]) if kill["reason"] == "Killing" else None
        if found and (kill["ago"] or 0) <= _CURRENT_KILL_SECONDS:
            failure = failure_of(
                pod, found[2], found[1] or kill["container"], kill=kill, restarts_container=True
            )
            if _explains_last_exit(pod, failure, kill) and _still_restarts(pod, failure, kill):
                yield failure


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
            failure = failure_of(pod, spec["probe"], spec["container"], restarts_container=True)
            # If there are events of the pod, some would show that the probe failed.
            if (failure.event or not pod.events) and _still_restarts(pod, failure, None):
                yield failure


def _explains_last_exit(pod: KubeObject, failure: ProbeFailure, kill: Row) -> bool:
    """Return True unless the container's last run seems to have ended in another way."""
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
    longest = seconds_allowed(failure.spec).longest if failure.spec else _USUAL_RUN_SECONDS
    restarts = (state or pod.row)["restarts"] or 0
    is_frequent = restarts >= 2 and (ran is None or ran <= max(longest, RESET_SECONDS))
    will_repeat = kill and ((kill["count"] or 1) >= 2 or _never_passes(pod, failure))
    if not (is_frequent or will_repeat):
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
