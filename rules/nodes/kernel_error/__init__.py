"""The kernel reported a damaged filesystem, a failing disk, a hang, or a full conntrack table.

These faults lie below Kubernetes, which shows only their effects: a node that is not Ready, pods
that crash or cannot write, slow etcd, connections that time out. A filesystem that the kernel has
made read-only or shut down stays so until it is mounted again, however quiet the log is.

Evidence: the journal, `dmesg`, syslog, and node-problem-detector's events and conditions.

Look-alikes: errors of CD, floppy and loop devices, and of discard commands, are left out. A few
errors that stopped, as when a volume is detached or a virtual machine is paused, are `low`. So are
errors that ended more than a day before the input does.
"""

import re
from datetime import datetime

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Limits,
    Row,
    Severity,
    Subject,
    Tables,
    cite,
    counted,
    counting_rule,
    listed,
    signal,
    span,
)
from analyzer.signals.nodes.host_logs import host_log_end, on_host_of, with_hosts
from analyzer.signals.nodes.starts import starts

from .messages import ERROR, REMOUNTED, with_causes

_WHY = {
    "filesystem": "Programs get I/O errors from it. Either its disk failed or was detached while "
    "mounted, or the filesystem is damaged.",
    "device": "The disk, or the path to it, fails reads or writes.",
    "hung-task": "A task waited in the kernel, usually for a disk or an NFS server. The kernel "
    "reports only ten of these, so silence does not show that it ended.",
    "soft-lockup": "A CPU ran nothing else for that long: a kernel bug, or a hypervisor that did "
    "not run this machine.",
    "conntrack-full": "New connections through this node time out at random.",
}
_OF_THE_NODE = re.compile(
    r"^(?:jbd2/)?(?:x?vda|sda|nvme0n1|dm-0)(?![a-z])|^(?:kubelet|containerd|crio|dockerd|runc|k3s|etcd|systemd)"
)
"""Matches the first disk, and the programs of the node itself. Other disks are usually volumes."""
_UPTIME = re.compile(r"^\[[^\]]*\] ")


def by_cause(records: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Name each record's host and cause. `dmesg` has no dates, and repeats the journal's lines."""
    records = with_causes(with_hosts(tables, records))
    is_dated = pl.col("time").is_not_null()
    return records.filter(is_dated | ~is_dated.any().over("node", "cause"))


def is_fault(episode: Episode, limits: Limits) -> bool:
    if _still_disabled(episode):
        return True
    quiet = _quiet_seconds(episode)
    if quiet >= limits["stale_seconds"]:
        return False
    if episode["cause"] in ("filesystem", "device") and _ended_by(episode):
        return episode.seconds >= limits["lasting_seconds"]
    if episode["cause"] in ("filesystem", "hung-task") or episode.most >= limits["lasting_seconds"]:
        return True
    is_brief = quiet > limits["gap_seconds"] and episode.seconds < limits["lasting_seconds"]
    return episode.count >= limits["errors"] and not is_brief


def describe(episode: Episode, limits: Limits) -> Detection:
    cause, node, disabled = episode["cause"], episode["node"], _still_disabled(episode)
    devices, processes = _commonest(episode, "device"), _commonest(episode, "process")
    ended_by = None if disabled else _ended_by(episode)
    is_quiet = _quiet_seconds(episode) > limits["gap_seconds"] and cause != "hung-task"
    ongoing = True if disabled else False if ended_by or is_quiet else episode.ongoing
    first = _commonest_record(episode)
    evidence = [cite(first, "Kernel", _words(first))]
    if disabled and disabled["line"] != first["line"]:
        evidence.append(cite(disabled, "Then", _words(disabled)))
    if episode.count > 1:
        hit = f", which hit {listed(processes)}" if processes else ""
        evidence.append(cite(episode.last, "Last", f"of {counted(episode.count, 'error')}{hit}"))
    if ended_by:
        note = "the host booted" if ended_by["is_boot"] else "it was unmounted or mounted anew"
        evidence.append(cite(ended_by, "Ended", note))
    is_storage = cause in ("filesystem", "device")
    is_node_wide = cause == "soft-lockup" or any(map(_OF_THE_NODE.search, [*devices, *processes]))
    tags = {cause: True, "storage": is_storage, "node-wide": is_node_wide}
    severity: Severity = "high" if is_storage and ongoing is not False else "medium"
    return Detection(
        title=_title(episode, devices, is_disabled=bool(disabled)),
        severity=severity,
        confidence="confirmed",
        subject=Subject("Node", node, node=node),
        evidence=evidence,
        why=_WHY[cause],
        ongoing=ongoing,
        facts={
            "cause": cause,
            "device": next(iter(devices), None),
            "devices": devices,
            "processes": processes,
            "count": episode.count,
        },
        tags={tag for tag, applies in tags.items() if applies},
        identity=f"{cause} on {node}",
    )


def _title(episode: Episode, devices: list[str], *, is_disabled: bool) -> str:
    host, disks = episode["node"] or "a host", listed(devices) if devices else "a disk"
    match episode["cause"]:
        case "filesystem" if is_disabled:
            return f"The kernel has stopped writes to the filesystem on {disks} of {host}"
        case "filesystem":
            return f"Filesystem errors on {disks} of {host}{episode.lasting()}"
        case "device":
            return f"I/O errors on {disks} of {host}{episode.lasting()}"
        case "hung-task":
            task = episode.records.sort("most", nulls_last=False)["process"][-1] or "A task"
            return f"{task} on {host} hung in the kernel for over {span(episode.most)}"
        case "soft-lockup":
            return f"A CPU of {host} was stuck for {span(episode.most)}"
    return f"The conntrack table of {host} was full and dropped packets{episode.lasting()}"


def _words(record: Row) -> str:
    return _UPTIME.sub("", record["text"] or record["words"])


def _commonest(episode: Episode, column: str) -> list[str]:
    counts = episode.records.drop_nulls(column).group_by(column).agg(pl.sum("count"))
    return counts.sort(-pl.col("count"), column)[column].to_list()


def _commonest_record(episode: Episode) -> Row:
    share = pl.col("count").sum().over("device")
    return episode.records.filter(share == share.max()).row(0, named=True)


def _quiet_seconds(episode: Episode) -> float:
    """Return how long the host's logs go on after the last error."""
    end = host_log_end(episode.tables, episode.first)
    return (end - episode.end).total_seconds() if end and episode.end else 0


def _still_disabled(episode: Episode) -> Row | None:
    """Return the record of a filesystem that was made read-only or shut down, and still is."""
    records = episode.records.drop_nulls("disabled").unique("device", keep="last")
    rows = records.sort("line").iter_rows(named=True)
    return next((row for row in rows if not _ended_by(episode, row)), None)


def _ended_by(episode: Episode, record: Row | None = None) -> Row | None:
    """Return the boot or the new mount that came after a record, by default the last."""
    record = record or episode.records.row(-1, named=True)
    tables, time = episode.tables, record["last_time"]
    is_later = (pl.col("path") == record["path"]) & (pl.col("line") > record["last_line"])
    if isinstance(time, datetime):
        is_later |= pl.col("time") > time
    is_its_own = pl.col("is_boot") | (pl.col("device") == (record["device"] or ""))
    later = _endings(tables).filter(is_later, is_its_own, on_host_of(episode.first))
    return next(later.iter_rows(named=True), None)


@signal(REMOUNTED, starts)
def _endings(tables: Tables) -> pl.DataFrame:
    mounts = tables[REMOUNTED].with_columns(is_boot=False)
    boots = starts(tables).filter(kind="reboot").with_columns(is_boot=True)
    return with_hosts(tables, pl.concat([mounts, boots], how="diagonal")).sort("time", "line")


RULE = counting_rule(
    "kernel-error",
    ERROR,
    describe=describe,
    is_fault=is_fault,
    prepare=by_cause,
    by=("node", "cause"),
    reads=(_endings,),
    logged_by="^kernel$",
)
