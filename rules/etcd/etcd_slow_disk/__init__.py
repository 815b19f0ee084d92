"""An etcd member's disk took seconds to sync its write-ahead log.

Every write waits for an fsync on a majority of members, and a leader sends no heartbeat while it
waits for its own. etcd needs 99% of them to take under 10 ms, and logs only those over a second.
A slow disk therefore shows as slow API calls, elections and lost leases, with every member up.

Evidence: `slow fdatasync` or `sync duration of`, weighed by the time spent waiting and the longest
wait. Slow writes and late heartbeats on that member support it, and alone are at most `possible`.
Also the fsync percentiles in the operator's `EtcdLeaderChangeMetrics` event, and the alerts
`etcdHighFsyncDurations` and `etcdHighCommitDurations`. In an excerpt, any slow request is a lead.

Look-alikes: scattered slow requests, which every cluster has. Slow reads, which a large list or a
lost leader causes as well. One long fsync, which is also what a paused virtual machine logs.
"""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables
from analyzer.signals.etcd.coverage import log_gaps, usable_logs
from analyzer.signals.etcd.members import member_list
from analyzer.signals.rollouts import rollouts

from .delays import from_delays
from .fsyncs import from_fsyncs
from .messages import LATE_HEARTBEAT, SLOW_FSYNC, SLOW_REQUEST, TIMED_OUT
from .metrics import from_metrics


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = from_fsyncs(tables, limits)
    if not any(each.severity != "low" for each in found):
        found += [*from_metrics(tables, limits)] or [*islice(from_delays(tables, limits), 1)]
    return found


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield (seen := usable_logs(tables))
    yield from map(Missing, log_gaps(tables))
    # Each member logs only its own disk.
    if 0 < (logged := seen["stream"].n_unique()) < (size := member_list(tables).size):
        yield Missing(f"only {logged} of {size} members' logs are in the input")


RULE = Rule(
    "etcd-slow-disk",
    detect,
    looks_at,
    reads=(SLOW_FSYNC, SLOW_REQUEST, LATE_HEARTBEAT, TIMED_OUT, usable_logs, rollouts),
)
