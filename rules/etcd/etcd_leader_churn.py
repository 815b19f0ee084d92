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
    Missing,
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
from analyzer.signals.etcd.coverage import (
    complete_logs,
    excerpts,
    log_gaps,
    members_logging,
    usable_logs,
)
from analyzer.signals.etcd.members import member_list
from analyzer.signals.etcd.metrics import firing, metrics_events
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.rollouts import rollouts, with_rollout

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
    errors = tables[_LEADER_CHANGED]
    if errors.height:
        errors = bursts(errors, gap_seconds=_ONE_ELECTION_SECONDS)
    if runs := _dense_runs(terms, limits):
        return [_churn(run, "confirmed", reports, tables, limits) for run in runs]
    if runs := [run for run in _dense_runs(errors, limits) if not _was_watched(run, tables)]:
        return [_churn(run, "probable", reports, tables, limits) for run in runs]
    if reports:
        return [_reported(reports, tables)]
    # An excerpt cannot show how many elections there were in all. Any lost member causes one.
    recent = pl.col("time") >= pl.col("time").max() - timedelta(seconds=limits["window"])
    if complete_logs(tables).is_empty() and terms.filter(recent).height > 1:
        return [_churn(terms.filter(recent), "possible", [], tables, limits)]
    if errors.height and {*errors["stream"]} <= excerpts(tables, tables[_LEADER_CHANGED]):
        return [_churn(errors.filter(recent), "possible", [], tables, limits)]
    return []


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


def _cited(run: pl.DataFrame) -> Iterator[Evidence]:
    """Cite the first elections and the last."""
    rows = run.to_dicts()
    for row in [*rows[:-1][: _MOST_CITED - 1], rows[-1]]:
        at = f"at {row['time']:%H:%M:%S}"
        if "term" in row:
            yield cite(row, f"Term {row['term']}", f"{row['member']} elected {at}")
        else:
            yield cite(row, "Client", f"an election interrupted a call {at}")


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
    reports: list[Evidence],
    tables: Tables,
    limits: Limits,
) -> Detection:
    start, end = run["time"][0], run["time"][-1]
    seconds = (end - start).total_seconds()
    few = run.height <= 2 * limits["changes"]
    planned = rollouts(tables).explains(start, end, operands=["etcd"]) if few else None
    named = "member" in run.columns
    leaders = run["member"].to_list() if named else ["etcd"] * run.height
    often = f" {run.height} times in {span(seconds)}" if run.height > 1 else ""
    why = _WHY if confidence != "possible" else f"{_WHY} The input is too short to show how often."
    # It is over once etcd has logged for a whole window with no election.
    calm_until = end + timedelta(seconds=limits["window"])
    return Detection(
        title=f"etcd elected a new leader{often}",
        severity="low" if planned else "medium",
        confidence=confidence,
        subject=Subject("Etcd", "cluster"),
        evidence=[*_cited(run), *reports],
        why=with_rollout(why, planned, ended=True),
        ruled_out=["Handovers and restarts: they were not counted"] if named else [],
        start=start,
        end=end,
        ongoing=False if members_logging(tables, calm_until) else None,
        facts={
            "elections": run.height,
            "duration_seconds": round(seconds),
            "endpoints": member_list(tables).endpoints,
        },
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


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield usable_logs(tables)
    yield from map(Missing, log_gaps(tables))


RULE = Rule(
    "etcd-leader-churn", detect, looks_at, reads=(elections, _LEADER_CHANGED, usable_logs, rollouts)
)
