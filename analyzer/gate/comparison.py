"""Compare two results, given as their JSON documents."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from analyzer.schema.detection import SEVERITIES

Document: TypeAlias = Mapping[str, Any]

SCHEMA = 1
_COPIED_FIELDS = ("fingerprint", "rule", "severity", "confidence", "title", "subject")
_IDENTITY = {"id": "ids", "infrastructure": "infrastructure names", "platform": "platforms"}
# Each redacted result numbers its own aliases, so they cannot be compared.
_ALIAS = re.compile(r"(?:id|cluster)-\d+")
_ID_FACTS = ("holder", "root")  # The ids of goroutines are numbers, but not figures.


def compare_documents(before: Document, after: Document) -> dict[str, Any]:
    """Pair the findings by fingerprint. One is `gone` only if the second case could show it."""
    earlier, later = _by_fingerprint(before), _by_fingerprint(after)
    different = _why_different(before, after)
    groups: dict[str, list[Document]] = {"gone": [], "new": [], "remaining": [], "unchecked": []}
    for fingerprint, findings in later.items():
        if fingerprint in earlier:
            groups["remaining"] += _remaining(earlier[fingerprint], findings)
            continue
        for finding in findings:
            reason = _why_unseen(finding, before, after)
            lead = "in the first, " if different else "it may be older; before, "
            groups["new"].append(_entry(finding, reason and lead + reason))
    for fingerprint, findings in earlier.items():
        for finding in findings if fingerprint not in later else ():
            reason = _why_unseen(finding, after, before)
            reason = reason or (different and "not found in the other cluster")
            groups["unchecked" if reason else "gone"].append(_entry(finding, reason))
    checks = [*before["checks"], *after["checks"]]
    return {
        "schema": SCHEMA,
        "before": before["cluster"],
        "after": after["cluster"],
        "different_clusters": different,
        **groups,
        "failed_rules": sorted({each["rule"] for each in checks if each["status"] == "error"}),
    }


def _by_fingerprint(result: Document) -> dict[str, list[Document]]:
    """Group the findings, with an `N more` summary replaced by those that it stands for.

    Objects whose names differ only in a generated suffix share a fingerprint.
    """
    groups: dict[str, list[Document]] = defaultdict(list)
    for finding in result["findings"]:
        for each in finding.get("folded") or [finding]:
            groups[each["fingerprint"]].append({"rule": finding["rule"], **each})
    return groups


def _why_different(before: Document, after: Document) -> str | None:
    """Return the evidence that these are two clusters, if there is any."""
    for field, plural in _IDENTITY.items():
        if values := _both(field, before, after):
            return None if values[0] == values[1] else f"their {plural} differ"
    return None


def _both(field: str, *results: Document) -> list[str]:
    """Return this field of each result's cluster, or nothing unless both state it."""
    values = [each["cluster"].get(field) for each in results]
    return values if all(value and not _ALIAS.fullmatch(value) for value in values) else []


def _remaining(earlier: list[Document], later: list[Document]) -> Iterator[Document]:
    """Yield an entry for each later finding of one fingerprint, with what changed in it."""
    worst = max(earlier, key=lambda each: SEVERITIES.index(each["severity"]))
    for index, finding in enumerate(later):
        same = [each for each in earlier if each["subject"] == finding["subject"]]
        counterparts = same or earlier
        changes = []
        if index == 0 and len(earlier) != len(later):
            changes.append(_change("findings like this", len(earlier), len(later)))
        if len(counterparts) == 1:  # Otherwise it is not known whose figures to compare.
            changes += _changed_figures(counterparts[0].get("facts", {}), finding.get("facts", {}))
        severity = (counterparts[0] if len(counterparts) == 1 else worst)["severity"]
        notes = [] if severity == finding["severity"] else [f"was {severity}"]
        notes += map(_describe, changes)
        yield {**_entry(finding, "; ".join(notes) or None), "changes": changes}


def _changed_figures(before: Document, after: Document) -> Iterator[Document]:
    """Yield the facts that are numbers, or lists of another length, and that changed."""
    for name in after:
        old, new = _figure(before.get(name)), _figure(after[name])
        if old is not None and new is not None and old != new and name not in _ID_FACTS:
            yield _change(name, old, new)


def _figure(fact: object) -> float | None:
    if isinstance(fact, list):
        return len(fact)
    return fact if isinstance(fact, int | float) and not isinstance(fact, bool) else None


def _change(name: str, before: float, after: float) -> Document:
    return {"name": name, "before": before, "after": after}


def _describe(change: Document) -> str:
    before, after = (f"{round(change[side], 3):,}" for side in ("before", "after"))
    return f"{change['name'].replace('_', ' ')}: {before} -> {after}"


def _entry(finding: Document, note: str | None) -> Document:
    copied = {name: finding[name] for name in _COPIED_FIELDS}
    period = {name: finding.get(name) for name in ("start", "end")}
    return {**copied, **period, "note": note, "changes": []}


def _why_unseen(finding: Document, other: Document, own: Document) -> str | None:
    """Return why `other` could not have shown this finding of `own`, if it could not."""
    check = next((each for each in other["checks"] if each["rule"] == finding["rule"]), None)
    if check is None:
        return "the rule was not run"
    if check["status"] == "error":
        return "the rule failed"
    if check["status"] == "not_checked" or check["partial"]:
        return str(check["reason"])
    if check.get("left_out"):
        return "findings outside a period were left out"
    node, covered = finding["subject"]["node"], _covered_nodes(other)
    # Events and logs of no known host may be about any node.
    if node and covered and not covered & {None, _short_name(node)}:
        return f"nothing from {node}"
    named = [_covered_nodes(each) - {None} for each in (own, other)]
    is_identified = any(_both(name, own, other) for name in ("id", "infrastructure"))
    if all(named) and not named[0] & named[1] and not is_identified:
        return "the two cases have no node in common, so they may be of different clusters"
    return None


def _covered_nodes(result: Document) -> set[str | None]:
    return {each["node"] and _short_name(each["node"]) for each in result.get("coverage", ())}


def _short_name(node: str) -> str:
    return node.partition(".")[0]
