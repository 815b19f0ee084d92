"""A container keeps exiting, and the kubelet waits ever longer to start it again.

After each exit the kubelet backs off, from 10 s and doubling to 5 minutes, and forgets the count
only after 10 minutes of running. The length of the back-off therefore tells how many crashes came
in a row. The cause is in the previous run's exit code and log. Replicas of one workload are one
finding.

Evidence: `CrashLoopBackOff` in a pod's status or in `oc get pods`; many restarts, the last of them
recent and after a short run; `BackOff` events; the kubelet's `back-off ... restarting failed
container` lines, by their delay and their length in time.

Look-alikes: the first few restarts, while a dependency comes up; a back-off in pulling an image; a
high restart count that is long past. A loop that ended is `low` unless it was long and no install,
upgrade or rollout explains it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    Lanes,
    Limits,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    listed,
    span,
)
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import PODS
from analyzer.schema.table import Row
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE, kubelet_events

from ..._crowd import summed_up, worst_and_the_rest
from .back_offs import BACK_OFF, loops

_WORKLOAD = ("namespace", "workload")
_EXITS = {0: "it ends without error", 137: "killed", 139: "segmentation fault", 143: "terminated"}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    ranked = loops(tables, limits).sort(
        "ongoing", "restarts", "seconds", descending=True, nulls_last=True, maintain_order=True
    )
    # An old loop that ended says nothing about one that goes on.
    current = ranked.filter(pl.col("ongoing") == pl.col("ongoing").any().over(_WORKLOAD))
    groups = current.rows_by_key(_WORKLOAD, named=True, include_key=True).values()
    detections = [_detection(tables, limits, episodes) for episodes in groups]
    usual = [each for each in detections if _is_usual(each)]
    if len(usual) > 1:
        changes = listed(sorted({each.facts["during"] for each in usual}), most=2)
        summary = summed_up(usual, f"{len(usual)} workloads crashed for a while during {changes}")
        detections = [*(each for each in detections if not _is_usual(each)), summary]
    yield from worst_and_the_rest(detections, "workloads crashed repeatedly")


def _is_usual(loop: Detection) -> bool:
    return loop.facts["during"] is not None and not loop.ongoing


def _detection(tables: Tables, limits: Limits, episodes: Sequence[Row]) -> Detection:
    worst = episodes[0]
    ongoing, pods = worst["ongoing"], len(set(_known(episodes, "pod")))
    of_worst = [episode for episode in episodes if episode["pod"] == worst["pod"]]
    container = next(iter(_known(of_worst, "container")), None)
    start = min(_known(episodes, "time"), default=None)
    end = max(_known(episodes, "last_time"), default=None)
    seconds = max(_known(episodes, "seconds"), default=None)
    during = rollouts(tables).explains(start, end, worst["node"])
    nodes = sorted(set(_known(episodes, "node")))
    what = worst["workload"] + (f" ({pods} pods)" if pods > 1 else "")
    restarted = f": {counted(worst['restarts'], 'restart')}" if worst["restarts"] else ""
    past = f" for {span(seconds)}" if seconds else ""
    return Detection(
        title=f"{what} keeps crashing{restarted}" if ongoing else f"{what} kept crashing{past}",
        severity=_severity(limits, worst, container, seconds, during),
        confidence="probable" if set(_known(episodes, "source")) == {"event"} else "confirmed",
        subject=Subject("Pod", worst["pod"], worst["namespace"], worst["node"]),
        evidence=[item for episode in episodes[:10] for item in _evidence(episode)],
        why=f"This was during {during}, when dependencies come and go." if during else None,
        start=start,
        end=end,
        ongoing=ongoing,
        facts={
            "workload": worst["workload"],
            "container": container,
            "pods": pods,
            "nodes": nodes,
            "restarts": worst["restarts"],
            "exit_code": worst["exit_code"],
            "duration_seconds": seconds and round(seconds),
            "during": during,
        },
        tags={"oom" if "OOMKilled" in _known(episodes, "reason") else "exits"},
        hosts=nodes,
        identity=f"{worst['namespace']}/{worst['workload']}",
        picture=_picture(episodes),
    )


def _severity(
    limits: Limits, worst: Row, container: str | None, seconds: float | None, during: str | None
) -> Severity:
    long = (seconds or 0) >= limits["long"]
    if not worst["ongoing"]:
        return "medium" if long and not during else "low"
    if during and not long and (worst["restarts"] or 0) < limits["many_restarts"]:
        return "low"
    vital = worst["workload"] in CONTROL_PLANE and container in (None, worst["workload"])
    return "high" if vital else "medium"


def _evidence(row: Row) -> Iterator[Evidence]:
    name = row["container"] or row["pod"]
    if row["source"] == "status":
        state = "in CrashLoopBackOff" if row["waiting"] else "between crashes"
        restarts = f" after {counted(row['restarts'], 'restart')}" if row["restarts"] else ""
        yield cite(row, "State", f"{name} is {state}{restarts}")
    else:
        delay = f", up to {span(row['delay'])} at a time" if row["delay"] else ""
        length = f" for {span(row['seconds'])}" if row["seconds"] else ""
        yield cite(row, "Back-off", f"{name} was held back{length}{delay}")
    if (code := row["exit_code"]) is not None:
        meaning = "out of memory" if row["reason"] == "OOMKilled" else _EXITS.get(code)
        ran = f" after {span(row['ran'])}" if row["ran"] is not None else ""
        yield cite(row, "Last exit", f"code {code}{f' ({meaning})' if meaning else ''}{ran}")


def _picture(episodes: Sequence[Row]) -> Lanes | None:
    spans = tuple(
        Span(episode["pod"], episode["time"], episode["last_time"], "backing off", "fault")
        for episode in episodes
        if episode["source"] != "status" and episode["time"]
    )
    return Lanes(spans) if spans else None


def _known(episodes: Sequence[Row], column: str) -> list[Any]:
    return [episode[column] for episode in episodes if episode[column] is not None]


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    kubelets = tables[ACTIVITY].filter(component="kubelet")
    return [tables[PODS], kubelet_events(tables).filter(kind="Pod"), kubelets, tables[BACK_OFF]]


RULE = Rule("crash-loop", detect, looks_at, reads=(BACK_OFF, rollouts))
