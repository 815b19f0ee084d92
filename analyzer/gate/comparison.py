"""What changed between two results, as their JSON documents give them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

Document: TypeAlias = Mapping[str, Any]

SCHEMA = 1
_BRIEF = ("fingerprint", "rule", "severity", "confidence", "title", "subject", "start", "end")


def compare_documents(before: Document, after: Document) -> dict[str, Any]:
    """Findings are paired by fingerprint. One is `gone` only if the second case could show it."""
    unpaired: defaultdict[str, list[Document]] = defaultdict(list)
    for finding in before["findings"]:
        unpaired[finding["fingerprint"]].append(finding)
    earlier = set(unpaired)
    groups: dict[str, list[Document]] = {"gone": [], "new": [], "remaining": [], "unchecked": []}
    for finding in after["findings"]:
        if finding["fingerprint"] in earlier:
            was = unpaired.pop(finding["fingerprint"], [finding])[0]["severity"]
            groups["remaining"].append(
                _brief(finding, None if was == finding["severity"] else f"was {was}")
            )
        else:
            doubt = _blind_spot(finding, before)
            groups["new"].append(_brief(finding, doubt and f"it may be older; before, {doubt}"))
    for finding in (each for findings in unpaired.values() for each in findings):
        doubt = _blind_spot(finding, after)
        groups["unchecked" if doubt else "gone"].append(_brief(finding, doubt))
    failed = {
        each["rule"]
        for side in (before, after)
        for each in side["checks"]
        if each["status"] == "error"
    }
    clusters = {"before": before["cluster"], "after": after["cluster"]}
    return {"schema": SCHEMA, **clusters, **groups, "failed_rules": sorted(failed)}


def _brief(finding: Document, note: str | None) -> Document:
    return {**{name: finding[name] for name in _BRIEF}, "note": note}


def _blind_spot(finding: Document, other: Document) -> str | None:
    """Why `other` could not have shown this finding, if it could not."""
    check = next((each for each in other["checks"] if each["rule"] == finding["rule"]), None)
    if check is None:
        return "the rule was not run"
    if check["status"] == "error":
        return "the rule failed"
    if check["status"] == "not_checked" or check["partial"]:
        return str(check["reason"])
    if check.get("left_out"):
        return "findings outside a period were left out"
    node = finding["subject"]["node"]
    # Events and logs of no known host may speak of any node.
    covered = {each["node"] and _short(each["node"]) for each in other.get("coverage", ())}
    if node and covered and not covered & {None, _short(node)}:
        return f"nothing from {node}"
    return None


def _short(node: str) -> str:
    return node.partition(".")[0]
