"""A failing probe, with its container's ports and other probes."""

import re
from dataclasses import dataclass
from functools import cached_property

from analyzer.rulekit import KubeObject, Row, kinds
from analyzer.signals.blockers.pod_state import containers, last_run, run_seconds
from analyzer.signals.blockers.probes.failure import ProbeFailure, failure_events, seconds_allowed
from analyzer.signals.object_evidence import message_of
from analyzer.signals.snapshot.memo import remembered

PROTOCOLS = {"http": "HTTP", "https": "HTTPS", "grpc": "gRPC", "tcp": "TCP"}


@dataclass(frozen=True)
class FailingProbe:
    pod: KubeObject
    failure: ProbeFailure
    logs_error: bool
    """Whether the container's log has an error of its own."""

    @cached_property
    def error(self) -> str:
        """The probe's error, or nothing if the input lacks it."""
        message = message_of(self.failure.event) if self.failure.event else ""
        return re.sub(r"^\w+ probe failed: ?", "", message) or message

    @property
    def spec(self) -> Row:
        """The probe's settings, or none if the input lacks them."""
        return self.failure.spec or {}

    @cached_property
    def port(self) -> str | None:
        return self.port_of(self.spec)

    @cached_property
    def container_ports(self) -> list[Row]:
        ports = self.pod.rows(kinds.CONTAINER_PORTS)
        return [x for x in ports if x["container"] == self.failure.container and x["port"]]

    @cached_property
    def container_probes(self) -> dict[str, Row]:
        """The settings of each of the container's probes, this one included."""
        probes = self.pod.rows(kinds.PROBES)
        return {x["probe"]: x for x in probes if x["container"] == self.failure.container}

    @cached_property
    def passing(self) -> list[Row]:
        """The container's other network probes that are seen to succeed."""
        if not self.failure.event or self.failure.probe == "startup":
            return []  # No other probe runs before the startup probe has succeeded.
        container = self.failure.container
        is_ready = any(x["ready"] for x in containers(self.pod) if x["name"] == container)
        ran = run_seconds(last_run(self.pod, container)) or self.failure.event["first_ago"] or 0
        return [
            other
            for name, other in self.container_probes.items()
            if name != self.failure.probe and other["port"] and other["action"] in PROTOCOLS
            if (is_ready and name == "readiness")
            or name == "startup"
            or (ran > _first_result(other) and not any(failure_events(self.pod, name, container)))
        ]

    def port_of(self, spec: Row) -> str | None:
        """Return a probe's port as a number, or as a name if the input does not resolve it."""
        port: str | None = spec.get("port")
        numbers = [str(x["port"]) for x in self.container_ports if port and x["port_name"] == port]
        return numbers[0] if numbers else port

    def works_in_replica(self) -> bool:
        """Return True if another pod of the same owner has long passed this probe on this port."""
        if not self.pod.owner:
            return False
        replicas = _sound_pods(self.pod.owner, self.failure.probe, self.spec["port"])
        longest = seconds_allowed(self.spec).longest
        return any(each is not self.pod and (each.age or 0) > longest for each in replicas)


@remembered
def _sound_pods(owner: KubeObject, probe: str | None, port: str | None) -> list[KubeObject]:
    """Return an owner's pods that have a probe on a port, are ready, and have never restarted."""
    return [
        pod
        for pod in owner.children
        if pod.condition("Ready", "True") and pod["restarts"] == 0
        if any(x["probe"] == probe and x["port"] == port for x in pod.rows(kinds.PROBES))
    ]


def _first_result(spec: Row) -> int:
    """Return the seconds after a container's start by which a probe has run."""
    return int((spec["delay_seconds"] or 0) + (spec["period_seconds"] or 0))
