"""etcd kept electing new leaders.

A follower starts an election when it hears nothing from the leader for one election timeout.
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

from analyzer.rulekit import Detection, Limits, Message, Missing, Rule, Tables, bursts
from analyzer.signals.etcd import elections
from analyzer.signals.etcd.coverage import complete_logs, excerpts, log_gaps, usable_logs
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.rollouts import rollouts

from .describe import cite_metrics, describe, describe_metrics

_LEADER_CHANGED = Message(
    "etcd-leader-changed-error",
    ("etcdserver: leader changed", "possibly due to previous leader failure"),
    unless=QUOTES_AN_OLD_ERROR,
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    metrics = cite_metrics(tables, limits)
    terms = elections(tables).filter(~pl.col("planned"))
    errors = tables[_LEADER_CHANGED]
    if errors.height:
        errors = bursts(errors, gap_seconds=limits["one_election"])
    if episodes := _episodes(terms, limits):
        return [describe(episode, "confirmed", metrics, tables, limits) for episode in episodes]
    if episodes := [x for x in _episodes(errors, limits) if not _is_in_etcd_logs(x, tables)]:
        return [describe(episode, "probable", metrics, tables, limits) for episode in episodes]
    if metrics:
        return [describe_metrics(metrics, tables)]
    # An excerpt cannot show how many elections there were in all. Any lost member causes one.
    recent = pl.col("time") >= pl.col("time").max() - timedelta(seconds=limits["window"])
    if complete_logs(tables).is_empty() and terms.filter(recent).height > 1:
        return [describe(terms.filter(recent), "possible", [], tables, limits)]
    if errors.height and {*errors["stream"]} <= excerpts(tables, tables[_LEADER_CHANGED]):
        return [describe(errors.filter(recent), "possible", [], tables, limits)]
    return []


def _episodes(changes: pl.DataFrame, limits: Limits) -> list[pl.DataFrame]:
    """Return the episodes in which a window holds too many changes, the longest first."""
    more = int(limits["changes"])
    if changes.height <= more:
        return []
    window, time = timedelta(seconds=limits["window"]), pl.col("time")
    opens = (time.shift(-more) - time <= window).fill_null(False)
    dense = changes.sort("time", "path", "line").filter(
        opens.cast(pl.Int8).rolling_max(more + 1, min_samples=1) > 0
    )
    rows = dense.with_columns(episode=(time.diff() > window).fill_null(False).cum_sum())
    return sorted(rows.partition_by("episode") if rows.height else [], key=len, reverse=True)


def _is_in_etcd_logs(episode: pl.DataFrame, tables: Tables) -> bool:
    """Return True if etcd's own logs cover these errors, and so count the elections better."""
    return any(time <= episode["time"][0] for time in elections(tables)["time"])


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield usable_logs(tables)
    yield from map(Missing, log_gaps(tables))


RULE = Rule(
    "etcd-leader-churn", detect, looks_at, reads=(elections, _LEADER_CHANGED, usable_logs, rollouts)
)
