"""Describe frequent elections as a detection."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Span,
    Subject,
    Tables,
    cite,
    span,
)
from analyzer.signals.etcd.coverage import (
    members_logging,
)
from analyzer.signals.etcd.members import member_list
from analyzer.signals.etcd.metrics import firing, metrics_events
from analyzer.signals.rollouts import rollouts, with_rollout

_MOST_CITED = 3
_ALERT = "etcdHighNumberOfLeaderChanges"

_WHY = "Followers stand for election when heartbeats are late: a slow disk, CPU or network."


def describe(
    episode: pl.DataFrame,
    confidence: Confidence,
    metrics: list[Evidence],
    tables: Tables,
    limits: Limits,
) -> Detection:
    start, end = episode["time"][0], episode["time"][-1]
    seconds = (end - start).total_seconds()
    few = episode.height <= 2 * limits["changes"]
    planned = rollouts(tables).explains(start, end, operands=["etcd"]) if few else None
    named = "member" in episode.columns
    leaders = episode["member"].to_list() if named else ["etcd"] * episode.height
    wins = zip(leaders, episode["time"], strict=True)
    often = f" {episode.height} times in {span(seconds)}" if episode.height > 1 else ""
    why = _WHY if confidence != "possible" else f"{_WHY} The input is too short to show how often."
    # It is over once etcd has logged for a whole window with no election.
    window_end = end + timedelta(seconds=limits["window"])
    return Detection(
        title=f"etcd elected a new leader{often}",
        severity="low" if planned else "medium",
        confidence=confidence,
        subject=Subject("Etcd", "cluster"),
        evidence=[*_cite_elections(episode), *metrics],
        why=with_rollout(why, planned, ended=True),
        ruled_out=["Handovers and restarts: they were not counted"] if named else [],
        start=start,
        end=end,
        ongoing=False if members_logging(tables, window_end) else None,
        facts={
            "elections": episode.height,
            "duration_seconds": round(seconds),
            "endpoints": member_list(tables).endpoints,
        },
        hosts=sorted(set(leaders)) if named else [],
        picture=Lanes(tuple(Span(leader, time, None, "elected", "fault") for leader, time in wins)),
    )


def _cite_elections(episode: pl.DataFrame) -> Iterator[Evidence]:
    """Cite the first elections and the last."""
    rows = episode.to_dicts()
    for row in [*rows[:-1][: _MOST_CITED - 1], rows[-1]]:
        at = f"at {row['time']:%H:%M:%S}"
        if "term" in row:
            yield cite(row, f"Term {row['term']}", f"{row['member']} elected {at}")
        else:
            yield cite(row, "Client", f"an election interrupted a call {at}")


def describe_metrics(metrics: list[Evidence], tables: Tables) -> Detection:
    time, alerting = metrics[0].time, bool(firing(tables, _ALERT))
    planned = not alerting and rollouts(tables).explains(time, time, operands=["etcd"])
    return Detection(
        title="etcd's metrics show that its leader keeps changing",
        severity="low" if planned else "medium",
        confidence="probable",
        subject=Subject("Etcd", "cluster"),
        evidence=metrics,
        why=f"{_WHY} The metrics count planned handovers too.",
        start=time,
        end=None if alerting else time,
        ongoing=alerting or None,
        facts={"elections": None, "duration_seconds": None},
    )


def cite_metrics(tables: Tables, limits: Limits) -> list[Evidence]:
    many = metrics_events(tables).filter(pl.col("changes") > limits["changes"])
    return [
        *firing(tables, _ALERT),
        *(
            cite(row, "Metrics", f"{row['changes']:.0f} leader changes in five minutes")
            for row in many.sort("changes", maintain_order=True).tail(1).to_dicts()
        ),
    ]
