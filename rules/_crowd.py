"""For rules that can find the same trouble in dozens of places."""

from collections.abc import Iterable
from dataclasses import replace

from analyzer.engine.detection import CONFIDENCES, SEVERITIES, Detection, Subject

# A reader takes in this many findings of one kind; more would bury the other kinds.
_MOST = 5


def worst_and_the_rest(detections: Iterable[Detection], rest: str) -> list[Detection]:
    """The worst few, then one that cites all the others under the title `N more {rest}`."""
    ranked = sorted(detections, key=_rank, reverse=True)
    if len(ranked) <= _MOST:
        return ranked
    others = ranked[_MOST - 1 :]
    summary = Detection(
        title=f"{len(others)} more {rest}",
        severity=others[0].severity,
        confidence=others[0].confidence,
        subject=Subject(others[0].subject.kind),
        evidence=[replace(other.evidence[0], note=other.title) for other in others],
        start=min(filter(None, (other.start for other in others)), default=None),
        end=max(filter(None, (other.end for other in others)), default=None),
        ongoing=any(other.ongoing for other in others) or None,
        facts={"others": [other.subject.name for other in others]},
        identity="others",
    )
    return [*ranked[: _MOST - 1], summary]


def _rank(detection: Detection) -> tuple[bool, int, int]:
    severity = SEVERITIES.index(detection.severity)
    confidence = CONFIDENCES.index(detection.confidence)
    return severity >= SEVERITIES.index("medium") and confidence > 0, severity, confidence
