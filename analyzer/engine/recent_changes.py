"""Find what changed just before a finding began. That is a fact, and not yet a cause."""

from datetime import timedelta

import polars as pl

from analyzer.engine.causality import Candidate
from analyzer.schema.detection import Evidence, cite
from analyzer.signals.changes import changes
from analyzer.tables import Tables
from analyzer.wording import span

# An update reaches a node or an operator hours after it began, but that is no longer "just before".
_JUST_BEFORE = timedelta(minutes=15)
# Objects keep whole seconds, and a controller takes a moment to record what it did.
_SAME_MOMENT = timedelta(seconds=2)
_MOST_CHANGES = 2


def changes_before(candidate: Candidate, tables: Tables) -> tuple[Evidence, ...]:
    """Return the last changes that concern the finding's hosts, its workloads or the cluster."""
    if not (start := candidate.detection.start) or candidate.folded:
        return ()
    recent = changes(tables).filter(
        pl.col("time").is_between(start - _JUST_BEFORE, start + _SAME_MOMENT)
    )
    own = {(item.path, item.line) for item in candidate.detection.evidence}
    is_cluster_wide = not candidate.hosts and not candidate.detection.subject.namespace
    found = []
    for row in recent.reverse().iter_rows(named=True):
        if row["workload"]:
            concerns = ("Deployment", row["namespace"], row["workload"]) in candidate.objects
        else:
            concerns = not row["node"] or row["node"] in candidate.hosts or is_cluster_wide
        if concerns and (row["path"], row["line"]) not in own:
            seconds = (start - row["time"]).total_seconds()
            when = f"{span(seconds)} earlier" if seconds >= 1 else "at the same time"
            found.append(cite(row, "Changed", f"{when}, {row['summary']}"))
    return tuple(found[:_MOST_CHANGES])
