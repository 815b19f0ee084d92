"""The container runtime was too slow for the kubelet to list its containers.

The kubelet's pod lifecycle event generator (PLEG) lists all containers every second. When one pass
has not finished within three minutes, the kubelet stops syncing pods and reports the node as not
Ready. The cause lies below it: a hung container or mount, or an overloaded runtime or host.

Evidence: `PLEG is not healthy: pleg was last seen active ... ago` in the kubelet's log, the node's
Ready condition or its events, measured by the longest wait that it states; a `relist` goroutine
that has been blocked for as long in a dump.

Look-alikes: `pleg has yet to be successful`, which every kubelet logs as it starts; a node whose
heartbeats stop, which is `Unknown` and not `False` (`http-stall`, `node-not-ready`).
"""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Limits,
    Missing,
    Rule,
    Span,
    Subject,
    Tables,
    cite,
    span,
)
from analyzer.schema.goroutines import GOROUTINES
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row
from analyzer.signals.episodes import MOST_FINDINGS, episodes, mentions
from analyzer.signals.goroutines.waiting import waiting_in
from analyzer.signals.nodes.agents import agent_activity, agent_logs, with_agent_nodes
from analyzer.signals.rollouts import rollouts

from .._planned import during
from ._outage import and_the_others, identity_of, together, too_short

_UNHEALTHY = Message(
    "pleg-unhealthy",
    ("pleg was last seen active",),
    # Before its first pass, an old kubelet measures from the year 1.
    unless=r"last seen active 2562047h",
    value=r"last seen active ([\d.hms]+) ago",
)


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    hits = pl.concat([mentions(tables, _UNHEALTHY), *_blocked_relists(tables, limits)])
    if hits.is_empty():
        return
    # A condition has the time of its transition, but a message that is rewritten at each heartbeat.
    of_condition = pl.col("stream").str.starts_with("Node/")
    waited = pl.when(of_condition).then(limits["relist_seconds"]).otherwise("least").fill_null(0)
    hits = _by_node(hits, tables).with_columns(
        began=pl.col("time") - pl.duration(milliseconds=(waited * 1000).round().cast(pl.Int64))
    )
    runs = episodes(tables, hits, gap_seconds=limits["gap_seconds"], by=["node"])
    stated = tables[CONDITIONS].filter(_says_so())["name"].to_list()
    newest = pl.col("node").is_last_distinct()
    runs = runs.with_columns(pl.col("ongoing") | (pl.col("node").is_in(stated) & newest))
    groups = together(
        runs.to_dicts(), lambda run: run["time"], limits["together_seconds"], _worst_first
    )
    yield from (_detection(group, tables, limits) for group in groups)


def _says_so() -> pl.Expr:
    return pl.col("message").str.contains(_UNHEALTHY.literals[0], literal=True)


def _by_node(hits: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """A log with no host in its path takes its kubelet's name, or the only name there is."""
    node = pl.col("node")
    only = pl.when(node.drop_nulls().n_unique() == 1).then(node.drop_nulls().first())
    return with_agent_nodes(tables, hits).with_columns(node=pl.coalesce(node, only))


def _blocked_relists(tables: Tables, limits: Limits) -> Iterator[pl.DataFrame]:
    if tables[GOROUTINES].is_empty():
        return
    relist = pl.col("function").str.contains(r"\(\*GenericPLEG\)\.[rR]elist$")
    blocked = waiting_in(tables, relist).filter(pl.col("most") >= limits["relist_seconds"])
    yield _UNHEALTHY.table.conform(blocked)


def _worst_first(run: Row) -> tuple[bool, float]:
    return not run["ongoing"], -(run["most"] or 0)


def _detection(group: Sequence[Row], tables: Tables, limits: Limits) -> Detection:
    run = group[0]
    nodes = sorted({each["node"] for each in group if each["node"]})
    where = and_the_others(run["node"] or "a node", len(nodes))
    longest = run["most"] or limits["relist_seconds"]
    end = None if run["ongoing"] else run["last_time"]
    lasting = run["ongoing"] or max(longest, run["seconds"]) >= limits["lasting_seconds"]
    planned = None if lasting else rollouts(tables).explains(run["time"], end, run["node"])
    evidence = [cite(run, "PLEG", "a pass over the containers is overdue")]
    if run["count"] > 1:
        evidence.append(cite(run["final"], "Last", f"the longest wait was {span(longest)}"))
    evidence += [cite(each, "Also", each["node"] or "a node") for each in group[1:MOST_FINDINGS]]
    why = "The kubelet could not list containers, so it stopped syncing pods."
    return Detection(
        title=f"The container runtime on {where} kept the kubelet waiting {span(longest)}",
        severity="high" if lasting else "low" if planned else "medium",
        confidence="confirmed",
        subject=Subject("Node", run["node"], node=run["node"]),
        evidence=evidence,
        why=during(why, planned),
        start=run["began"],
        end=end,
        ongoing=run["ongoing"],
        facts={"longest_wait_seconds": round(longest), "nodes": nodes},
        hosts=nodes,
        identity=identity_of(nodes),
        picture=Lanes(tuple(map(_bar, group))) if run["time"] else None,
    )


def _bar(run: Row) -> Span:
    return Span(run["node"] or "the node", run["time"], run["last_time"], "unhealthy", "fault")


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    # A node whose heartbeats have stopped no longer says how its runtime is doing.
    reporting = tables[CONDITIONS].filter(pl.col("status") != "Unknown", kind="Node", type="Ready")
    yield from (agent_logs(tables), reporting)
    yield from too_short(tables)


RULE = Rule("pleg-unhealthy", detect, looks_at, reads=(_UNHEALTHY, agent_activity, rollouts))
