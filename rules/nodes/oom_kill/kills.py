"""Collect the kills and evictions from every source, and join the records of one kill."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import CONTAINERS, EVENTS, PODS, Limits, Message, Tables
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Table
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.crashes import out_of_memory_at_start
from analyzer.signals.collection_time import objects_listed_at
from analyzer.signals.hosts import hosts
from analyzer.signals.time_axis import seconds_between
from analyzer.signals.workloads import workload

_VICTIM = r"Kill(?:ed)? process \d+ \((\(?[^)]+\)?)\)"
# Kernels before 5.0 say why in a `Kill process` line; their `Killed process` line does not.
KERNEL_KILL = Message(
    "kernel-oom-kill",
    ("ut of memory: Kill", "oom-kill:constraint=", " killed as a result of limit of "),
    fields={
        "victim": rf"{_VICTIM}|,task=([^,]+),pid=",
        "cgroup": "(Memory cgroup|CONSTRAINT_MEMCG|result of limit)",
        "verdict": "(ut of memory: Kill)",
    },
)

_KILLS = Table(
    "kills",
    "One row per record of a kill or an eviction.",
    {
        **QUOTED,
        "source": (TEXT, "`Status`, `Kernel`, `Event` or `Evicted`"),
        "whole_node": (FLAG, "Whether the node ran out, and not one container"),
        "victim": (TEXT, "The workload or process"),
        "namespace": (TEXT, "Namespace"),
        "pod": (TEXT, "Pod"),
        "container": (TEXT, "Container"),
        "node": (TEXT, "Node"),
        "time": (TIME, "The first kill"),
        "last_time": (TIME, "The last kill"),
        "age_seconds": (NUMBER, "Its age, as a table printed it"),
        "count": (INTEGER, "Kills"),
        "restarts": (INTEGER, "The container's restarts, for any reason"),
        "start_error": (TEXT, "The runtime's message, if the container could not even start"),
    },
)
_OF_A_POD = {
    "source": pl.lit("Status"),
    "whole_node": pl.lit(False),
    "victim": workload(pl.col("pod"), pl.col("node")),
}


def find_kills(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return the kills in time order. `stale` ones are old, and `recurring` ones still go on."""
    sources = (_from_pods, _from_failed_starts, _from_events, _from_kernel)
    if not (found := [rows for source in sources for rows in source(tables)]):
        return _KILLS.frame()
    now = pl.lit(objects_listed_at(tables), TIME)
    ago = pl.coalesce("age_seconds", seconds_between("last_time", now))
    kills = pl.concat(map(_KILLS.conform, found)).with_columns(
        pl.col("count").fill_null(1),
        node=hosts(tables).column(pl.col("node")),
        stale=(ago > limits["stale"]).fill_null(False),
        recurring=(pl.col("restarts") > 1) & (ago <= limits["recent"]).fill_null(True),
    )
    return _attributed(kills.sort("time", "path", "line", nulls_last=True), limits)


def _from_pods(tables: Tables) -> Iterator[pl.DataFrame]:
    if len(runs := tables.where(CONTAINERS, reason="OOMKilled")):
        runs = _without_copies(runs, "pod", "name", "finished")
        runs = runs.with_columns(container="name", time="finished", last_time="finished")
        yield runs.with_columns(**_OF_A_POD)
    if len(pods := tables.where(PODS, pl.col("phase").str.ends_with("OOMKilled"))):
        pods = _without_copies(pods, "name").with_columns(pod="name", age_seconds=None)
        yield pods.with_columns(**_OF_A_POD)


def _without_copies(rows: pl.DataFrame, *key: str) -> pl.DataFrame:
    """Keep the last row for each key and namespace. One with no namespace repeats any other."""
    has_namespace = pl.col("namespace").is_not_null()
    rows = rows.filter(has_namespace | ~has_namespace.any().over(key))
    return rows.unique(["namespace", *key], keep="last", maintain_order=True)


def _from_failed_starts(tables: Tables) -> Iterator[pl.DataFrame]:
    rows = [
        {
            **{name: report[name] for name in QUOTED},
            "namespace": pod.namespace,
            "pod": pod.name,
            "container": report["name"] if "pod" in report else report["container"],
            "node": pod["node"],
            "restarts": pod["restarts"],
            "start_error": report["message"],
        }
        for pod, wait in blocker_graph(tables).waits.items()
        if wait.rule == "oom-kill" and (report := out_of_memory_at_start(pod))
    ]
    if rows:
        yield _KILLS.frame(rows).with_columns(**_OF_A_POD)


def _from_events(tables: Tables) -> Iterator[pl.DataFrame]:
    reason, message = pl.col("reason"), pl.col("message").fill_null("")
    evicted = (reason == "Evicted") & message.str.contains("low on resource: memory", literal=True)
    events = tables.where(EVENTS, evicted | reason.is_in(["SystemOOM", "OOMKilling"]))
    if events.is_empty():
        return
    process = pl.coalesce(
        message.str.extract(r"victim process: ([^,]+)"), message.str.extract(_VICTIM)
    )
    # The node problem detector quotes the kernel, at times without the part that says why.
    whole_node = (reason != "OOMKilling") | message.str.contains("Out of memory", literal=True)
    yield events.with_columns(
        source=pl.when(evicted).then(reason).otherwise(pl.lit("Event")),
        whole_node=whole_node,
        victim=pl.when(evicted).then(workload(pl.col("name"), pl.col("host"))).otherwise(process),
        node=pl.when(evicted).then("host").otherwise("name"),
        namespace=None,
        time=pl.coalesce("first_time", "time"),
        last_time="time",
    )


def _from_kernel(tables: Tables) -> Iterator[pl.DataFrame]:
    if len(hits := tables[KERNEL_KILL]):
        # The earlier lines of a kill's report count only in a paste that stops before its last.
        is_verdict = pl.col("verdict").is_not_null()
        hits = hits.filter(is_verdict | ~is_verdict.any())
        rows = hits.drop("namespace", "pod", "container")
        yield rows.with_columns(source=pl.lit("Kernel"), whole_node=pl.col("cgroup").is_null())


def _attributed(kills: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Join the records of one kill: the kernel knows why, and the status knows the workload."""
    status = pl.col("source") == "Status"
    dated = kills.with_row_index().drop_nulls(["time", "node"])
    reports = dated.filter(~status, pl.col("source") != "Evicted")
    pairs = dated.filter(status).join_asof(
        reports.select("time", "node", report="index", ran_out="whole_node"),
        on="time",
        by="node",
        strategy="nearest",
        tolerance=f"{round(limits['same_kill'])}s",
        check_sortedness=False,
    )
    pairs = pairs.drop_nulls("report")
    victims_of_node = pairs.filter("ran_out")["index"].implode()
    # One match tells whose process it is, for all of that process's kills on the node.
    owners = (
        pairs.filter(~pl.col("ran_out"))
        .select("node", "report", owner="victim", owner_namespace="namespace")
        .join(reports.select("victim", report="index"), on="report", maintain_order="left")
        .unique(["node", "victim"], keep="first", maintain_order=True)
    )
    return (
        kills.with_row_index()
        .join(owners, on=["node", "victim"], how="left", maintain_order="left")
        .with_columns(
            whole_node=pl.col("whole_node") | pl.col("index").is_in(victims_of_node),
            victim=pl.coalesce("owner", "victim"),
            namespace=pl.coalesce("namespace", "owner_namespace"),
        )
    )
