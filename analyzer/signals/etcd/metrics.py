"""Read etcd's alerts, and the metrics that OpenShift's etcd operator quotes in an event."""

import polars as pl

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.objects import ALERTS, EVENTS
from analyzer.tables import Tables, signal


@signal()
def metrics_events(tables: Tables) -> pl.DataFrame:
    """Return the events, with `changes` in five minutes and `disks`: each `POD=P99_FSYNC`."""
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


def firing(tables: Tables, *names: str) -> list[Evidence]:
    """Cite the earliest alert of each name."""
    if tables[ALERTS].is_empty():
        return []
    alerts = tables[ALERTS].filter(pl.col("name").is_in(names)).sort("name", "time", "path", "line")
    firsts = alerts.unique("name", keep="first", maintain_order=True)
    return [cite(row, "Alert", f"{row['name']} is firing") for row in firsts.to_dicts()]
