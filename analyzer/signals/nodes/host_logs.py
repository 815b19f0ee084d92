"""Tell which host a command's output or a log record is from, and how far that host's logs go."""

from datetime import datetime

import polars as pl

from analyzer.schema.inputs import FILES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import Row
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables, latest, signal


def with_hosts(tables: Tables, rows: pl.DataFrame) -> pl.DataFrame:
    """Give `node` the Node's name. A row without one gets the only host of its file or bundle."""
    if rows.is_empty():
        return rows
    named = pl.when(~_is_unnamed()).then("node")
    return (
        rows.join(_only_hosts(tables), on="path", how="left", maintain_order="left")
        .with_columns(node=hosts(tables).column(pl.coalesce(named, "only_host")))
        .drop("only_host")
    )


def on_host_of(row: Row) -> pl.Expr:
    """Return a filter for rows of the same host. Without a name, the file stands for the host."""
    if row["node"]:
        return pl.col("node") == str(row["node"])
    return pl.col("node").is_null() & (pl.col("path") == str(row["path"]))


@signal()
def host_activity(tables: Tables) -> pl.DataFrame:
    """Return the rows of `ACTIVITY` that come from hosts' own logs, not from pods."""
    return with_hosts(tables, tables[ACTIVITY].filter(pl.col("pod").is_null()))


def host_log_end(tables: Tables, row: Row) -> datetime | None:
    """Return the time of the last line that the row's host logged."""
    return latest(host_activity(tables).filter(on_host_of(row))["last_time"])


def _is_unnamed() -> pl.Expr:
    return pl.col("node").str.starts_with("localhost").fill_null(True)


@signal()
def _only_hosts(tables: Tables) -> pl.DataFrame:
    node = pl.col("node")
    only = pl.when(node.n_unique() == 1).then(node.first())
    journals = (
        tables[ACTIVITY]
        .filter(~_is_unnamed(), pl.col("pod").is_null())
        .select("path", node=hosts(tables).column(node))
        .unique()
    )
    files = tables[FILES].select("path", "gather")
    bundles = journals.join(files, on="path").group_by("gather").agg(of_bundle=only)
    return (
        files.join(journals.group_by("path").agg(of_file=only), on="path", how="left")
        .join(bundles, on="gather", how="left")
        .select("path", only_host=pl.coalesce("of_file", "of_bundle"))
    )
