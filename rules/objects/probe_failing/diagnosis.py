"""Compare a failing probe with its container's ports, its other probes and its error."""

import re
from dataclasses import dataclass
from functools import cached_property

from analyzer.rulekit import Evidence, KubeObject, Limits, Row, cite, kinds, listed, span
from analyzer.signals.blockers.pod_state import containers, last_run, message_of, run_seconds
from analyzer.signals.blockers.probes import (
    OTHER_PROTOCOL,
    ProbeFailure,
    failure_events,
    has_odd_port,
    seconds_allowed,
)
from analyzer.signals.listening import listening_ports

# gRPC's probe says the same for a closed port and for a server that does not speak gRPC.
_CLOSED = re.compile("connection refused|failed to connect service")
_BUSY = re.compile("statuscode: 503|Timeout exceeded|did not complete within")
_REJECTED = re.compile(r"EOF$|reset by peer|statuscode: (?:400|415)|failed to connect service")
_NOT_HTTP = re.compile(r"https|tls|grpc|^8?443$")
_PROTOCOLS = {"http": "HTTP", "https": "HTTPS", "grpc": "gRPC", "tcp": "TCP"}


@dataclass(frozen=True)
class Diagnosis:
    cause: str | None
    fault: str
    """Completes `its liveness probe ...`."""
    evidence: Evidence | None = None
    is_certain: bool = False
    """True if waiting cannot help."""


@dataclass(frozen=True)
class FailingProbe:
    pod: KubeObject
    failure: ProbeFailure
    logs_error: bool
    """Whether the container's log has an error of its own."""

    def diagnose(self, limits: Limits) -> Diagnosis:
        found = self._wrong_protocol() or self._wrong_port() or self._too_early(limits)
        if found:
            return found
        if "statuscode: 404" in self.error:
            path = self.spec.get("url_path") or "a path"
            return Diagnosis("failing", f"asks for {path}, which is not found", is_certain=True)
        # The API server refuses its own probes until it has loaded its roles.
        if re.search("statuscode: 40[13]", self.error) and not self.pod.is_of_platform:
            path = self.spec.get("url_path") or "a path"
            return Diagnosis("failing", f"asks for {path}, which needs a login", is_certain=True)
        if re.search("executable file .*not found|exec: .*no such file", self.error):
            return Diagnosis("failing", "runs a command that the image lacks", is_certain=True)
        is_timeout = re.search("Timeout exceeded|timed out|did not complete within", self.error)
        # Without the probe's settings, a closed port may have any of the causes.
        is_unknown = not self.error or (_CLOSED.search(self.error) and not self.spec)
        return Diagnosis(None if is_unknown else "failing", "times out" if is_timeout else "fails")

    @cached_property
    def error(self) -> str:
        message = message_of(self.failure.event) if self.failure.event else ""
        return re.sub(r"^\w+ probe failed: ?", "", message) or message

    @property
    def spec(self) -> Row:
        return self.failure.spec or {}

    @cached_property
    def port(self) -> str | None:
        return self._port_number(self.spec)

    def _wrong_protocol(self) -> Diagnosis | None:
        action = _PROTOCOLS.get(self.spec.get("action") or "")
        fault = f"uses {action}, which port {self.port} does not speak" if action else ""
        if OTHER_PROTOCOL.search(self.error):
            fault = fault or "speaks the wrong protocol"
            return Diagnosis("wrong-protocol", fault, self._other_protocol(), is_certain=True)
        if not action or not _REJECTED.search(self.error):
            return None
        if other := self._other_protocol():
            return Diagnosis("wrong-protocol", fault, other, is_certain=True)
        names = [x["port_name"] or "" for x in self._ports if str(x["port"]) == self.port]
        if action == "HTTP" and any(map(_NOT_HTTP.search, [*names, self.port or ""])):
            note = f"port {' '.join([self.port or '', *names]).strip()} suggests TLS or gRPC"
            return Diagnosis("wrong-protocol", fault, cite(self.spec, "Port", note, inferred=True))
        return None

    def _other_protocol(self) -> Evidence | None:
        """Cite a probe that succeeds on the same port with another protocol."""
        for other in self._passing:
            is_other = other["action"] not in (self.spec.get("action"), "tcp")
            if is_other and self._port_number(other) == self.port:
                note = f"its {other['probe']} probe speaks {_PROTOCOLS[other['action']]} there"
                return cite(other, "Compare", note)
        return None

    def _wrong_port(self) -> Diagnosis | None:
        # A service mesh points every probe at a port of its own.
        if not self.port or (self.spec["url_path"] or "").startswith("/app-health/"):
            return None
        if not self.port.isdigit():
            is_unknown = self.pod["form"] == "object" or "strconv.Atoi" in self.error
            fault = f"names the port {self.port}, which the container does not declare"
            return Diagnosis("wrong-port", fault, is_certain=True) if is_unknown else None
        if (self.error and not _CLOSED.search(self.error)) or self._works_in_replica():
            return None
        declared = sorted({str(each["port"]) for each in self._ports})
        passing = sorted({self._port_number(each) or "" for each in self._passing})
        logged = listening_ports(self.pod, self.failure.container)
        if self.port in (*passing, *logged):
            return None
        is_declared = self.port in {str(x["port"]) for x in self.pod.rows(kinds.CONTAINER_PORTS)}
        # A port for health checks is often not declared, but then all the probes use it.
        is_alone = has_odd_port(self.pod, self.spec)
        # A program with several ports may open the others first.
        if logged and not (is_declared and logged.keys() & declared):
            ports = sorted(logged)
            seen = cite(logged[ports[0]], "Log", f"the program listens on port {listed(ports)}")
        elif not is_declared and (ports := declared or passing) and (self.error or is_alone):
            verb = "declares" if declared else "answers on"
            seen = cite(self.spec, "Ports", f"the container {verb} port {listed(ports)}")
        else:
            return None
        fault = f"checks port {self.port}, not {listed(ports)}"
        is_certain = bool(self.error and (passing or logged))
        return Diagnosis("wrong-port", fault, seen, is_certain=is_certain)

    def _too_early(self, limits: Limits) -> Diagnosis | None:
        # With a startup probe, the liveness probe begins only when the program is up.
        has_started = self.failure.probe == "liveness" and "startup" in self._others
        if not (self.failure.restarts_container and self.spec) or has_started:
            return None
        shortest, longest = seconds_allowed(self.spec)
        if (run_seconds(last_run(self.pod, self.failure.container)) or 0) > longest:
            return None  # It passed the probe at first.
        if shortest <= limits["hasty_seconds"]:
            is_starting = (
                any(each.search(self.error) for each in (_CLOSED, _BUSY)) or not self.error
            )
        else:
            is_short = shortest <= limits["short_start_seconds"] and not self.logs_error
            is_starting = is_short and bool(_CLOSED.search(self.error))
        allowed = span(shortest or self.spec["period_seconds"] or 0)
        return Diagnosis("too-early", f"allows only {allowed} to start") if is_starting else None

    @cached_property
    def _others(self) -> dict[str, Row]:
        """The container's other probes."""
        own = (x for x in self.pod.rows(kinds.PROBES) if x["container"] == self.failure.container)
        return {each["probe"]: each for each in own if each["probe"] != self.failure.probe}

    @cached_property
    def _passing(self) -> list[Row]:
        """The container's other network probes that are seen to succeed."""
        if not self.failure.event or self.failure.probe == "startup":
            return []  # No other probe runs before the startup probe has succeeded.
        container = self.failure.container
        is_ready = any(x["ready"] for x in containers(self.pod) if x["name"] == container)
        ran = run_seconds(last_run(self.pod, container)) or self.failure.event["first_ago"] or 0
        return [
            other
            for name, other in self._others.items()
            if other["port"] and other["action"] in _PROTOCOLS
            if (is_ready and name == "readiness")
            or name == "startup"
            or (ran > _first_result(other) and not any(failure_events(self.pod, name, container)))
        ]

    @cached_property
    def _ports(self) -> list[Row]:
        ports = self.pod.rows(kinds.CONTAINER_PORTS)
        return [
            each for each in ports if each["container"] == self.failure.container and each["port"]
        ]

    def _port_number(self, spec: Row) -> str | None:
        """Return a probe's port as a number, or as a name if the input does not resolve it."""
        port: str | None = spec.get("port")
        numbers = [str(each["port"]) for each in self._ports if port and each["port_name"] == port]
        return numbers[0] if numbers else port

    def _works_in_replica(self) -> bool:
        replicas = self.pod.owner.children if self.pod.owner else ()
        return any(
            each.condition("Ready", "True")
            and each["restarts"] == 0
            and (each.age or 0) > seconds_allowed(self.spec)[1]
            and any(
                x["probe"] == self.failure.probe and x["port"] == self.spec["port"]
                for x in each.rows(kinds.PROBES)
            )
            for each in replicas
            if each is not self.pod
        )


def _first_result(spec: Row) -> int:
    """Return the seconds after a container's start by which a probe has run."""
    return int((spec["delay_seconds"] or 0) + (spec["period_seconds"] or 0))
