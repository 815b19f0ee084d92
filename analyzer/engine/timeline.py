"""The timeline with the findings on it, cut to what the user asked for."""

from collections.abc import Collection, Iterable
from datetime import datetime

import polars as pl

from analyzer.engine.result import Finding
from analyzer.errors import UsageError
from analyzer.schema.findings import TIMELINE, TIMELINE_SOURCES
from analyzer.signals.hosts import hosts
from analyzer.signals.timeline import timeline
from analyzer.tables import Tables


def timeline_with_findings(
    tables: Tables,
    findings: Iterable[Finding],
    since: datetime | None,
    until: datetime | None,
    nodes: Collection[str],
    sources: Collection[str],
) -> pl.DataFrame:
    if unknown := sorted(set(sources) - set(TIMELINE_SOURCES)):
        raise UsageError(
            f"unknown source {unknown[0]!r}; choose from {', '.join(TIMELINE_SOURCES)}"
        )
    names = hosts(tables)
    found = TIMELINE.frame(
        {
            "time": each.start,
            "end": each.end,
            "source": "finding",
            "node": each.subject.node and names.name(each.subject.node),
            "summary": f"{each.severity.upper()} {each.title}",
            "warning": each.is_alarm,
            "path": each.citations[0].path,
            "line": each.citations[0].line,
        }
        for each in findings
        if each.start
    )
    entries = pl.concat([timeline(tables), found])
    if since:
        entries = entries.filter(pl.coalesce("end", "time") >= since)
    if until:
        entries = entries.filter(pl.col("time") <= until)
    if nodes:
        entries = entries.filter(pl.col("node").is_in([names.name(node) for node in nodes]))
    if sources:
        entries = entries.filter(pl.col("source").is_in(list(sources)))
    return entries.sort("time", "source", "node", "summary", "path", "line", "end")
