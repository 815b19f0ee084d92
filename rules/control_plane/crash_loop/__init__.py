"""A container keeps exiting, and the kubelet waits longer each time to start it again.

After each exit the kubelet backs off, from 10 s and doubling to 5 minutes, and forgets the count
only after 10 minutes of running. The length of the back-off therefore tells how many crashes came
in a row. The cause is in the previous run's exit code and log. Replicas of one workload are one
finding.

Evidence: `CrashLoopBackOff` in a pod's status or in `oc get pods`; many restarts, the last of them
recent and after a short run; `BackOff` events; the kubelet's `back-off ... restarting failed
container` lines, by their delay and their length in time.

Look-alikes: the first few restarts, while a dependency comes up; a back-off in pulling an image; a
high restart count that is long past. A loop that ended is `low` unless it was long and no install,
upgrade or rollout explains it. A short loop is only `possible` if its log stops early, or if only
the log of a new node shows it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from analyzer.kinds import PODS
from analyzer.rulekit import (
    Detection,
    Evidence,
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
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE, kubelet_events

from .back_offs import BACK_OFF, loops

_WORKLOAD = ("namespace", "workload")
_EXITS = {0: "it ends without error", 137: "killed", 139: "segmentation fault", 143: "terminated"}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    # An old loop that ended says nothing about one that goes on, or that may go on.
    state = pl.col("ongoing").cast(pl.Float64).fill_null(0.5)
    current = loops(tables, limits).filter(state == state.max().over(_WORKLOAD))
    ranked = current.sort(
        state, "restarts", "seconds", descending=True, nulls_last=True, maintain_order=True
    )
    for episodes in ranked.rows_by_key(_WORKLOAD, named=True, include_key=True).values():
        yield _detection(tables, limits, episodes)


def _detection(tables: Tables, limits: Limits, episodes: Sequence[Row]) -> Detection:
    worst = episodes[0]
    pods, nodes = len(set(_known(episodes, "pod"))), sorted(set(_known(episodes, "node")))
    of_worst = [episode for episode in episodes if episode["pod"] == worst["pod"]]
    container = next(iter(_known(of_worst, "container")), None)
    start = min(_known(episodes, "time"), default=None)
    end = max(_known(episodes, "last_time"), default=None)
    seconds = max(_known(episodes, "seconds"), default=None)
    during = rollouts(tables).explains(start, end, worst["node"])
    is_long = (seconds or 0) >= limits["long"]
    doubt = None if is_long or during else _doubt(tables, limits, worst)
    only_events = set(_known(episodes, "source")) == {"event"}
    cause = "oom" if "OOMKilled" in _known(episodes, "reason") else "exits"
    return Detection(
        title=_title(worst, pods, seconds),
        severity=_severity(limits, worst, container, during, is_long=is_long),
        confidence="possible" if doubt else "probable" if only_events else "confirmed",
        subject=Subject("Pod", worst["pod"], worst["namespace"], worst["node"]),
        evidence=[item for episode in episodes[:10] for item in _evidence(episode)],
        why=f"This was during {during}, when its dependencies restart." if during else doubt,
        start=start,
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
        },
        tags={cause, "named-container"} if container else {cause},
        hosts=nodes,
        identity=f"{worst['namespace']}/{worst['workload']}",
        picture=_picture(episodes),
    )


def _title(worst: Row, pods: int, seconds: float | None) -> str:
    what = worst["workload"] + (f" ({pods} pods)" if pods > 1 else "")
    if worst["ongoing"]:
        restarts = f": {counted(worst['restarts'], 'restart')}" if worst["restarts"] else ""
        return f"{what} keeps crashing{restarts}"
    at_least = "at least " if worst["ongoing"] is None else ""
    return f"{what} kept crashing" + (f" for {at_least}{span(seconds)}" if seconds else "")


def _doubt(tables: Tables, limits: Limits, worst: Row) -> str | None:
    """Return why the input cannot tell a short loop from a harmless one, if it cannot."""
    if worst["ongoing"] is None:
        return "The record of it stops early, so the input does not show whether it ended."
    if worst["ongoing"] and worst["source"] == "log" and not rollouts(tables).has_install:
        joined, last = rollouts(tables).joined(worst["node"]), worst["last_time"]
        if joined and last and 0 <= (last - joined).total_seconds() < limits["long"]:
            return "The node is new. That is usual in an install, which the log alone cannot show."
    return None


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


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    events = kubelet_events(tables).filter(kind="Pod")
    return rows_or_logs(tables, [tables[PODS], events, tables[BACK_OFF]], "^kubelet$")


RULE = Rule("crash-loop", detect, looks_at, reads=(BACK_OFF, rollouts))
