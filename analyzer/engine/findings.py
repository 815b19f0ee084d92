"""Turn linked detections into findings: ids, fingerprints, advice and masked context."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from analyzer.credentials import clean_contexts
from analyzer.engine.advice import advise
from analyzer.engine.causality import Candidate, Causes, by_importance, would_explain
from analyzer.engine.fingerprint import fingerprint
from analyzer.engine.recent_changes import changes_before
from analyzer.engine.result import Finding, FoldedFinding
from analyzer.engine.version_history import History
from analyzer.schema.detection import Detection
from analyzer.wording import span


def make_findings(
    causes: Causes, histories: Mapping[Candidate, History]
) -> dict[Candidate, Finding]:
    """Return each candidate's finding, the most important first."""
    numbers: Counter[str] = Counter()
    ids = {}
    for candidate in by_importance(causes):
        rule = candidate.entry.rule.id
        numbers[rule] += 1
        ids[candidate] = f"{rule}-{numbers[rule]}"
    findings = {each: _finding(each, ids, causes[each], histories) for each in ids}
    findings = dict(zip(findings, _with_masked_context([*findings.values()]), strict=True))
    for effect in reversed(ids):
        for cause in causes[effect]:
            findings[cause] = _dated_by_effect(findings[cause], findings[effect])
    return findings


def _dated_by_effect(cause: Finding, effect: Finding) -> Finding:
    """Date a cause no later than its effect. Logs often show the cause a timeout later."""
    if not cause.start or not effect.start or cause.start - effect.start < timedelta(seconds=1):
        return cause
    note = f"{span((cause.start - effect.start).total_seconds())} before it was first seen"
    began = replace(effect.citations[0], label="Began", note=f"{note}, as its symptom did")
    citations = (*cause.citations, replace(began, inferred=True))
    return replace(cause, start=effect.start, citations=citations)


def _finding(
    candidate: Candidate,
    ids: Mapping[Candidate, str],
    causes: Mapping[Candidate, str],
    histories: Mapping[Candidate, History],
) -> Finding:
    rule, detection, history = candidate.entry.rule.id, candidate.detection, histories[candidate]
    running = history.running(detection.start, detection.subject.node)
    ordered_causes = [each for each in ids if each in causes]
    same_cluster = (each for each in ids if histories[each] is history)
    return Finding(
        id=ids[candidate],
        fingerprint=fingerprint(rule, detection),
        rule=rule,
        severity=detection.severity,
        confidence=detection.confidence,
        title=detection.title,
        why=detection.why,
        ruled_out=tuple(detection.ruled_out),
        subject=detection.subject,
        start=detection.start,
        end=detection.end,
        ongoing=detection.ongoing,
        facts=detection.facts,
        citations=tuple(detection.evidence),
        chain=tuple(detection.chain),
        changes_before=changes_before(candidate, history.tables),
        caused_by=tuple(ids[each] for each in ordered_causes),
        because=causes[ordered_causes[0]] if causes else None,
        may_explain=tuple(ids[each] for each in would_explain(candidate, same_cluster)),
        advice=advise(candidate.entry.sheet, detection, running, history.platform),
        picture=detection.picture,
        folded=tuple(_folded(rule, each) for each in candidate.folded),
    )


def _folded(rule: str, detection: Detection) -> FoldedFinding:
    return FoldedFinding(
        fingerprint=fingerprint(rule, detection),
        severity=detection.severity,
        confidence=detection.confidence,
        title=detection.title,
        subject=detection.subject,
        facts=detection.facts,
    )


def _with_masked_context(findings: Sequence[Finding]) -> list[Finding]:
    """Mask the lines around each record and drop shell commands. The tables are masked already."""
    cited = [(item.path, item.context) for each in findings for item in each.citations]
    contexts = iter(clean_contexts(cited))
    return [
        replace(each, citations=tuple(replace(x, context=next(contexts)) for x in each.citations))
        for each in findings
    ]
