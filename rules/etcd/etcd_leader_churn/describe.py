"""Describe frequent elections as a detection."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Span,
    Tables,
    cite,
    span,
)
from analyzer.signals.etcd.describe import CLUSTER
from analyzer.signals.etcd.logs import members_logging
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import firing, metrics_detection, metrics_events
from analyzer.signals.rollouts import rollouts, with_rollout

from .changes import Change

_FIRST_CITED = 2

_WHY = "Followers stand for election when heartbeats are late: a slow disk, CPU or network."


def describe(
    episode: Sequence[Change],
    confidence: Confidence,
    metrics: list[Evidence],
    tables: Tables,
    limits: Limits,
) -> Detection:
    """Return the detection for changes that were all seen in etcd's logs, or all in clients'."""
    start, end = episode[0].time, episode[-1].time
    seconds = (end - start).total_seconds()
    are_few = len(episode) <= 2 * limits["changes"]
    rollout = rollouts(tables).explains(start, end, operands=["etcd"]) if are_few else None
    leaders = {each.leader for each in episode if each.leader}
    often = f" {len(episode)} times in {span(seconds)}" if len(episode) > 1 else ""
    why = _WHY if confidence != "possible" else f"{_WHY} The input is too short to show how often."
    # It is over once etcd has logged for a whole window with no election.
    window_end = end + timedelta(seconds=limits["window"])
    marks = (Span(each.leader or "etcd", each.time, None, "elected", "fault") for each in episode)
    return Detection(
        title=f"etcd elected a new leader{often}",
        severity="low" if rollout else "medium",
        confidence=confidence,
        subject=CLUSTER,
        evidence=[*(x.evidence for x in (*episode[:-1][:_FIRST_CITED], episode[-1])), *metrics],
        why=with_rollout(why, rollout, ended=True),
        ruled_out=["Handovers and restarts: they were not counted"] if leaders else [],
        start=start,
        end=end,
        ongoing=False if members_logging(tables, window_end) else None,
        facts={
            "elections": len(episode),
            "duration_seconds": round(seconds),
            "endpoints": member_list(tables).endpoints,
        },
        hosts=sorted(leaders),
        picture=Lanes(tuple(marks)),
    )


def describe_metrics(metrics: list[Evidence], tables: Tables) -> Detection:
    """Return the detection for an alert or event that no log supports."""
    title = "etcd's metrics show that its leader keeps changing"
    why = f"{_WHY} The metrics count planned handovers too."
    found = metrics_detection(title, CLUSTER, metrics, why, elections=None, duration_seconds=None)
    is_planned = rollouts(tables).explains(found.start, found.end, operands=["etcd"])
    return replace(found, severity="low") if is_planned else found


def cite_metrics(tables: Tables, limits: Limits) -> list[Evidence]:
    """Cite the alert, and the operator's highest count of changes if that is too many."""
    evidence = firing(tables, "etcdHighNumberOfLeaderChanges")
    highest = max(reversed(metrics_events(tables)), key=lambda each: each.changes, default=None)
    if highest and highest.changes > limits["changes"]:
        note = f"{highest.changes:.0f} leader changes in five minutes"
        evidence.append(cite(highest.row, "Metrics", note))
    return evidence
