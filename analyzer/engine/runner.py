"""From tables to findings: run the rules, link what they detect, and add the advice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from analyzer.engine.advice import advise
from analyzer.engine.causality import Candidate, by_importance, link, would_explain
from analyzer.engine.checks import combined, run_rule
from analyzer.engine.clusters import cluster_names, split_by_cluster
from analyzer.engine.fingerprint import fingerprint
from analyzer.engine.fix_status import History
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import Check, Finding
from analyzer.rulekit.detection import Detection, Severity
from analyzer.rulekit.rule import Limits
from analyzer.signals.hosts import hosts
from analyzer.signals.moments import collected_at
from analyzer.tables import Tables


@dataclass(frozen=True, kw_only=True)
class Settings:
    cluster_version: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    thresholds: Mapping[str, Limits] = field(default_factory=dict)
    severities: Mapping[str, Severity] = field(default_factory=dict)


def analyse(
    tables: Tables, entries: Sequence[LoadedRule], settings: Settings
) -> tuple[tuple[Check, ...], tuple[Finding, ...]]:
    checks: defaultdict[str, list[Check]] = defaultdict(list)
    causes: dict[Candidate, Mapping[Candidate, str]] = {}
    histories: dict[Candidate, History] = {}
    for part in split_by_cluster(tables):
        candidates: list[Candidate] = []
        for entry in entries:
            check, detections = run_rule(entry, part, settings.thresholds.get(entry.rule.id, {}))
            kept = [
                _candidate(entry, each, part, settings)
                for each in detections
                if _overlaps(each, settings)
            ]
            check = replace(check, left_out=len(detections) - len(kept))
            checks[entry.rule.id].append(check if kept else _in_period(check, part, settings))
            candidates += kept
        is_one_cluster = len(cluster_names(part)) < 2
        causes |= link(candidates) if is_one_cluster else {each: {} for each in candidates}
        if candidates:
            histories |= dict.fromkeys(candidates, History(part, settings.cluster_version))
    return tuple(map(combined, checks.values())), tuple(_findings(causes, histories))


def _candidate(
    entry: LoadedRule, detection: Detection, tables: Tables, settings: Settings
) -> Candidate:
    if severity := settings.severities.get(entry.rule.id):
        detection = replace(detection, severity=severity)
    names = filter(None, (detection.subject.node, *detection.hosts))
    return Candidate(entry, detection, frozenset(map(hosts(tables).name, names)))


def _overlaps(detection: Detection, settings: Settings) -> bool:
    """A finding with no time may lie in any period, so it is kept."""
    start, end = detection.start or detection.end, detection.end or detection.start
    too_late = settings.until and start and start > settings.until
    too_early = settings.since and end and end < settings.since and not detection.ongoing
    return not too_late and not too_early


def _in_period(check: Check, tables: Tables, settings: Settings) -> Check:
    """What a check with no finding in the period says about the period."""
    if check.start and check.end and check.status != "error":
        # Objects show the moment of collection, whatever times they hold.
        end = max(check.end, collected_at(tables) or check.end)
        if check.start > (settings.until or end) or end < (settings.since or end):
            return replace(check, status="not_checked", reason="no data for the period")
    if check.left_out:
        reason = check.reason or "it found something only outside the period"
        return replace(check, status="clear", reason=reason)
    return check


def _findings(
    causes: Mapping[Candidate, Mapping[Candidate, str]], histories: Mapping[Candidate, History]
) -> Iterator[Finding]:
    numbers: Counter[str] = Counter()
    ids = {}
    for candidate in by_importance(causes):
        rule = candidate.entry.rule.id
        numbers[rule] += 1
        ids[candidate] = f"{rule}-{numbers[rule]}"
    for candidate, finding_id in ids.items():
        rule, detection = candidate.entry.rule.id, candidate.detection
        running = histories[candidate].running(detection.start, detection.subject.node)
        own_causes = (
            [each for each in ids if each in causes[candidate]] if causes[candidate] else []
        )
        same_cluster = (each for each in ids if histories[each] is histories[candidate])
        yield Finding(
            id=finding_id,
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
            caused_by=tuple(ids[each] for each in own_causes),
            because=causes[candidate][own_causes[0]] if own_causes else None,
            may_explain=tuple(ids[each] for each in would_explain(candidate, same_cluster)),
            advice=advise(candidate.entry.sheet, detection, running),
            picture=detection.picture,
        )
