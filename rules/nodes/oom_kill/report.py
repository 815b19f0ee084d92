"""Turn the kills of one workload, or of whole nodes, into a detection."""

import re
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Row,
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
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.exit_reasons import OUT_OF_MEMORY_AT_START
from analyzer.signals.objects import current
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE

# The kernel cuts a program's name to 15 bytes.
_VITAL = (*CONTROL_PLANE, "kube-controller", "kubelet", "crio", "containerd")
_MOST_CITED = 20


def describe(tables: Tables, kills: pl.DataFrame) -> Detection:
    graph = blocker_graph(tables)
    statuses = kills.filter(source="Status").rows(named=True)
    pods = [graph.snapshot.get("Pod", each["namespace"], each["pod"]) for each in statuses]
    stuck = next((x for x in pods if x in graph.waits and graph.waits[x].rule == "oom-kill"), None)
    # The kill that stands for the others: that of a pod which is down now, if there is one.
    first = statuses[pods.index(stuck) if stuck else 0] if pods else kills.row(0, named=True)
    nodes = sorted(set(kills["node"].drop_nulls()))
    victims = kills["victim"].drop_nulls().unique(maintain_order=True).to_list()
    # Sources repeat each other, so the one that saw most gives the count.
    count = max(kills.group_by("source").agg(pl.sum("count"))["count"])
    start, end = earliest(kills["time"]), latest(kills["last_time"])
    during = rollouts(tables).explains(start, end, first["node"], operands=())
    is_recurring = bool(stuck) or kills["recurring"].any()
    limit = _memory_limit(tables, first)
    severity = _severity(first, victims, count, during)
    if severity == "medium" and stuck and stuck.workload.ready_pods == 0:
        severity = "high"
    distinct = kills.unique(["source", "node", "victim"], keep="last", maintain_order=True)
    return Detection(
        title=_title(first, nodes, victims, count) + (f" (limit {limit})" if limit else ""),
        severity=severity,
        confidence="possible" if stuck and first["start_error"] and not stuck.row else "confirmed",
        subject=_subject(first),
        evidence=[cite(x, x["source"], _note(x)) for x in distinct[:_MOST_CITED].to_dicts()],
        why=_why(first),
        # A status keeps only the last of a container's kills.
        start=None if is_recurring and len(statuses) == len(kills) else start,
        end=end,
        ongoing=False if first["stale"] else is_recurring or None,
        facts={
            "scope": "node" if first["whole_node"] else "container",
            "kills": count,
            "victims": victims,
            "container": first["container"],
            "memory_limit": limit,
            "nodes": nodes,
            "during": during,
        },
        tags=set(_tags(first, victims)),
        hosts=nodes,
        chain=graph.chain_states(stuck) if stuck else (),
        related=[each.subject for each in pods],
        identity="node" if first["whole_node"] else f"{first['namespace']}/{first['victim']}",
        picture=_picture(kills) if count > 1 else None,
    )


def _title(kill: Row, nodes: list[str], victims: list[str], count: int) -> str:
    if kill["whole_node"]:
        where = counted(len(nodes), "node") if len(nodes) > 1 else kill["node"] or "A node"
        return f"{where} ran out of memory" + (f" and lost {listed(victims, 2)}" if victims else "")
    victim = kill["victim"] or "A container"
    if kill["start_error"]:
        return f"{victim} has too little memory to start"
    return f"{victim} was killed{f' {count} times' if count > 1 else ''} for lack of memory"


def _subject(kill: Row) -> Subject:
    if kill["whole_node"]:
        return Subject("Node", kill["node"], node=kill["node"])
    kind = "Pod" if kill["pod"] else "Process"
    return Subject(kind, kill["pod"] or kill["victim"], kill["namespace"], kill["node"])


def _tags(kill: Row, victims: list[str]) -> Iterator[str]:
    yield "node" if kill["whole_node"] else "container"
    yield "pod" if kill["pod"] else "process"
    if "etcd" in victims:
        yield "etcd"
    if kill["start_error"]:
        yield "at-start"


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
    return "low" if once and during and not first["start_error"] else "medium"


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
