"""A node's drain keeps failing, so the deletion or update that needs it cannot go on.

The Machine API and Cluster API drain a node before they delete its machine, and the machine config
operator before it reboots one. All of them retry for ever. The usual cause is a pod disruption
budget that allows no eviction; the others are a pod that never terminates and a webhook that
refuses.

Evidence: failed attempts in the controllers' logs and in events, by their length in time; a Cluster
API machine's drain conditions; `failed to drain node` in a node's annotations or a pool's
conditions; evictions of one pod that are refused for minutes, also in the output of `oc adm drain`.
The pod and the budget are named where the input shows them. A machine that has been `Deleting` for
long, beside a budget that allows nothing, makes it `possible`.

Look-alikes: a few refusals while a replacement pod starts; control plane machines, which wait for
each other on purpose; a lifecycle hook; a budget that allows nothing while no node is drained. A
drain that got through in the end is `low` unless it took very long.
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Lanes,
    Limits,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    earliest,
    latest,
    span,
)
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import MACHINES, NODES
from analyzer.schema.rollouts import POOLS
from analyzer.schema.table import Row
from analyzer.signals.drains import drains

from ._blockers import HOLDOUT, Blocker, blocker, holdouts
from ._stuck_drains import stuck_drains

_DRAINERS = "machine-controller|machine-config-(?:controller|daemon)"
_PURPOSES = {
    "machine-api": "A machine is deleted only once its node is drained, however long that takes.",
    "cluster-api": "A machine is deleted only once its node is drained or its timeout passes.",
    "machine-config": "A node takes its new config only once drained, and its pool waits for it.",
    "unknown": "An eviction that a budget refuses is retried every 5 s until the drain times out.",
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    stuck = stuck_drains(tables, limits)
    for group in stuck.sort("seconds", descending=True, maintain_order=True).partition_by(
        "driver", "ongoing"
    ):
        cause = blocker(tables, _holdouts_of(tables, group))
        if group["failing"].any() or cause.cause:
            yield _detection(limits, group, cause)


def _holdouts_of(tables: Tables, group: pl.DataFrame) -> pl.DataFrame:
    """Mentions of pods on these drains' objects, or in a log while they went on."""
    names = pl.concat([group["machine"], group["node"]]).drop_nulls().implode()
    start, end = earliest(group["time"]), latest(group["last_time"])
    meanwhile = pl.lit(True)
    if start and end and not group["ongoing"][0]:
        meanwhile = pl.col("time").is_between(start, end)
    elif start:
        meanwhile = (pl.col("time") >= start - timedelta(minutes=2)).fill_null(True)
    return holdouts(tables).filter(pl.col("about").is_in(names).fill_null(meanwhile))


def _detection(limits: Limits, group: pl.DataFrame, cause: Blocker) -> Detection:
    worst = group.row(0, named=True)
    driver, ongoing = worst["driver"], worst["ongoing"]
    each = group.unique("subject", keep="first", maintain_order=True)
    rows = each.rows(named=True)
    nodes = sorted(set(group["node"].drop_nulls()))
    kind = "Machine" if worst["machine"] else "Node"
    holdout = cause.facts["budget"] or cause.facts["pod"]
    drained = [cite(row, "Drain", _note(row), inferred=not row["failing"]) for row in rows[:20]]
    return Detection(
        title=_title(worst, len(rows), kind, cause),
        severity=_severity(limits, worst),
        confidence=_confidence(limits, group, cause),
        subject=Subject(kind, worst["subject"], node=worst["node"]),
        evidence=[*cause.evidence, *drained],
        why=_PURPOSES[driver],
        start=earliest(group["time"]),
        end=latest(group["last_time"]),
        ongoing=ongoing,
        facts={
            "driver": driver,
            "drains": len(rows),
            "nodes": nodes,
            "machines": sorted(set(group["machine"].drop_nulls())),
            "duration_seconds": round(worst["seconds"]),
            "cause": cause.cause,
            **cause.facts,
        },
        tags={driver, cause.cause or "unexplained", *(["named"] if cause.facts["budget"] else [])},
        hosts=nodes,
        identity=f"{driver} {cause.facts['pod_namespace']}/{holdout}",
        picture=_picture(group),
    )


def _title(worst: Row, count: int, kind: str, cause: Blocker) -> str:
    what = counted(count, kind.lower()) if count > 1 else worst["subject"] or "a node"
    length = f"{'up to ' if count > 1 and not worst['floor'] else ''}{span(worst['seconds'])}"
    if worst["floor"]:
        length = f"over {length}"
    if cause.cause == "budget" and cause.facts["pod"]:
        verb = "has blocked" if worst["ongoing"] else "blocked"
        return f"A disruption budget {verb} the drain of {what} for {length}"
    return f"The drain of {what} {'has been stuck' if worst['ongoing'] else 'failed'} for {length}"


def _note(row: Row) -> str:
    name, length = row["subject"] or "a node", span(row["seconds"])
    if not row["failing"]:
        return f"{name}: deleted {length} ago and still there"
    if row["floor"] or not row["failures"]:
        return f"{name}: not drained after {length}"
    ending = ", then drained" if row["outcome"] == "drained" else ""
    return f"{name}: {counted(row['failures'], 'failure')} in {length}{ending}"


def _severity(limits: Limits, worst: Row) -> Severity:
    long = worst["seconds"] >= limits["long"]
    if worst["ongoing"]:
        return "high" if long else "medium"
    return "medium" if long else "low"


def _confidence(limits: Limits, group: pl.DataFrame, cause: Blocker) -> Confidence:
    if not group["failing"].any():
        return "possible"
    return (
        "confirmed" if cause.facts["pod"] or group["seconds"][0] >= limits["long"] else "probable"
    )


def _picture(group: pl.DataFrame) -> Lanes | None:
    timed = group.drop_nulls(["time", "last_time"])["subject", "time", "last_time"].rows()
    spans = (Span(name or "drain", start, end, "failing", "fault") for name, start, end in timed)
    return Lanes(tuple(spans)) if timed else None


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    logs = tables[ACTIVITY].filter(pl.col("component").str.contains(_DRAINERS))
    managed = tables[NODES].drop_nulls("config_state")
    # A machine that is being deleted does not show how its drain goes.
    at_rest = tables[MACHINES].filter(~(pl.col("phase") == "Deleting").any())
    sound = tables[POOLS].filter(pl.col("degraded").fill_null(0).max() == 0)
    return [drains(tables), holdouts(tables), logs, managed, at_rest, sound]


RULE = Rule("drain-blocked", detect, looks_at, reads=(drains, holdouts, HOLDOUT))
