"""Find a slow disk in alerts, and in the metrics that the etcd operator quotes."""

from collections.abc import Iterator

from analyzer.rulekit import Detection, Limits, Tables, cite, span
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import firing, metrics_events

from .messages import ALERTS


def from_metrics(tables: Tables, limits: Limits) -> Iterator[Detection]:
    readings = [
        (float(seconds), pod.removeprefix("etcd-"), event)
        for event in metrics_events(tables).to_dicts()
        for pod, seconds in (disk.split("=") for disk in event["disks"] or ())
        if float(seconds) >= limits["slow_p99"]
    ]
    alerts = firing(tables, *ALERTS)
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
