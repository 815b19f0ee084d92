"""etcd kept electing new leaders.

A follower stands for election when it hears nothing from the leader for one election timeout.
Writes stop during each election and some calls fail with `leader changed`. When that keeps
happening, the leader is being held up by its disk or CPU, or the network is dropping packets.

Evidence: distinct raft terms that had a leader, within ten minutes; every member logs each
election, and it counts once. Without etcd's logs: separate bursts of `etcdserver: leader changed`
in its clients, the operator's `EtcdLeaderChangeMetrics` event, or the alert
`etcdHighNumberOfLeaderChanges`.

Look-alikes: handovers, which a leader makes before it stops, as in every rollout. A member that
has just started and reports the leader that it found. A member that is cut off, whose term climbs
with nobody elected. The two or three elections around one member's loss and return.
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Rule,
    Span,
    Subject,
    Tables,
    cite,
    span,
)
from analyzer.schema.logs import Message
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd import elections
from analyzer.signals.etcd.coverage import logs_of
from analyzer.signals.etcd.metrics import alerts_named, firing, metrics_events
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.rollouts import rollouts

from .._crowd import first_few
from .._planned import ended_during

_MOST_CITED = 3
_ALERT = "etcdHighNumberOfLeaderChanges"
# Calls that one election interrupts fail within the 7 s that etcd allows a request.
_ONE_ELECTION_SECONDS = 8
_WHY = "Followers stand for election when heartbeats are late: a slow disk, CPU or network."

_LEADER_CHANGED = Message(
    "etcd-leader-changed-error",
    ("etcdserver: leader changed", "possibly due to previous leader failure"),
    unless=QUOTES_AN_OLD_ERROR,
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    reports = _reports(tables, limits)
    terms = elections(tables).filter(~pl.col("planned"))
    found = first_few(
        _dense_runs(terms, limits),
        lambda run: _churn(run, "confirmed", [*_elected(run), *reports], tables, limits),
    )
    if not found and tables[_LEADER_CHANGED].height:
        errors = bursts(tables[_LEADER_CHANGED], gap_seconds=_ONE_ELECTION_SECONDS)
        found = first_few(
            [run for run in _dense_runs(errors, limits) if not _was_watched(run, tables)],
            lambda run: _churn(run, "probable", [*_interrupted(run), *reports], tables, limits),
        )
    return found or ([_reported(reports, tables)] if reports else [])


def _dense_runs(changes: pl.DataFrame, limits: Limits) -> list[pl.DataFrame]:
    """The changes that lie in a window with too many of them, as runs, the longest first."""
    more = int(limits["changes"])
    if changes.height <= more:
        return []
    window, time = timedelta(seconds=limits["window"]), pl.col("time")
    opens = (time.shift(-more) - time <= window).fill_null(False)
    dense = changes.sort("time", "path", "line").filter(
        opens.cast(pl.Int8).rolling_max(more + 1, min_samples=1) > 0
    )
    runs = dense.with_columns(run=(time.diff() > window).fill_null(False).cum_sum())
    return sorted(runs.partition_by("run") if runs.height else [], key=len, reverse=True)


def _was_watched(run: pl.DataFrame, tables: Tables) -> bool:
    """Whether etcd's own logs cover these errors, in which case they have the last word."""
    return any(time <= run["time"][0] for time in elections(tables)["time"])


def _elected(run: pl.DataFrame) -> Iterator[Evidence]:
    for row in (*run.head(_MOST_CITED - 1).to_dicts(), run.row(-1, named=True)):
        yield cite(row, f"Term {row['term']}", f"{row['member']} elected at {row['time']:%H:%M:%S}")


def _interrupted(run: pl.DataFrame) -> Iterator[Evidence]:
    for row in (*run.head(_MOST_CITED - 1).to_dicts(), run.row(-1, named=True)):
        yield cite(row, "Client", f"an election interrupted a call at {row['time']:%H:%M:%S}")


def _reports(tables: Tables, limits: Limits) -> list[Evidence]:
    many = metrics_events(tables).filter(pl.col("changes") > limits["changes"])
    return [
        *firing(tables, _ALERT),
        *(
            cite(row, "Metrics", f"{row['changes']:.0f} leader changes in five minutes")
            for row in many.sort("changes", maintain_order=True).tail(1).to_dicts()
        ),
    ]


def _churn(
    run: pl.DataFrame,
    confidence: Confidence,
    evidence: list[Evidence],
    tables: Tables,
    limits: Limits,
) -> Detection:
    start, end = run["time"][0], run["time"][-1]
    seconds = (end - start).total_seconds()
    few = run.height <= 2 * limits["changes"]
    planned = rollouts(tables).explains(start, end, operands=["etcd"]) if few else None
    named = "member" in run.columns
    leaders = run["member"].to_list() if named else ["etcd"] * run.height
    return Detection(
        title=f"etcd elected a new leader {run.height} times in {span(seconds)}",
        severity="low" if planned else "medium",
        confidence=confidence,
        subject=Subject("Etcd", "cluster"),
        evidence=evidence,
        why=ended_during(_WHY, planned),
        ruled_out=["Handovers and restarts: they were not counted"] if named else [],
        start=start,
        end=end,
        facts={"elections": run.height, "duration_seconds": round(seconds)},
        hosts=sorted(set(leaders)) if named else [],
        picture=Lanes(
            tuple(
                Span(leader, time, None, "elected", "fault")
                for leader, time in zip(leaders, run["time"], strict=True)
            )
        ),
    )


def _reported(reports: list[Evidence], tables: Tables) -> Detection:
    time, alerting = reports[0].time, bool(firing(tables, _ALERT))
    planned = not alerting and rollouts(tables).explains(time, time, operands=["etcd"])
    return Detection(
        title="etcd's metrics show that its leader keeps changing",
        severity="low" if planned else "medium",
        confidence="probable",
        subject=Subject("Etcd", "cluster"),
        evidence=reports,
        why=f"{_WHY} The metrics count planned handovers too.",
        start=time,
        end=None if alerting else time,
        ongoing=alerting or None,
        facts={"elections": None, "duration_seconds": None},
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame]:
    yield from (logs_of(tables, "etcd"), elections(tables), tables[_LEADER_CHANGED])
    yield from (metrics_events(tables), alerts_named(tables, _ALERT))


RULE = Rule("etcd-leader-churn", detect, looks_at, reads=(elections, _LEADER_CHANGED, rollouts))
