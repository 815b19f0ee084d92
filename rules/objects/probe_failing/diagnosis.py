"""Compare a failing probe with its container's ports, its other probes and its error."""

import re
from dataclasses import dataclass

from analyzer.rulekit import Evidence, Limits, cite, kinds, listed, span
from analyzer.signals.blockers.pod_state import last_run, run_seconds
from analyzer.signals.blockers.probes.failure import OTHER_PROTOCOL, has_odd_port, seconds_allowed
from analyzer.signals.listening import listening_ports

from .probe import PROTOCOLS, FailingProbe

# gRPC's probe says the same for a closed port and for a server that does not speak gRPC.
_CLOSED = re.compile("connection refused|failed to connect service")
_TIMED_OUT = re.compile("Timeout exceeded|timed out|did not complete within")
_BUSY = re.compile("statuscode: 503|Timeout exceeded|did not complete within")
_REJECTED = re.compile(r"EOF$|reset by peer|statuscode: (?:400|415)|failed to connect service")
_NOT_HTTP = re.compile(r"https|tls|grpc|^8?443$")


@dataclass(frozen=True)
class Diagnosis:
    """Why a probe fails."""

    cause: str | None
    fault: str
    """Completes `its liveness probe ...`."""
    evidence: Evidence | None = None
    is_certain: bool = False
    """True if waiting cannot help."""


def diagnose(probe: FailingProbe, limits: Limits) -> Diagnosis:
    """Return the fault in a probe's settings, or else that the program fails the check."""
    fault_in_port = _wrong_protocol(probe) or _wrong_port(probe)
    if found := fault_in_port or _too_early(probe, limits) or _wrong_check(probe):
        return found
    # Without the probe's settings, a closed port may have any of the causes.
    is_unknown = not probe.error or (_CLOSED.search(probe.error) and not probe.spec)
    fault = "times out" if _TIMED_OUT.search(probe.error) else "fails"
    return Diagnosis(None if is_unknown else "failing", fault)


def _wrong_protocol(probe: FailingProbe) -> Diagnosis | None:
    action, port = PROTOCOLS.get(probe.spec.get("action") or ""), probe.port
    fault = f"uses {action}, which port {port} does not speak"
    if OTHER_PROTOCOL.search(probe.error):
        fault = fault if action else "speaks the wrong protocol"
        return Diagnosis("wrong-protocol", fault, _other_protocol(probe), is_certain=True)
    if not action or not _REJECTED.search(probe.error):
        return None
    if other := _other_protocol(probe):
        return Diagnosis("wrong-protocol", fault, other, is_certain=True)
    names = [x["port_name"] or "" for x in probe.container_ports if str(x["port"]) == port]
    if action == "HTTP" and any(map(_NOT_HTTP.search, [*names, port or ""])):
        note = f"port {' '.join([port or '', *names]).strip()} suggests TLS or gRPC"
        return Diagnosis("wrong-protocol", fault, cite(probe.spec, "Port", note, inferred=True))
    return None


def _other_protocol(probe: FailingProbe) -> Evidence | None:
    """Cite a probe that succeeds on the same port with another protocol."""
    for other in probe.passing:
        is_other = other["action"] not in (probe.spec.get("action"), "tcp")
        if is_other and probe.port_of(other) == probe.port:
            note = f"its {other['probe']} probe speaks {PROTOCOLS[other['action']]} there"
            return cite(other, "Compare", note)
    return None


def _wrong_port(probe: FailingProbe) -> Diagnosis | None:
    # A service mesh points every probe at a port of its own.
    if not probe.port or (probe.spec["url_path"] or "").startswith("/app-health/"):
        return None
    if not probe.port.isdigit():
        is_undeclared = probe.pod["form"] == "object" or "strconv.Atoi" in probe.error
        fault = f"names the port {probe.port}, which the container does not declare"
        return Diagnosis("wrong-port", fault, is_certain=True) if is_undeclared else None
    if (probe.error and not _CLOSED.search(probe.error)) or probe.works_in_replica():
        return None
    return _other_port_in_use(probe)


def _other_port_in_use(probe: FailingProbe) -> Diagnosis | None:
    """Blame a port that is closed, if the log, the other probes or the spec point to another."""
    pod = probe.pod
    declared = sorted({str(each["port"]) for each in probe.container_ports})
    passing = sorted({probe.port_of(each) or "" for each in probe.passing})
    logged = listening_ports(pod, probe.failure.container)
    if probe.port in (*passing, *logged):
        return None
    is_declared = probe.port in {str(each["port"]) for each in pod.rows(kinds.CONTAINER_PORTS)}
    # A port for health checks is often not declared, but then all the probes use it.
    is_suspect = not is_declared and (probe.error or has_odd_port(pod, probe.spec))
    # A program with several ports may open the others first.
    if logged and not (is_declared and logged.keys() & declared):
        ports = sorted(logged)
        seen = cite(logged[ports[0]], "Log", f"the program listens on port {listed(ports)}")
    elif is_suspect and (ports := declared or passing):
        verb = "declares" if declared else "answers on"
        seen = cite(probe.spec, "Ports", f"the container {verb} port {listed(ports)}")
    else:
        return None
    fault = f"checks port {probe.port}, not {listed(ports)}"
    is_certain = bool(probe.error and (passing or logged))
    return Diagnosis("wrong-port", fault, seen, is_certain=is_certain)


def _too_early(probe: FailingProbe, limits: Limits) -> Diagnosis | None:
    failure, error = probe.failure, probe.error
    # With a startup probe, the liveness probe begins only when the program is up.
    has_started = failure.probe == "liveness" and "startup" in probe.container_probes
    if not (failure.restarts_container and probe.spec) or has_started:
        return None
    shortest, longest = seconds_allowed(probe.spec)
    if (run_seconds(last_run(probe.pod, failure.container)) or 0) > longest:
        return None  # It passed the probe at first.
    if shortest <= limits["hasty_seconds"]:
        is_starting = not error or bool(_CLOSED.search(error) or _BUSY.search(error))
    else:
        is_short = shortest <= limits["short_start_seconds"] and not probe.logs_error
        is_starting = is_short and bool(_CLOSED.search(error))
    allowed = span(shortest or probe.spec["period_seconds"] or 0)
    return Diagnosis("too-early", f"allows only {allowed} to start") if is_starting else None


def _wrong_check(probe: FailingProbe) -> Diagnosis | None:
    """Blame a path or a command that cannot work."""
    path = probe.spec.get("url_path") or "a path"
    if "statuscode: 404" in probe.error:
        fault = f"asks for {path}, which is not found"
    # The API server refuses its own probes until it has loaded its roles.
    elif re.search("statuscode: 40[13]", probe.error) and not probe.pod.is_of_platform:
        fault = f"asks for {path}, which needs a login"
    elif re.search("executable file .*not found|exec: .*no such file", probe.error):
        fault = "runs a command that the image lacks"
    else:
        return None
    return Diagnosis("failing", fault, is_certain=True)
