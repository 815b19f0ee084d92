"""Describe the revisions that one trigger forced, and say whether they have stopped."""

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Point,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.schema.objects import VERSIONS
from analyzer.signals.collection_time import collection_end
from analyzer.signals.installs import install_steps
from analyzer.signals.rollouts import rollouts
from analyzer.signals.windows import longest_duration, plot_position


def describe(
    tables: Tables, limits: Limits, episodes: list[pl.DataFrame], confidence: Confidence
) -> Detection:
    """Return the detection for the episodes of one operand's triggers, the longest first."""
    episode = episodes[0]
    first, last = episode.row(0, named=True), episode.row(-1, named=True)
    operand, trigger, seconds = first["operand"], first["trigger"], longest_duration(episode)
    kind, _, name = trigger.partition("/")
    has_ended = has_paused(tables, episode, at_least=limits["window"])
    during = _planned_change(tables, limits, episode)
    is_usual = during is not None and episode.height <= limits["usual_revisions"]
    others = sorted({other["trigger"][0] for other in episodes} - {trigger})
    change = "was missing" if first["missing"] else "changed"
    ending = f", during {during}" if during else ""
    evidence = [
        cite(first, "First", f"revision {first['revision']}: {trigger} {change}"),
        cite(last, "Last", f"revision {last['revision']}, {span(seconds)} later{ending}"),
        *_cite_installs(tables, episode),
    ]
    if others:
        evidence.append(
            cite(episodes[1].row(0, named=True), "Also", f"churn from {listed(others)}")
        )
    return Detection(
        title=f"{trigger} forced {episode.height} revisions of {operand} in {span(seconds)}",
        severity="low" if is_usual else "medium",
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
            "revisions": episode.height,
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
        picture=_picture(episode),
    )


def has_paused(tables: Tables, episode: pl.DataFrame, at_least: float = 0) -> bool:
    """Return True if the input goes on for well past the time of the next revision."""
    now, last = collection_end(tables), episode.row(-1, named=True)
    if last["axis"]:  # It has only an age.
        quiet = -last["at"]
    else:
        quiet = (now - last["time"]).total_seconds() if now and last["time"] else 0
    return bool(quiet > max(at_least, 3 * longest_duration(episode) / episode.height))


def _planned_change(tables: Tables, limits: Limits, episode: pl.DataFrame) -> str | None:
    """Return the install or upgrade that the revisions were part of."""
    if during := rollouts(tables).explains(episode["time"][0], episode["time"][-1], operands=()):
        return during
    is_like_install = (
        tables[VERSIONS]["started"].count() == 0
        and episode["revision"][-1] <= limits["install_revision"]
        and longest_duration(episode) <= limits["usual_length"]
        and has_paused(tables, episode)
    )
    return "what looks like the install" if is_like_install else None


def _cite_installs(tables: Tables, episode: pl.DataFrame) -> list[Evidence]:
    done = install_steps(tables).filter(
        pl.col("step").is_in(["completed", "succeeded", "current"]),
        pl.col("revision").is_in(episode["revision"].implode()),
        operand=episode["operand"][0],
    )
    if done.is_empty():
        return []
    note = f"{done['revision'].n_unique()} of them reached a node"
    return [cite(done.row(0, named=True), "Installed", note)]


def _picture(episode: pl.DataFrame) -> Curves:
    rows = episode.rows(named=True)
    points = tuple(Point(row["trigger"], plot_position(row), row["revision"]) for row in rows)
    return Curves(points, f"{rows[0]['operand']} revision created")
