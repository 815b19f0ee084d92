"""Describe the loops of one workload as a detection."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from analyzer.rulekit import Detection, Evidence, Lanes, Span, Subject, cite, counted, span
from analyzer.schema.table import QUOTED
from analyzer.signals.blockers.dependencies import named_services
from analyzer.signals.exit_reasons import describe_exit

from .assess import Crashes
from .loops import UNNAMED, Loop

_MOST_LOOPS_CITED = 10


def describe(crashes: Crashes) -> Detection:
    worst, pod, reason = crashes.worst, crashes.pod, crashes.reason
    pods = len({loop.pod for loop in crashes.loops})
    nodes = sorted({loop.node for loop in crashes.loops if loop.node})
    first, *others = (x for loop in crashes.loops[:_MOST_LOOPS_CITED] for x in _evidence(loop))
    # As for other stuck objects, a lead from events alone is not known to go on.
    is_unsure = worst.source == "event" and not pod.row and crashes.confidence == "possible"
    return Detection(
        title=_title(worst, pods, crashes.seconds),
        severity=crashes.severity,
        confidence=crashes.confidence,
        subject=Subject("Pod", pod.name, worst.namespace, worst.node),
        evidence=[first, *([reason.cite()] if reason else []), *others],
        why=_why(crashes),
        start=_start(crashes),
        end=crashes.end,
        ongoing=None if is_unsure and worst.ongoing else worst.ongoing,
        facts={
            "workload": worst.workload,
            "container": crashes.container,
            "pods": pods,
            "nodes": nodes,
            "restarts": worst.restarts,
            "exit_code": worst.exit_code,
            "duration_seconds": crashes.seconds and round(crashes.seconds),
            "during": crashes.rollout,
            "error": reason.words if reason and reason.is_error else None,
            "citation": reason and reason.citation,
            "service": crashes.service and crashes.service.name,
        },
        tags=_tags(crashes),
        hosts=nodes,
        chain=crashes.graph.chain_states(pod) if crashes.is_stuck else (),
        related=[crashes.pod_of(loop).subject for loop in crashes.loops],
        identity=f"{worst.namespace}/{worst.workload}",
        picture=_picture(crashes.loops),
    )


def _title(worst: Loop, pods: int, seconds: float | None) -> str:
    what = "A container" if worst.pod == UNNAMED else worst.workload
    what += f" ({pods} pods)" if pods > 1 else ""
    if worst.ongoing:
        restarts = f": {counted(worst.restarts, 'restart')}" if worst.restarts else ""
        return f"{what} keeps crashing{restarts}"
    at_least = "at least " if worst.ongoing is None else ""
    return f"{what} kept crashing" + (f" for {at_least}{span(seconds)}" if seconds else "")


def _why(crashes: Crashes) -> str | None:
    service, reason = crashes.service, crashes.reason
    if crashes.other_cause:
        return crashes.other_cause
    if service and not (reason and service in named_services(crashes.pod, reason.words)):
        guess = f"That it is Service {service.name}, which is down, is inferred."
        return f"No log names what it needs. {guess}"
    if crashes.rollout:
        return f"This was during {crashes.rollout}, when its dependencies restart."
    return crashes.doubt


def _start(crashes: Crashes) -> datetime | None:
    # A status dates only the last run, which says nothing of when a long loop began.
    if crashes.has_many_restarts and all(loop.source == "status" for loop in crashes.loops):
        return None
    # The fault behind the Service may be dated only by its last crash, and so seem the later.
    return None if crashes.service and crashes.is_stuck else crashes.start


def _tags(crashes: Crashes) -> set[str]:
    applies = {
        "oom" if crashes.is_out_of_memory else "exits": True,
        "named-container": crashes.container,
        "log-read": crashes.reason,
        "quoted": crashes.reason and crashes.reason.is_error,
        "own-cause": crashes.has_own_cause,
        "completes": crashes.worst.exit_code == 0 and not crashes.other_cause,
        "other-cause": crashes.other_cause,
        "needs-service": crashes.service,
    }
    return {tag for tag in applies if applies[tag]}


def _evidence(loop: Loop) -> Iterator[Evidence]:
    name = loop.container or loop.pod
    row = {column: loop.row[column] for column in QUOTED} | {"time": loop.start}
    if loop.source == "status":
        state = "in CrashLoopBackOff" if loop.is_backing_off else "between crashes"
        restarts = f" after {counted(loop.restarts, 'restart')}" if loop.restarts else ""
        yield cite(row, "State", f"{name} is {state}{restarts}")
    else:
        delay = f", up to {span(loop.delay)} at a time" if loop.delay else ""
        length = f" for {span(loop.seconds)}" if loop.seconds else ""
        yield cite(row, "Back-off", f"{name} waited to restart{length}{delay}")
    if loop.run and loop.exit_code is not None:
        ran = f" after {span(loop.ran)}" if loop.ran is not None else ""
        yield cite(row, "Last exit", f"{describe_exit(loop.run)}{ran}")


def _picture(loops: Sequence[Loop]) -> Lanes | None:
    spans = tuple(
        Span(loop.pod, loop.start, loop.end, "backing off", "fault")
        for loop in loops
        if loop.source != "status" and loop.start
    )
    return Lanes(spans) if spans else None
