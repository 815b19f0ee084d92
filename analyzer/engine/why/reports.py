"""Find the findings that report an object."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from analyzer.engine.advice import OPENSHIFT_TAG
from analyzer.engine.causality import Candidate
from analyzer.engine.checks import run_rule
from analyzer.engine.findings import make_findings
from analyzer.engine.fingerprint import fingerprint
from analyzer.engine.object_names import is_named
from analyzer.engine.plan import Plan
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import Finding
from analyzer.engine.version_history import History
from analyzer.schema.detection import Detection, ObjectState, Subject
from analyzer.signals.snapshot import KubeObject

_Key: TypeAlias = tuple[str, str | None, str | None]


class Reports:
    """Looks up the findings about the objects of one cluster.

    A finding names only one of the objects that share its cause, and may be folded into
    `N more ...`. So the rule is run again, and its detections are matched to the findings.
    """

    def __init__(self, findings: Sequence[Finding], plan: Plan, history: History) -> None:
        self._findings, self._plan, self._history = findings, plan, history
        self._by_rule: dict[str, dict[_Key, list[Finding]]] = {}
        self._faults = {
            (fault.fingerprint, fault.title): (each, fault.severity)
            for each in findings
            for fault in each.faults
        }

    def of_root(self, stuck: KubeObject, rule: str) -> list[Finding]:
        """Return the findings in which a rule reports a stuck object."""
        if rule not in self._by_rule:
            self._by_rule[rule] = self._by_object(rule)
        found = self._by_rule[rule].get((stuck.kind, stuck.namespace, stuck.name))
        return found or [each for each in self.about(stuck) if each.rule == rule]

    def about(self, each: KubeObject) -> list[Finding]:
        """Return the findings of the present that have an object as their subject or in a chain."""
        return [
            finding
            for finding in self._findings
            if finding.ongoing is not False and is_named(each, (finding.subject, *finding.chain))
        ]

    def causes(self, effects: Sequence[Finding]) -> list[Finding]:
        """Return the findings that explain these, directly or not."""
        ids = {cause for each in effects for cause in each.caused_by}
        direct = [each for each in self._findings if each.id in ids]
        return [*direct, *self.causes(direct)] if direct else []

    def _by_object(self, rule: str) -> dict[_Key, list[Finding]]:
        """Run a rule, and return its findings under each object that they involve."""
        found: dict[_Key, list[Finding]] = {}
        limits = self._plan.settings.thresholds.get(rule, {})
        for entry in (each for each in self._plan.entries if each.rule.id == rule):
            for each in run_rule(entry, self._history.tables, limits)[1]:
                if each.ongoing is not False and (finding := self._finding_of(entry, each)):
                    for key in _involved(each):
                        found.setdefault(key, []).append(finding)
        return found

    def _finding_of(self, entry: LoadedRule, detection: Detection) -> Finding | None:
        key = fingerprint(entry.rule.id, detection), detection.title
        if key not in self._faults:
            return None
        finding, severity = self._faults[key]
        if not finding.folded:
            return finding
        return replace(self._unfolded(entry, detection), id=finding.id, severity=severity)

    def _unfolded(self, entry: LoadedRule, detection: Detection) -> Finding:
        if self._history.platform.is_openshift:
            detection = replace(detection, tags={*detection.tags, OPENSHIFT_TAG})
        candidate = Candidate(entry, detection, frozenset())
        return make_findings({candidate: {}}, {candidate: self._history})[candidate]


def _involved(detection: Detection) -> set[_Key]:
    objects: list[Subject | ObjectState] = [detection.subject, *detection.related, *detection.chain]
    return {(each.kind, each.namespace, each.name) for each in objects}
