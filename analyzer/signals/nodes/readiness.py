"""Collect every record of a node going down, coming back or being deleted, from any source.

Each record has a position on a time axis (`at` and `axis`). A table of ages gets dates where the
input allows it, but keeps its own axis, so that its rounded ages are not mixed with exact times.
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, TEXT, TIME, Table
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.kubelet_faults import fault_episodes, reported_faults
from analyzer.signals.nodes.starts import as_printed
from analyzer.signals.time_axis import TIME_AXIS, listing_times, on_time_axis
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
        **{name: (dtype, "See `moments`") for name, dtype in TIME_AXIS.items()},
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


@signal(_LOGGED, reported_faults, fault_episodes)
def readiness(tables: Tables) -> pl.DataFrame:
    """Return the changes of readiness in order, by node and axis."""
    found = [
        *_in_conditions(tables),
        *_in_events(tables[EVENTS]),
        *_in_logs(tables[_LOGGED]),
        *_in_kubelet_faults(tables),
        *_in_tables(tables),
    ]
    changes = pl.concat([_CHANGES.frame(), *map(_CHANGES.conform, found)])
    if not (changes["state"] == "down").any():
        return changes.clear()
    changes = changes.with_columns(node=hosts(tables).column(pl.col("node")))
    # A row that was pasted without its node adds nothing to the same row with one.
    named_too = pl.col("node").is_not_null().any().over("time", "state")
    changes = _dated(changes.filter(pl.col("node").is_not_null() | ~named_too))
    order = pl.when(axis=UNDATED).then(pl.col("seen_at").dt.epoch("s")).otherwise("at")
    down_first = (pl.col("state") != "down") & (pl.col("axis") != UNDATED)
    return changes.sort("node", "axis", order, down_first, "source", "path", "line")


def _in_conditions(tables: Tables) -> Iterator[pl.DataFrame]:
    if (conditions := tables[CONDITIONS]).is_empty():
        return
    implied = pl.col("reason").replace_strict(_CONDITION_STATUSES, default=None)
    ready = (
        conditions.filter(pl.col("type").fill_null("Ready") == "Ready", kind="Node")
        .with_columns(status=pl.coalesce("status", implied))
        .drop_nulls(["status", "time"])
        .join(listing_times(tables), on="listing", how="left", maintain_order="left")
        .with_columns(
            listed_at=pl.coalesce("seen_at", "listed_at"),
            current=True,
            node="name",
            state=pl.when(status="True").then(pl.lit("up")).otherwise(pl.lit("down")),
            source=pl.lit("condition"),
            message=pl.when(status="False").then("message"),
        )
    )
    yield ready.with_columns(**on_time_axis(pl.col("time")))
    still_up = ready.filter(pl.col("heartbeat") > pl.col("time"), state="up")
    yield still_up.with_columns(**on_time_axis(pl.col("heartbeat")), only_by_then=True)


def _in_events(events: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if (events := events.filter(kind="Node")).is_empty():
        return
    first, last = as_printed("first_time", "first_age_seconds"), as_printed("time", "age_seconds")
    # `get events` does not name the reporter, but a kubelet reports `False` as it starts.
    started = last["at"].filter(pl.col("reason").is_in(["Starting", "Rebooted"])).max()
    at_start = (last["at"] - started.over("name", "path")).abs() <= _START_SECONDS + last["slack"]
    reporter = pl.col("component").str
    changes = (
        events.with_columns(
            status=pl.when(reporter.contains("controller"))
            .then(pl.lit("Unknown"))
            .when(reporter.contains("kubelet") | at_start)
            .then(pl.lit("False"))
        )
        .filter(pl.col("reason").is_in([*_EVENT_STATES]))
        .with_columns(
            node="name",
            state=pl.col("reason").replace(_EVENT_STATES),
            source=pl.when(form="log").then(pl.lit("log")).otherwise(pl.lit("event")),
            message=None,
        )
    )
    placed = pl.col("time").is_not_null() | (pl.col("age_seconds") > _WATCHED_SECONDS)
    placed = placed.fill_null(False)
    yield changes.filter(~placed).with_columns(axis=pl.lit(UNDATED), source=pl.lit("table"))
    repeated = first["at"] < last["at"]
    yield changes.filter(placed).with_columns(**last, repeats=pl.when(repeated).then(first["at"]))
    yield changes.filter(placed, repeated).with_columns(**first)


def _in_logs(hits: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if hits.is_empty():
        return
    changes = hits.drop_nulls(["named", "time"]).with_columns(
        node="named",
        state=pl.when(pl.col("up").is_null()).then(pl.lit("down")).otherwise(pl.lit("up")),
        source=pl.lit("log"),
        status=pl.when(pl.col("silent").is_null())
        .then(pl.lit("False"))
        .otherwise(pl.lit("Unknown")),
    )
    first = on_time_axis(pl.col("time"))
    yield changes.with_columns(**first)
    folded = changes.filter(pl.col("count") > 1)
    yield folded.with_columns(**on_time_axis(pl.col("last_time")), repeats=first["at"])


def _in_kubelet_faults(tables: Tables) -> Iterator[pl.DataFrame]:
    faults, errors = reported_faults(tables), fault_episodes(tables)
    if faults.is_empty():
        return
    down = {"state": pl.lit("down"), "source": pl.lit("log"), "status": pl.lit("False")}
    axis = pl.when(pl.col("time").is_null()).then(pl.lit(UNDATED)).otherwise(pl.lit(""))
    yield faults.with_columns(
        **on_time_axis(pl.col("time")) | {"axis": axis}, **down, message="fault"
    )
    if errors.is_empty():
        return
    reported = pl.col("reported").is_between(
        pl.col("time") - _STATUS_DELAY, pl.col("last_time") + _STATUS_DELAY
    )
    ends = (
        errors.join(faults.select("stream", reported="time"), on="stream")
        .filter(reported)
        .unique(["stream", "pid", "time"], keep="first", maintain_order=True)
        .select("node", "clock", "ongoing", "recovered", "reported", "final")
        .unnest("final")
        .with_columns(time=pl.max_horizontal("time", "reported"))
    )
    yield ends.with_columns(
        **on_time_axis(pl.col("time")),
        **down,
        continues=True,
        current=pl.col("ongoing") & ~pl.col("recovered"),
    )
    # As late as it can have been, so that a record of the recovery itself comes first.
    ready = on_time_axis(pl.col("time") + _STATUS_DELAY) | {"slack": pl.lit(_STATUS_DELAY.seconds)}
    yield ends.filter("recovered").with_columns(
        **ready, state=pl.lit("up"), source=pl.lit("log"), inferred=True
    )


def _in_tables(tables: Tables) -> Iterator[pl.DataFrame]:
    if (nodes := tables[NODES]).is_empty():
        return
    # A node's condition says the same as its row, and also since when.
    dated = tables[CONDITIONS].filter(kind="Node", type="Ready").drop_nulls(["status", "time"])
    nodes = nodes.join(dated, on=["path", "name"], how="anti", maintain_order="left")
    yield (
        nodes.drop_nulls("ready").with_columns(
            node="name",
            axis=pl.lit(UNDATED),
            state=pl.when(ready="True").then(pl.lit("up")).otherwise(pl.lit("down")),
            source=pl.lit("table"),
            status=pl.when(pl.col("ready") != "NotReady").then("ready"),
            listed_at="seen_at",
            node_age_seconds=pl.when(ready="NotReady").then("age_seconds"),
            current=True,
        )
    )


def _dated(changes: pl.DataFrame) -> pl.DataFrame:
    """Where a table's time is known, date its rows and copy the conditions onto its axis."""
    is_aged = ~pl.col("axis").is_in(["", UNDATED])
    aged = changes.filter(is_aged)
    if aged.is_empty():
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
    """Return when each table of ages was listed. In `describe node`, the condition shows it."""
    newest = aged.sort("at", pl.col("state") != "down").group_by("node", "axis").last()
    described = conditions.sort("time", "line").group_by("node", "path").last()
    beside = described.select("node", "path", changed="time", now_state="state", beat="heartbeat")
    return newest.join(beside, on=["node", "path"], how="left").select(
        "node",
        "axis",
        now=pl.coalesce(
            pl.when(pl.col("state") == pl.col("now_state")).then(
                pl.col("changed") - pl.duration(seconds="at")
            ),
            pl.max_horizontal("seen_at", pl.when(now_state="up").then("beat")),
        ),
    )
