"""Processes were killed, or pods evicted, for lack of memory.

A container that passes its own limit is killed by the kernel, and only it suffers. A node that runs
out altogether loses whichever process the kernel picks, often after a period of thrashing in which
it misses heartbeats; the kubelet tries to prevent that by evicting pods. The two need different
remedies, so they are separate findings: one per workload, and one for all the nodes.

Evidence: `OOMKilled` in a container's status or in `oc get pods`; the kernel's `Killed process`
lines; `SystemOOM` and `OOMKilling` events; evictions for memory; the runtime's error for a limit
that is too low even to start the container.

Look-alikes: exit code 137 alone is any SIGKILL, such as after a failed liveness probe. An eviction
may be for disk. A kill more than a day before the input was collected is `low`, and so is a single
container's single kill during an install or upgrade.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import ACTIVITY, CONTAINERS, PODS, Detection, Limits, Missing, Rule, Tables
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.rollouts import rollouts

from .kills import KERNEL_KILL, find_kills
from .report import describe


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    if (kills := find_kills(tables, limits)).is_empty():
        return
    workload = pl.concat_str("namespace", "victim", separator="/", ignore_nulls=True)
    kills = kills.with_columns(group=pl.when(~pl.col("whole_node")).then(workload))
    # Old kills count only where there are no newer ones.
    kills = kills.filter(pl.col("stale") == pl.col("stale").all().over("group"))
    yield from (describe(tables, group) for group in kills.partition_by("group"))


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield from (tables[CONTAINERS], tables.where(ACTIVITY, component="kernel"), tables[KERNEL_KILL])
    # A container that passes its own limit leaves no event, and `get pods` shows it only briefly.
    restarted = tables.where(PODS, pl.col("restarts") > 0)
    if set(restarted["name"]) <= {*tables[CONTAINERS]["pod"], None}:
        yield tables[PODS]
    else:
        yield Missing("a table of pods does not say why they restarted")


RULE = Rule("oom-kill", detect, looks_at, reads=(KERNEL_KILL, blocker_graph, rollouts))
