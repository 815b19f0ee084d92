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
    Missing,
    Point,
    Rule,
    Severity,
    Tables,
    cite,
    cite_first,
    counted,
    find_episodes,
    span,
)
from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.coverage import (
    excerpts,
    is_ongoing,
    log_gaps,
    usable_logs,
    writer,
)
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import firing, metrics_events
from analyzer.signals.etcd.outages import ETCD_TIMED_OUT, QUOTES_AN_OLD_ERROR
from analyzer.signals.rollouts import rollouts, with_rollout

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
    fields={"read": "(read-only range)"},
    value=rf'took too long [(\[]{_DURATION}|"took":"{_DURATION}"',
)
_HEARTBEAT = Message(
    "etcd-late-heartbeat",
    ("failed to send out heartbeat on time",),
    value=rf'(?:timeout|exceeded) for {_DURATION}|"exceeded-duration":"{_DURATION}"',
)


_TIMED_OUT = Message("etcd-request-timed-out", (ETCD_TIMED_OUT,), unless=QUOTES_AN_OLD_ERROR)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = _from_fsyncs(tables, limits)
    if not any(each.severity != "low" for each in found):
        found += [*_from_metrics(tables, limits)] or [*islice(_from_delays(tables, limits), 1)]
    return found


def _from_fsyncs(tables: Tables, limits: Limits) -> list[Detection]:
    if tables[_FSYNC].is_empty():
        return []
    # A folded row gives only the range of its values, so this is the least that was waited.
    waited = pl.col("most") + pl.col("least") * (pl.col("count") - 1)
    syncs = tables[_FSYNC].drop_nulls(["time", "most"]).with_columns(waited=waited).sort("time")
    starts = bursts(syncs, gap_seconds=limits["quiet"]).select("time", episode="time")
    episodes = syncs.join_asof(starts, on="time", check_sortedness=False).partition_by("episode")
    episodes.sort(key=lambda each: -each["waited"].sum())
    in_excerpt = excerpts(tables, syncs)
    return [_episode(each, in_excerpt, tables, limits) for each in episodes]


def _episode(
    syncs: pl.DataFrame, in_excerpt: set[str | None], tables: Tables, limits: Limits
) -> Detection:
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
    if severity == "low" and ongoing and worst["stream"] in in_excerpt:
        severity, confidence = "medium", "possible"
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
        why=with_rollout(
            "Each write waits for an fsync, which should take under 10 ms.", planned, ended=True
        ),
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
    writes = (
        tables[_WRITE]
        .filter(there, pl.col("read").is_null())
        .drop_nulls("most")
        .sort("most", "line")
    )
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
    """Yield leads from delays that a slow disk causes, the strongest first."""
    requests, is_read = tables[_WRITE], pl.col("read").is_not_null()
    writes, reads = requests.filter(~is_read), requests.filter(is_read)
    frames = [requests, tables[_HEARTBEAT], tables[_TIMED_OUT]]
    in_excerpt = excerpts(tables, pl.concat(frames, how="diagonal"))
    # In a complete log, reads and timeouts have too many other causes.
    for delays, least, label, what in (
        (writes, limits["slow_write"], "Writes", "took up to {} to apply writes"),
        (
            tables[_HEARTBEAT],
            limits["late_heartbeat"],
            "Heartbeat",
            "sent heartbeats up to {} late",
        ),
        (reads, None, "Reads", "took up to {} to serve reads"),
        (tables[_TIMED_OUT], None, "Timeouts", "timed out requests"),
    ):
        is_long = pl.col("least") >= least if least else pl.lit(False)
        rows = delays.filter(is_long | pl.col("stream").is_in([*filter(None, in_excerpt)]))
        episodes = find_episodes(tables, rows, gap_seconds=limits["quiet"], by=["stream"])
        for episode in sorted(episodes, key=lambda each: -each.most):
            is_cut_short = episode["stream"] in in_excerpt and episode.ongoing
            if not (
                is_cut_short
                or (least and episode.count >= limits["delays"] and episode.most >= least)
            ):
                continue
            member = writer(tables, episode.first) if episode.most else Member()
            yield Detection(
                title=f"{_who(member)} {what.format(span(episode.most))}",
                severity="low",
                confidence="possible",
                subject=subject(member),
                evidence=[
                    cite(
                        episode.first,
                        label,
                        counted(episode.count, "such warning") + episode.lasting("in"),
                    )
                ],
                why="A slow disk does this, but so can a lack of CPU or of a leader.",
                start=episode.start,
                end=episode.end,
                ongoing=episode.ongoing,
                facts={"member": member.fact, "longest_seconds": round(episode.most, 3) or None},
                hosts=member.aliases,
            )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield (seen := usable_logs(tables))
    yield from map(Missing, log_gaps(tables))
    # Each member logs only its own disk.
    if 0 < (logged := seen["stream"].n_unique()) < (size := member_list(tables).size):
        yield Missing(f"only {logged} of {size} members' logs are in the input")


RULE = Rule(
    "etcd-slow-disk",
    detect,
    looks_at,
    reads=(_FSYNC, _WRITE, _HEARTBEAT, _TIMED_OUT, usable_logs, rollouts),
)
