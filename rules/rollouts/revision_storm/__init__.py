"""Revisions of a static pod were installed on one node faster than the kubelet can follow.

When an operator's inputs arrive in a burst, as they do during an install, it sends each new
revision to the node that is still starting the last one. Up to OpenShift 4.9 every installer writes
its manifest at once, so the kubelet can lose the pod, and an older installer can overwrite a newer
one. The fixed installer waits 30 s and stops if there is a newer one: revisions are still
created in bursts, but installs on one node are at least 30 s apart.

Evidence: completed installs per operand and node, from `StaticPodInstallerCompleted` events,
installer pods and the manifest writes in installer logs. A table that gives only ages counts as far
as their rounding allows. Installers that are seen to start, from events or the operator's log, make
a storm `possible` only where no completion is recorded at all. `MissingStaticPod` and the
operator's node statuses show whether harm was done.

Look-alikes: a burst of created revisions or of installer pods, of which few complete; three
installs in a minute, which healthy clusters reach; one revision rolling over three nodes; retries
of one revision; all four operands rolling at once.
"""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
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
from analyzer.signals.revision_triggers import triggers
from analyzer.signals.rollouts import rollouts
from analyzer.signals.windows import longest_duration, plot_position

from .bursts import Burst, find_bursts
from .node_state import POD_AWAITED, find_node_state

_FIX = "bugzilla-2052056"
# With the default thresholds, a shorter log of fewer installers could not have shown a storm.
_WINDOW_SECONDS = 60
_FEWEST_IN_EXCERPTS = 4


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for steps, bursts in find_bursts(tables, limits):
        yield _detection(tables, steps, bursts)


def _detection(tables: Tables, steps: pl.DataFrame, bursts: list[Burst]) -> Detection:
    burst, rows = bursts[0], bursts[0].rows
    first, last = rows.row(0, named=True), rows.row(-1, named=True)
    operand, node, seconds = first["operand"], first["node"], longest_duration(rows)
    nodes = sorted({each.rows["node"][0] for each in bursts} - {None})
    during = rollouts(tables).explains(first["time"], last["time"], operands=())
    causes = triggers(tables).filter(
        pl.col("revision").is_in(rows["revision"].implode()), pl.col("operand").eq_missing(operand)
    )
    counts = Counter(causes.unique(["revision", "trigger"], maintain_order=True)["trigger"])
    state = find_node_state(tables, steps, rows)
    action = (
        f"installed {rows.height} revisions"
        if burst.has_completed
        else f"began {rows.height} installs"
    )
    tags = {"openshift", "harmed" if state.is_pod_missing else "unharmed"}
    if rows.height in counts.values():
        tags.add("one-trigger")
    return Detection(
        title=f"{operand or 'An operator'} {action} on {node or 'a node'} within {span(seconds)}",
        severity="high" if state.is_pod_missing else "medium",
        confidence=burst.confidence,
        subject=Subject("StaticPod", operand, operand and f"openshift-{operand}", node),
        evidence=[
            cite(first, "Revisions", _summary(rows, during), inferred=not burst.has_completed),
            *_cite_triggers(causes, counts),
            *state.evidence,
            *_cite_other_nodes(bursts),
            cite(last, "Last", f"revision {last['revision']}, {span(seconds)} after the first"),
        ],
        why=(
            "A manifest that is replaced this fast can make the kubelet lose the pod. "
            "A fixed installer leaves at least 30 s between two installs."
            if burst.has_completed
            else "No completions are recorded. If these installers all wrote their manifests it "
            "was a storm; fixed ones start as fast, but all except the last give up."
        ),
        start=first["time"],
        end=last["time"],
        ongoing=False if state.has_converged else None,
        facts={
            "operand": operand,
            "node": node,
            "nodes": nodes,
            "revisions": rows.height,
            "first_revision": first["revision"],
            "last_revision": last["revision"],
            "duration_seconds": round(seconds),
            "triggers": dict(counts.most_common()),
            "converged": state.has_converged,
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


def _cite_triggers(causes: pl.DataFrame, counts: Counter[str]) -> list[Evidence]:
    if not counts:
        return []
    names = [f"{trigger} x{count}" for trigger, count in counts.most_common()]
    most_frequent = causes.filter(trigger=counts.most_common(1)[0][0]).row(0, named=True)
    return [cite(most_frequent, "Triggers", listed(names, most=1 if len(names) > 2 else 2))]


def _cite_other_nodes(bursts: list[Burst]) -> list[Evidence]:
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
        Point(
            (first["node"] and row["node"]) or "unknown node", plot_position(row), row["revision"]
        )
        for row in alike.rows(named=True)
    )
    quantity = f"{first['operand'] or 'static pod'} revision"
    return Curves(points, quantity, highlight=(plot_position(first), plot_position(last)))


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    steps = install_steps(tables)
    if steps.is_empty():
        return
    step = pl.col("step")
    # The operator's events leave out the revisions that a node was given during an install.
    is_of_installer = step.is_in(["started", "completed", "succeeded"]) | (
        (step == "targeted") & (pl.col("source") == "log")
    )
    installers = steps.drop_nulls("at").filter(is_of_installer, pl.col("slack") <= _WINDOW_SECONDS)
    seen = pl.len().over("operand", "step", "source")
    enough = pl.when(is_in_excerpt(tables, _WINDOW_SECONDS)).then(_FEWEST_IN_EXCERPTS).otherwise(2)
    judged = installers.filter(seen >= enough)
    yield judged if judged.height else Missing("too few installers, or no times to the minute")


RULE = Rule(
    "revision-storm", detect, looks_at, reads=(install_steps, triggers, rollouts, POD_AWAITED)
)
