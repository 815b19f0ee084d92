"""Decide whether the etcd logs in the input can rule a fault out."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.logs import ACTIVITY
from analyzer.signals.etcd.logs import complete_logs, etcd_hosts
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.outages import REQUEST_TIMEOUT, api_outages
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, signal

# The API server compacts etcd this often, and a healthy member logs nothing in between.
_COMPACTION_INTERVAL = timedelta(minutes=5)
# Successful installs lose the API for up to 2 minutes.
_USUAL_IN_ROLLOUT_SECONDS = 150


@signal(complete_logs, member_list, api_outages, rollouts)
def unseen_outage(tables: Tables) -> datetime | None:
    """Return the start of the longest unplanned API outage, if no complete etcd log covers it."""
    unplanned = [
        outage
        for outage in api_outages(tables)
        if outage.seconds > REQUEST_TIMEOUT.total_seconds()
        if outage.seconds >= _USUAL_IN_ROLLOUT_SECONDS
        or not rollouts(tables).explains(outage.start, outage.end)
    ]
    if not unplanned:
        return None
    start = max(unplanned, key=lambda outage: (outage.seconds, outage.start)).start
    logs = complete_logs(tables).values()
    is_seen = any(log.start <= start <= log.end + _COMPACTION_INTERVAL for log in logs)
    return None if is_seen else start


@signal(complete_logs)
def complete_activity(tables: Tables) -> pl.DataFrame:
    """Return the activity of the complete etcd logs."""
    return tables.where(ACTIVITY, pl.col("stream").is_in(list(complete_logs(tables))))


@signal(unseen_outage)
def usable_activity(tables: Tables) -> pl.DataFrame:
    """Return the activity of the etcd logs that can rule a fault out. `log_gaps` says why not."""
    return ACTIVITY.frame() if unseen_outage(tables) else complete_activity(tables)


def log_gaps(tables: Tables) -> Iterator[str]:
    """Yield the reason why the etcd logs that are in the input cannot rule a fault out."""
    if not complete_logs(tables):
        if etcd_hosts(tables):
            yield "only an excerpt of etcd's log"
    elif start := unseen_outage(tables):
        yield f"no etcd log covers the API outage at {start:%Y-%m-%d %H:%M} UTC"


def has_peer_logs(tables: Tables) -> bool:
    """Return True if each member has a peer with a complete log. No member logs its own loss."""
    return len(complete_logs(tables)) > 1 or member_list(tables).size == 1
