"""One config map or secret keeps forcing new revisions of a static pod.

The etcd, kube-apiserver, kube-controller-manager and kube-scheduler operators make a new revision
whenever one of their inputs changes. An input that flaps, because two writers disagree about it, or
that is required but missing, makes one revision after another, and each that is installed restarts
the operand. The installer's delay, which ended revision storms, does nothing against this.

Evidence: `RevisionTriggered`, `StartingNewRevision` and `RevisionCreate` events, as objects, as a
table or in the operator's log, and the `revision-status-N` config maps, which outlive them.
Revisions count once however often they are announced. A slower churn that lasts hours is reported
as `possible`. So is an excerpt that shows only one trigger, and either ends among its revisions or
skips enough revision numbers.

Look-alikes: an install makes many revisions, but for different reasons. A high revision number is
only age. A short burst that ended within an install or upgrade is `low`. Where the input has no
history of the cluster, low revision numbers are taken as the sign of an install.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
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
    listed,
    span,
)
from analyzer.schema.objects import EVENTS, VERSIONS
from analyzer.signals.installs import event_operand, install_steps, is_in_excerpt
from analyzer.signals.moments import horizon
from analyzer.signals.rollouts import rollouts

from ._triggers import triggers
from ._windows import longest_run, longest_span, when

_TEN_MINUTES = 600


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for revisions in triggers(tables).partition_by("operand"):
        is_frequent = pl.len().over("axis", "trigger") >= limits["revisions"]
        series = revisions.filter(is_frequent).partition_by("axis", "trigger")
        if runs := _runs(series, limits["window"], limits["revisions"]):
            yield _detection(tables, limits, runs, "confirmed")
        elif runs := _runs(series, limits["slow_window"], limits["slow_revisions"]):
            yield _detection(tables, limits, runs, "possible")
        elif _is_excerpt_of_churn(tables, limits, revisions):
            yield _detection(tables, limits, [revisions], "possible")


def _is_excerpt_of_churn(tables: Tables, limits: Limits, revisions: pl.DataFrame) -> bool:
    """Return True if the few revisions that the input shows may be part of many more."""
    if revisions.n_unique(["axis", "trigger"]) > 1 or longest_span(revisions) > limits["window"]:
        return False
    numbered = revisions["revision"][-1] - revisions["revision"][0] + 1
    return bool(numbered >= limits["revisions"]) or (
        revisions.height >= limits["excerpt_revisions"] and not _has_paused(tables, revisions)
    )


def _runs(series: list[pl.DataFrame], seconds: float, least: float) -> list[pl.DataFrame]:
    """Each trigger's longest run, the longest first."""
    # An age such as `3h` is too coarse to place a revision within minutes.
    placed = (rows.filter(pl.col("slack") < seconds) for rows in series)
    runs = (longest_run(rows, seconds, least) for rows in placed if rows.height)
    return sorted((run for run in runs if run.height), key=lambda run: -run.height)


def _detection(
    tables: Tables, limits: Limits, runs: list[pl.DataFrame], confidence: Confidence
) -> Detection:
    run = runs[0]
    first, last = run.row(0, named=True), run.row(-1, named=True)
    operand, trigger, seconds = first["operand"], first["trigger"], longest_span(run)
    kind, _, name = trigger.partition("/")
    has_ended = _has_paused(tables, run, at_least=limits["window"])
    during = _planned_change(tables, limits, run)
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
        confidence=confidence,
        subject=Subject("StaticPod", operand, f"openshift-{operand}"),
        evidence=evidence,
        why=(
            "The operator starts a revision at every sync while a required input is missing."
            if first["missing"]
            else "Each change to this input makes a revision, and installing one restarts the pod."
        ),
        start=first["time"],
        end=last["time"],
        ongoing=False if has_ended else None,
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
        tags={"openshift", "missing" if first["missing"] else "flapping"},
        identity=f"{operand} {trigger}",
        picture=Curves(
            tuple(Point(trigger, when(row), row["revision"]) for row in run.rows(named=True)),
            f"{operand} revision created",
        ),
    )


def _has_paused(tables: Tables, run: pl.DataFrame, at_least: float = 0) -> bool:
    """Return True if the input goes on for well past the time of the next revision."""
    now, last = horizon(tables), run.row(-1, named=True)
    quiet = (now - last["time"]).total_seconds() if now and last["time"] else 0
    if last["axis"]:
        quiet = -last["at"]
    return bool(quiet > max(at_least, 3 * longest_span(run) / run.height))


def _planned_change(tables: Tables, limits: Limits, run: pl.DataFrame) -> str | None:
    """Return the install or upgrade that the revisions were part of."""
    if during := rollouts(tables).explains(run["time"][0], run["time"][-1], operands=()):
        return during
    is_like_install = (
        tables[VERSIONS]["started"].count() == 0
        and run["revision"][-1] <= limits["install_revision"]
        and longest_span(run) <= limits["usual_length"]
        and _has_paused(tables, run)
    )
    return "what looks like the install" if is_like_install else None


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


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    of_operators = tables[EVENTS].filter(event_operand().is_not_null(), kind="Deployment")
    revisions = triggers(tables)
    if revisions.is_empty() and of_operators.is_empty():
        return
    is_long_enough = ~is_in_excerpt(tables, _TEN_MINUTES)
    is_exact = pl.col("slack") < _TEN_MINUTES
    if revisions.height and revisions.filter(is_exact).is_empty():
        yield Missing("the ages of the revisions are too coarse")
        return
    seen = [revisions.filter(is_long_enough, is_exact), of_operators.filter(is_long_enough)]
    yield from seen if any(map(len, seen)) else [Missing("the operator's log is too short")]


RULE = Rule("revision-churn", detect, looks_at, reads=(triggers, install_steps, rollouts))
