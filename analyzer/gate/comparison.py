"""Pair the findings of two results, and say what changed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from analyzer.gate.compared import (
    SavedFinding,
    Side,
    ends_before,
    is_one_cluster,
    why_different,
    why_unseen,
)
from analyzer.schema.detection import SEVERITIES

_ID_FACTS = ("holder", "root")  # The ids of goroutines are numbers, but not figures.


@dataclass(frozen=True)
class Change:
    name: str
    before: float
    after: float

    def __str__(self) -> str:
        figures = (f"{round(each, 3):,}" for each in (self.before, self.after))
        return f"{self.name.replace('_', ' ')}: {' -> '.join(figures)}"


def compare_sides(before: Side, after: Side) -> dict[str, Any]:
    """Pair the findings by fingerprint. One is `gone` only if the second case could show it."""
    earlier, later = _by_fingerprint(before), _by_fingerprint(after)
    different = why_different(before, after)
    groups: dict[str, list[Any]] = {"gone": [], "new": [], "remaining": [], "unchecked": []}
    for fingerprint, findings in later.items():
        if fingerprint in earlier:
            groups["remaining"] += _remaining(earlier[fingerprint], findings)
            continue
        opening = "in the first, " if different else "it may be older; before, "
        for finding in findings:
            reason = why_unseen(finding, after, before)
            groups["new"].append(_entry(finding, reason and opening + reason))
    for fingerprint, findings in earlier.items():
        for finding in findings if fingerprint not in later else ():
            reason = _why_not_gone(finding, before, after)
            groups["unchecked" if reason else "gone"].append(_entry(finding, reason))
    checks = [*before.checks, *after.checks]
    return {
        "before": before.cluster,
        "after": after.cluster,
        "same_cluster": is_one_cluster(before, after),
        "different_clusters": different,
        **groups,
        "failed_rules": sorted({each.rule for each in checks if each.status == "error"}),
    }


def _by_fingerprint(side: Side) -> dict[str, list[SavedFinding]]:
    """Group the findings, with an `N more` summary replaced by those that it stands for.

    Objects whose names differ only in a generated suffix share a fingerprint.
    """
    groups = defaultdict(list)
    for finding in side.findings:
        for each in finding.folded or [finding]:
            groups[each.fingerprint].append(structs.replace(each, rule=finding.rule))
    return groups


def _why_not_gone(finding: SavedFinding, before: Side, after: Side) -> str | None:
    if reason := why_unseen(finding, before, after):
        return reason
    if why_different(before, after):
        return "not found in the other cluster"
    return "the second case ends before this began" if ends_before(after, finding) else None


def _remaining(
    earlier: Sequence[SavedFinding], later: Sequence[SavedFinding]
) -> Iterator[dict[str, Any]]:
    """Yield an entry for each later finding of one fingerprint, with what changed in it."""
    for index, finding in enumerate(later):
        counterparts = [each for each in earlier if each.subject == finding.subject] or earlier
        changes = []
        if index == 0 and len(earlier) != len(later):
            changes.append(Change("findings like this", len(earlier), len(later)))
        if len(counterparts) == 1:  # Otherwise it is not known whose figures to compare.
            changes += _changed_figures(counterparts[0].facts, finding.facts)
        severity = max((each.severity for each in counterparts), key=SEVERITIES.index)
        notes = [] if severity == finding.severity else [f"was {severity}"]
        yield _entry(finding, "; ".join([*notes, *map(str, changes)]) or None, changes)


def _changed_figures(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    """Yield the facts that are numbers, or lists of another length, and that changed."""
    for name in after:
        old, new = _figure(before.get(name)), _figure(after[name])
        if old is not None and new is not None and old != new and name not in _ID_FACTS:
            yield Change(name, old, new)


def _figure(fact: object) -> float | None:
    if isinstance(fact, list):
        return len(fact)
    return fact if isinstance(fact, int | float) and not isinstance(fact, bool) else None


def _entry(
    finding: SavedFinding, note: str | None, changes: Sequence[Change] = ()
) -> dict[str, Any]:
    fields = {k: v for k, v in structs.asdict(finding).items() if k not in ("facts", "folded")}
    return {**fields, "note": note, "changes": changes}
