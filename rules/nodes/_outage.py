"""What the rules about nodes share: citing an outage, and merging one symptom on many nodes."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

import polars as pl

from analyzer.rulekit import Evidence, Missing, Tables, counted, span
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import Row
from analyzer.signals.nodes.agents import LEAST_LOG_SECONDS, agent_activity, agent_logs
from analyzer.signals.nodes.starts import starts

T = TypeVar("T")

# A kubelet that has started registers, or sends a heartbeat, within this time of its first line.
_START_UP = timedelta(seconds=10)


def node_events(tables: Tables) -> pl.DataFrame:
    return tables[EVENTS].filter(kind="Node")


def too_short(tables: Tables) -> Iterator[Missing]:
    """Say so if the input has a kubelet's log, but only a short excerpt of it."""
    if agent_logs(tables).is_empty() and not agent_activity(tables).is_empty():
        yield Missing(f"the kubelet log covers less than {span(LEAST_LOG_SECONDS)}")


def identity_of(nodes: Sized) -> str | None:
    """Which of several nodes leads a finding is chance, so a baseline must not depend on it."""
    return "several nodes" if len(nodes) > 1 else None


def and_the_others(lead: str, nodes: int) -> str:
    """`worker-1`, or `worker-1 and 2 other nodes` if there are three in all."""
    return f"{lead} and {counted(nodes - 1, 'other node')}" if nodes > 1 else lead


def cite_outage(outage: Row) -> tuple[Evidence, ...]:
    """Its start, then the restart and the end if there are any."""
    how = {"Unknown": "heartbeats stopped", "False": "the kubelet reported a fault"}
    lost = f"NotReady{_when(outage['start'], outage['age_seconds'])}"
    if outage["status"] in how:
        lost += f": {how[outage['status']]}"
    found = [
        Evidence("Lost", lost, outage["path"], outage["line"], outage["start"], outage["text"])
    ]
    if outage["restart"]:
        note = "the host booted" if outage["restart"] == "reboot" else "a new kubelet started"
        found.append(_cite_part(outage, "restart", "Restart", note, None))
    if outage["ended_by"] == "deletion":
        found.append(_cite_part(outage, "end", "Deleted", "the node was removed", outage["end"]))
    elif outage["end_inferred"]:
        last_error = _cite_part(outage, "end", "Back", "the kubelet's last error about it", None)
        found.append(replace(last_error, inferred=True))
    elif outage["end_path"]:
        note = f"Ready again{_when(outage['end'], None)}"
        found.append(_cite_part(outage, "end", "Back", note, outage["end"]))
    return tuple(found)


def _cite_part(outage: Row, part: str, label: str, note: str, time: datetime | None) -> Evidence:
    path, line, text = (outage[f"{part}_{column}"] for column in ("path", "line", "text"))
    return Evidence(label, note, path, line, time, text)


def _when(time: datetime | None, age_seconds: float | None) -> str:
    if age_seconds is not None:
        return f" {span(age_seconds)} before the listing"
    return f" at {time:%H:%M:%S}" if time else ""


def restarts_between(tables: Tables, periods: pl.DataFrame) -> pl.DataFrame:
    """Add `restart`: the last start of `node` from `time` to `last_time`, as a struct."""
    known = starts(tables).drop_nulls(["node", "time"])
    known = known.select(
        "node", started="time", restart=pl.struct("path", "line", "text", "time", "kind")
    )
    return (
        periods.with_columns(until=pl.col("last_time") + _START_UP)
        .sort("until", "node")
        .join_asof(known, left_on="until", right_on="started", by="node", check_sortedness=False)
        .with_columns(restart=pl.when(pl.col("started") > pl.col("time")).then("restart"))
        .drop("until", "started")
    )


def together(
    items: Iterable[T],
    start_of: Callable[[T], datetime | None],
    seconds: float,
    rank: Callable[[T], Any],
) -> list[list[T]]:
    """Group what began within `seconds` of a group's first. Those with no start are one group.

    Each group is sorted by `rank`, and the groups by their first.
    """
    groups: list[list[T]] = []
    dated = [(start_of(item), item) for item in items]
    first: datetime | None = None
    for start, item in sorted(((at, it) for at, it in dated if at), key=lambda pair: pair[0]):
        if first is None or (start - first).total_seconds() > seconds:
            first = start
            groups.append([])
        groups[-1].append(item)
    undated = [item for start, item in dated if start is None]
    ranked = (sorted(group, key=rank) for group in (*groups, undated) if group)
    return sorted(ranked, key=lambda group: rank(group[0]))
