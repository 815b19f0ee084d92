"""Describe outages in findings: cite one, and group those that many nodes share."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from analyzer.schema.detection import Evidence
from analyzer.schema.table import Row
from analyzer.wording import counted, span

T = TypeVar("T")


def identity_of(nodes: Sized) -> str | None:
    """Return the identity of a finding. Which of several nodes is its subject is chance."""
    return "several nodes" if len(nodes) > 1 else None


def with_other_nodes(first: str, nodes: int) -> str:
    """Return `worker-1`, or `worker-1 and 2 other nodes` if there are three in all."""
    return f"{first} and {counted(nodes - 1, 'other node')}" if nodes > 1 else first


def cite_outage(outage: Row) -> tuple[Evidence, ...]:
    """Cite an outage's start, then its restart and its end if there are any."""
    how = {"Unknown": "heartbeats stopped", "False": "the kubelet reported a fault"}
    lost = f"NotReady{_when(outage['start'], outage['age_seconds'])}"
    if outage["message"]:
        lost += f": {outage['message']}"
    elif outage["status"] in how:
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


def group_by_start(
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
