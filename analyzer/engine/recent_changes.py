"""Find what changed just before a finding began. A change is shown, but not called a cause."""

from datetime import timedelta

import polars as pl

from analyzer.engine.causality import Candidate
from analyzer.schema.detection import Evidence, cite
from analyzer.schema.table import Row
from analyzer.signals.changes import changes
from analyzer.tables import Tables
from analyzer.wording import span

# An update reaches a node or an operator hours after it began, but that is no longer "just before".
_JUST_BEFORE = timedelta(minutes=15)
# Objects keep whole seconds, and a controller takes a moment to record what it did.
_SAME_MOMENT = timedelta(seconds=2)
_MOST_CHANGES = 2
_API_OPERANDS = ("etcd", "kube-apiserver")


def changes_before(candidate: Candidate, tables: Tables) -> tuple[Evidence, ...]:
    """Return the last changes that concern the finding's hosts, its workloads or the cluster."""
    if not (start := candidate.detection.start) or candidate.folded:
        return ()
    recent = changes(tables).filter(
        pl.col("time").is_between(start - _JUST_BEFORE, start + _SAME_MOMENT)
    )
    own = {(item.path, item.line) for item in candidate.detection.evidence}
    found = []
    for row in recent.reverse().iter_rows(named=True):
        if _concerns(row, candidate) and (row["path"], row["line"]) not in own:
            seconds = (start - row["time"]).total_seconds()
            when = f"{span(seconds)} earlier" if seconds >= 1 else "at the same time"
            found.append(cite(row, "Changed", f"{when}, {row['summary']}"))
    return tuple(found[:_MOST_CHANGES])


def _concerns(change: Row, candidate: Candidate) -> bool:
    found, operand = candidate.detection, change["operand"]
    if change["workload"]:
        return ("Deployment", change["namespace"], change["workload"]) in candidate.objects
    if operand and operand not in found.title:
        # A new revision restarts one static pod, which others notice only if it serves the API.
        may_need_api = not found.subject.namespace or "api-calls-failed" in candidate.symptoms
        if operand not in _API_OPERANDS or not may_need_api:
            return False
    is_cluster_wide = not candidate.hosts and not found.subject.namespace
    return not change["node"] or change["node"] in candidate.hosts or is_cluster_wide
