"""Find when kubelets started and hosts booted."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import Message
from analyzer.schema.outages import RESTARTS
from analyzer.schema.table import FLAG, TEXT, Table
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.agents import agent_activity, agent_node
from analyzer.signals.nodes.node_objects import as_printed, node_events, ready_conditions
from analyzer.signals.time_axis import TIME_AXIS, on_time_axis
from analyzer.tables import Tables, signal

# One start shows in the log, then in the audit log, then in events, each a little later.
_SAME_START = timedelta(seconds=45)

_STARTED = Message("kubelet-started", ("Started kubelet",), where=r'(?:^|\] )"?Started kubelet')
_BOOTED = Message("kernel-booted", ("Linux version ",), where=r"^(?:\[.*\] )?Linux version \d")
_REGISTRATION = Message(
    "audited-registration",
    ('"requestURI":"/api/v1/nodes","verb":"create"',),
    fields={"named": r'"username":"system:node:([^"]+)"', "conflict": r'"code":(409)'},
)

_STARTS = Table(
    "starts",
    "Every sign of a start, the first included.",
    {
        **{name: (dtype, "See `time_axis`") for name, dtype in TIME_AXIS.items()},
        "node": (TEXT, "The node"),
        "kind": (TEXT, "`reboot` or `kubelet`"),
        "again": (FLAG, "Whether this sign alone proves that it had run before"),
    },
)
_REBOOT, _KUBELET = pl.lit("reboot"), pl.lit("kubelet")


@signal(_STARTED, _BOOTED, _REGISTRATION, agent_activity)
def starts(tables: Tables) -> pl.DataFrame:
    """Return every sign of a start, in time order. One start can have several."""
    signs = [*_in_events(tables), *_in_logs(tables), *_in_boot_ids(tables)]
    if not signs:
        return _STARTS.frame()
    return (
        pl.concat([_STARTS.frame().lazy(), *signs], how="diagonal_relaxed")
        .select(*_STARTS.columns)
        .with_columns(node=hosts(tables).column(pl.col("node")))
        .sort("at", "kind", "path", "line", nulls_last=True, maintain_order=True)
        .collect(engine="in-memory")
    )


@signal(starts)
def restarts(tables: Tables) -> pl.DataFrame:
    """Return `RESTARTS`: each dated start but a node's first, once however many sources show it."""
    if starts(tables).is_empty():
        return RESTARTS.frame()
    is_exact = pl.col("slack") == 0
    is_new = pl.col("time").diff() > pl.duration(seconds="slack") + _SAME_START
    return (
        starts(tables)
        .lazy()
        .drop_nulls("time")
        .filter(is_exact | ~is_exact.any().over("node"))
        .with_columns(number=is_new.fill_null(False).cum_sum().over("node"))
        .filter((pl.col("number") > 0) | pl.col("again").any().over("node", "number"))
        .sort(pl.col("kind") != "reboot", maintain_order=True)
        .unique(["node", "number"], keep="first", maintain_order=True)
        .sort("time", "node")
        .select(*RESTARTS.columns)
        .collect(engine="in-memory")
    )


def _in_events(tables: Tables) -> Iterator[pl.LazyFrame]:
    if node_events(tables).is_empty():
        return
    rebooted = pl.col("reason") == "Rebooted"
    # kube-proxy reports `Starting` on the node too.
    started = (pl.col("reason") == "Starting") & pl.col("message").str.contains("kubelet")
    kind = pl.when(rebooted).then(_REBOOT).otherwise(_KUBELET)
    signs = node_events(tables).lazy().filter(rebooted | started)
    signs = signs.with_columns(node="name", kind=kind, again=rebooted)
    yield from _occurrences(signs, "time", "age_seconds")
    yield from _occurrences(signs.filter(pl.col("count") > 1), "first_time", "first_age_seconds")


def _occurrences(events: pl.LazyFrame, time: str, age: str) -> Iterator[pl.LazyFrame]:
    """Yield the events as printed, and with a date too where a table's ages have been dated."""
    yield events.with_columns(**as_printed(time, age))
    # Take the earliest time that fits, so that a first start cannot fall in a later outage.
    earliest = pl.col(time) - pl.duration(seconds="age_step_seconds")
    dated = events.drop_nulls([time, age, "age_step_seconds"])
    yield dated.with_columns(**on_time_axis(earliest) | {"slack": pl.col("age_step_seconds")})


def _in_logs(tables: Tables) -> Iterator[pl.LazyFrame]:
    when = on_time_axis(pl.col("time"))
    if len(boots := tables[_BOOTED]):
        yield boots.lazy().drop_nulls("time").with_columns(**when, kind=_REBOOT)
    if len(registrations := tables[_REGISTRATION]):
        named, again = registrations.lazy().drop_nulls("named"), pl.col("conflict").is_not_null()
        yield named.with_columns(**when, node="named", kind=_KUBELET, again=again)
    if agent_activity(tables).is_empty():
        return
    activity = agent_activity(tables).lazy()
    announced = tables[_STARTED].lazy().join(activity, on="stream", how="semi")
    yield announced.with_columns(**when, node=agent_node(tables), kind=_KUBELET)
    # Processes that overlap are helpers that share the journal's tag, not successors.
    last_seen = pl.col("last_time").cum_max().shift().over("stream")
    yield (
        activity.drop_nulls("pid")
        .group_by("stream", "pid", maintain_order=True)
        .agg(pl.col("path", "line", "time", "node").first(), pl.col("last_time").max())
        .filter(pl.col("time") >= last_seen)
        .with_columns(**when, kind=_KUBELET, again=True)
    )


def _in_boot_ids(tables: Tables) -> Iterator[pl.LazyFrame]:
    """Find changes of boot id. They have no time, but the next change of readiness is close."""
    booted = tables.where(NODES, pl.col("boot_id") != "")
    if len(set(booted["boot_id"])) <= len(set(booted["name"])):
        return
    listing = ["path", "listing", "name"]
    ready = ready_conditions(tables).lazy().drop_nulls("time").group_by(listing).agg(pl.min("time"))
    yield (
        booted.lazy()
        .join(ready, on=listing, nulls_equal=True)
        .sort("time", "path", "line")
        .filter(pl.col("boot_id") != pl.col("boot_id").shift().over("name"))
        .with_columns(**on_time_axis(pl.col("time")), node="name", kind=_REBOOT, again=True)
    )
