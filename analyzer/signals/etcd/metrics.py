"""Read etcd's alerts, and the metrics that OpenShift's etcd operator quotes in an event."""

import re
from dataclasses import dataclass

import polars as pl

from analyzer.schema.detection import Detection, Evidence, Subject, cite
from analyzer.schema.objects import ALERTS, EVENTS
from analyzer.schema.table import Row
from analyzer.tables import Tables, signal


@dataclass(frozen=True)
class MetricsEvent:
    """An `EtcdLeaderChangeMetrics` event."""

    row: Row
    changes: float
    """Changes of leader in five minutes."""
    fsync_p99: dict[str, float]
    """The 99th percentile of each member's fsyncs in seconds, by its name."""


@signal()
def metrics_events(tables: Tables) -> list[MetricsEvent]:
    """Return the events in time order."""
    events = tables.where(EVENTS, reason="EtcdLeaderChangeMetrics")
    if events.is_empty():
        return []
    return [_read(row) for row in events.sort("time", "path", "line").iter_rows(named=True)]


def _read(event: Row) -> MetricsEvent:
    message = event["message"] or ""
    changes = re.search(r"increase of (\d+(?:\.\d+)?)", message)
    disks = re.findall(r"([\w.-]+)=(\d+\.\d+)", message)
    fsync_p99 = {pod.removeprefix("etcd-"): float(seconds) for pod, seconds in disks}
    return MetricsEvent(event, float(changes[1]) if changes else 0, fsync_p99)


def metrics_detection(
    title: str, subject: Subject, evidence: list[Evidence], why: str, **facts: object
) -> Detection:
    """Return a detection that no log supports. An alert goes on, and an event shows one moment."""
    time, is_firing = evidence[0].time, any(each.label == "Alert" for each in evidence)
    return Detection(
        title=title,
        severity="medium",
        confidence="probable",
        subject=subject,
        evidence=evidence,
        why=why,
        start=time,
        end=None if is_firing else time,
        ongoing=is_firing or None,
        facts=facts,
    )


def firing(tables: Tables, *names: str) -> list[Evidence]:
    """Cite the earliest alert of each name."""
    if tables.are_empty(ALERTS):
        return []
    alerts = tables[ALERTS].filter(pl.col("name").is_in(names)).sort("name", "time", "path", "line")
    firsts = alerts.unique("name", keep="first", maintain_order=True)
    return [cite(row, "Alert", f"{row['name']} is firing") for row in firsts.to_dicts()]
