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

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables
from analyzer.signals.etcd.coverage import log_gaps, usable_activity
from analyzer.signals.etcd.logs import complete_logs, excerpts
from analyzer.signals.etcd.raft import elections
from analyzer.signals.rollouts import rollouts

from .changes import LEADER_CHANGED, changes_in_clients, changes_in_etcd, frequent, last_window
from .describe import cite_metrics, describe, describe_metrics


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    metrics = cite_metrics(tables, limits)
    in_etcd = list(changes_in_etcd(tables))
    if episodes := frequent(in_etcd, limits):
        return [describe(each, "confirmed", metrics, tables, limits) for each in episodes]
    # From the first election that they show, etcd's own logs count better than its clients'.
    in_clients, logged = list(changes_in_clients(tables, limits)), elections(tables)
    episodes = [x for x in frequent(in_clients, limits) if not logged or x[0].time < logged[0].time]
    if episodes:
        return [describe(each, "probable", metrics, tables, limits) for each in episodes]
    if metrics:
        return [describe_metrics(metrics, tables)]
    # An excerpt cannot show how many elections there were in all. Any lost member causes one.
    if not complete_logs(tables) and len(recent := last_window(in_etcd, limits)) > 1:
        return [describe(recent, "possible", [], tables, limits)]
    streams = {change.client for change in in_clients}
    if streams and streams <= excerpts(tables, tables[LEADER_CHANGED]):
        return [describe(last_window(in_clients, limits), "possible", [], tables, limits)]
    return []


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield usable_activity(tables)
    yield from map(Missing, log_gaps(tables))


RULE = Rule(
    "etcd-leader-churn",
    detect,
    looks_at,
    reads=(elections, LEADER_CHANGED, usable_activity, rollouts),
)
