"""The event in which OpenShift's etcd operator quotes its metrics for leader changes and disks."""

import polars as pl

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.objects import ALERTS, EVENTS
from analyzer.tables import Tables, signal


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


def alerts_named(tables: Tables, *names: str) -> pl.DataFrame:
    if tables[ALERTS].is_empty():
        return tables[ALERTS]
    return tables[ALERTS].filter(pl.col("name").is_in(names)).sort("name", "time", "path", "line")


def firing(tables: Tables, *names: str) -> list[Evidence]:
    """The earliest alert of each name."""
    firsts = {row["name"]: row for row in reversed(alerts_named(tables, *names).to_dicts())}
    return [cite(firsts[name], "Alert", f"{name} is firing") for name in sorted(firsts)]
