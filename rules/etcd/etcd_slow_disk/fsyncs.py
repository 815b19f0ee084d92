"""Find episodes of slow fsyncs, the only log message that proves a slow disk."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Point,
    Row,
    Severity,
    Tables,
    bursts,
    cite,
    cite_first,
    counted,
    span,
)
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.logs import excerpts, is_ongoing, writer
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.rollouts import rollouts, with_rollout

from .delays import member_phrase
from .messages import ALERTS, LATE_HEARTBEAT, SLOW_FSYNC, SLOW_REQUEST

_MOST_POINTS = 500
_WHY = "Each write waits for an fsync, which should take under 10 ms."


def from_fsyncs(tables: Tables, limits: Limits) -> list[Detection]:
    """Return a detection for each episode, the one with the longest total wait first."""
    if tables.are_empty(SLOW_FSYNC):
        return []
    # A folded row gives only the range of its values, so this is the least that was waited.
    waited = pl.col("most") + pl.col("least") * (pl.col("count") - 1)
    syncs = tables[SLOW_FSYNC].drop_nulls(["time", "most"]).with_columns(waited=waited).sort("time")
    starts = bursts(syncs, gap_seconds=limits["quiet"]).select("time", episode="time")
    episodes = syncs.join_asof(starts, on="time", check_sortedness=False).partition_by("episode")
    episodes.sort(key=lambda each: -each["waited"].sum())
    in_excerpt = excerpts(tables, syncs)
    return [_describe(each, in_excerpt, tables, limits) for each in episodes]


def _describe(
    syncs: pl.DataFrame, in_excerpt: set[str], tables: Tables, limits: Limits
) -> Detection:
    disks = _disks(syncs)
    worst, members = disks[0], [writer(tables, disk) for disk in disks]
    start, end = syncs.select(pl.col("time").min(), pl.col("last_time").max()).row(0)
    ongoing = is_ongoing(tables, [worst["stream"]], end)
    severity = _severity(worst, limits)
    may_be_planned = severity == "medium" and not ongoing
    rollout = rollouts(tables).explains(start, end) if may_be_planned else None
    effects = list(_cite_effects(worst, start, end, tables))
    confidence: Confidence = "confirmed" if effects else "probable"
    if worst["count"] == 1:  # A paused virtual machine logs this too.
        confidence = "possible"
    # An excerpt cannot show that the total wait was short.
    if severity == "low" and ongoing and worst["stream"] in in_excerpt:
        severity, confidence = "medium", "possible"
    return Detection(
        title=f"{member_phrase(members[0])} waited up to {span(worst['most'])} for its disk",
        severity="low" if rollout else severity,
        confidence=confidence,
        subject=subject(members[0]),
        evidence=[
            _cite_disk(worst, members[0]),
            *effects,
            *map(_cite_disk, disks[1:], members[1:]),
            *firing(tables, *ALERTS),
        ],
        why=with_rollout(_WHY, rollout, ended=True),
        start=start - timedelta(seconds=syncs["most"][0]),
        end=end,
        ongoing=ongoing,
        facts={
            "member": members[0].fact,
            "slow_fsyncs": worst["count"],
            "longest_seconds": round(worst["most"], 3),
            "waited_seconds": round(worst["waited"], 1),
            "nodes": sorted({member.label for member in members}),
        },
        tags=["stalls"] if severity != "low" else [],
        hosts=[alias for member in members for alias in member.aliases],
        picture=_picture(syncs, tables),
    )


def _disks(syncs: pl.DataFrame) -> Sequence[Row]:
    """Return each log's longest fsync with the totals of all, the slowest disk first."""
    return (
        syncs.sort("most", "path", "line", descending=[True, False, False])
        .group_by("stream", maintain_order=True)
        .agg(pl.exclude("count", "waited").first(), pl.col("count", "waited").sum())
        .sort("waited", descending=True, maintain_order=True)
        .to_dicts()
    )


def _severity(disk: Row, limits: Limits) -> Severity:
    if disk["waited"] < limits["stalled"]:
        return "low"
    return "high" if disk["most"] >= limits["severe_fsync"] else "medium"


def _cite_disk(disk: Row, member: Member) -> Evidence:
    slow = counted(disk["count"], "slow fsync")
    return cite(disk, "Disk", f"{member.label}: {slow}, {span(disk['waited'])} in all")


def _cite_effects(disk: Row, start: datetime, end: datetime, tables: Tables) -> Iterator[Evidence]:
    """Cite the slow writes and late heartbeats of that member at that time."""
    near = timedelta(seconds=disk["most"])
    meanwhile = pl.col("time").is_between(start - near, end + near)
    there = pl.col("stream").eq(disk["stream"]) & meanwhile
    writes = tables[SLOW_REQUEST].filter(there, pl.col("read").is_null()).drop_nulls("most")
    if writes.height:
        slowest = writes.sort("most", "line").row(-1, named=True)
        slow = counted(int(writes["count"].sum()), "slow write")
        yield cite(slowest, "Writes", f"{slow}, the longest {span(slowest['most'])}")
    late = tables[LATE_HEARTBEAT].filter(there)
    yield from cite_first(late, "Heartbeat", "as leader, it sent heartbeats late")


def _picture(syncs: pl.DataFrame, tables: Tables) -> Curves:
    shown = syncs.sort("most", "time", descending=True).head(_MOST_POINTS).sort("time", "stream")
    labels = {row["stream"]: writer(tables, row).label for row in shown.unique("stream").to_dicts()}
    rows = shown.select("stream", "time", "most").rows()
    points = tuple(Point(labels[stream], time, took) for stream, time, took in rows)
    return Curves(points, "fsync (s)", limit=(1.0, "etcd warns"))
