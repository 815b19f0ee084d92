"""The kernel reported a damaged filesystem, a failing disk, a hang, a crash or dropped packets.

These faults lie below Kubernetes, which shows only their effects: a node that is not Ready, pods
that crash or cannot write, slow etcd, connections that time out. A filesystem that the kernel has
made read-only or shut down stays so until it is mounted again, however quiet the log is.

Evidence: the journal, `dmesg`, syslog, and node-problem-detector's events and conditions.

Look-alikes: errors of CD, floppy and loop devices, and of discard commands, are left out. A few
errors that stopped, as when a volume is detached or a virtual machine is paused, are `low`. So are
errors that ended more than a day before the input does.
"""

import polars as pl

from analyzer.rulekit import Episode, Limits, Tables, counting_rule
from analyzer.signals.nodes.host_logs import with_hosts

from .messages import CAUSES, ERROR
from .recovery import endings, recovery_of
from .report import describe


def by_cause(records: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Name each record's host and cause. `dmesg` has no dates, and repeats the journal's lines."""
    if records.is_empty():
        return records
    records = with_hosts(tables, records).with_columns(cause=pl.col("words").replace(CAUSES))
    is_dated = pl.col("time").is_not_null()
    return records.filter(is_dated | ~is_dated.any().over("node", "cause"))


def is_fault(episode: Episode, limits: Limits) -> bool:
    """Return False for errors that are old, or that were few or brief and have stopped."""
    recovery = recovery_of(episode)
    if recovery.disabled:
        return True
    quiet = recovery.quiet_seconds
    if quiet >= limits["stale_seconds"]:
        return False
    if episode["cause"] in ("filesystem", "device") and recovery.ending:
        return episode.seconds >= limits["lasting_seconds"]
    is_never_routine = episode["cause"] in ("filesystem", "hung-task", "crash")
    if is_never_routine or episode.most >= limits["lasting_seconds"]:
        return True
    is_brief = quiet > limits["gap_seconds"] and episode.seconds < limits["lasting_seconds"]
    return episode.count >= limits["errors"] and not is_brief


RULE = counting_rule(
    "kernel-error",
    ERROR,
    describe=describe,
    is_fault=is_fault,
    prepare=by_cause,
    by=("node", "cause"),
    reads=(endings,),
    logged_by="^kernel$",
)
