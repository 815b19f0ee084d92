"""Collect the kills and evictions from every source, and join the records of one kill."""

import polars as pl

from analyzer.rulekit import PODS, Limits, Tables
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONTAINERS, EVENTS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Table
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.blockers.crashes import out_of_memory_at_start
from analyzer.signals.hosts import hosts
from analyzer.signals.time_axis import objects_listed_at, seconds_between
from analyzer.signals.workloads import workload

_VICTIM = r"Kill(?:ed)? process \d+ \(([^)]+)\)"
# Kernels before 5.0 say why in a `Kill process` line; their `Killed process` line does not.
KERNEL_KILL = Message(
    "kernel-oom-kill",
    ("ut of memory: Kill",),
    fields={"victim": _VICTIM, "cgroup": "(Memory cgroup)"},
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


def find_kills(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return the kills in time order. `stale` ones are old, and `recurring` ones still go on."""
    found = [
        *_from_pods(tables),
        *_from_failed_starts(tables),
        *_from_events(tables[EVENTS]),
        *_from_kernel(tables[KERNEL_KILL]),
    ]
    if not found:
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


def _from_pods(tables: Tables) -> list[pl.DataFrame]:
    containers = tables[CONTAINERS].filter(reason="OOMKilled")
    containers = containers.unique(["pod", "name", "finished"], keep="last", maintain_order=True)
    listed_pods = tables[PODS].filter(pl.col("phase").str.ends_with("OOMKilled"))
    if containers.is_empty() and listed_pods.is_empty():
        return []
    rows = [
        containers.with_columns(container="name", time="finished", last_time="finished"),
        listed_pods.unique("name", keep="last", maintain_order=True).with_columns(
            pod="name", age_seconds=None
        ),
    ]
    return [
        frame.with_columns(
            source=pl.lit("Status"),
            whole_node=False,
            victim=workload(pl.col("pod"), pl.col("node")),
        )
        for frame in rows
        if frame.height
    ]


def _from_failed_starts(tables: Tables) -> list[pl.DataFrame]:
    rows = [
        {
            **{name: report[name] for name in QUOTED},
            "source": "Status",
            "whole_node": False,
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
    victim = workload(pl.col("pod"), pl.col("node"))
    return [_KILLS.frame(rows).with_columns(victim=victim)] if rows else []


def _from_events(events: pl.DataFrame) -> list[pl.DataFrame]:
    events = events.filter(pl.col("reason").is_in(["SystemOOM", "OOMKilling", "Evicted"]))
    if events.is_empty():
        return []
    reason, message = pl.col("reason"), pl.col("message").fill_null("")
    evicted = (reason == "Evicted") & message.str.contains("low on resource: memory", literal=True)
    process = pl.coalesce(
        message.str.extract(r"victim process: ([^,]+)"), message.str.extract(_VICTIM)
    )
    # The node problem detector quotes the kernel, at times without the part that says why.
    whole_node = (reason != "OOMKilling") | message.str.contains("Out of memory", literal=True)
    kills = events.filter(evicted | (reason != "Evicted")).with_columns(
        source=pl.when(evicted).then(reason).otherwise(pl.lit("Event")),
        whole_node=whole_node,
        victim=pl.when(evicted).then(workload(pl.col("name"), pl.col("host"))).otherwise(process),
        node=pl.when(evicted).then("host").otherwise("name"),
        namespace=None,
        time=pl.coalesce("first_time", "time"),
        last_time="time",
    )
    return [kills] if kills.height else []


def _from_kernel(hits: pl.DataFrame) -> list[pl.DataFrame]:
    if hits.is_empty():
        return []
    rows = hits.drop("namespace", "pod", "container")
    return [rows.with_columns(source=pl.lit("Kernel"), whole_node=pl.col("cgroup").is_null())]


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
