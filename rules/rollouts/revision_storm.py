"""Revisions of a static pod were installed on one node faster than the kubelet can follow.

When an operator's inputs arrive in a burst, as they do during an install, it sends each new
revision to the node that is still starting the last one. Up to OpenShift 4.9 every installer writes
its manifest at once, so the kubelet can lose the pod, and an older installer can overwrite a newer
one. The fixed installer waits 30 s and yields to any newer one: revisions are still created in
bursts, but installs on one node are at least 30 s apart.

Evidence: completed installs per operand and node, from `StaticPodInstallerCompleted` events,
installer pods and the manifest writes in installer logs. A table that gives only ages counts as far
as their rounding allows. Installers that are seen to start, from events or the operator's log, make
a storm `possible` only where no completion is recorded at all. `MissingStaticPod` and the
operator's node statuses show whether harm was done.

Look-alikes: a burst of created revisions or of installer pods, of which few complete; three
installs in a minute, which healthy clusters reach; one revision rolling over three nodes; retries
of one revision; all four operands rolling at once.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from analyzer.rulekit import (
    CONFIDENCES,
    NODES,
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Missing,
    Point,
    Rule,
    Subject,
    Tables,
    cite,
    counted,
    listed,
    span,
)
from analyzer.signals.installs import install_steps, is_in_excerpt
from analyzer.signals.rollouts import rollouts

from ._aftermath import WAITING, aftermath
from ._triggers import triggers
from ._windows import densest, longest_span, when

_FIX = "bugzilla-2052056"
_FIXED_INSTALLER_WAITS = 30  # seconds; it cannot be configured
_MINUTE = 60
_FEWEST_IN_EXCERPTS = 4  # Fewer installers could not have shown a storm.
_PROOFS = ("completed", "succeeded", "current")
_STARTS = ("started", "targeted")


@dataclass(frozen=True)
class _Burst:
    rows: pl.DataFrame
    """One step of each revision, on one node, in order."""
    confidence: Confidence

    @property
    def installed(self) -> bool:
        return self.rows["step"][0] in _PROOFS

    @property
    def rank(self) -> tuple[int, int]:
        return CONFIDENCES.index(self.confidence), self.rows.height


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    # Only a fixed installer yields to a newer one.
    fixed = "superseded" in install_steps(tables)["step"]
    placed = install_steps(tables).drop_nulls("at")
    if not _any_dense(placed, limits):
        return
    for steps in placed.partition_by("operand"):
        recorded = steps["step"].is_in(["completed", "succeeded"]).any()
        kinds = _PROOFS if fixed or recorded else _PROOFS + _STARTS
        if bursts := list(_bursts(steps, kinds, limits)):
            bursts.sort(key=lambda each: each.rank, reverse=True)
            yield _detection(tables, steps, _without_guessed_nodes(tables, bursts))


def _any_dense(steps: pl.DataFrame, limits: Limits) -> bool:
    """One quick look at all the series, since nearly every cluster has none that is dense."""
    series = ("operand", "axis", "node", "step")
    distinct = steps.unique([*series, "revision"], keep="first", maintain_order=True)
    spans = pl.col("at").diff(math.ceil(limits["revisions"]) - 1).over(series)
    return bool(distinct.select((spans <= limits["window"]).any()).item())


def _bursts(steps: pl.DataFrame, kinds: tuple[str, ...], limits: Limits) -> Iterator[_Burst]:
    series = ("axis", "node", "step")
    # A pod's start says less than its completion, so it counts only where that has no time.
    timed = (pl.col("step") == "completed").any().over("axis", "node", "revision")
    distinct = (
        steps.filter(pl.col("step").is_in(kinds), (pl.col("step") != "succeeded") | ~timed)
        .filter(pl.col("slack") <= limits["window"])
        .unique([*series, "revision"], keep="first", maintain_order=True)
        .filter(pl.len().over(series) >= limits["revisions"])
    )
    for rows in distinct.partition_by(*series):
        dense = densest(rows, limits["window"])
        # One operand's revisions only rise, so any other order is several operands at once.
        ordered = dense.sort("at", "revision")["revision"].is_sorted()
        if dense.height >= limits["revisions"] and (dense["operand"][0] or ordered):
            yield _Burst(dense, _confidence(dense, limits))


def _without_guessed_nodes(tables: Tables, bursts: list[_Burst]) -> list[_Burst]:
    """Drop the name of a node that only the names of files give."""
    stated = install_steps(tables).filter(pl.col("source") != "named file")["node"]
    known = pl.concat([stated, tables[NODES]["name"]]).implode()
    node = pl.when(pl.col("node").is_in(known)).then("node")
    return [replace(each, rows=each.rows.with_columns(node=node)) for each in bursts]


def _confidence(rows: pl.DataFrame, limits: Limits) -> Confidence:
    step = rows["step"][0]
    if step in _STARTS:
        return "possible"
    if longest_span(rows) <= limits["window"]:
        return "confirmed" if step == "completed" and rows["node"][0] else "probable"
    # Rounded ages leave the length open, but these may be too many for a fixed installer anyway.
    too_many = (rows.height - 1) * _FIXED_INSTALLER_WAITS >= longest_span(rows)
    return "probable" if too_many else "possible"


def _detection(tables: Tables, steps: pl.DataFrame, bursts: list[_Burst]) -> Detection:
    burst, rows = bursts[0], bursts[0].rows
    first, last = rows.row(0, named=True), rows.row(-1, named=True)
    operand, node, seconds = first["operand"], first["node"], longest_span(rows)
    nodes = sorted({each.rows["node"][0] for each in bursts} - {None})
    during = rollouts(tables).explains(first["time"], last["time"], operands=())
    causes = triggers(tables).filter(
        pl.col("revision").is_in(rows["revision"].implode()), pl.col("operand").eq_missing(operand)
    )
    counts = Counter(causes.unique(["revision", "trigger"], maintain_order=True)["trigger"])
    after = aftermath(tables, steps, rows)
    deed = (
        f"installed {rows.height} revisions" if burst.installed else f"began {rows.height} installs"
    )
    tags = {"openshift", "harmed" if after.harmed else "unharmed"}
    if rows.height in counts.values():
        tags.add("one-trigger")
    return Detection(
        title=f"{operand or 'An operator'} {deed} on {node or 'a node'} within {span(seconds)}",
        severity="high" if after.harmed else "medium",
        confidence=burst.confidence,
        subject=Subject("StaticPod", operand, operand and f"openshift-{operand}", node),
        evidence=[
            cite(first, "Revisions", _summary(rows, during), inferred=not burst.installed),
            *_causes(causes, counts),
            *after.evidence,
            *_elsewhere(bursts),
            cite(last, "Last", f"revision {last['revision']}, {span(seconds)} after the first"),
        ],
        why=(
            "A manifest that is replaced this fast can make the kubelet lose the pod. "
            "A fixed installer leaves at least 30 s between two installs."
            if burst.installed
            else "No completions are recorded. If these installers all wrote their manifests it "
            "was a storm; fixed ones start as fast, but all except the last give up."
        ),
        start=first["time"],
        end=last["time"],
        ongoing=False if after.converged else None,
        facts={
            "operand": operand,
            "node": node,
            "nodes": nodes,
            "revisions": rows.height,
            "first_revision": first["revision"],
            "last_revision": last["revision"],
            "duration_seconds": round(seconds),
            "triggers": dict(counts.most_common()),
            "converged": after.converged,
            "during": during,
        },
        tags=tags,
        fix_evidence={_FIX: "missing"} if burst.confidence != "possible" else {},
        hosts=nodes,
        identity=operand,
        picture=_picture(steps, rows),
    )


def _summary(rows: pl.DataFrame, during: str | None) -> str:
    parts = [f"{rows['revision'][0]} to {rows['revision'][-1]}"]
    if rows["slack"][0] > 1:
        parts.append(f"ages rounded to {span(rows['slack'][0])}")
    else:
        parts.append(f"shortest gap {span(min(rows['at'].diff().drop_nulls()))}")
    return ", ".join([*parts, *([f"during {during}"] if during else [])])


def _causes(causes: pl.DataFrame, counts: Counter[str]) -> list[Evidence]:
    if not counts:
        return []
    names = [f"{trigger} x{count}" for trigger, count in counts.most_common()]
    commonest = causes.filter(trigger=counts.most_common(1)[0][0]).row(0, named=True)
    return [cite(commonest, "Triggers", listed(names, most=1 if len(names) > 2 else 2))]


def _elsewhere(bursts: list[_Burst]) -> list[Evidence]:
    worst = {burst.rows["node"][0]: burst.rows for burst in reversed(bursts)}
    return [
        cite(rows.row(0, named=True), "Also", f"{counted(rows.height, 'revision')} on {node}")
        for node, rows in worst.items()
        if node and node != bursts[0].rows["node"][0]
    ]


def _picture(steps: pl.DataFrame, rows: pl.DataFrame) -> Curves:
    first, last = rows.row(0, named=True), rows.row(-1, named=True)
    alike = steps.filter(axis=first["axis"], step=first["step"])
    alike = alike.unique(["node", "revision"], keep="first", maintain_order=True)
    points = tuple(
        Point((first["node"] and row["node"]) or "unknown node", when(row), row["revision"])
        for row in alike.rows(named=True)
    )
    quantity = f"{first['operand'] or 'static pod'} revision"
    return Curves(points, quantity, highlight=(when(first), when(last)))


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    steps = install_steps(tables)
    if steps.is_empty():
        return
    step = pl.col("step")
    # The operator's events leave out the revisions that a node was given during an install.
    is_of_installer = step.is_in(["started", "completed", "succeeded"]) | (
        (step == "targeted") & (pl.col("source") == "log")
    )
    installers = steps.drop_nulls("at").filter(is_of_installer, pl.col("slack") <= _MINUTE)
    seen = pl.len().over("operand", "step", "source")
    enough = pl.when(is_in_excerpt(tables, _MINUTE)).then(_FEWEST_IN_EXCERPTS).otherwise(2)
    judged = installers.filter(seen >= enough)
    yield judged if judged.height else Missing("too few installers, or no times to the minute")


RULE = Rule("revision-storm", detect, looks_at, reads=(install_steps, triggers, rollouts, WAITING))
