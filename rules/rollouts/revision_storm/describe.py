"""Describe the bursts of one operand as a revision storm."""

from collections import Counter

import polars as pl

from analyzer.rulekit import (
    Curves,
    Detection,
    Evidence,
    Point,
    Subject,
    Tables,
    cite,
    counted,
    listed,
    span,
)
from analyzer.signals.revision_triggers import triggers
from analyzer.signals.rollouts import rollouts
from analyzer.signals.windows import longest_duration, plot_position

from .bursts import Burst
from .node_state import find_node_state

_FIX = "bugzilla-2052056"
_WHY_COMPLETED = (
    "A manifest that is replaced this fast can make the kubelet lose the pod. "
    "A fixed installer leaves at least 30 s between two installs."
)
_WHY_STARTED = (
    "No completions are recorded. If these installers all wrote their manifests it "
    "was a storm; fixed ones start as fast, but all except the last give up."
)


def describe(tables: Tables, steps: pl.DataFrame, bursts: list[Burst]) -> Detection:
    """Return the detection for an operand's install steps and its bursts, the worst first."""
    burst, rows = bursts[0], bursts[0].rows
    first, last = rows.row(0, named=True), rows.row(-1, named=True)
    operand, node, seconds = first["operand"], first["node"], longest_duration(rows)
    nodes = sorted({each.node for each in bursts if each.node})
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
        why=_WHY_COMPLETED if burst.has_completed else _WHY_STARTED,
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
    if rows["slack"][0] > 1:
        timing = f"ages rounded to {span(rows['slack'][0])}"
    else:
        timing = f"shortest gap {span(min(rows['at'].diff().drop_nulls(), default=0))}"
    ending = f", during {during}" if during else ""
    return f"{rows['revision'][0]} to {rows['revision'][-1]}, {timing}{ending}"


def _cite_triggers(causes: pl.DataFrame, counts: Counter[str]) -> list[Evidence]:
    if not counts:
        return []
    names = [f"{trigger} x{count}" for trigger, count in counts.most_common()]
    most_frequent = causes.filter(trigger=counts.most_common(1)[0][0]).row(0, named=True)
    return [cite(most_frequent, "Triggers", listed(names, most=1 if len(names) > 2 else 2))]


def _cite_other_nodes(bursts: list[Burst]) -> list[Evidence]:
    worst = {burst.node: burst.rows for burst in reversed(bursts)}
    return [
        cite(rows.row(0, named=True), "Also", f"{counted(rows.height, 'revision')} on {node}")
        for node, rows in worst.items()
        if node and node != bursts[0].node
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
