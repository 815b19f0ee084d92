"""Limit how many findings of one rule are shown. The rest are summed up in one."""

from collections.abc import Sequence
from dataclasses import replace

from analyzer.engine.fingerprint import stable_name
from analyzer.schema.detection import Detection, Subject, any_ongoing, urgency

MOST_FINDINGS = 5
"""More findings of one rule would hide those of the others."""

_MOST_CITATIONS = 50


def cap_findings(
    detections: Sequence[Detection], more: str
) -> list[tuple[Detection, Sequence[Detection]]]:
    """Return the detections to show, each with the detections that it sums up."""
    ranked = sorted(detections, key=urgency, reverse=True)
    if len(ranked) <= MOST_FINDINGS:
        return [(each, ()) for each in ranked]
    shown, others = ranked[: MOST_FINDINGS - 1], ranked[MOST_FINDINGS - 1 :]
    summary = _summary(others, f"{len(others):,} more {more}")
    return [*((each, ()) for each in shown), (summary, others)]


def _summary(detections: Sequence[Detection], title: str) -> Detection:
    worst = detections[0]
    return Detection(
        title=title,
        severity=worst.severity,
        confidence=worst.confidence,
        subject=Subject(worst.subject.kind),
        evidence=[
            replace(each.evidence[0], note=each.title) for each in detections[:_MOST_CITATIONS]
        ],
        start=min(filter(None, (each.start for each in detections)), default=None),
        end=max(filter(None, (each.end for each in detections)), default=None),
        ongoing=any_ongoing(each.ongoing for each in detections),
        facts={"others": [each.subject.name for each in detections]},
        tags=set(worst.tags).intersection(*(each.tags for each in detections)),
        identity=" ".join(sorted({stable_name(each) for each in detections})),
    )
