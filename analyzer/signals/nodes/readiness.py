"""Collect every record of a node going down, coming back or being deleted, from any source.

Each record has a position on a time axis (`at` and `axis`). A table of ages gets dates where the
input allows it, but keeps its own axis, so that its rounded ages are not mixed with exact times.
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, TEXT, TIME, Table
from analyzer.signals.collection_time import listing_times
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.kubelet_faults import fault_episodes, reported_faults
from analyzer.signals.nodes.node_objects import as_printed, node_events, ready_conditions
from analyzer.signals.time_axis import TIME_AXIS, on_time_axis
from analyzer.tables import Tables, signal

UNDATED = "undated"
"""The axis of records that have an order but neither a time nor an age."""

# A watch prints each event as it happens, always with an age of a second or less.
_WATCHED_SECONDS = 1
# A kubelet that has started records its first status within this time.
_START_SECONDS = 30
# The kubelet posts its status every 10 s, so the status follows a fault within this time.
_STATUS_DELAY = timedelta(seconds=15)

_LOGGED = Message(
    "node-readiness",
    (
        "NodeNotReady event message for node",
        "NodeReady event message for node",
        'status="NodeNotReady"',
        'event="NodeNotReady"',
        'event="NodeReady"',
        " is unresponsive",
        " is healthy again, remov",
    ),
    where=r"[Nn]ode (?:\S+ )?is (?:unresponsive|healthy)|Recording ",
    fields={
        "named": r' node="([\w.-]+)"|for node ([\w.-]+)|[Nn]ode ([\w.-]+) is (?:unres|healthy)',
        "up": "(NodeReady|healthy again)",
        "silent": "(status change|unresponsive)",
    },
)

_CHANGES = Table(
    "readiness",
    "Changes of readiness.",
    {
        **{name: (dtype, "See `time_axis`") for name, dtype in TIME_AXIS.items()},
        "node": (TEXT, "The node"),
        "state": (TEXT, "`down`, `up` or `gone`"),
        "source": (TEXT, "`condition`, `event`, `log` or `table`"),
        "status": (TEXT, "`Unknown` or `False`, for `down`"),
        "message": (TEXT, "Why the kubelet says `False`"),
        "only_by_then": (FLAG, "Whether the change happened at an unknown time before this record"),
        "repeats": (NUMBER, "For the last occurrence of a counted event, `at` of its first"),
        "count": (INTEGER, "Occurrences of its event; only the first and the last have a time"),
        "seen_at": (TIME, "When its listing was made"),
        "heartbeat": (TIME, "The last heartbeat, for a condition"),
        "listed_at": (TIME, "The last time at which a condition is known to have been true"),
        "node_age_seconds": (NUMBER, "The node's age, for a row of `get nodes`"),
        "current": (FLAG, "Whether this was still the node's state when its source was collected"),
        "continues": (FLAG, "Whether it shows that an outage went on, and not that one began"),
        "inferred": (FLAG, "Whether the change is inferred from the end of a repeated error"),
        "clock": (TEXT, "Set if its time was written with no zone"),
    },
)

_EVENT_STATES = {
    "NodeNotReady": "down",
    "NodeReady": "up",
    "RemovingNode": "gone",
    "DeletingNode": "gone",
}
_CONDITION_STATUSES = {
    "NodeStatusUnknown": "Unknown",
    "NodeStatusNeverUpdated": "Unknown",
    "KubeletNotReady": "False",
    "KubeletReady": "True",
}
_UP, _DOWN = pl.lit("up"), pl.lit("down")
_FALSE, _UNKNOWN = pl.lit("False"), pl.lit("Unknown")
_LOG, _TABLE = pl.lit("log"), pl.lit("table")


@signal(_LOGGED, reported_faults, fault_episodes)
def readiness(tables: Tables) -> pl.DataFrame:
    """Return the changes of readiness in order, by node and axis. With no outage there are none."""
    sources = (_in_conditions, _in_events, _in_logs, _in_kubelet_faults, _in_tables)
    if not (found := [rows for source in sources for rows in source(tables)]):
        return _CHANGES.frame()
    # A row that was pasted without its node adds nothing to the same row with one.
    is_named = pl.col("node").is_not_null()
    changes = (
        pl.concat([_CHANGES.frame().lazy(), *found], how="diagonal_relaxed")
        .select(*_CHANGES.columns)
        .filter(is_named | ~is_named.any().over("time", "state"))
        .with_columns(node=hosts(tables).column(pl.col("node")))
        .collect(engine="in-memory")
    )
    if "down" not in set(changes["state"]):
        return _CHANGES.frame()
    order = pl.when(axis=UNDATED).then(pl.col("seen_at").dt.epoch("s")).otherwise("at")
    down_first = (pl.col("state") != "down") & (pl.col("axis") != UNDATED)
    return _with_dated_ages(changes).sort(
        "node", "axis", order, down_first, "source", "path", "line"
    )


def _in_conditions(tables: Tables) -> Iterator[pl.LazyFrame]:
    if tables.are_empty(CONDITIONS):
        return
    # A row that was pasted alone may show only its reason and its times.
    implied = pl.col("reason").replace_strict(_CONDITION_STATUSES, default=None)
    ready = (
        tables[CONDITIONS]
        .lazy()
        .filter(pl.col("type").fill_null("Ready") == "Ready", kind="Node")
        .with_columns(status=pl.coalesce("status", implied))
        .drop_nulls(["status", "time"])
        .join(listing_times(tables).lazy(), on="listing", how="left", maintain_order="left")
        .with_columns(
            listed_at=pl.coalesce("seen_at", "listed_at"),
            current=True,
            node="name",
            state=pl.when(status="True").then(_UP).otherwise(_DOWN),
            source=pl.lit("condition"),
            message=pl.when(status="False").then("message"),
        )
    )
    yield ready.with_columns(**on_time_axis(pl.col("time")))
    still_up = ready.filter(pl.col("heartbeat") > pl.col("time"), state="up")
    yield still_up.with_columns(**on_time_axis(pl.col("heartbeat")), only_by_then=True)


def _in_events(tables: Tables) -> Iterator[pl.LazyFrame]:
    if node_events(tables).is_empty():
        return
    first, last = as_printed("first_time", "first_age_seconds"), as_printed("time", "age_seconds")
    # `get events` does not name the reporter, but a kubelet reports `False` as it starts.
    started = last["at"].filter(pl.col("reason").is_in(["Starting", "Rebooted"])).max()
    at_start = (last["at"] - started.over("name", "path")).abs() <= _START_SECONDS + last["slack"]
    reporter = pl.col("component").str
    by_controller, by_kubelet = reporter.contains("controller"), reporter.contains("kubelet")
    changes = (
        node_events(tables)
        .lazy()
        .with_columns(
            node="name",
            state=pl.col("reason").replace_strict(_EVENT_STATES, default=None),
            status=pl.when(by_controller).then(_UNKNOWN).when(by_kubelet | at_start).then(_FALSE),
            source=pl.when(form="log").then(_LOG).otherwise(pl.lit("event")),
            message=None,
        )
        .drop_nulls("state")
    )
    has_age = (pl.col("age_seconds") > _WATCHED_SECONDS).fill_null(False)
    placed, repeated = pl.col("time").is_not_null() | has_age, first["at"] < last["at"]
    yield changes.filter(~placed).with_columns(axis=pl.lit(UNDATED), source=_TABLE)
    yield changes.filter(placed).with_columns(**last, repeats=pl.when(repeated).then(first["at"]))
    yield changes.filter(placed, repeated).with_columns(**first)


def _in_logs(tables: Tables) -> Iterator[pl.LazyFrame]:
    if tables.are_empty(_LOGGED):
        return
    records = tables[_LOGGED].lazy().drop_nulls(["named", "time"])
    changes = records.with_columns(
        node="named",
        state=pl.when(pl.col("up").is_null()).then(_DOWN).otherwise(_UP),
        source=_LOG,
        status=pl.when(pl.col("silent").is_null()).then(_FALSE).otherwise(_UNKNOWN),
    )
    first = on_time_axis(pl.col("time"))
    yield changes.with_columns(**first)
    folded = changes.filter(pl.col("count") > 1)
    yield folded.with_columns(**on_time_axis(pl.col("last_time")), repeats=first["at"])


def _in_kubelet_faults(tables: Tables) -> Iterator[pl.LazyFrame]:
    """Yield each fault that a kubelet reported, and the end of the errors that went with it."""
    if reported_faults(tables).is_empty():
        return
    faults, time = reported_faults(tables).lazy(), pl.col("time")
    down = {"state": _DOWN, "source": _LOG, "status": _FALSE}
    axis = pl.when(time.is_null()).then(pl.lit(UNDATED)).otherwise(pl.lit(""))
    yield faults.with_columns(**on_time_axis(time) | {"axis": axis}, **down, message="fault")
    if fault_episodes(tables).is_empty():
        return
    meanwhile = time - _STATUS_DELAY, pl.col("last_time") + _STATUS_DELAY
    ends = (
        fault_episodes(tables)
        .lazy()
        .join(faults.select("stream", reported="time"), on="stream", maintain_order="left_right")
        .filter(pl.col("reported").is_between(*meanwhile))
        .unique(["stream", "pid", "time"], keep="first", maintain_order=True)
        .select("node", "clock", "ongoing", "recovered", "reported", "final")
        .unnest("final")
        .with_columns(time=pl.max_horizontal("time", "reported"))
    )
    is_current = pl.col("ongoing") & ~pl.col("recovered")
    yield ends.with_columns(**on_time_axis(time), **down, continues=True, current=is_current)
    # As late as it can have been, so that a record of the recovery itself comes first.
    ready = on_time_axis(time + _STATUS_DELAY) | {"slack": pl.lit(_STATUS_DELAY.seconds)}
    yield ends.filter("recovered").with_columns(**ready, state=_UP, source=_LOG, inferred=True)


def _in_tables(tables: Tables) -> Iterator[pl.LazyFrame]:
    if tables.are_empty(NODES):
        return
    # A node's condition says the same as its row, and also since when.
    dated = ready_conditions(tables).lazy().drop_nulls(["status", "time"])
    yield (
        tables[NODES]
        .lazy()
        .join(dated, on=["path", "name"], how="anti", maintain_order="left")
        .drop_nulls("ready")
        .with_columns(
            node="name",
            axis=pl.lit(UNDATED),
            state=pl.when(ready="True").then(_UP).otherwise(_DOWN),
            source=_TABLE,
            status=pl.when(pl.col("ready") != "NotReady").then("ready"),
            listed_at="seen_at",
            node_age_seconds=pl.when(ready="NotReady").then("age_seconds"),
            current=True,
        )
    )


def _with_dated_ages(changes: pl.DataFrame) -> pl.DataFrame:
    """Date the rows of each table of ages that has a time, and copy the conditions to its axis."""
    is_aged = ~pl.col("axis").is_in(["", UNDATED])
    if (aged := changes.filter(is_aged)).is_empty():
        return changes
    conditions = changes.filter(source="condition")
    times = _listing_times_by_axis(aged, conditions.filter(pl.col("only_by_then").is_null()))
    now = pl.col("now")
    aged = aged.join(times, on=["node", "axis"], how="left").with_columns(
        time=now + pl.duration(seconds="at")
    )
    copies = conditions.drop("axis").join(times.drop_nulls("now"), on="node")
    copies = copies.with_columns(at=(pl.col("time") - now).dt.total_seconds())
    return pl.concat([changes.filter(~is_aged), *map(_CHANGES.conform, (aged, copies))])


def _listing_times_by_axis(aged: pl.DataFrame, conditions: pl.DataFrame) -> pl.DataFrame:
    """Return as `now` when each table of ages was listed.

    In `describe node`, the newest event and the condition show one change, by age and by time.
    """
    newest = aged.sort("at", pl.col("state") != "down").group_by("node", "axis").last()
    described = conditions.sort("time", "line").group_by("node", "path").last()
    beside = described.select("node", "path", changed="time", now_state="state", beat="heartbeat")
    is_same_change = pl.col("state") == pl.col("now_state")
    by_change = pl.when(is_same_change).then(pl.col("changed") - pl.duration(seconds="at"))
    by_heartbeat = pl.max_horizontal("seen_at", pl.when(now_state="up").then("beat"))
    return newest.join(beside, on=["node", "path"], how="left").select(
        "node", "axis", now=pl.coalesce(by_change, by_heartbeat)
    )
