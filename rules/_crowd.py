"""For rules that can find the same trouble in dozens of places."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from analyzer.engine.fingerprint import stable_name
from analyzer.rulekit import Detection, Subject, importance
from analyzer.signals.episodes import MOST_FINDINGS

T = TypeVar("T")


def first_few(ranked: Sequence[T], describe: Callable[[T], Detection]) -> list[Detection]:
    """For faults that take work to describe. The first says how many there are in all."""
    found = [describe(each) for each in ranked[:MOST_FINDINGS]]
    if unlisted := len(ranked) - len(found):
        title, facts = f"{found[0].title} (1 of {len(ranked):,})", found[0].facts
        found[0] = replace(found[0], title=title, facts={**facts, "unlisted": unlisted})
    return found


def worst_and_the_rest(detections: Iterable[Detection], rest: str) -> list[Detection]:
    """The worst few, then one that cites all the others under the title `N more {rest}`."""
    ranked = sorted(detections, key=importance, reverse=True)
    if len(ranked) <= MOST_FINDINGS:
        return ranked
    others = ranked[MOST_FINDINGS - 1 :]
    return [*ranked[: MOST_FINDINGS - 1], summed_up(others, f"{len(others)} more {rest}")]


def summed_up(detections: Sequence[Detection], title: str) -> Detection:
    """One detection, as grave as the first of these, that cites each of them."""
    return Detection(
        title=title,
        severity=detections[0].severity,
        confidence=detections[0].confidence,
        subject=Subject(detections[0].subject.kind),
        evidence=[replace(each.evidence[0], note=each.title) for each in detections],
        start=min(filter(None, (each.start for each in detections)), default=None),
        end=max(filter(None, (each.end for each in detections)), default=None),
        ongoing=any(each.ongoing for each in detections) or None,
        facts={"others": [each.subject.name for each in detections]},
        identity=" ".join(sorted({stable_name(each) for each in detections})),
    )
