"""One config map or secret keeps forcing new revisions of a static pod.

The etcd, kube-apiserver, kube-controller-manager and kube-scheduler operators make a new revision
whenever one of their inputs changes. An input that flaps, because two writers disagree about it, or
that is required but missing, makes one revision after another, and each that is installed restarts
the operand. The installer's delay, which ended revision storms, does nothing against this.

Evidence: `RevisionTriggered`, `StartingNewRevision` and `RevisionCreate` events, as objects, as a
table or in the operator's log, and the `revision-status-N` config maps, which outlive them.
Revisions count once however often they are announced. A slower churn that lasts hours is reported
as `possible`.

Look-alikes: an install makes many revisions, but for different reasons. A high revision number is
only age. A short burst that ended within an install or upgrade is `low`.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Curves,
    Detection,
    Evidence,
    Limits,
    Point,
    Rule,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.schema.objects import EVENTS
from analyzer.signals.installs import event_operand, install_steps
from analyzer.signals.moments import horizon
from analyzer.signals.rollouts import rollouts

from ._triggers import triggers
from ._windows import longest_run, longest_span, when


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    repeated = triggers(tables).filter(
        pl.len().over("axis", "operand", "trigger") >= limits["revisions"]
    )
    for revisions in repeated.partition_by("operand"):
        series = revisions.partition_by("axis", "trigger")
        if runs := _runs(series, limits["window"], limits["revisions"]):
            yield _detection(tables, limits, runs, fast=True)
        elif runs := _runs(series, limits["slow_window"], limits["slow_revisions"]):
            yield _detection(tables, limits, runs, fast=False)


def _runs(series: list[pl.DataFrame], seconds: float, least: float) -> list[pl.DataFrame]:
    """Each trigger's longest run, the longest first."""
    # An age such as `3h` is too coarse to place a revision within minutes.
    placed = (rows.filter(pl.col("slack") < seconds) for rows in series)
    runs = (longest_run(rows, seconds, least) for rows in placed if rows.height)
    return sorted((run for run in runs if run.height), key=lambda run: -run.height)


def _detection(
    tables: Tables, limits: Limits, runs: list[pl.DataFrame], *, fast: bool
) -> Detection:
    run = runs[0]
    first, last = run.row(0, named=True), run.row(-1, named=True)
    operand, trigger, seconds = first["operand"], first["trigger"], longest_span(run)
    kind, _, name = trigger.partition("/")
    ongoing = _ongoing(tables, limits, run)
    during = (
        None if ongoing else rollouts(tables).explains(first["time"], last["time"], operands=())
    )
    usual = during is not None and run.height <= limits["usual_revisions"]
    others = sorted({other["trigger"][0] for other in runs} - {trigger})
    change = "was missing" if first["missing"] else "changed"
    ending = f", during {during}" if during else ""
    evidence = [
        cite(first, "First", f"revision {first['revision']}: {trigger} {change}"),
        cite(last, "Last", f"revision {last['revision']}, {span(seconds)} later{ending}"),
        *_installed(tables, run),
    ]
    if others:
        evidence.append(cite(runs[1].row(0, named=True), "Also", f"churn from {listed(others)}"))
    return Detection(
        title=f"{trigger} forced {run.height} revisions of {operand} in {span(seconds)}",
        severity="low" if usual else "medium",
        confidence="confirmed" if fast else "possible",
        subject=Subject("StaticPod", operand, f"openshift-{operand}"),
        evidence=evidence,
        why=(
            "The operator starts a revision at every sync while a required input is missing."
            if first["missing"]
            else "Each change to this input makes a revision, and installing one restarts the pod."
        ),
        start=first["time"],
        end=last["time"],
        ongoing=ongoing,
        facts={
            "operand": operand,
            "trigger": trigger,
            "revisions": run.height,
            "first_revision": first["revision"],
            "last_revision": last["revision"],
            "duration_seconds": round(seconds),
            "other_triggers": others,
            "during": during,
            "trigger_kind": kind if name else None,
            "trigger_name": name or None,
            "operator_namespace": f"openshift-{operand}-operator",
        },
        tags={"missing" if first["missing"] else "flapping"},
        identity=f"{operand} {trigger}",
        picture=Curves(
            tuple(Point(trigger, when(row), row["revision"]) for row in run.rows(named=True)),
            f"{operand} revision created",
        ),
    )


def _ongoing(tables: Tables, limits: Limits, run: pl.DataFrame) -> bool | None:
    """False once the input goes on for a whole window without another revision."""
    now, last = horizon(tables), run.row(-1, named=True)
    quiet = (now - last["time"]).total_seconds() if now and last["time"] else None
    if last["axis"]:
        quiet = -last["at"]
    pace = longest_span(run) / run.height
    return False if quiet and quiet > max(limits["window"], 3 * pace) else None


def _installed(tables: Tables, run: pl.DataFrame) -> list[Evidence]:
    done = install_steps(tables).filter(
        pl.col("step").is_in(["completed", "succeeded", "current"]),
        pl.col("revision").is_in(run["revision"].implode()),
        operand=run["operand"][0],
    )
    if done.is_empty():
        return []
    note = f"{done['revision'].n_unique()} of them reached a node"
    return [cite(done.row(0, named=True), "Installed", note)]


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    of_operators = tables[EVENTS].filter(event_operand().is_not_null(), kind="Deployment")
    return [triggers(tables), of_operators]


RULE = Rule("revision-churn", detect, looks_at, reads=(triggers, install_steps, rollouts))
