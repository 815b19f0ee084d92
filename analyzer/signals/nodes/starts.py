"""Find when kubelets started and hosts booted."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.outages import RESTARTS
from analyzer.schema.table import FLAG, TEXT, Table
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.agents import agent_activity
from analyzer.signals.time_axis import TIME_AXIS, on_time_axis
from analyzer.tables import Tables, signal

# One start shows in the log, then in the audit log, then in events, each a little later.
_SAME_START = timedelta(seconds=45)
# A kubelet that has started registers, or sends a heartbeat, within this time of its first line.
_START_UP = timedelta(seconds=10)


_STARTED = Message("kubelet-started", ("Started kubelet",), where=r'(?:^|\] )"?Started kubelet')
_BOOTED = Message("kernel-booted", ("Linux version ",), where=r"^(?:\[.*\] )?Linux version \d")
_REGISTRATION = Message(
    "audited-registration",
    ('"requestURI":"/api/v1/nodes","verb":"create"',),
    fields={"named": r'"username":"system:node:([^"]+)"', "again": r'"code":(409)'},
)

_STARTS = Table(
    "starts",
    "Every sign of a start, the first included.",
    {
        **{name: (dtype, "See `moments`") for name, dtype in TIME_AXIS.items()},
        "node": (TEXT, "The node"),
        "kind": (TEXT, "`reboot` or `kubelet`"),
        "again": (FLAG, "Whether this sign alone proves that it had run before"),
    },
)


@signal(_STARTED, _BOOTED, _REGISTRATION, agent_activity)
def starts(tables: Tables) -> pl.DataFrame:
    signs = [*_in_events(tables[EVENTS]), *_in_logs(tables), *_in_boot_ids(tables)]
    return (
        pl.concat([_STARTS.frame(), *map(_STARTS.conform, signs)])
        .with_columns(node=hosts(tables).column(pl.col("node")))
        .sort("at", "kind", "path", "line", nulls_last=True)
    )


@signal(starts)
def restarts(tables: Tables) -> pl.DataFrame:
    """Return `RESTARTS`: each dated start but a node's first, once however many sources show it."""
    dated = starts(tables).drop_nulls("time")
    if dated.is_empty():
        return RESTARTS.frame()
    exact = pl.col("slack") == 0
    dated = dated.filter(exact | ~exact.any().over("node"))
    apart = pl.duration(seconds="slack") + _SAME_START
    number = (pl.col("time").diff() > apart).fill_null(False).cum_sum().over("node")
    return RESTARTS.conform(
        dated.with_columns(number=number)
        .filter((pl.col("number") > 0) | pl.col("again").any().over("node", "number"))
        .sort(pl.col("kind") != "reboot", maintain_order=True)
        .unique(["node", "number"], keep="first", maintain_order=True)
        .sort("time", "node")
    )


def with_restarts(tables: Tables, periods: pl.DataFrame) -> pl.DataFrame:
    """Add `restart`: the last start of `node` from `time` to `last_time`, as a struct."""
    known = starts(tables).drop_nulls(["node", "time"])
    known = known.select(
        "node", started="time", restart=pl.struct("path", "line", "text", "time", "kind")
    )
    return (
        periods.with_columns(until=pl.col("last_time") + _START_UP)
        .sort("until", "node")
        .join_asof(known, left_on="until", right_on="started", by="node", check_sortedness=False)
        .with_columns(restart=pl.when(pl.col("started") > pl.col("time")).then("restart"))
        .drop("until", "started")
    )


def _in_events(events: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if events.is_empty():
        return
    rebooted = pl.col("reason") == "Rebooted"
    # kube-proxy reports `Starting` on the node too.
    started = (pl.col("reason") == "Starting") & pl.col("message").str.contains("kubelet")
    signs = events.filter(rebooted | started, kind="Node").with_columns(
        node="name",
        kind=pl.when(rebooted).then(pl.lit("reboot")).otherwise(pl.lit("kubelet")),
        again=rebooted,
    )
    repeated = signs.filter(pl.col("count") > 1)
    for rows, time, age in (
        (signs, "time", "age_seconds"),
        (repeated, "first_time", "first_age_seconds"),
    ):
        yield rows.with_columns(**as_printed(time, age))
        # Take the earliest time that fits, so that a first start cannot fall in a later outage.
        earliest = pl.col(time) - pl.duration(seconds="age_step_seconds")
        dated = rows.drop_nulls([time, age, "age_step_seconds"])
        yield dated.with_columns(**on_time_axis(earliest) | {"slack": pl.col("age_step_seconds")})


def as_printed(time: str, age: str) -> dict[str, pl.Expr]:
    """Return an event's position in time. One with an age stays on the axis of its table."""
    return on_time_axis(pl.when(pl.col(age).is_null()).then(time), pl.col(age))


def _in_logs(tables: Tables) -> Iterator[pl.DataFrame]:
    when = on_time_axis(pl.col("time"))
    kubelet = pl.lit("kubelet")
    if not tables[_BOOTED].is_empty():
        yield tables[_BOOTED].drop_nulls("time").with_columns(**when, kind=pl.lit("reboot"))
    if not tables[_REGISTRATION].is_empty():
        again = pl.col("again").is_not_null()
        registrations = tables[_REGISTRATION].drop_nulls("named")
        yield registrations.with_columns(**when, node="named", kind=kubelet, again=again)
    activity = agent_activity(tables)
    if activity.is_empty():
        return
    names = activity.select("stream", "node").unique("stream", keep="first", maintain_order=True)
    announced = tables[_STARTED].drop("node").join(names, on="stream", maintain_order="left")
    yield announced.with_columns(**when, kind=kubelet)
    # Processes that overlap are helpers that share the journal's tag, not successors.
    last_seen = pl.col("last_time").cum_max().shift().over("stream")
    yield (
        activity.drop_nulls("pid")
        .group_by("stream", "pid", maintain_order=True)
        .agg(pl.col("path", "line", "time", "node").first(), pl.col("last_time").max())
        .filter(pl.col("time") >= last_seen)
        .with_columns(**when, kind=kubelet, again=True)
    )


def _in_boot_ids(tables: Tables) -> Iterator[pl.DataFrame]:
    """Find changes of boot id. They have no time, but the next change of readiness is close."""
    booted = tables[NODES].filter(pl.col("boot_id").str.len_bytes() > 0)
    if booted["boot_id"].n_unique() <= booted["name"].n_unique():
        return
    ready = tables[CONDITIONS].filter(kind="Node", type="Ready").drop_nulls("time")
    ready = ready.group_by("path", "listing", "name").agg(pl.col("time").min())
    yield (
        booted.join(ready, on=["path", "listing", "name"], nulls_equal=True)
        .sort("time", "path", "line")
        .filter(pl.col("boot_id") != pl.col("boot_id").shift().over("name"))
        .with_columns(
            **on_time_axis(pl.col("time")), node="name", kind=pl.lit("reboot"), again=True
        )
    )
