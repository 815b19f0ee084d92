"""The event in which OpenShift's etcd operator quotes its metrics for leader changes and disks."""

import polars as pl

from analyzer.rulekit import Tables, signal
from analyzer.schema.objects import EVENTS


@signal()
def metrics_events(tables: Tables) -> pl.DataFrame:
    """The events, with `changes` in five minutes and `disks`: `POD=SECONDS` for the p99 fsync."""
    message = pl.col("message").str
    return (
        tables[EVENTS]
        .filter(reason="EtcdLeaderChangeMetrics")
        .with_columns(
            changes=message.extract(r"increase of (\d+(?:\.\d+)?)").cast(pl.Float64),
            disks=message.extract_all(r"[\w.-]+=\d+\.\d+"),
        )
        .sort("time", "path", "line")
    )
