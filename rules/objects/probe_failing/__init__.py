"""A probe keeps a container from being ready, or keeps restarting it.

The probe's port and protocol are compared with the container's ports, with its other probes, with
the port in its log and with the probe's error. Where a liveness or startup probe kills the
container, this is the cause and the crash loop its symptom. A container that exits by itself
belongs to `crash-loop`.

Evidence: a running container that is not ready; `Unhealthy` events, or `Probe failed` in the
kubelet's log; `Killing` events that name the probe. Without events, a kill is inferred from runs
that a signal ends just when the probe would. A readiness gate that is not true.

Look-alikes: failures while a container starts or stops; a startup probe that still has time; a
single restart; restarts after which the container stayed up. A port that the container does not
declare is not wrong if the program is seen to listen on it, or if it works in a replica.
"""

from analyzer.rulekit import PODS, Confidence, Detection, Limits, Root, root_rule
from analyzer.signals.blockers.pod_state import pod_facts
from analyzer.signals.blockers.probes import closed_gates, probe_failure
from analyzer.signals.blockers.probes.failure import seconds_allowed
from analyzer.signals.exit_reasons import exit_reason
from analyzer.signals.listening import LISTENING
from analyzer.signals.object_evidence import message_of

from .diagnosis import Diagnosis, diagnose
from .evidence import cite_probe
from .probe import FailingProbe


def describe(root: Root, limits: Limits) -> Detection | None:
    pod = root.object
    if not (failure := probe_failure(pod)):
        return _closed_gate(root, limits)
    logged = exit_reason(pod, failure.container, previous=failure.restarts_container)
    probe = FailingProbe(pod, failure, logs_error=bool(logged and logged.is_error))
    diagnosis = diagnose(probe, limits)
    if not (confidence := _confidence(root, limits, probe, diagnosis)):
        return None
    needs_log = diagnosis.cause in ("failing", "too-early", None) and not diagnosis.is_certain
    evidence = list(cite_probe(root, probe, diagnosis))
    if logged and needs_log:
        evidence.insert(0 if logged.is_error else len(evidence), logged.cite())
    tags = {
        "restarts": failure.restarts_container,
        "no-error": not failure.event,
        "no-settings": failure.event and not diagnosis.cause,
        "no-log": needs_log and not logged,
        "wrong-check": diagnosis.cause == "failing" and diagnosis.is_certain,
        "timeout": diagnosis.fault == "times out",
    }
    return Detection(
        title=_title(probe, diagnosis),
        severity=root.severity,
        confidence=confidence,
        subject=pod.workload.subject,
        evidence=evidence,
        why=_doubt(probe, confidence),
        facts={
            **pod_facts(pod),
            "cause": diagnosis.cause,
            "container": failure.container,
            "probe": failure.probe,
            "port": probe.port,
            "restarts": pod["restarts"],
        },
        tags=[tag for tag, applies in tags.items() if applies],
    )


def _doubt(probe: FailingProbe, confidence: Confidence) -> str | None:
    if not probe.failure.event:
        return "The input does not have the probe's error."
    is_young = confidence == "possible" and probe.pod.row
    return "The program may only be slow to start." if is_young else None


def _title(probe: FailingProbe, diagnosis: Diagnosis) -> str:
    failure = probe.failure
    effect = "may be restarted" if failure.probe == "liveness" else "is not ready"
    effect = "keeps restarting" if failure.restarts_container else effect
    reason = f": its {failure.probe} probe {diagnosis.fault}" if failure.probe else ""
    return f"{probe.pod.workload.name or 'A pod'} {effect}{reason}"


def _confidence(
    root: Root, limits: Limits, probe: FailingProbe, diagnosis: Diagnosis
) -> Confidence | None:
    """Return None while the container may simply be starting."""
    failure, seconds = probe.failure, root.wait.seconds
    if failure.restarts_container:
        is_shown = diagnosis.is_certain or diagnosis.cause == "failing"
        return "confirmed" if failure.kill and is_shown else "probable"
    if seconds is None:
        return "probable" if diagnosis.is_certain else "possible"
    if diagnosis.is_certain:
        return "confirmed" if seconds >= limits["settle_seconds"] / 2 else "possible"
    seconds -= _time_to_start(probe)
    # An undeclared port for health checks speaks HTTP. A TCP probe has no reason to use one.
    if diagnosis.cause == "wrong-port" and failure.event and probe.spec["action"] == "tcp":
        seconds += probe.spec["delay_seconds"] or 0
    if seconds < limits["settle_seconds"]:
        return None
    is_lasting = seconds >= limits["slow_start_seconds"]
    is_explained = diagnosis.cause not in ("failing", None) or probe.logs_error
    return "probable" if is_lasting or (failure.event and is_explained) else "possible"


def _time_to_start(probe: FailingProbe) -> float:
    """Return how much of the wait the pod's own settings allow for."""
    failure = probe.failure
    if failure.spec and failure.probe == "startup":
        return seconds_allowed(failure.spec).shortest
    if failure.event:
        return 0
    delays = (
        seconds_allowed(spec).shortest if name == "startup" else spec["delay_seconds"]
        for name, spec in probe.container_probes.items()
    )
    return max(filter(None, delays), default=0)


def _closed_gate(root: Root, limits: Limits) -> Detection | None:
    pod, condition = root.object, root.wait.row
    if root.wait.is_shorter_than(limits["slow_start_seconds"]):
        return None
    gate = closed_gates(pod)[0]
    says = condition and (message_of(condition) or condition["status"])
    return Detection(
        title=f"{pod.workload.name} is not ready: its readiness gate {gate} is not true",
        severity=root.severity,
        confidence="possible" if root.wait.seconds is None else "confirmed",
        subject=pod.workload.subject,
        evidence=[root.cite("Gate", f"{gate}: {says or 'no controller has set it'}")],
        facts={**pod_facts(pod), "cause": "readiness-gate"},
    )


RULE = root_rule("probe-failing", (PODS,), describe, reads=(LISTENING,))
