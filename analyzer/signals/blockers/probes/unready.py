"""Find the readiness or startup probe that keeps a running container from being ready."""

from analyzer.kinds import PROBES
from analyzer.schema.table import Row
from analyzer.signals.blockers.pod_state import (
    RESET_SECONDS,
    containers,
    current_event,
    is_cut,
    seconds_since_logged,
)
from analyzer.signals.blockers.probes.failure import (
    ProbeFailure,
    container_of,
    failure_events,
    failure_of,
    probe_of,
)
from analyzer.signals.object_state import is_active
from analyzer.signals.snapshot import KubeObject

_BRIEF_SECONDS = 60


def unready_probe(pod: KubeObject) -> ProbeFailure | None:
    """Return the probe that keeps a pod unready, going by its containers, its row or an event."""
    if not is_active(pod):
        return None
    if present := containers(pod):
        unready = [x for x in present if x["state"] == "running" and x["ready"] is False]
        failures = (_blocking_probe(pod, each["name"]) for each in unready)
        return next((each for each in failures if each.spec or each.event), None)
    if pod.row and not is_cut(pod):
        is_unready = (pod["ready_count"] or 0) < (pod["container_count"] or 0)
        return _blocking_probe(pod, None) if pod["phase"] == "Running" and is_unready else None
    event = current_event(pod, "Unhealthy", ended_by=("Started",))
    if not event or not probe_of(event) or not _shows_lasting_failure(pod, event):
        return None
    return failure_of(pod, probe_of(event), container_of(event))


def _shows_lasting_failure(pod: KubeObject, event: Row) -> bool:
    """Judge an event alone. Probes fail a few times whenever a container starts or stops."""
    if pod.event("Killing", ended_by=("Started",)):
        return False
    if event["form"] == "log":
        return seconds_since_logged(pod, event) <= _BRIEF_SECONDS
    ago = event["ago"] or 0
    has_length = event["first_time"] or event["age_seconds"]
    is_brief = has_length and (event["first_ago"] or 0) - ago < _BRIEF_SECONDS
    return ago <= RESET_SECONDS and not is_brief


def _blocking_probe(pod: KubeObject, container: str | None) -> ProbeFailure:
    """Return the startup probe until that has succeeded, and then the readiness probe."""
    failed = (probe_of(each) for each in failure_events(pod, None, container))
    declared = {each["probe"] for each in pod.rows(PROBES) if each["container"] == container}
    possible = [x for x in ("readiness", "startup") if x in declared or not pod.shows("probes")]
    newest = next((each for each in failed if each in possible), None)
    return failure_of(pod, newest or (possible[0] if declared and possible else None), container)
