"""The timeline: everything in the input that has a time."""

import polars as pl

from analyzer.schema.findings import TIMELINE
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS
from analyzer.signals.coverage import coverage
from analyzer.signals.drains import drains
from analyzer.signals.etcd.timeline import etcd_timeline
from analyzer.signals.hosts import hosts
from analyzer.signals.installs import installs
from analyzer.signals.nodes import node_outages, restarts
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, signal

_QUOTING_SOURCES = ("event", "condition")
_BAD_WHEN_FALSE = ("Ready", "Available", "PodScheduled")
_BAD_WHEN_TRUE = "Degraded|Failing|Pressure|Unavailable"


@signal(etcd_timeline, installs, drains, node_outages, restarts, rollouts)
def timeline(tables: Tables) -> pl.DataFrame:
    """Return the entries of every source, in no order."""
    parts = [
        *_objects(tables),
        etcd_timeline(tables),
        *_changes(tables),
        *_nodes(tables),
        *_sources(tables),
    ]
    return pl.concat(parts).drop_nulls("time").with_columns(hosts(tables).column(pl.col("node")))


def _objects(tables: Tables) -> list[pl.DataFrame]:
    of_node = pl.when(kind="Node").then("name")
    about = pl.concat_str("kind", "name", separator="/", ignore_nulls=True)
    times = pl.when(pl.col("count") > 1).then(pl.format("(x{})", "count"))
    events = _entries(
        tables[EVENTS].with_columns(
            end=pl.when(pl.col("first_time") < pl.col("time")).then("time")
        ),
        "event",
        _words(pl.col("reason"), about + ":", pl.col("message"), times),
        time=pl.coalesce("first_time", "time"),
        node=pl.coalesce(of_node, "host"),
        warning=pl.col("type") == "Warning",
    )
    kind, status = pl.col("type"), pl.col("status")
    stated = pl.format("{}={}", kind, status)
    is_bad = (kind.is_in(_BAD_WHEN_FALSE) & (status != "True")) | (
        kind.str.contains(_BAD_WHEN_TRUE) & (status == "True")
    )
    conditions = _entries(
        tables[CONDITIONS].unique(
            ["kind", "namespace", "name", "type", "status", "time"],
            keep="first",
            maintain_order=True,
        ),
        "condition",
        _words(about + ":", stated, pl.col("reason")),
        node=of_node,
        warning=is_bad & pl.col("reason").ne_missing("PodCompleted"),
        reason=_words(stated, pl.col("reason")),
    )
    ended = (
        tables[CONTAINERS]
        .filter("previous")
        .unique(["namespace", "pod", "name", "finished"], keep="first", maintain_order=True)
    )
    containers = _entries(
        ended,
        "restart",
        _words(
            pl.format("container {} of {} ended:", "name", "pod"),
            pl.col("reason"),
            pl.format("(exit {})", "exit_code"),
        ),
        time=pl.col("finished"),
        warning=pl.col("exit_code") != 0,
        kind=pl.lit("Pod"),
        namespace=pl.col("namespace"),
        name=pl.col("pod"),
    )
    return [events, conditions, containers]


def _changes(tables: Tables) -> list[pl.DataFrame]:
    drained = pl.coalesce("machine", "node", pl.lit("a node"))
    return [
        _entries(rollouts(tables).periods, "rollout", pl.col("summary"), end=pl.col("last_time")),
        _entries(
            installs(tables),
            "install",
            _words(pl.col("operand"), pl.format("revision {}", "revision")),
        ),
        _entries(
            drains(tables),
            "drain",
            _words(pl.format("drain of {}:", drained), pl.col("outcome")),
            end=pl.col("last_time"),
        ),
    ]


def _nodes(tables: Tables) -> list[pl.DataFrame]:
    restarted = (
        pl.when(kind="reboot").then(pl.lit("rebooted")).otherwise(pl.lit("kubelet restarted"))
    )
    return [
        _entries(
            node_outages(tables),
            "outage",
            pl.lit("not ready"),
            time=pl.col("start"),
            warning=pl.lit(True),
        ),
        _entries(restarts(tables), "restart", restarted),
    ]


def _sources(tables: Tables) -> list[pl.DataFrame]:
    plural = pl.when(goroutines=1).then(pl.lit("")).otherwise(pl.lit("s"))
    return [
        _entries(
            tables[DUMPS],
            "dump",
            _words(
                pl.format("dump of {} goroutine{}", "goroutines", plural),
                pl.format("of {}", "component"),
            ),
        ),
        _entries(coverage(tables), "coverage", pl.col("source"), time=pl.col("start")),
    ]


def _entries(rows: pl.DataFrame, source: str, summary: pl.Expr, **columns: pl.Expr) -> pl.DataFrame:
    """Return the rows of another table as entries of the timeline."""
    if rows.is_empty():
        return TIMELINE.frame()
    entries = rows.with_columns(source=pl.lit(source), summary=summary, **columns)
    if source not in _QUOTING_SOURCES:  # Other tables use these names for other things.
        entries = entries.drop("reason", "message", "count", strict=False)
        entries = entries.drop({"kind", "namespace", "name"} - {*columns}, strict=False)
    entries = TIMELINE.conform(entries)
    return entries.with_columns(pl.col("warning").fill_null(False))


def _words(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(parts, separator=" ", ignore_nulls=True)
