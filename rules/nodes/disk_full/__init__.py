"""A node's disk, or a volume of a pod, is out of space or inodes.

When less than 10% of its disk is free (15% for images), a kubelet reports `DiskPressure`, refuses
new pods and evicts running ones. When nothing is free, writes fail, and the runtime, etcd or the
kubelet exits. All signs on one node are one finding. A pod whose own writes fail on a node with no
such sign is reported by itself, because its volume may be what is full.

Evidence: `no space left on device` in logs, events and conditions; the `DiskPressure` condition;
evictions for ephemeral storage or inodes; `df` and `df -i`.

Look-alikes: the same error when inotify watches, cgroups or shared memory run out; a pod that was
evicted for exceeding its own limit; read-only images, which are always full; etcd's quota
(`etcd-no-space`). A shortage that ended after a few errors is `low`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Evidence,
    Limits,
    Missing,
    Row,
    Rule,
    Subject,
    Tables,
    cite,
    counted,
    find_episodes,
    importance,
    rows_or_logs,
)
from analyzer.schema.hosts import FILESYSTEMS
from analyzer.signals.nodes.quoting import quote

from .signs import SHORT_OF_SPACE, disk_pressure, full_filesystems, shortages


@dataclass
class _Signs:
    """What shows that one node, or one pod, is short of space."""

    episode: Episode | None = None
    pressure: Row | None = None
    filesystems: list[Row] = field(default_factory=list)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    places: defaultdict[tuple[str | None, str | None], _Signs] = defaultdict(_Signs)
    conditions = {row["node"]: row for row in disk_pressure(tables).iter_rows(named=True)}
    for node, row in conditions.items():
        if row["status"] == "True":
            places[node, None].pressure = row
    for row in full_filesystems(tables, limits["full_percent"]).iter_rows(named=True):
        places[row["node"], None].filesystems.append(row)
    by = ("node", "own_pod")
    episodes = find_episodes(tables, shortages(tables), gap_seconds=limits["gap_seconds"], by=by)
    for episode in sorted(episodes, key=lambda x: (bool(x["own_pod"]), x.ongoing is False)):
        node, pod = episode["node"], episode["own_pod"]
        signs = places[node, None if (node, None) in places else pod]
        signs.episode = signs.episode or episode
    found = (
        _describe(node, pod, signs, conditions.get(node), limits)
        for (node, pod), signs in places.items()
    )
    return sorted(found, key=importance, reverse=True)


def _describe(
    node: str | None, pod: str | None, signs: _Signs, condition: Row | None, limits: Limits
) -> Detection:
    episode, is_current = signs.episode, bool(signs.pressure or signs.filesystems)
    writes_failed = bool(episode and episode["write_failed"])
    ongoing = is_current or (episode.ongoing if episode else None)
    if not is_current and not writes_failed and condition and condition["status"] == "False":
        ongoing = False
    count = episode.count if episode else 0
    is_minor = not is_current and count < limits["errors"] and ongoing is False
    is_doubtful = not is_current and count < limits["errors"] and ongoing is not False
    is_full = writes_failed or bool(signs.filesystems)
    pod_subject = Subject("Pod", pod, episode["namespace"], node) if pod and episode else None
    starts = [episode.start if episode else None, (signs.pressure or {}).get("time")]
    return Detection(
        title=_title(node, pod, signs, is_full=is_full, has_ended=ongoing is False),
        severity="low" if is_minor else "high" if ongoing and not pod else "medium",
        confidence="possible" if is_doubtful else "confirmed" if is_current else "probable",
        subject=pod_subject or Subject("Node", node, node=node),
        evidence=list(_evidence(signs)),
        why="Programs that must write fail or exit."
        if is_full
        else "The kubelet refuses new pods and evicts running ones until it has freed enough.",
        # `df` does not show when the disk filled up.
        start=None if signs.filesystems else min(filter(None, starts), default=None),
        end=episode.end if episode and not is_current else None,
        ongoing=ongoing,
        facts={
            "mount": next((each["mount"] for each in signs.filesystems), None),
            "disk_pressure": bool(signs.pressure),
            "count": count,
        },
        tags={"pod" if pod else "node", "full" if is_full else "pressure"},
    )


def _title(
    node: str | None, pod: str | None, signs: _Signs, *, is_full: bool, has_ended: bool
) -> str:
    host, verb = node or "a host", "was" if has_ended else "is"
    if pod:
        return f"Pod {pod} {'failed' if has_ended else 'fails'} to write: no space left on device"
    if signs.filesystems:
        full = signs.filesystems[0]
        return f"The filesystem {full['mount']} of {host} is out of {full['resource']}"
    return f"A disk of {host} {verb} {'full' if is_full else 'nearly full (DiskPressure)'}"


def _evidence(signs: _Signs) -> Iterator[Evidence]:
    for row in signs.filesystems[:2]:
        note = f"{row['mount']} ({row['source']}): {row['used_percent']}% of its {row['resource']}"
        yield cite(row, "Used", note)
    if signs.pressure:
        yield cite(signs.pressure, "Node", "DiskPressure is True")
    if episode := signs.episode:
        is_eviction = pl.col("words").str.contains("low on resource")
        telling = episode.records.sort(
            pl.col("write_failed").is_null(), ~is_eviction, "time", "line"
        )
        first = telling.row(0, named=True)
        label = "Write" if first["write_failed"] else "Kubelet"
        yield cite(first, label, quote(first["words"]))
        if episode.count > 1:
            note = f"of {counted(episode.count, 'such record')}{episode.lasting('in')}"
            yield cite(episode.last, "Last", note)


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    rows = [disk_pressure(tables), tables[FILESYSTEMS], tables[SHORT_OF_SPACE]]
    return rows_or_logs(tables, rows, "^(?:kubelet|k3s)$")


RULE = Rule("disk-full", detect, looks_at, reads=(SHORT_OF_SPACE,))
