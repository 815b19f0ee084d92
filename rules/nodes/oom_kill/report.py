"""Turn the kills of one workload, or of whole nodes, into a detection."""

import re

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    earliest,
    kinds,
    latest,
    listed,
    sole,
)
from analyzer.schema.table import Row
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.exit_reasons import OUT_OF_MEMORY_AT_START
from analyzer.signals.objects import current
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE

_VITAL = (*CONTROL_PLANE, "kube-controller", "kubelet", "crio", "containerd")  # `comm` has 15 bytes


def describe(tables: Tables, kills: pl.DataFrame) -> Detection:
    graph = blocker_graph(tables)
    statuses = kills.filter(source="Status").rows(named=True)
    pods = [graph.snapshot.get("Pod", each["namespace"], each["pod"]) for each in statuses]
    stuck = next((x for x in pods if x in graph.waits and graph.waits[x].rule == "oom-kill"), None)
    first = statuses[pods.index(stuck) if stuck else 0] if pods else kills.row(0, named=True)
    nodes = sorted(set(kills["node"].drop_nulls()))
    victims = kills["victim"].drop_nulls().unique(maintain_order=True).to_list()
    # Sources repeat each other, so the one that saw most gives the count.
    count = max(kills.group_by("source").agg(pl.sum("count"))["count"])
    start, end = earliest(kills["time"]), latest(kills["last_time"])
    during = rollouts(tables).explains(start, end, first["node"], operands=())
    recurring = bool(stuck) or kills["recurring"].any()
    if first["whole_node"]:
        where = counted(len(nodes), "node") if len(nodes) > 1 else first["node"] or "A node"
        title = f"{where} ran out of memory" + (f" and lost {listed(victims, 2)}" * bool(victims))
        subject = Subject("Node", first["node"], node=first["node"])
    else:
        times = f" {count} times" if count > 1 else ""
        title = f"{first['victim'] or 'A container'} was killed{times} for lack of memory"
        if first["start_error"]:
            title = f"{first['victim'] or 'A container'} has too little memory to start"
        kind = "Pod" if first["pod"] else "Process"
        subject = Subject(kind, first["pod"] or first["victim"], first["namespace"], first["node"])
    limit = _memory_limit(tables, first)
    if limit:
        title += f" (limit {limit})"
    distinct = kills.unique(["source", "node", "victim"], keep="last", maintain_order=True)
    severity = _severity(first, victims, count, None if first["start_error"] else during)
    if severity == "medium" and stuck and stuck.workload.ready_pods == 0:
        severity = "high"
    return Detection(
        title=title,
        severity=severity,
        confidence="possible" if stuck and first["start_error"] and not stuck.row else "confirmed",
        subject=subject,
        evidence=[
            cite(row, row["source"], _note(row)) for row in distinct.head(20).rows(named=True)
        ],
        why=_why(first),
        # A status keeps only the last of a container's kills.
        start=None if recurring and (kills["source"] == "Status").all() else start,
        end=end,
        ongoing=False if first["stale"] else recurring or None,
        facts={
            "scope": "node" if first["whole_node"] else "container",
            "kills": count,
            "victims": victims,
            "container": first["container"],
            "memory_limit": limit,
            "nodes": nodes,
            "during": during,
        },
        tags={"node" if first["whole_node"] else "container", "pod" if first["pod"] else "process"}
        | ({"etcd"} & set(victims))
        | ({"at-start"} if first["start_error"] else set()),
        hosts=nodes,
        chain=graph.chain_states(stuck) if stuck else (),
        related=[each.subject for each in pods],
        identity="node" if first["whole_node"] else f"{first['namespace']}/{first['victim']}",
        picture=_picture(kills) if count > 1 else None,
    )


def _why(kill: Row) -> str:
    if kill["whole_node"]:
        return "The node as a whole had no memory left, so the victims need not be the culprits."
    if kill["start_error"]:
        return (
            "The runtime sets the container up within its memory limit, and needs more than that."
        )
    return "The kernel kills a container that passes its memory limit, or on a full node."


def _memory_limit(tables: Tables, kill: Row) -> str | None:
    if kill["source"] != "Status" or kill["whole_node"]:
        return None
    specs = current(tables, kinds.CONTAINER_SPECS).filter(
        pl.col("namespace").eq_missing(kill["namespace"]),
        pl.col("name").eq_missing(kill["pod"]),
        pl.col("container") == kill["container"] if kill["container"] else pl.lit(True),
        kind="Pod",
    )
    return sole(specs["limits"].explode().str.extract(r"^memory=(.+)"))


def _severity(first: Row, victims: list[str], count: int, during: str | None) -> Severity:
    if first["stale"]:
        return "low"
    if set(victims) & set(_VITAL):
        return "high"
    once = count == 1 and (first["restarts"] or 0) <= 1 and not first["whole_node"]
    return "low" if once and during else "medium"


def _note(kill: Row) -> str:
    victim = kill["container"] or kill["victim"] or "a process"
    where = f" on {kill['node']}" if kill["node"] else ""
    if kill["start_error"]:
        # The runtimes wrap the cause in several layers of their own errors.
        cause = re.search(f"(?:^|: )([^:]*(?:{OUT_OF_MEMORY_AT_START}).*)", kill["start_error"])
        words = (cause[1] if cause else kill["start_error"]).removesuffix(": unknown")
        return f"{victim} cannot start{where}: {words}"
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
