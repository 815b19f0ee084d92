"""Turn an episode of kernel errors into a detection."""

import re
from collections import Counter
from collections.abc import Iterator

from analyzer.rulekit import (
    Detection,
    Episode,
    Evidence,
    Limits,
    Row,
    Subject,
    cite,
    counted,
    listed,
    span,
)

from .recovery import Recovery, recovery_of

_WHY = {
    "filesystem": "Programs get I/O errors from it. Either its disk failed or was detached while "
    "mounted, or the filesystem is damaged.",
    "device": "The disk, or the path to it, fails reads or writes.",
    "hung-task": "A task waited in the kernel, usually for a disk or an NFS server. The kernel "
    "reports only ten of these, so silence does not show that it ended.",
    "soft-lockup": "A CPU ran nothing else for that long: a kernel bug, or a hypervisor that did "
    "not run this machine.",
    "crash": "A bug in the kernel or a module, or faulty hardware. A host that runs on after one "
    "can hang at any time.",
    "conntrack-full": "New connections through this node time out at random.",
}
_OF_THE_NODE = re.compile(
    r"^(?:jbd2/)?(?:(?:x?vda|sda)\d*|nvme0n1(?:p\d+)?|dm-0)\b"
    r"|^(?:kubelet|containerd|crio|dockerd|runc|k3s|etcd|systemd)"
)
"""Matches the first disk, and the programs of the node itself. Other disks are usually volumes."""
_UPTIME = re.compile(r"^\[[^\]]*\] ")


def describe(episode: Episode, limits: Limits) -> Detection:
    cause, node, recovery = episode["cause"], episode["node"], recovery_of(episode)
    devices, processes = _commonest(episode, "device"), _commonest(episode, "process")
    # The kernel reports only the first ten hung tasks.
    is_quiet = recovery.quiet_seconds > limits["gap_seconds"] and cause != "hung-task"
    has_ended = recovery.ending or is_quiet
    ongoing = True if recovery.disabled else False if has_ended else episode.ongoing
    is_storage = cause in ("filesystem", "device")
    is_node_wide = cause in ("soft-lockup", "crash")
    is_node_wide |= any(map(_OF_THE_NODE.search, [*devices, *processes]))
    tags = {cause: True, "storage": is_storage, "node-wide": is_node_wide}
    return Detection(
        title=_title(episode, devices, is_disabled=bool(recovery.disabled)),
        severity="high" if (is_storage or cause == "crash") and ongoing is not False else "medium",
        confidence="confirmed",
        subject=Subject("Node", node, node=node),
        evidence=list(_evidence(episode, recovery)),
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
        case "crash":
            return f"The kernel of {host} crashed"
        case "soft-lockup":
            return f"A CPU of {host} was stuck for {span(episode.most)}"
    return f"The conntrack table of {host} was full and dropped packets{episode.lasting()}"


def _evidence(episode: Episode, recovery: Recovery) -> Iterator[Evidence]:
    disabled, ending, counts = recovery.disabled, recovery.ending, _counts(episode, "device")
    first = max(episode.records.iter_rows(named=True), key=lambda each: counts[each["device"]])
    yield cite(first, "Kernel", _words(first))
    if disabled and disabled["line"] != first["line"]:
        yield cite(disabled, "Then", _words(disabled))
    if episode.count > 1:
        processes = _commonest(episode, "process")
        hit = f", which hit {listed(processes)}" if processes else ""
        yield cite(episode.last, "Last", f"of {counted(episode.count, 'error')}{hit}")
    if ending:
        note = "the host booted" if ending["is_boot"] else "it was unmounted or mounted anew"
        yield cite(ending, "Ended", note)


def _words(record: Row) -> str:
    return _UPTIME.sub("", record["text"] or record["words"])


def _commonest(episode: Episode, column: str) -> list[str]:
    """Return a field's values, the commonest first."""
    counts = _counts(episode, column)
    return sorted(filter(None, counts), key=lambda value: (-counts[value], value))


def _counts(episode: Episode, column: str) -> Counter[str | None]:
    counts: Counter[str | None] = Counter()
    for value, count in episode.records[column, "count"].iter_rows():
        counts[value] += count
    return counts
