"""Find the periods for which each kind of source has data."""

import polars as pl

from analyzer.parsers.text_columns import key_of
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import TEXT, TIME
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables, signal

_NAMED_COMPONENTS = (
    "audit",
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kubelet",
    "machine-controller",
)
_COLUMNS = {"source": TEXT, "node": TEXT, "start": TIME, "end": TIME}


@signal()
def coverage(tables: Tables) -> pl.DataFrame:
    """Return `source`, `node`, `start` and `end`. The periods of one source never overlap."""
    if tables.are_empty(ACTIVITY, EVENTS, DUMPS):
        return pl.DataFrame(schema=_COLUMNS)
    named = pl.col("component").is_in(_NAMED_COMPONENTS)
    node = hosts(tables).column(pl.col("node"))
    no_node = pl.lit(None, pl.String)
    # A quiet log still covers its whole span, so each file counts from its first line to its last.
    logs = (
        tables[ACTIVITY]
        .lazy()
        .select(
            "path",
            source=pl.when(named).then("component").otherwise(pl.lit("other logs")),
            node=pl.when(named).then(node),
            start="time",
            end="last_time",
        )
    )
    events = (
        tables[EVENTS]
        .lazy()
        .select(path=pl.lit(""), source=pl.lit("events"), node=no_node, start="time", end="time")
    )
    dumps = (
        tables[DUMPS]
        .lazy()
        .select(path="dump", source=pl.lit("dumps"), node=node, start="time", end="time")
    )
    lane = ("source", "node")
    begins = (pl.col("start") > pl.col("end").cum_max().shift()).fill_null(True)
    return (
        pl.concat([logs, events, dumps])
        .drop_nulls("start")
        .group_by(key_of("path", *lane))
        .agg(pl.first(*lane), pl.min("start"), pl.max("end"))
        .sort("start", "end")
        .group_by(*lane, period=begins.cum_sum().over(lane))
        .agg(pl.min("start"), pl.max("end"))
        .drop("period")
        .sort(*lane, "start")
        .collect(engine="in-memory")
    )
