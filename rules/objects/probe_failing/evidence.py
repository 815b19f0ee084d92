"""Cite a failing probe: its error, the kill that it causes, and its settings."""

import re
from collections.abc import Iterator

from analyzer.rulekit import Evidence, Root, Row, cite, span
from analyzer.signals.blockers.pod_state import last_run, run_seconds
from analyzer.signals.object_evidence import message_of, shortened

from .diagnosis import Diagnosis
from .probe import FailingProbe


def cite_probe(root: Root, probe: FailingProbe, diagnosis: Diagnosis) -> Iterator[Evidence]:
    """Yield the evidence in reading order."""
    pod, failure = probe.pod, probe.failure
    if failure.event:
        # A binary answer is quoted as a long row of escapes.
        error = re.sub(r'((?:\\x\w\w){4})[^"]+', r"\1...", probe.error)
        yield cite(failure.event, "Error", shortened(error) + _repeats(failure.event))
    if diagnosis.evidence:
        yield diagnosis.evidence
    if failure.kill:
        yield cite(failure.kill, "Killed", message_of(failure.kill) + _repeats(failure.kill))
    elif failure.restarts_container and (run := last_run(pod, failure.container)):
        ended = f"exit code {run['exit_code']} after {span(run_seconds(run) or 0)}"
        yield cite(run, "Killed", f"{ended}, as the probe would cause", inferred=True)
    elif not failure.event:
        ready = f"{pod['ready_count']} of {pod['container_count']} containers are ready"
        yield root.cite("State", f"{pod.name} runs, and {ready}")
    if failure.spec:
        yield cite(failure.spec, "Probe", _settings(failure.spec))


def _repeats(event: Row) -> str:
    return f" ({event['count']:,} times)" if (event["count"] or 1) > 1 else ""


def _settings(spec: Row) -> str:
    target = f" :{spec['port']}{spec['url_path'] or ''}" if spec["port"] else ""
    return (
        f"{spec['action']}{target} delay={spec['delay_seconds']}s period={spec['period_seconds']}s"
        f" timeout={spec['timeout_seconds']}s failures={spec['failures']}"
    )
