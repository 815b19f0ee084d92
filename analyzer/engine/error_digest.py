"""List a case's errors, and say which finding covers each."""

from collections.abc import Sequence

import polars as pl

from analyzer.engine.clusters import split_by_cluster
from analyzer.engine.error_coverage import covered_by, overlaps
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import ErrorEntry, Finding
from analyzer.engine.runner import Settings
from analyzer.schema.error_digest import ERRORS
from analyzer.schema.inputs import FILES
from analyzer.signals.errors import occurrences, ranked_errors
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables


def error_digest(
    tables: Tables, findings: Sequence[Finding], rules: Sequence[LoadedRule], settings: Settings
) -> pl.DataFrame:
    """Return the rows of `ERRORS` for the period that was asked for."""
    parts = []
    for cluster in split_by_cluster(tables):
        rows = occurrences(cluster)
        if settings.since or settings.until:
            rows = rows.filter(overlaps(settings.since, settings.until))
        if rows.is_empty():
            continue
        paths = set(cluster[FILES]["path"])
        own = [each for each in findings if any(x.path in paths for x in each.citations)]
        own.sort(key=lambda each: not each.is_alarm)
        rows = rows.with_columns(covered_by=covered_by(own, rules, hosts(cluster)))
        log_lines = cluster.where(FILES, pl.col("copy_of").is_null())["log_lines"].sum()
        parts.append(ranked_errors(rows, int(log_lines)))
    if not parts:
        return ERRORS.frame()
    return pl.concat(parts).sort("lead", descending=True, maintain_order=True)


def error_entries(digest: pl.DataFrame) -> tuple[ErrorEntry, ...]:
    """Return the rows of a digest as they stand in a result."""
    return tuple(
        ErrorEntry(**{**row, "sources": tuple(row["sources"]), "hosts": tuple(row["hosts"])})
        for row in digest.iter_rows(named=True)
    )
