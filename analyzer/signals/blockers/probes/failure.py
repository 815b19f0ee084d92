"""A probe that fails: its settings, and the events that give its error."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from analyzer.kinds import CONTAINER_PORTS, PROBES
from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject

OTHER_PROTOCOL = re.compile(
    "malformed HTTP|HTTP response to HTTPS client|does not look like a TLS handshake"
    "|HTTP request to an HTTPS server|plain HTTP request was sent to HTTPS port"
    "|does not implement the grpc health protocol"
)
"""Matches the errors of a probe that speaks another protocol than its port."""

_FAILED = re.compile(r'^(?:probeType=")?(Liveness|Readiness|Startup)(?:" | probe (?!warning))')
_NAMED_CONTAINER = re.compile(r'(?:containerName="|\):)([\w-]+)"')
_DEFAULT_GRACE_SECONDS = 30


class RunSeconds(NamedTuple):
    shortest: int
    longest: int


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


def failure_of(
    pod: KubeObject,
    probe: str | None,
    container: str | None,
    *,
    kill: Row | None = None,
    restarts_container: bool = False,
) -> ProbeFailure:
    """Return the failure of a probe, with its settings and its error as far as they are shown."""
    specs = [x for x in pod.rows(PROBES) if x["probe"] == probe]
    spec = next((each for each in specs if container in (None, each["container"])), None)
    events = list(failure_events(pod, probe, container)) if probe else []
    if spec and spec["port"] and len(specs) > 1:
        # `describe` does not say which container an event is about, but the error may name a port.
        at_port = re.compile(rf":{re.escape(spec['port'])}\b")
        events = [each for each in events if at_port.search(each["message"])] or events
    event = next(iter(events), None)
    if container is None:
        container = spec["container"] if spec else container_of(event) if event else None
    return ProbeFailure(probe, container, spec, event, restarts_container, kill)


def failure_events(pod: KubeObject, probe: str | None, container: str | None) -> Iterator[Row]:
    """Yield the events in which a probe, or any probe, failed, the newest first."""
    for event in pod.events:
        if event["reason"] == "Unhealthy" and (failed := probe_of(event)):
            about = container_of(event)
            if probe in (None, failed) and (about == container or None in (about, container)):
                yield event


def probe_of(event: Row) -> str | None:
    """Return the probe that an event says has failed, such as `liveness`."""
    return found[1].lower() if (found := _FAILED.match(event["message"])) else None


def container_of(event: Row) -> str | None:
    """Return the container that an event is about, if it says so."""
    named = _NAMED_CONTAINER.search(event["message"])
    return named[1] if named else event["container"]


def seconds_allowed(spec: Row) -> RunSeconds:
    """Return the shortest and the longest run of a container whose probe never succeeds."""
    delay, period = spec["delay_seconds"] or 0, spec["period_seconds"] or 10
    failures, timeout = spec["failures"] or 3, spec["timeout_seconds"] or 1
    longest = delay + (failures + 1) * max(period, timeout) + _DEFAULT_GRACE_SECONDS
    return RunSeconds(delay + (failures - 1) * period, longest)


def has_odd_port(pod: KubeObject, spec: Row) -> bool:
    """Return True if the pod does not declare a probe's port, but does declare another probe's."""
    declared = {str(each["port"]) for each in pod.rows(CONTAINER_PORTS)}
    is_undeclared = (spec["port"] or "").isdigit() and spec["port"] not in declared
    return is_undeclared and any(each["port"] in declared for each in pod.rows(PROBES))
