"""Tell which host a command's output or a log record is from, and how far that host's logs go."""

from collections import defaultdict
from datetime import datetime
from typing import TypeAlias

import polars as pl

from analyzer.schema.inputs import FILES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import Row
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables, signal

Host: TypeAlias = tuple[str | None, str | None]
"""A host's name or, where the input gives none, the path of the file that stands for it."""

_IS_NAMED = ~pl.col("node").str.starts_with("localhost").fill_null(True)


def with_hosts(tables: Tables, rows: pl.DataFrame) -> pl.DataFrame:
    """Give `node` the Node's name. A row without one gets the only host of its file or bundle."""
    if rows.is_empty():
        return rows
    files = _only_hosts(tables)
    only = pl.col("path").replace_strict(files["path"], files["host"], default=None)
    node = pl.when(_IS_NAMED).then("node").otherwise(only)
    return rows.with_columns(node=hosts(tables).column(node))


def host_of(row: Row) -> Host:
    """Return the host of a row that `with_hosts` has named."""
    return (row["node"], None) if row["node"] else (None, row["path"])


def by_host(rows: pl.DataFrame) -> defaultdict[Host, list[Row]]:
    """Return the rows of each host, in their order."""
    found: defaultdict[Host, list[Row]] = defaultdict(list)
    for row in rows.iter_rows(named=True):
        found[host_of(row)].append(row)
    return found


def is_after(row: Row, record: Row) -> bool:
    """Return True if a row came after a record, which may stand for several lines.

    A log can be newest first, so the place in the file counts only where the times do not differ.
    """
    time, end = row["time"], record.get("last_time")
    if time and end and time != end:
        return bool(time > end)
    last_line = record.get("last_line") or record["line"] or 0
    return bool(row["path"] == record["path"] and (row["line"] or 0) > last_line)


@signal()
def host_activity(tables: Tables) -> defaultdict[Host, list[Row]]:
    """Return the periods in which each host's own programs logged, without its pods."""
    rows = with_hosts(tables, tables.where(ACTIVITY, pl.col("pod").is_null()))
    return by_host(rows["node", "path", "line", "time", "last_time", "component"])


def host_log_end(tables: Tables, row: Row) -> datetime | None:
    """Return the time of the last line that the row's host logged."""
    ends = (each["last_time"] for each in host_activity(tables)[host_of(row)])
    return max(filter(None, ends), default=None)


@signal()
def _only_hosts(tables: Tables) -> pl.DataFrame:
    """Return for each `path` the one `host` that its journal, or else its bundle's, names."""
    node = pl.col("node")
    only = pl.when(node.n_unique() == 1).then(node.first())
    journals = (
        tables[ACTIVITY]
        .lazy()
        .filter(_IS_NAMED, pl.col("pod").is_null())
        .select("path", node=hosts(tables).column(node))
    )
    files = tables[FILES]["path", "gather"].lazy().unique("path")
    bundles = journals.join(files, on="path").group_by("gather").agg(of_bundle=only)
    return (
        files.join(journals.group_by("path").agg(of_file=only), on="path", how="left")
        .join(bundles, on="gather", how="left")
        .select("path", host=pl.coalesce("of_file", "of_bundle"))
        .collect(engine="in-memory")
    )
