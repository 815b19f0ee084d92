"""Processes were killed, or pods evicted, for lack of memory.

A container that passes its own limit is killed by the kernel, and only it suffers. A node that runs
out altogether loses whichever process the kernel picks, often after a spell of thrashing in which
it misses heartbeats; the kubelet tries to forestall that by evicting pods. The two need different
remedies, so they are separate findings: one per workload, and one for all the nodes.

Evidence: `OOMKilled` in a container's status or in `oc get pods`; the kernel's `Killed process`
lines; `SystemOOM` and `OOMKilling` events; evictions for memory.

Look-alikes: exit code 137 alone is any SIGKILL, such as after a failed liveness probe. An eviction
may be for disk. A kill more than a day before the input was collected is `low`, and so is a single
container's single kill during an install or upgrade.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Limits,
    Missing,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    earliest,
    latest,
    listed,
)
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CONTAINERS, EVENTS, PODS
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Row, Table
from analyzer.signals.hosts import hosts
from analyzer.signals.moments import objects_listed_at, seconds_between
from analyzer.signals.rollouts import rollouts

from .._workloads import CONTROL_PLANE, workload

_VICTIM = r"Kill(?:ed)? process \d+ \(([^)]+)\)"
# Kernels before 5.0 say why in a `Kill process` line; their `Killed process` line does not.
_KILLED = Message(
    "kernel-oom-kill",
    ("ut of memory: Kill",),
    fields={"victim": _VICTIM, "cgroup": "(Memory cgroup)"},
)
_VITAL = (*CONTROL_PLANE, "kube-controller", "kubelet", "crio", "containerd")  # `comm` has 15 bytes

_KILLS = Table(
    "kills",
    "One row per sighting of a kill or an eviction.",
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
    },
)


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    found = [*_from_pods(tables), *_from_events(tables[EVENTS]), *_from_kernel(tables[_KILLED])]
    if not found:
        return
    now = pl.lit(objects_listed_at(tables), TIME)
    ago = pl.coalesce("age_seconds", seconds_between("last_time", now))
    kills = pl.concat(map(_KILLS.conform, found)).with_columns(
        pl.col("count").fill_null(1),
        node=hosts(tables).column(pl.col("node")),
        stale=(ago > limits["stale"]).fill_null(False),
        recurring=(pl.col("restarts") > 1) & (ago <= limits["recent"]).fill_null(True),
    )
    kills = _attributed(kills.sort("time", "path", "line", nulls_last=True), limits)
    own = pl.when(~pl.col("whole_node"))
    groups = (
        kills.with_columns(key=own.then(pl.concat_str("namespace", "victim", ignore_nulls=True)))
        .filter(pl.col("stale") == pl.col("stale").all().over("key"))
        .partition_by("key")
    )
    yield from (_detection(tables, group) for group in groups)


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
    """Join the sightings of one kill: the kernel knows why, and the status knows the workload."""
    status = pl.col("source") == "Status"
    placed = kills.with_row_index().drop_nulls(["time", "node"])
    witnesses = placed.filter(~status, pl.col("source") != "Evicted")
    pairs = placed.filter(status).join_asof(
        witnesses.select("time", "node", witness="index", ran_out="whole_node"),
        on="time",
        by="node",
        strategy="nearest",
        tolerance=f"{round(limits['same_kill'])}s",
        check_sortedness=False,
    )
    pairs = pairs.drop_nulls("witness")
    victims_of_node = pairs.filter("ran_out")["index"].implode()
    # One match tells whose process it is, for all of that process's kills on the node.
    owners = (
        pairs.filter(~pl.col("ran_out"))
        .select("node", "witness", owner="victim", home="namespace")
        .join(witnesses.select("victim", witness="index"), on="witness", maintain_order="left")
        .unique(["node", "victim"], keep="first", maintain_order=True)
    )
    return (
        kills.with_row_index()
        .join(owners, on=["node", "victim"], how="left", maintain_order="left")
        .with_columns(
            whole_node=pl.col("whole_node") | pl.col("index").is_in(victims_of_node),
            victim=pl.coalesce("owner", "victim"),
            namespace=pl.coalesce("namespace", "home"),
        )
    )


def _detection(tables: Tables, kills: pl.DataFrame) -> Detection:
    lead = kills.sort(pl.col("source") != "Status", maintain_order=True).row(0, named=True)
    nodes = sorted(set(kills["node"].drop_nulls()))
    victims = kills["victim"].drop_nulls().unique(maintain_order=True).to_list()
    # Sources repeat each other, so the one that saw most gives the count.
    count = max(kills.group_by("source").agg(pl.sum("count"))["count"])
    start, end = earliest(kills["time"]), latest(kills["last_time"])
    during = rollouts(tables).explains(start, end, lead["node"], operands=())
    recurring = kills["recurring"].any()
    if lead["whole_node"]:
        where = counted(len(nodes), "node") if len(nodes) > 1 else lead["node"] or "A node"
        title = f"{where} ran out of memory" + (f" and lost {listed(victims, 2)}" * bool(victims))
        subject = Subject("Node", lead["node"], node=lead["node"])
    else:
        times = f" {count} times" if count > 1 else ""
        title = f"{lead['victim'] or 'A container'} was killed{times} for lack of memory"
        kind = "Pod" if lead["pod"] else "Process"
        subject = Subject(kind, lead["pod"] or lead["victim"], lead["namespace"], lead["node"])
    distinct = kills.unique(["source", "node", "victim"], keep="last", maintain_order=True)
    return Detection(
        title=title,
        severity=_severity(lead, victims, count, during),
        confidence="confirmed",
        subject=subject,
        evidence=[
            cite(row, row["source"], _note(row)) for row in distinct.head(20).rows(named=True)
        ],
        why=(
            "The node as a whole had no memory left, so the victims need not be the culprits."
            if lead["whole_node"]
            else "The kernel kills a container that passes its memory limit, or on a full node."
        ),
        # A status keeps only the last of a container's kills.
        start=None if recurring and (kills["source"] == "Status").all() else start,
        end=end,
        ongoing=recurring or None,
        facts={
            "scope": "node" if lead["whole_node"] else "container",
            "kills": count,
            "victims": victims,
            "container": lead["container"],
            "nodes": nodes,
            "during": during,
        },
        tags={"node" if lead["whole_node"] else "container", "pod" if lead["pod"] else "process"}
        | ({"etcd"} & set(victims)),
        hosts=nodes,
        identity="node" if lead["whole_node"] else f"{lead['namespace']}/{lead['victim']}",
        picture=_picture(kills) if count > 1 else None,
    )


def _severity(lead: Row, victims: list[str], count: int, during: str | None) -> Severity:
    if lead["stale"]:
        return "low"
    if set(victims) & set(_VITAL):
        return "high"
    once = count == 1 and (lead["restarts"] or 0) <= 1 and not lead["whole_node"]
    return "low" if once and during else "medium"


def _note(kill: Row) -> str:
    victim = kill["container"] or kill["victim"] or "a process"
    where = f" on {kill['node']}" if kill["node"] else ""
    if kill["source"] == "Status":
        restarts = f"; {counted(kill['restarts'], 'restart')}" if kill["restarts"] else ""
        return f"{victim} ended as OOMKilled{where}{restarts}"
    if kill["source"] == "Evicted":
        return f"{victim} was evicted{where}, which was low on memory"
    return f"{victim} was killed{where}{'' if kill['whole_node'] else ' at its own limit'}"


def _picture(kills: pl.DataFrame) -> Lanes | None:
    marks = tuple(
        Span(node or "unknown node", time, None, f"{victim or 'process'} killed", "fault")
        for node, time, victim in kills.drop_nulls("time")["node", "time", "victim"].rows()
    )
    return Lanes(marks) if marks else None


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    """A container that passes its own limit leaves no event, and `get pods` soon forgets it."""
    pods, containers = tables[PODS], tables[CONTAINERS]
    has_status = pl.col("name").is_in(containers["pod"].implode())
    restarted = pods.filter(pl.col("restarts") > 0, ~has_status)
    yield from (containers, tables[ACTIVITY].filter(component="kernel"), tables[_KILLED])
    if restarted.is_empty():
        yield pods
    else:
        yield Missing("a table of pods does not say why they restarted")


RULE = Rule("oom-kill", detect, looks_at, reads=(_KILLED, rollouts))
