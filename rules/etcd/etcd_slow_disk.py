"""An etcd member's disk took seconds to sync its write-ahead log.

Every write waits for an fsync on a majority of members, and a leader sends no heartbeat while it
waits for its own. etcd needs 99% of them to take under 10 ms, and logs only those over a second.
A slow disk therefore shows as slow API calls, elections and lost leases, with every member up.

Evidence: `slow fdatasync` or `sync duration of`, weighed by the time spent waiting and the longest
wait. Slow writes and late heartbeats on that member support it, and alone are at most `possible`.
Also the fsync percentiles in the operator's `EtcdLeaderChangeMetrics` event, and the alerts
`etcdHighFsyncDurations` and `etcdHighCommitDurations`.

Look-alikes: scattered slow requests, which every cluster has. Slow reads, which a large list or a
lost leader causes as well. One long fsync, which is also what a paused virtual machine logs.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Point,
    Rule,
    Severity,
    Tables,
    cite,
    cite_first,
    counted,
    span,
)
from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.coverage import is_ongoing, logs_of, writer
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import alerts_named, firing, metrics_events
from analyzer.signals.rollouts import rollouts

from .._crowd import first_few, worst_and_the_rest
from .._planned import ended_during

_MOST_POINTS = 500
_ALERTS = ("etcdHighFsyncDurations", "etcdHighCommitDurations")
_DURATION = r"([\d.]+[\w.µ]*)"

_FSYNC = Message(
    "etcd-slow-fsync",
    ("slow fdatasync", "wal: sync duration of "),
    value=rf'sync duration of {_DURATION}|"took":"{_DURATION}"',
)
_WRITE = Message(
    "etcd-slow-write",
    ("apply request took too long", '" took too long (', "apply entries took too long"),
    unless="read-only range",
    value=rf'took too long [(\[]{_DURATION}|"took":"{_DURATION}"',
)
_HEARTBEAT = Message(
    "etcd-late-heartbeat",
    ("failed to send out heartbeat on time",),
    value=rf'(?:timeout|exceeded) for {_DURATION}|"exceeded-duration":"{_DURATION}"',
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = _from_fsyncs(tables, limits)
    if not any(each.severity != "low" for each in found):
        found += [*_from_metrics(tables, limits)] or [*islice(_from_delays(tables, limits), 1)]
    return worst_and_the_rest(found, "episodes of slow writes")


def _from_fsyncs(tables: Tables, limits: Limits) -> list[Detection]:
    if tables[_FSYNC].is_empty():
        return []
    # A folded row gives only the range of its values, so this is the least that was waited.
    waited = pl.col("most") + pl.col("least") * (pl.col("count") - 1)
    syncs = tables[_FSYNC].drop_nulls(["time", "most"]).with_columns(waited=waited).sort("time")
    starts = bursts(syncs, gap_seconds=limits["quiet"]).select("time", episode="time")
    episodes = syncs.join_asof(starts, on="time", check_sortedness=False).partition_by("episode")
    episodes.sort(key=lambda each: -each["waited"].sum())
    return first_few(episodes, lambda each: _episode(each, tables, limits))


def _episode(syncs: pl.DataFrame, tables: Tables, limits: Limits) -> Detection:
    disks = (
        syncs.sort("most", "path", "line", descending=[True, False, False])
        .group_by("stream", maintain_order=True)
        .agg(pl.exclude("count", "waited").first(), pl.col("count", "waited").sum())
        .sort("waited", descending=True, maintain_order=True)
        .to_dicts()
    )
    worst, members = disks[0], [writer(tables, disk) for disk in disks]
    start, end = syncs.select(pl.col("time").min(), pl.col("last_time").max()).row(0)
    ongoing = is_ongoing(tables, [worst["stream"]], end)
    severity: Severity = "low"
    if worst["waited"] >= limits["stalled"]:
        severity = "high" if worst["most"] >= limits["severe_fsync"] else "medium"
    passing = severity == "medium" and not ongoing
    planned = rollouts(tables).explains(start, end) if passing else None
    support = list(_support(worst, start, end, tables))
    confidence: Confidence = (
        "possible" if worst["count"] == 1 else "confirmed" if support else "probable"
    )
    return Detection(
        title=f"{_who(members[0])} waited up to {span(worst['most'])} for its disk",
        severity="low" if planned else severity,
        confidence=confidence,
        subject=subject(members[0]),
        evidence=[
            _synced(worst, members[0]),
            *support,
            *map(_synced, disks[1:], members[1:]),
            *firing(tables, *_ALERTS),
        ],
        why=ended_during("Each write waits for an fsync, which should take under 10 ms.", planned),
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
        picture=_picture(
            syncs, dict(zip((disk["stream"] for disk in disks), members, strict=True))
        ),
    )


def _who(member: Member) -> str:
    return f"etcd on {member.label}" if member.aliases else "An etcd member"


def _synced(disk: Row, member: Member) -> Evidence:
    slow = counted(disk["count"], "slow fsync")
    return cite(disk, "Disk", f"{member.label}: {slow}, {span(disk['waited'])} in all")


def _support(disk: Row, start: datetime, end: datetime, tables: Tables) -> Iterator[Evidence]:
    near = timedelta(seconds=disk["most"])
    there = pl.col("stream").eq(disk["stream"]) & pl.col("time").is_between(
        start - near, end + near
    )
    writes = tables[_WRITE].filter(there).drop_nulls("most").sort("most", "line")
    if writes.height:
        slowest = writes.row(-1, named=True)
        slow = counted(int(writes["count"].sum()), "slow write")
        yield cite(slowest, "Writes", f"{slow}, the longest {span(slowest['most'])}")
    late = tables[_HEARTBEAT].filter(there)
    yield from cite_first(late, "Heartbeat", "as leader, it sent heartbeats late")


def _picture(syncs: pl.DataFrame, members: dict[str, Member]) -> Curves:
    shown = syncs.sort("most", "time", descending=True).head(_MOST_POINTS).sort("time", "stream")
    rows = shown.select("stream", "time", "most").rows()
    points = tuple(Point(members[stream].label, time, took) for stream, time, took in rows)
    return Curves(points, "fsync (s)", limit=(1.0, "etcd warns"))


def _from_metrics(tables: Tables, limits: Limits) -> Iterator[Detection]:
    readings = [
        (float(seconds), pod.removeprefix("etcd-"), event)
        for event in metrics_events(tables).to_dicts()
        for pod, seconds in (disk.split("=") for disk in event["disks"] or ())
        if float(seconds) >= limits["slow_p99"]
    ]
    alerts = firing(tables, *_ALERTS)
    evidence, member, p99 = [*alerts], Member(), None
    if readings:
        p99, name, event = max(readings, key=lambda reading: reading[:2])
        member = member_list(tables).find(Member(name))
        evidence.insert(0, cite(event, "Metrics", f"{name}: 1% of fsyncs took over {span(p99)}"))
    if evidence:
        yield Detection(
            title=f"The disk of {member.label if readings else 'an etcd member'} is too slow",
            severity="medium",
            confidence="probable",
            subject=subject(member),
            evidence=evidence,
            why="Each write waits for an fsync, and 99% of them should take under 10 ms.",
            start=evidence[0].time,
            end=None if alerts else evidence[0].time,
            ongoing=True if alerts else None,
            facts={"member": member.fact if readings else None, "fsync_p99_seconds": p99},
            tags=["stalls"],
            hosts=member.aliases,
        )


def _from_delays(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for message, least, label, deed in (
        (_WRITE, limits["slow_write"], "Writes", "took up to {} to apply writes"),
        (_HEARTBEAT, limits["late_heartbeat"], "Heartbeat", "sent heartbeats up to {} late"),
    ):
        if (delays := tables[message].filter(pl.col("least") >= least)).is_empty():
            continue
        runs = bursts(delays, gap_seconds=limits["quiet"], by=["stream"])
        lasting = runs.filter(pl.col("count") >= limits["delays"])
        for run in lasting.sort("most", "path", descending=[True, False]).to_dicts():
            member = writer(tables, run)
            yield Detection(
                title=f"{_who(member)} {deed.format(span(run['most']))}",
                severity="low",
                confidence="possible",
                subject=subject(member),
                evidence=[
                    cite(run, label, f"{run['count']:,} delays of over {span(run['least'])}")
                ],
                why="A slow disk does this, but so does a lack of CPU. No slow fsync was logged.",
                start=run["time"],
                end=run["last_time"],
                facts={"member": member.fact, "longest_seconds": round(run["most"], 3)},
                hosts=member.aliases,
            )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame]:
    yield from (logs_of(tables, "etcd"), tables[_FSYNC], tables[_WRITE], tables[_HEARTBEAT])
    yield from (metrics_events(tables), alerts_named(tables, *_ALERTS))


RULE = Rule(
    "etcd-slow-disk", detect, looks_at, reads=(_FSYNC, _WRITE, _HEARTBEAT, member_list, rollouts)
)
