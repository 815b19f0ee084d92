"""Turn a shortage of space into a detection."""

from collections.abc import Iterator

from analyzer.rulekit import Detection, Evidence, Limits, Subject, cite, counted
from analyzer.signals.nodes.evidence import quote

from .shortages import Shortage

_WHY = {
    "full": "Programs that must write fail or exit.",
    "pressure": "The kubelet refuses new pods and evicts running ones until it has freed enough.",
}


def describe(shortage: Shortage, limits: Limits) -> Detection:
    node, pod, episode = shortage.node, shortage.pod, shortage.episode
    ongoing, state = shortage.ongoing, "full" if shortage.is_full else "pressure"
    count = episode.count if episode else 0
    is_slight = not shortage.is_listed and count < limits["errors"]
    is_minor, is_doubtful = is_slight and ongoing is False, is_slight and ongoing is not False
    subject = Subject("Node", node, node=node)
    if pod and episode:
        subject = Subject("Pod", episode["pod"], episode["namespace"], node)
    starts = [episode.start if episode else None, (shortage.pressure or {}).get("time")]
    return Detection(
        title=_title(shortage),
        severity="low" if is_minor else "high" if ongoing and not pod else "medium",
        confidence="possible" if is_doubtful else "confirmed" if shortage.is_listed else "probable",
        subject=subject,
        evidence=list(_evidence(shortage)),
        why=_WHY[state],
        # `df` does not show when the disk filled up.
        start=None if shortage.filesystems else min(filter(None, starts), default=None),
        end=episode.end if episode and not shortage.is_listed else None,
        ongoing=ongoing,
        facts={
            "mount": next((each["mount"] for each in shortage.filesystems), None),
            "disk_pressure": bool(shortage.pressure),
            "count": count,
        },
        tags={"pod" if pod else "node", state},
    )


def _title(shortage: Shortage) -> str:
    has_ended = shortage.ongoing is False
    if shortage.pod and shortage.episode:
        fails = "failed" if has_ended else "fails"
        return f"Pod {shortage.episode['pod']} {fails} to write: no space left on device"
    host = shortage.node or "a host"
    if shortage.filesystems:
        full = shortage.filesystems[0]
        return f"The filesystem {full['mount']} of {host} is out of {full['resource']}"
    state = "full" if shortage.is_full else "nearly full (DiskPressure)"
    return f"A disk of {host} {'was' if has_ended else 'is'} {state}"


def _evidence(shortage: Shortage) -> Iterator[Evidence]:
    for row in shortage.filesystems[:2]:
        note = f"{row['mount']} ({row['source']}): {row['used_percent']}% of its {row['resource']}"
        yield cite(row, "Used", note)
    if shortage.pressure:
        yield cite(shortage.pressure, "Node", "DiskPressure is True")
    if episode := shortage.episode:
        # A failed write says most, then an eviction.
        records = episode.records.iter_rows(named=True)
        first = max(records, key=lambda x: (bool(x["write_failed"]), "was low on" in x["words"]))
        yield cite(first, "Write" if first["write_failed"] else "Kubelet", quote(first["words"]))
        if episode.count > 1:
            note = f"of {counted(episode.count, 'such record')}{episode.lasting('in')}"
            yield cite(episode.last, "Last", note)
