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
from dataclasses import replace
from itertools import islice

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, cite, span
from analyzer.signals.etcd.coverage import log_gaps, usable_activity
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import firing, metrics_detection, metrics_events
from analyzer.signals.rollouts import rollouts

from .delays import from_delays
from .fsyncs import from_fsyncs
from .messages import ALERTS, LATE_HEARTBEAT, SLOW_FSYNC, SLOW_REQUEST, TIMED_OUT


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = from_fsyncs(tables, limits)
    if not any(each.severity != "low" for each in found):
        found += _from_metrics(tables, limits) or islice(from_delays(tables, limits), 1)
    return found


def _from_metrics(tables: Tables, limits: Limits) -> list[Detection]:
    """Return one detection if an alert is firing, or if the operator saw slow fsyncs."""
    readings = [
        (seconds, name, event.row)
        for event in metrics_events(tables)
        for name, seconds in event.fsync_p99.items()
        if seconds >= limits["slow_p99"]
    ]
    alerts = firing(tables, *ALERTS)
    if not (readings or alerts):
        return []
    evidence, member, p99 = [*alerts], Member(), None
    if readings:
        p99, name, row = max(readings, key=lambda reading: reading[:2])
        member = member_list(tables).find(Member(name))
        evidence.insert(0, cite(row, "Metrics", f"{name}: 1% of fsyncs took over {span(p99)}"))
    title = f"The disk of {member.label if readings else 'an etcd member'} is too slow"
    why = "Each write waits for an fsync, and 99% of them should take under 10 ms."
    facts = {"member": member.fact if readings else None, "fsync_p99_seconds": p99}
    found = metrics_detection(title, subject(member), evidence, why, **facts)
    return [replace(found, tags=["stalls"], hosts=member.aliases)]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield (seen := usable_activity(tables))
    yield from map(Missing, log_gaps(tables))
    # Each member logs only its own disk.
    if 0 < (logged := len(set(seen["stream"]))) < (size := member_list(tables).size):
        yield Missing(f"only {logged} of {size} members' logs are in the input")


RULE = Rule(
    "etcd-slow-disk",
    detect,
    looks_at,
    reads=(SLOW_FSYNC, SLOW_REQUEST, LATE_HEARTBEAT, TIMED_OUT, usable_activity, rollouts),
)
