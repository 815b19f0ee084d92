"""One side of a comparison, and whether it could have shown a finding of the other side."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from analyzer.engine.result import Check, Coverage, Scope
from analyzer.schema.detection import Confidence, Severity, Subject
from analyzer.schema.table import STAND_IN_YEAR

# The fields that identify a cluster, the most certain first, with their plurals.
_IDENTITY = {"id": "ids", "infrastructure": "infrastructure names", "platform": "platforms"}
# Each redacted result numbers its own aliases, so they cannot be compared.
_ALIAS = re.compile(r"(?:id|cluster|host|machine|ip|ipv6)-\d+")


class SavedFinding(Struct, frozen=True, kw_only=True):
    """What a comparison reads of a finding in JSON. A folded one has no rule and no period."""

    fingerprint: str
    rule: str = ""
    severity: Severity
    confidence: Confidence
    title: str
    subject: Subject
    start: datetime | None = None
    end: datetime | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    folded: tuple["SavedFinding", ...] = ()


class Side(Struct, frozen=True, kw_only=True, dict=True):
    """What a comparison reads of a result in JSON."""

    cluster: dict[str, str | None]
    checks: tuple[Check, ...]
    findings: tuple[SavedFinding, ...]
    coverage: tuple[Coverage, ...] = ()
    scope: Scope = field(default_factory=Scope)

    @cached_property
    def nodes(self) -> set[str]:
        """The short names of the nodes that it lists, or has logs of."""
        return _short_names([*self.scope.nodes, *(each.node for each in self.coverage)])


def why_different(before: Side, after: Side) -> str | None:
    """Return the proof that these are two clusters, if there is any."""
    for name, plural in _IDENTITY.items():
        if values := _stated_by_both(name, before, after):
            return f"their {plural} differ" if len(values) > 1 else None
    return None


def is_one_cluster(before: Side, after: Side) -> bool | None:
    """Return whether the sides are of one cluster, or None if they do not show it.

    Nodes decide only if nothing else does, since a cluster can replace all of them.
    """
    if why_different(before, after):
        return False
    if _are_identified(before, after):
        return True
    # Many clusters have a `master-0`, so uids count before names.
    uids = set(before.scope.node_uids), set(after.scope.node_uids)
    for nodes, others in (uids, (before.nodes, after.nodes)):
        if nodes and others:
            return not nodes.isdisjoint(others)
    return None


def why_unseen(finding: SavedFinding, own: Side, other: Side) -> str | None:
    """Return why `other` could not have shown this finding of `own`, if it could not."""
    return _why_unchecked(finding.rule, other) or _why_out_of_view(finding.subject, own, other)


def ends_before(side: Side, finding: SavedFinding) -> bool:
    """Return True if all of a side's data is older than the finding."""
    ends = [each.end for each in side.coverage]
    if collected := side.cluster.get("collected_at"):
        ends.append(datetime.fromisoformat(collected))
    last = max(ends, default=None)
    return bool(last and finding.start and last.year > STAND_IN_YEAR and last < finding.start)


def _why_unchecked(rule: str, side: Side) -> str | None:
    check = next((each for each in side.checks if each.rule == rule), None)
    if check is None:
        return "the rule was not run"
    if check.status == "error":
        return "the rule failed"
    if check.status == "not_checked" or check.partial:
        return str(check.reason)
    return "findings outside a period were left out" if check.left_out else None


def _why_out_of_view(subject: Subject, own: Side, other: Side) -> str | None:
    is_same = is_one_cluster(own, other)
    if is_same is False and not why_different(own, other):
        return "the two cases have no node in common, so they may be of different clusters"
    node = _short_names([subject.node])
    if node and other.nodes and not node <= other.nodes:
        is_removed = is_same and other.scope.nodes
        # Events, and logs of no known host, may be about any node of their cluster.
        is_covered = _are_identified(own, other) and any(not x.node for x in other.coverage)
        if not (is_removed or is_covered):
            return f"nothing from {subject.node}"
    namespaces = other.scope.namespaces
    if subject.namespace and namespaces and subject.namespace not in namespaces:
        return f"nothing from the namespace {subject.namespace}"
    return None


def _are_identified(*sides: Side) -> bool:
    return any(_stated_by_both(name, *sides) for name in ("id", "infrastructure"))


def _stated_by_both(name: str, *sides: Side) -> set[str]:
    """Return the values of a field of the clusters, or none unless every side states it."""
    values = [each.cluster.get(name) for each in sides]
    real = [each for each in values if each and not _ALIAS.fullmatch(each)]
    return set(real) if len(real) == len(sides) else set()


def _short_names(nodes: Iterable[str | None]) -> set[str]:
    """Return the names without their domains, and leave out aliases."""
    names = (re.sub(r"\.\D.*", "", each) for each in nodes if each)
    return {each for each in names if not _ALIAS.fullmatch(each)}
