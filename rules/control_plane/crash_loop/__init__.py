"""A container keeps exiting, and the kubelet waits longer each time to start it again.

After each exit the kubelet backs off, from 10 s and doubling to 5 minutes, and forgets the count
only after 10 minutes of running. The length of the back-off therefore tells how many crashes came
in a row. The finding quotes the line of the previous run's log or termination message that says
why. Replicas of one workload are one finding.

Evidence: `CrashLoopBackOff` in a pod's status or in `oc get pods`; many restarts, the last of them
recent and after a short run; `BackOff` events; the kubelet's `back-off ... restarting failed
container` lines, by their delay and their length in time.

Look-alikes: the first few restarts, while a dependency comes up, are only `possible` unless the
error is one that waiting does not fix, or every pod beside it is ready. A container that a probe
kills (`probe-failing`) or that cannot be started (`container-config`) is `low` here. A back-off in
pulling an image; a high restart count that is long past. A loop that ended is `low` unless it was
long and no install, upgrade or rollout explains it. A short loop is only `possible` if its log
stops early, or if only the log of a new node shows it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from analyzer.rulekit import (
    PODS,
    Detection,
    Evidence,
    KubeObject,
    Lanes,
    Limits,
    Missing,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    rows_or_logs,
    span,
)
from analyzer.schema.table import Row
from analyzer.signals.backends import is_ready
from analyzer.signals.blockers import BlockerGraph, blocker_graph
from analyzer.signals.blockers.crashes import out_of_memory_at_start
from analyzer.signals.blockers.dependencies import named_services
from analyzer.signals.blockers.probes import killing_probe
from analyzer.signals.blockers.start_failures import start_failure
from analyzer.signals.exit_reasons import ExitReason, describe_exit, exit_reason
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE, kubelet_events

from .back_offs import BACK_OFF, UNNAMED, loops

_DURING = "This was during {}, when its dependencies restart."
_GUESS = "No log names what it needs. That it is Service {}, which is down, is inferred."
_WORKLOAD = ("namespace", "workload")
# Not runnable, not found, illegal instruction and segmentation fault.
_BROKEN_EXIT_CODES = (126, 127, 132, 139)
_LASTING_EXIT_CODES = (0, *_BROKEN_EXIT_CODES)


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    # An old loop that ended says nothing about one that goes on, or that may go on.
    state = pl.col("ongoing").cast(pl.Float64).fill_null(0.5)
    current = loops(tables, limits).filter(state == state.max().over(_WORKLOAD))
    ranked = current.sort(
        state, "restarts", "seconds", descending=True, nulls_last=True, maintain_order=True
    )
    graph = blocker_graph(tables)
    for episodes in ranked.rows_by_key(_WORKLOAD, named=True, include_key=True).values():
        yield _detection(graph, limits, episodes)


def _pod(graph: BlockerGraph, episode: Row) -> KubeObject:
    name = None if episode["pod"] == UNNAMED else episode["pod"]
    return graph.snapshot.get("Pod", episode["namespace"], name)


def _detection(graph: BlockerGraph, limits: Limits, episodes: Sequence[Row]) -> Detection:
    tables, worst = graph.snapshot.tables, episodes[0]
    pod = _pod(graph, worst)
    pods, nodes = len(set(_known(episodes, "pod"))), sorted(set(_known(episodes, "node")))
    of_worst = [episode for episode in episodes if episode["pod"] == worst["pod"]]
    container = next(iter(_known(of_worst, "container")), None)
    start = min(_known(episodes, "time"), default=None)
    end = max(_known(episodes, "last_time"), default=None)
    seconds = max(_known(episodes, "seconds"), default=None)
    during = rollouts(tables).explains(start, end, worst["node"])
    is_long = (seconds or 0) >= limits["long"]
    is_oom = "OOMKilled" in _known(episodes, "reason") or bool(out_of_memory_at_start(pod))
    other_cause = _other_cause(graph, pod, container) if worst["ongoing"] and not is_oom else None
    reason = None if is_oom or other_cause else _reason(graph, episodes, container)
    # An install restarts what the platform needs. Another program must show that it waits for it.
    may_wait = pod.is_of_platform or (reason and reason.is_about_connection)
    during = during if may_wait or not worst["ongoing"] else None
    is_sure = is_long or during or is_oom or other_cause or _fails_alone(pod, worst)
    doubt = None if is_sure else _doubt(tables, limits, episodes, reason)
    is_inferred = set(_known(episodes, "source")) == {"event"} or worst["young"]
    # A status dates only the last run, which says nothing of when a long loop began.
    is_status_only = set(_known(episodes, "source")) == {"status"}
    began_earlier = is_status_only and (worst["restarts"] or 0) >= limits["many_restarts"]
    is_stuck = worst["ongoing"] and pod in graph.waits
    service = next((x for x in graph.blockers(pod) if x.kind == "Service"), None)
    severity = _severity(limits, worst, container, during, is_long=is_long)
    if other_cause:
        severity = "low"
    elif severity == "medium" and is_stuck and not (service or is_oom):
        severity = "high" if pod.workload.ready_pods == 0 else severity
    is_named = reason and service in named_services(pod, reason.words)
    guess = _GUESS.format(service.name) if service and not is_named else None
    evidence = [item for episode in episodes[:10] for item in _evidence(episode)]
    tags = {
        "oom" if is_oom else "exits": True,
        "named-container": container,
        "log-read": reason,
        "quoted": reason and reason.is_error,
        "own-cause": _has_own_cause(worst, reason),
        "completes": worst["exit_code"] == 0 and not other_cause,
        "other-cause": other_cause,
        "needs-service": service,
    }
    return Detection(
        title=_title(worst, pods, seconds),
        severity=severity,
        confidence="possible" if doubt else "probable" if is_inferred else "confirmed",
        subject=Subject("Pod", pod.name, worst["namespace"], worst["node"]),
        evidence=[evidence[0], reason.cite(), *evidence[1:]] if reason else evidence,
        why=other_cause or guess or doubt or (during and _DURING.format(during)),
        # The fault behind the Service may be dated only by its last crash, and so seem the later.
        start=None if began_earlier or (service and is_stuck) else start,
        end=end,
        ongoing=worst["ongoing"],
        facts={
            "workload": worst["workload"],
            "container": container,
            "pods": pods,
            "nodes": nodes,
            "restarts": worst["restarts"],
            "exit_code": worst["exit_code"],
            "duration_seconds": seconds and round(seconds),
            "during": during,
            "error": reason.words if reason and reason.is_error else None,
            "citation": reason and reason.citation,
            "service": service and service.name,
        },
        tags={tag for tag, applies in tags.items() if applies},
        hosts=nodes,
        chain=graph.chain_states(pod) if is_stuck else (),
        related=[_pod(graph, episode).subject for episode in episodes],
        identity=f"{worst['namespace']}/{worst['workload']}",
        picture=_picture(episodes),
    )


def _other_cause(graph: BlockerGraph, pod: KubeObject, container: str | None) -> str | None:
    """Return why the restarts are not the program's own crashes, if they are not."""
    if any(each.kind == "Node" for each in graph.blockers(pod)):
        return "Its node is not Ready, so this status may be out of date."
    if probe := killing_probe(pod, container):
        return f"The kubelet kills it, because its {probe.probe} probe fails."
    failure = start_failure(pod)
    if failure and failure.container in (None, container):
        return "The program does not run at all: the runtime cannot start the container."
    return None


def _reason(
    graph: BlockerGraph, episodes: Sequence[Row], container: str | None
) -> ExitReason | None:
    """Return why it exits. The input may hold the log of only one of the replicas."""
    alike = (x for x in episodes if x["container"] in (None, container))
    found = filter(None, (exit_reason(_pod(graph, each), container) for each in alike))
    return max(found, key=lambda each: (each.is_exit, each.is_error), default=None)


def _has_own_cause(worst: Row, reason: ExitReason | None) -> bool:
    """Return True if the input shows why it exits, and that is not a failed API call."""
    if reason and reason.is_error:
        return not reason.is_about_api
    return worst["exit_code"] in _BROKEN_EXIT_CODES


def _title(worst: Row, pods: int, seconds: float | None) -> str:
    what = "A container" if worst["pod"] == UNNAMED else worst["workload"]
    what += f" ({pods} pods)" if pods > 1 else ""
    if worst["ongoing"]:
        restarts = f": {counted(worst['restarts'], 'restart')}" if worst["restarts"] else ""
        return f"{what} keeps crashing{restarts}"
    at_least = "at least " if worst["ongoing"] is None else ""
    return f"{what} kept crashing" + (f" for {at_least}{span(seconds)}" if seconds else "")


def _doubt(
    tables: Tables, limits: Limits, episodes: Sequence[Row], reason: ExitReason | None
) -> str | None:
    """Return why the input cannot tell a short loop from a harmless one, if it cannot."""
    worst = episodes[0]
    if all(episode["young"] for episode in episodes) and not _is_lasting(worst, reason):
        return "It has failed only a few times, and may be waiting for something to start."
    if worst["ongoing"] is None:
        return "The record of it stops early, so the input does not show whether it ended."
    if worst["ongoing"] and worst["source"] == "log" and not rollouts(tables).has_install:
        joined, last = rollouts(tables).joined(worst["node"]), worst["last_time"]
        if joined and last and 0 <= (last - joined).total_seconds() < limits["long"]:
            return "The node is new. That is usual in an install, which the log alone cannot show."
    return None


def _fails_alone(pod: KubeObject, worst: Row) -> bool:
    """Return True if it has failed twice while every other pod beside it started at once."""
    if (worst["restarts"] or 0) < 2 or not worst["ongoing"] or pod.is_of_platform:
        return False
    beside = pod.snapshot.listed("Pod", pod.namespace)
    others = [x for x in beside if x.shared_name != pod.shared_name and not x.has_finished]
    return bool(others) and all(is_ready(each) and not each["restarts"] for each in others)


def _is_lasting(worst: Row, reason: ExitReason | None) -> bool:
    """Return True if it has failed again, and in a way that waiting does not fix."""
    if not worst["restarts"]:
        return False
    if worst["exit_code"] in _LASTING_EXIT_CODES:
        return True
    if not reason or reason.is_about_connection:
        return False
    return reason.is_exit or (reason.is_error and worst["restarts"] > 1)


def _severity(
    limits: Limits, worst: Row, container: str | None, during: str | None, *, is_long: bool
) -> Severity:
    if worst["ongoing"] is False:
        return "medium" if is_long and not during else "low"
    if during and not is_long and (worst["restarts"] or 0) < limits["many_restarts"]:
        return "low"
    is_control_plane = worst["workload"] in CONTROL_PLANE and container in (None, worst["workload"])
    return "high" if is_control_plane else "medium"


def _evidence(row: Row) -> Iterator[Evidence]:
    name = row["container"] or row["pod"]
    if row["source"] == "status":
        state = "in CrashLoopBackOff" if row["waiting"] else "between crashes"
        restarts = f" after {counted(row['restarts'], 'restart')}" if row["restarts"] else ""
        yield cite(row, "State", f"{name} is {state}{restarts}")
    else:
        delay = f", up to {span(row['delay'])} at a time" if row["delay"] else ""
        length = f" for {span(row['seconds'])}" if row["seconds"] else ""
        yield cite(row, "Back-off", f"{name} waited to restart{length}{delay}")
    if row["exit_code"] is not None:
        ran = f" after {span(row['ran'])}" if row["ran"] is not None else ""
        yield cite(row, "Last exit", f"{describe_exit(row)}{ran}")


def _picture(episodes: Sequence[Row]) -> Lanes | None:
    spans = tuple(
        Span(episode["pod"], episode["time"], episode["last_time"], "backing off", "fault")
        for episode in episodes
        if episode["source"] != "status" and episode["time"]
    )
    return Lanes(spans) if spans else None


def _known(episodes: Sequence[Row], column: str) -> list[Any]:
    return [episode[column] for episode in episodes if episode[column] is not None]


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    events = kubelet_events(tables).filter(kind="Pod")
    return rows_or_logs(tables, [tables[PODS], events, tables[BACK_OFF]], "^kubelet$")


RULE = Rule("crash-loop", detect, looks_at, reads=(BACK_OFF, blocker_graph, rollouts))
