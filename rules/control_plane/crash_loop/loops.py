"""Find episodes of repeated crashes in pod statuses, events and the kubelet's log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import polars as pl

from analyzer.rulekit import CONTAINERS, EVENTS, Limits, Message, Tables, latest
from analyzer.schema.table import TEXT, TIME
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.crashes import Crash, crash_of
from analyzer.signals.blockers.pod_state import RESET_SECONDS
from analyzer.signals.collection_time import (
    COLLECTION_DURATION,
    collected_at,
    collection_end,
    objects_listed_at,
)
from analyzer.signals.episodes import episodes
from analyzer.signals.hosts import hosts
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.signals.streams import logs
from analyzer.signals.time_axis import seconds_between
from analyzer.signals.workloads import workload

BACK_OFF = Message(
    "container-back-off",
    (" restarting failed container=",),
    unless=f"{OPERATOR_STATUS}|Degraded|is waiting: ",
    fields={
        "container_name": r"restarting failed container=(\S+)",
        "pod_name": r"restarting failed container=\S+ pod=([^_\s]+)_",
        "pod_namespace": r"restarting failed container=\S+ pod=[^_\s]+_([^(\s]+)\(",
    },
    value=r"[Bb]ack-off (\S+) restarting",
)

UNNAMED = "POD"
"""Stands for a pod whose name was cut from a paste."""

_FIRST_DELAY_SECONDS = 10
_LONGEST_DELAY_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class Loop(Crash):
    """The repeated crashes of one container, as one source shows them."""

    source: Literal["status", "event", "log"]
    namespace: str | None
    pod: str
    node: str | None
    start: datetime | None
    end: datetime | None
    """For a status, these two are the start and end of the last run."""
    ongoing: bool | None
    workload: str = ""
    """The name that the pod shares with its replicas."""
    seconds: float | None = None
    delay: float | None = None
    """The longest back-off, in seconds."""
    is_young: bool = False
    """Whether it has restarted too few times, as far as is known, to be sure of a loop."""

    @property
    def exit_code(self) -> int | None:
        return self.run["exit_code"] if self.run else None


def find_loops(tables: Tables, limits: Limits) -> list[Loop]:
    """Return a loop for each container, episode and source."""
    past = _unless_recovered([*_from_events(tables, limits), *_from_logs(tables, limits)], tables)
    loops = _with_names([*_from_statuses(tables, limits), *past], tables)
    # The newest event of a pod that is not listed counts only where nothing shows more.
    per_pod = Counter((loop.namespace, loop.pod) for loop in loops)
    return [
        loop
        for loop in loops
        if per_pod[loop.namespace, loop.pod] == 1 or not (loop.source == "event" and loop.is_young)
    ]


def _with_names(loops: Sequence[Loop], tables: Tables) -> list[Loop]:
    """Add each loop's workload, its node's usual name, and a namespace that a paste left out."""
    if not loops:
        return []
    pods = pl.Series([loop.pod for loop in loops])
    nodes = pl.Series([loop.node and hosts(tables).name(loop.node) for loop in loops], dtype=TEXT)
    names = pl.select(workload(pl.lit(pods), pl.lit(nodes))).to_series()
    namespaces = dict(sorted((loop.pod, loop.namespace) for loop in loops if loop.namespace))
    return [
        replace(x, namespace=x.namespace or namespaces.get(x.pod), node=node, workload=name)
        for x, node, name in zip(loops, nodes, names, strict=True)
    ]


def _from_statuses(tables: Tables, limits: Limits) -> Iterator[Loop]:
    graph = blocker_graph(tables)
    # The graph has no wait for a pod that is up between two crashes, or that has no name.
    has_failed = (pl.col("restarts") > 0) | (pl.col("reason") == "CrashLoopBackOff")
    failed = set(tables.where(CONTAINERS, has_failed)["pod"])
    listed = (x for x in graph.snapshot.rows(CONTAINERS) if x in graph.waits or x.name in failed)
    for pod in dict.fromkeys([*listed, *graph.waits]):
        if pod.kind != "Pod" or not (crash := crash_of(pod)):
            continue
        restarts, run, is_event = crash.restarts, crash.run or {}, "count" in crash.row
        if not crash.is_down and (restarts or 0) < limits["many_restarts"]:
            continue
        yield Loop(
            **vars(crash),
            source="event" if is_event else "status",
            namespace=pod.namespace,
            pod=pod.name or UNNAMED,
            node=pod["node"],
            start=run.get("started" if crash.ran else "finished"),
            end=run.get("finished"),
            ongoing=True,
            is_young=is_event or (restarts is not None and restarts < limits["restarts"]),
        )


def _from_events(tables: Tables, limits: Limits) -> Iterator[Loop]:
    message = pl.col("message").str
    aged = pl.col("first_age_seconds") - pl.col("age_seconds")
    seconds = pl.coalesce(seconds_between("first_time", "time"), aged)
    events = tables.where(
        EVENTS,
        message.contains("Back-off restarting failed", literal=True),
        pl.col("name").is_not_null(),
        seconds >= _delay_after(limits["restarts"] + 1),
        # The kubelet repeats the event at every sync, so a few in hours are separate crashes.
        seconds <= pl.col("count") * _LONGEST_DELAY_SECONDS,
        reason="BackOff",
    )
    if events.is_empty():
        return
    now = objects_listed_at(tables)
    events_end = collected_at(tables) or latest(tables[EVENTS]["time"])
    container = message.extract(r"failed container (\S+) in pod")
    for event in events.with_columns(seconds=seconds, container=container).iter_rows(named=True):
        ongoing = _is_ongoing(event["time"], now, events_end)
        if event["age_seconds"] is not None:
            ongoing = event["age_seconds"] <= RESET_SECONDS
        yield Loop(
            source="event",
            row=event,
            namespace=event["namespace"],
            pod=event["name"],
            container=event["container"],
            node=event["host"],
            start=event["first_time"],
            end=event["time"],
            ongoing=ongoing,
            seconds=event["seconds"],
        )


def _from_logs(tables: Tables, limits: Limits) -> Iterator[Loop]:
    least_delay = _delay_after(limits["restarts"])
    if not (tables[BACK_OFF]["most"] >= least_delay).any():
        return
    by = ("pod_namespace", "pod_name", "container_name")
    found = episodes(tables, tables[BACK_OFF], gap_seconds=RESET_SECONDS, by=by)
    for row in found.iter_rows(named=True):
        if not row["pod_name"] or (row["most"] or 0) < least_delay:
            continue
        end, log = row["last_time"], logs(tables).get(row["stream"])
        ongoing = _is_ongoing(end, collection_end(tables), log.end if log else None)
        yield Loop(
            source="log",
            row=row,
            namespace=row["pod_namespace"],
            pod=row["pod_name"],
            container=row["container_name"],
            node=row["node"],
            start=row["time"],
            end=end,
            ongoing=ongoing if end else True,
            seconds=row["seconds"],
            delay=row["most"],
        )


def _delay_after(restarts: float) -> float:
    """Return the back-off that follows a crash after so many restarts in a row."""
    return float(min(_FIRST_DELAY_SECONDS * 2 ** (restarts - 1), _LONGEST_DELAY_SECONDS))


def _is_ongoing(
    last: datetime | None, now: datetime | None, source_end: datetime | None
) -> bool | None:
    """Return True for a recent crash, False if its source goes on without one, and else None."""
    if last and now and (now - last).total_seconds() <= RESET_SECONDS:
        return True
    if last and source_end and (source_end - last).total_seconds() > _LONGEST_DELAY_SECONDS:
        return False
    return None


def _unless_recovered(loops: Sequence[Loop], tables: Tables) -> Iterator[Loop]:
    """Yield the loops, as ended if their pods were listed later and had been up for a while."""
    if not loops:
        return
    listed = objects_listed_at(tables)
    is_up = seconds_between("started", pl.lit(listed, TIME)) >= _LONGEST_DELAY_SECONDS
    is_settled = ((pl.col("state") == "running") & is_up) | (pl.col("reason") == "Completed")
    all_settled = (pl.col("previous") | is_settled.fill_null(False)).all().over("namespace", "pod")
    rows = tables.where(CONTAINERS, all_settled, ~pl.col("previous"))
    pods, names = set(rows["namespace", "pod"].rows()), set(rows["pod"])
    for loop in loops:
        # A paste may leave the namespace out, on either side.
        keys = {(loop.namespace, loop.pod), (None, loop.pod)}
        is_settled_now = not pods.isdisjoint(keys) if loop.namespace else loop.pod in names
        is_later = loop.end and listed and loop.end > listed + COLLECTION_DURATION
        yield replace(loop, ongoing=False) if is_settled_now and not is_later else loop
