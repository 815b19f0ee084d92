"""The timeline with the findings on it, cut to what the user asked for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analyzer.engine.object_names import find_object, is_named
from analyzer.engine.result import Finding
from analyzer.errors import UsageError
from analyzer.kinds import Kinds
from analyzer.schema.findings import TIMELINE, TIMELINE_SOURCES
from analyzer.signals.blockers import BlockerGraph, blocker_graph
from analyzer.signals.blockers.graph import reachable
from analyzer.signals.hosts import hosts
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.timeline import timeline
from analyzer.tables import Tables


@dataclass(frozen=True)
class TimelineFilter:
    """The options of `Case.timeline`."""

    since: datetime | None
    until: datetime | None
    nodes: Collection[str]
    sources: Collection[str]
    namespace: str | None
    object: str | None
    """As `KIND/NAME`. With it, `namespace` only says which object is meant."""


def timeline_with_findings(
    tables: Tables, findings: Sequence[Finding], wanted: TimelineFilter, kinds: Kinds
) -> pl.DataFrame:
    """Return the entries that pass the filter, in the order of time."""
    if unknown := sorted(set(wanted.sources) - set(TIMELINE_SOURCES)):
        raise UsageError(
            f"unknown source {unknown[0]!r}; choose from {', '.join(TIMELINE_SOURCES)}"
        )
    names, entries = hosts(tables), timeline(tables)
    if wanted.object:
        graph = blocker_graph(tables)
        asked = find_object([graph], kinds, wanted.object, wanted.namespace)
        related = _with_related(graph, asked)
        entries = entries.filter(_is_about(related) | _is_on_node(asked, tables))
        findings = [
            each
            for each in findings
            if any(is_named(x, (each.subject, *each.chain)) for x in related)
        ]
    elif wanted.namespace:
        entries = entries.filter(namespace=wanted.namespace)
        findings = [
            each
            for each in findings
            if wanted.namespace in (each.subject.namespace, *(x.namespace for x in each.chain))
        ]
    if not wanted.object and "condition" not in wanted.sources:
        # Each pod has five conditions, which only repeat that it started.
        is_of_pod = (pl.col("source") == "condition") & pl.col("kind").eq_missing("Pod")
        entries = entries.filter(pl.col("warning") | ~is_of_pod)
    entries = pl.concat([entries, _as_entries(findings, tables)])
    if wanted.since:
        entries = entries.filter(pl.coalesce("end", "time") >= wanted.since)
    if wanted.until:
        entries = entries.filter(pl.col("time") <= wanted.until)
    if wanted.nodes:
        entries = entries.filter(pl.col("node").is_in([names.name(x) for x in wanted.nodes]))
    if wanted.sources:
        entries = entries.filter(pl.col("source").is_in(list(wanted.sources)))
    return entries.sort("time", "source", "node", "summary", "path", "line", "end")


def _with_related(graph: BlockerGraph, asked: KubeObject) -> list[KubeObject]:
    """Return an object, all that it owns, and all that those wait for."""

    def neighbours(each: KubeObject) -> list[KubeObject]:
        # A node owns its static pods, but what waits for a node is not concerned with them.
        owned = each.children if each is asked or each.kind != "Node" else ()
        return [*owned, *graph.blockers(each)]

    return [asked, *reachable([asked], neighbours)]


def _is_about(objects: Sequence[KubeObject]) -> pl.Expr:
    """Match by kind and name, and by namespace where both sides state one."""
    named = pl.concat_str("kind", "name", separator="/")
    placed = pl.concat_str("namespace", named, separator="/")
    with_namespace = [f"{x.namespace}/{x.kind}/{x.name}" for x in objects if x.namespace]
    without = [f"{x.kind}/{x.name}" for x in objects if not x.namespace]
    unplaced = pl.col("namespace").is_null() & named.is_in([f"{x.kind}/{x.name}" for x in objects])
    return (placed.is_in(with_namespace) | named.is_in(without) | unplaced).fill_null(False)


def _is_on_node(asked: KubeObject, tables: Tables) -> pl.Expr:
    """Match a node's outages, drains and reboots, which name no object."""
    if asked.kind != "Node" or not asked.name:
        return pl.lit(False)
    return pl.col("kind").is_null() & pl.col("node").eq_missing(hosts(tables).name(asked.name))


def _as_entries(findings: Sequence[Finding], tables: Tables) -> pl.DataFrame:
    return TIMELINE.frame(
        {
            "time": each.start,
            "end": each.end,
            "source": "finding",
            "node": each.subject.node and hosts(tables).name(each.subject.node),
            "summary": f"{each.severity.upper()} {each.title}",
            "warning": each.is_alarm,
            "path": each.citations[0].path,
            "line": each.citations[0].line,
            "kind": each.subject.kind,
            "namespace": each.subject.namespace,
            "name": each.subject.name,
        }
        for each in findings
        if each.start
    )
