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

from collections.abc import Iterator

import polars as pl

from analyzer.engine.detection import Detection, Evidence, Severity, Subject, cite
from analyzer.engine.picture import Lanes, Span
from analyzer.engine.rule import Limits, Rule
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import EVENTS, PODS
from analyzer.schema.table import Row
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, earliest, latest
from analyzer.wording import counted, span

from .._crowd import worst_and_the_rest
from .._workloads import CONTROL_PLANE
from ._back_offs import BACK_OFF, loops

_EXITS = {0: "it ends without error", 137: "killed", 139: "segmentation fault", 143: "terminated"}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    ranked = loops(tables, limits).sort(
        "ongoing", "restarts", "seconds", descending=True, nulls_last=True, maintain_order=True
    )
    groups = ranked.partition_by("namespace", "workload")
    detections = (_detection(tables, limits, group) for group in groups)
    yield from worst_and_the_rest(detections, "workloads crashed repeatedly")


def _detection(tables: Tables, limits: Limits, group: pl.DataFrame) -> Detection:
    # An old loop that ended says nothing about one that goes on.
    group = group.filter(ongoing=group["ongoing"][0])
    worst = group.row(0, named=True)
    ongoing, pods = worst["ongoing"], group["pod"].n_unique()
    container = group.filter(pod=worst["pod"])["container"].drop_nulls().first()
    start, end = earliest(group["time"]), latest(group["last_time"])
    seconds = max(group["seconds"].drop_nulls(), default=None)
    during = rollouts(tables).explains(start, end, worst["node"])
    nodes = sorted(set(group["node"].drop_nulls()))
    what = worst["workload"] + (f" ({pods} pods)" if pods > 1 else "")
    restarted = f": {counted(worst['restarts'], 'restart')}" if worst["restarts"] else ""
    past = f" for {span(seconds)}" if seconds else ""
    return Detection(
        title=f"{what} keeps crashing{restarted}" if ongoing else f"{what} kept crashing{past}",
        severity=_severity(limits, worst, container, seconds, during),
        confidence="confirmed" if group["source"].is_in(["status", "log"]).any() else "probable",
        subject=Subject("Pod", worst["pod"], worst["namespace"], worst["node"]),
        evidence=[item for row in group.head(10).rows(named=True) for item in _evidence(row)],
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
        tags={"oom" if (group["reason"] == "OOMKilled").any() else "exits"},
        hosts=nodes,
        identity=f"{worst['namespace']}/{worst['workload']}",
        picture=_picture(group),
    )


def _severity(
    limits: Limits, worst: Row, container: object, seconds: float | None, during: str | None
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


def _picture(group: pl.DataFrame) -> Lanes | None:
    spells = group.filter(pl.col("last_time") > pl.col("time"))["pod", "time", "last_time"].rows()
    return (
        Lanes(tuple(Span(*spell, "backing off", "fault") for spell in spells)) if spells else None
    )


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    kubelets = tables[ACTIVITY].filter(component="kubelet")
    return [tables[PODS], tables[EVENTS].filter(kind="Pod"), kubelets, tables[BACK_OFF]]


RULE = Rule("crash-loop", detect, looks_at, reads=(BACK_OFF, rollouts))
