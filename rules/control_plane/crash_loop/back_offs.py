"""Find episodes of repeated crashes in pod statuses, events and the kubelet's log."""

from datetime import datetime

import polars as pl

from analyzer.rulekit import ACTIVITY, Limits, Tables, latest
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONTAINERS, EVENTS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Table
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.crashes import crash_of
from analyzer.signals.blockers.pod_state import RESET_SECONDS
from analyzer.signals.episodes import episodes
from analyzer.signals.hosts import hosts
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.signals.time_axis import (
    COLLECTION_DURATION,
    collected_at,
    collection_end,
    objects_listed_at,
    seconds_between,
)
from analyzer.signals.workloads import workload

BACK_OFF = Message(
    "container-back-off",
    (" restarting failed container=",),
    unless=f"{OPERATOR_STATUS}|Degraded|is waiting: ",
    fields={
        "crashed": r"restarting failed container=(\S+)",
        "owner": r"restarting failed container=\S+ pod=([^_\s]+)_",
        "home": r"restarting failed container=\S+ pod=[^_\s]+_([^(\s]+)\(",
    },
    value=r"[Bb]ack-off (\S+) restarting",
)

UNNAMED = "POD"
"""Stands for a pod whose name was cut from a paste."""

_FIRST_DELAY_SECONDS = 10
_LONGEST_DELAY_SECONDS = 300

_LOOPS = Table(
    "loops",
    "One row per container, episode and source.",
    {
        **QUOTED,
        "source": (TEXT, "`status`, `event` or `log`"),
        "namespace": (TEXT, "Namespace"),
        "pod": (TEXT, "Pod"),
        "container": (TEXT, "Container"),
        "node": (TEXT, "Node"),
        "time": (TIME, "When it was first seen"),
        "last_time": (TIME, "When it was last seen"),
        "seconds": (NUMBER, "Length of the episode"),
        "delay": (NUMBER, "Its longest back-off"),
        "waiting": (FLAG, "Whether the status is `CrashLoopBackOff`"),
        "restarts": (INTEGER, "Restart count"),
        "reason": (TEXT, "Why the last run ended"),
        "exit_code": (INTEGER, "Its exit code"),
        "ran": (NUMBER, "Its length in seconds"),
        "ongoing": (FLAG, "Whether it goes on; null if its source stops early"),
        "young": (FLAG, "Whether it has restarted too few times to be sure"),
    },
)


def loops(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return one row per container, episode and source, with the pod's `workload`."""
    statuses = _from_statuses(tables, limits)
    history = [*_from_events(tables, limits), *_from_logs(tables, limits)]
    rows = pl.concat([statuses, *map(_LOOPS.conform, history)]).drop_nulls("pod")
    # The newest event of a pod that is not listed counts only where nothing shows more.
    rows = rows.filter(
        (pl.col("source") == "status") | pl.col("young").is_null() | pl.col("pod").is_unique()
    )
    # A pasted table may leave out the namespace that another source gives.
    namespace = pl.col("namespace").fill_null(pl.col("namespace").max().over("pod"))
    node = hosts(tables).column(pl.col("node"))
    return rows.with_columns(namespace=namespace, node=node, workload=workload(pl.col("pod"), node))


def _is_recent(time: str, now: datetime | None) -> pl.Expr:
    return seconds_between(time, pl.lit(now, TIME)) <= RESET_SECONDS


def _is_ongoing(time: str, now: datetime | None, source_end: pl.Expr) -> pl.Expr:
    """Return true for a recent crash, false if its source goes on without one, and else null."""
    has_ended = seconds_between(time, source_end) > _LONGEST_DELAY_SECONDS
    return pl.when(_is_recent(time, now)).then(True).when(has_ended).then(False)


def _from_statuses(tables: Tables, limits: Limits) -> pl.DataFrame:
    graph = blocker_graph(tables)
    rows = []
    for pod in dict.fromkeys([*graph.snapshot.rows(CONTAINERS), *graph.waits]):
        if pod.kind != "Pod" or not (crash := crash_of(pod)):
            continue
        restarts, run, is_event = crash.restarts, crash.run or {}, "count" in crash.row
        is_young = is_event or (restarts is not None and restarts < limits["restarts"])
        if not crash.is_down and (restarts or 0) < limits["many_restarts"]:
            continue
        rows.append(
            {
                **{name: crash.row[name] for name in QUOTED},
                "source": "event" if is_event else "status",
                "namespace": pod.namespace,
                "pod": pod.name or UNNAMED,
                "container": crash.container,
                "node": pod["node"],
                "time": run.get("started" if crash.ran else "finished"),
                "last_time": run.get("finished"),
                "waiting": crash.is_backing_off,
                "restarts": restarts,
                "reason": "OOMKilled" if crash.is_out_of_memory else run.get("reason"),
                "exit_code": run.get("exit_code"),
                "ran": crash.ran,
                "ongoing": True,
                "young": is_young,
            }
        )
    return _LOOPS.frame(rows)


def _from_events(tables: Tables, limits: Limits) -> list[pl.DataFrame]:
    message = pl.col("message")
    events = tables[EVENTS].filter(reason="BackOff")
    events = events.filter(message.str.contains("Back-off restarting failed", literal=True))
    if events.is_empty():
        return []
    events_end = pl.lit(collected_at(tables) or latest(tables[EVENTS]["time"]), TIME)
    aged = pl.col("first_age_seconds") - pl.col("age_seconds")
    rows = events.with_columns(
        source=pl.lit("event"),
        pod="name",
        container=message.str.extract(r"failed container (\S+) in pod"),
        node="host",
        time="first_time",
        last_time="time",
        seconds=pl.coalesce(seconds_between("first_time", "time"), aged),
        ongoing=pl.coalesce(
            pl.col("age_seconds") <= RESET_SECONDS,
            _is_ongoing("time", objects_listed_at(tables), events_end),
        ),
    )
    # The kubelet repeats the event at every sync, so a few spread over hours are separate crashes.
    unbroken = pl.col("seconds") <= pl.col("count") * _LONGEST_DELAY_SECONDS
    long = pl.col("seconds") >= _delay_after(limits["restarts"] + 1)
    return [_unless_recovered(tables, rows.filter(long, unbroken))]


def _from_logs(tables: Tables, limits: Limits) -> list[pl.DataFrame]:
    least_delay = _delay_after(limits["restarts"])
    if not (tables[BACK_OFF]["most"] >= least_delay).any():
        return []
    rows = episodes(
        tables, tables[BACK_OFF], gap_seconds=RESET_SECONDS, by=("home", "owner", "crashed")
    )
    ends = tables[ACTIVITY].group_by("stream").agg(log_end=pl.col("last_time").max())
    rows = rows.join(ends, on="stream", how="left", maintain_order="left")
    rows = rows.filter(pl.col("most") >= least_delay).with_columns(
        source=pl.lit("log"),
        namespace="home",
        pod="owner",
        container="crashed",
        delay="most",
        ongoing=pl.when(pl.col("time").is_null())
        .then(True)
        .otherwise(_is_ongoing("last_time", collection_end(tables), pl.col("log_end"))),
    )
    return [_unless_recovered(tables, rows)]


def _delay_after(restarts: float) -> float:
    """Return the back-off that follows a crash after so many restarts in a row."""
    return float(min(_FIRST_DELAY_SECONDS * 2 ** (restarts - 1), _LONGEST_DELAY_SECONDS))


def _unless_recovered(tables: Tables, rows: pl.DataFrame) -> pl.DataFrame:
    """End the episodes of pods whose containers have all been up for five minutes."""
    current = tables[CONTAINERS].filter(~pl.col("previous"))
    listed = pl.lit(objects_listed_at(tables), TIME)
    is_up = seconds_between("started", listed) >= _LONGEST_DELAY_SECONDS
    settled = ((pl.col("state") == "running") & is_up) | (pl.col("reason") == "Completed")
    pods = current.filter(settled.fill_null(False).all().over("namespace", "pod"))["pod"]
    is_listed_since = (pl.col("last_time") <= listed + COLLECTION_DURATION).fill_null(True)
    has_recovered = pl.col("pod").is_in(pods.implode()) & is_listed_since
    return rows.with_columns(ongoing=pl.col("ongoing") & ~has_recovered)
