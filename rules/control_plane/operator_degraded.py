"""A cluster operator or machine config pool reports that it is degraded or unavailable.

Each operator sums up its part of the cluster in two conditions. `Degraded` means that it has long
failed to reach the state that it wants, and blocks an upgrade. `Available=False` means that the
part does not work. Either is a symptom: the condition's message, and any finding that this one is
folded under, lead to the cause.

Evidence: the conditions of ClusterOperator and MachineConfigPool objects, or `oc get co` and
`oc get mcp`; of two listings the later one counts. Where no listing shows an operator, its
`OperatorStatusChanged` events make an unfinished episode `possible`.

Look-alikes: operators are degraded or unavailable for some minutes during every install and
upgrade, which is `low`. `Progressing` is not a fault. A status event that merely quotes an old
error changes no condition.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    Limits,
    Missing,
    Rule,
    Severity,
    Subject,
    Tables,
    cite,
    span,
)
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import Row
from analyzer.signals.rollouts import rollouts
from analyzer.signals.time_axis import age, collection_end, collection_times, newest

_OPERATOR, _POOL = "ClusterOperator", "MachineConfigPool"
_CHANGE = r"(?<type>Degraded|Available) changed from \w+ to (?<status>\w+)"
_NOTE_LENGTH = 120
_TAGS = {
    "static-pod-missing": "didn't show up",
    "node-not-ready": "not ready since",
    "crash-loop": "CrashLoopBackOff",
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    if _listed(tables).is_empty() and _status_events(tables).is_empty():
        return
    listed = newest(_listed(tables), "kind", "name", "type").with_columns(listed=True)
    reported = _reported(tables).filter(~pl.col("name").is_in(listed["name"].implode()))
    states = pl.concat([listed, reported.with_columns(listed=False)], how="diagonal")
    kind, status = pl.col("type"), pl.col("status")
    faults = (
        states.filter(
            ((kind == "Degraded") & (status == "True"))
            | ((kind == "Available") & (status == "False"))
        )
        .with_columns(seconds=age(tables, "time"))
        .sort("kind", "type", "time", "name", nulls_last=True)
    )
    # The machine config operator repeats the faults of its pools, so they are one finding.
    owner = pl.when(kind=_POOL).then(pl.lit("machine-config")).otherwise("name")
    groups = faults.with_columns(owner=owner).partition_by("owner")
    for group in groups:
        yield _detection(tables, limits, group.rows(named=True))


def _listed(tables: Tables) -> pl.DataFrame:
    return tables[CONDITIONS].filter(pl.col("kind").is_in([_OPERATOR, _POOL])).drop_nulls("name")


def _status_events(tables: Tables) -> pl.DataFrame:
    return tables[EVENTS].filter(reason="OperatorStatusChanged")


def _reported(tables: Tables) -> pl.DataFrame:
    """Return each operator's last change of each condition, from its events."""
    message = pl.col("message")
    changes = _status_events(tables).with_columns(
        name=message.str.extract(r"clusteroperator/(\S+) changed"),
        change=message.str.extract_all(_CHANGE + r'(?: \("(?:[^"\\]|\\.)*"\))?'),
    )
    return (
        changes.explode("change")
        .select(
            *("path", "line", "text", "time", "age_seconds", "seen_at", "name"),
            pl.col("change").str.extract_groups(_CHANGE).struct.unnest(),
            kind=pl.lit(_OPERATOR),
            message=pl.col("change").str.extract(r'\("(.*)"\)'),
        )
        .drop_nulls(["name", "type"])
        .sort("time", -pl.col("age_seconds"), "path", "line")
        .unique(["name", "type"], keep="last", maintain_order=True)
    )


def _detection(tables: Tables, limits: Limits, faults: Sequence[Row]) -> Detection:
    worst = faults[0]
    name, seconds = worst["name"], worst["seconds"]
    state = "unavailable" if worst["type"] == "Available" else "degraded"
    what = f"The {name} {'pool' if worst['kind'] == _POOL else 'operator'}"
    # Events alone do not show that it went on: the event that ended it may have been lost.
    until = (worst["seen_at"] or collection_end(tables)) if worst["listed"] else worst["time"]
    during = rollouts(tables).explains(worst["time"], until)
    messages = " ".join(fault["message"] or "" for fault in faults)
    pools = [fault["name"] for fault in faults if fault["kind"] == _POOL]
    # With no moment of listing, an age is only the least that it can be.
    exact = worst["age_seconds"] is not None or bool(
        worst["seen_at"] or collection_times(tables).len()
    )
    timed = seconds and exact
    return Detection(
        title=f"{what} has been {state} for {span(seconds)}" if timed else f"{what} is {state}",
        severity=_severity(limits, worst, during, exact=exact),
        confidence="confirmed" if worst["listed"] else "possible",
        subject=Subject(worst["kind"], name),
        evidence=[_evidence(fault) for fault in faults],
        why=f"It began during {during}." if during else None,
        start=min(filter(None, (fault["time"] for fault in faults)), default=None),
        ongoing=True if worst["listed"] else None,
        facts={
            "operator": worst["owner"],
            "state": state,
            "reason": worst["reason"],
            "message": worst["message"],
            "duration_seconds": None if seconds is None else round(seconds),
            "pools": pools,
            "during": during,
        },
        tags={
            "openshift",
            worst["owner"],
            state,
            *(tag for tag, sign in _TAGS.items() if sign in messages),
        },
    )


def _severity(limits: Limits, fault: Row, during: str | None, *, exact: bool) -> Severity:
    seconds = fault["seconds"]
    if during and (not fault["listed"] or seconds < limits["usual"]):
        return "low"
    if exact and seconds is not None and seconds < limits["passing"]:
        return "low"
    return "high" if fault["type"] == "Available" else "medium"


def _evidence(fault: Row) -> Evidence:
    said = " ".join((fault["message"] or fault["reason"] or "").split())
    if len(said) > _NOTE_LENGTH:
        said = said[: _NOTE_LENGTH - 3] + "..."
    if fault["kind"] == _POOL:
        return cite(fault, "Pool", f"{fault['name']} is degraded{f': {said}' if said else ''}")
    label = "Down" if fault["type"] == "Available" else "Degraded"
    return cite(fault, label, said or f"{fault['type']} is {fault['status']}")


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    listed = _listed(tables)
    yield listed.select("path")
    # Events show only changes, and so miss an operator that was degraded before they begin.
    if _OPERATOR not in listed["kind"] and (len(listed) or len(_status_events(tables))):
        yield Missing("the cluster operators are not listed")


RULE = Rule("operator-degraded", detect, looks_at, reads=(rollouts,))
