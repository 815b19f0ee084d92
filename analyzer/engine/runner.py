"""Run the rules on a case's tables, link what they detect, and add the advice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from analyzer.engine.advice import OPENSHIFT_TAG, collect_command, whystuck_collect_command
from analyzer.engine.capping import cap_findings
from analyzer.engine.causality import Candidate, could_explain, link
from analyzer.engine.checks import combined, run_rule
from analyzer.engine.clusters import cluster_names, split_by_cluster
from analyzer.engine.collect_calls import was_tried
from analyzer.engine.findings import make_findings
from analyzer.engine.needs import can_replace, needs_of
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import Check, Finding
from analyzer.engine.version_history import History
from analyzer.rulekit.rule import Limits
from analyzer.schema.detection import Detection, Severity
from analyzer.signals.blockers import blocker_graph, graph_kinds
from analyzer.signals.collection_time import collected_at
from analyzer.signals.hosts import hosts
from analyzer.signals.platform import Platform
from analyzer.tables import Tables

# A finding with this tag shows its own cause, so the user need not collect more to find it.
_OWN_CAUSE_TAG = "own-cause"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that shape what the rules report."""

    cluster_version: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    thresholds: Mapping[str, Limits] = field(default_factory=dict)
    severities: Mapping[str, Severity] = field(default_factory=dict)


def analyse(
    tables: Tables, entries: Sequence[LoadedRule], settings: Settings
) -> tuple[tuple[Check, ...], tuple[Finding, ...]]:
    """Return a check for each rule, and the findings with the most important first."""
    checks: defaultdict[LoadedRule, list[Check]] = defaultdict(list)
    causes: dict[Candidate, Mapping[Candidate, str]] = {}
    histories: dict[Candidate, History] = {}
    platform = Platform()
    for part in split_by_cluster(tables):
        history = History(part, settings.cluster_version)
        candidates: list[Candidate] = []
        for entry in entries:
            check, found = _run(entry, part, settings, history.platform)
            checks[entry].append(check)
            candidates += found
        is_one_cluster = len(cluster_names(part)) < 2
        causes |= link(candidates) if is_one_cluster else {each: {} for each in candidates}
        histories |= dict.fromkeys(candidates, history)
        platform = platform if platform.is_openshift else history.platform
    findings = make_findings(causes, histories)
    if any(OPENSHIFT_TAG in each.detection.tags for each in findings):
        platform = replace(platform, is_openshift=True)
    unexplained = {
        each: finding
        for each, finding in findings.items()
        if not finding.caused_by and _OWN_CAUSE_TAG not in each.detection.tags
    }
    return (
        tuple(
            _with_hint(combined(own), rule, unexplained, platform, tables)
            for rule, own in checks.items()
        ),
        tuple(findings.values()),
    )


def _run(
    entry: LoadedRule, tables: Tables, settings: Settings, platform: Platform
) -> tuple[Check, list[Candidate]]:
    """Run one rule, and keep the detections that lie in the period."""
    check, detections = run_rule(entry, tables, settings.thresholds.get(entry.rule.id, {}))
    kept = [each for each in detections if _overlaps(each, settings)]
    check = replace(check, left_out=len(detections) - len(kept))
    if not kept:
        return _in_period(check, tables, settings), []
    if severity := settings.severities.get(entry.rule.id):
        kept = [replace(each, severity=severity) for each in kept]
    if platform.is_openshift:
        kept = [replace(each, tags={*each.tags, OPENSHIFT_TAG}) for each in kept]
    return check, [
        _candidate(entry, _with_chain(each, tables), folded, tables)
        for each, folded in cap_findings(kept, entry.sheet.more)
    ]


def _candidate(
    entry: LoadedRule, detection: Detection, folded: Sequence[Detection], tables: Tables
) -> Candidate:
    """Add a detection's hosts and, for a fault of the present, its place in the blocker graph."""
    candidate = Candidate(entry, detection, _hosts_of(detection, tables), folded)
    if not _may_be_in_graph(detection, tables):
        return candidate
    graph = blocker_graph(tables)
    involved = filter(None, (graph.snapshot.find(*key) for key in candidate.objects))
    stuck = {x for x in involved if x in graph.waits and graph.waits[x].rule == entry.rule.id}
    # Its chain can pass objects that another finding of the same rule reports.
    own = {detection.subject, *detection.related}
    stuck = {each for each in stuck if each.subject in own} or stuck
    awaited = {*graph.awaited(stuck)} - stuck
    return replace(candidate, stuck=frozenset(stuck), awaited=frozenset(awaited))


def _with_chain(detection: Detection, tables: Tables) -> Detection:
    """Add the objects that wait behind a fault of the present, if the rule did not."""
    if detection.chain or not _may_be_in_graph(detection, tables):
        return detection
    graph = blocker_graph(tables)
    for subject in (detection.subject, *detection.related):
        stuck = graph.snapshot.find(subject.kind, subject.namespace, subject.name)
        if stuck and stuck in graph.waits and graph.waiters(stuck):
            return replace(detection, chain=graph.chain_states(stuck))
    return detection


def _may_be_in_graph(detection: Detection, tables: Tables) -> bool:
    """Return False for a fault that has ended, or that names no object, such as a lock's."""
    kinds = {each.kind for each in (detection.subject, *detection.related)}
    names_object = bool(detection.chain or kinds & graph_kinds(tables))
    return names_object and detection.ongoing is not False


def _hosts_of(detection: Detection, tables: Tables) -> frozenset[str]:
    names = filter(None, (detection.subject.node, *detection.hosts))
    return frozenset(map(hosts(tables).name, names))


def _overlaps(detection: Detection, settings: Settings) -> bool:
    """Return True if a detection may lie in the period. One with no time may lie in any."""
    start, end = detection.start or detection.end, detection.end or detection.start
    too_late = settings.until and start and start > settings.until
    too_early = settings.since and end and end < settings.since and not detection.ongoing
    return not too_late and not too_early


def _in_period(check: Check, tables: Tables, settings: Settings) -> Check:
    """Limit a check that found nothing in the period to that period."""
    if check.start and check.end and check.status != "error":
        # Objects show the moment of collection, whatever times they hold.
        end = max(check.end, collected_at(tables) or check.end)
        if check.start > (settings.until or end) or end < (settings.since or end):
            return replace(check, status="not_checked", reason="no data for the period")
    if check.left_out:
        reason = check.reason or "it found something only outside the period"
        return replace(check, status="clear", reason=reason)
    return check


def _with_hint(
    check: Check,
    entry: LoadedRule,
    unexplained: Mapping[Candidate, Finding],
    platform: Platform,
    tables: Tables,
) -> Check:
    """Fit a check's `collect` command to the case, and add the findings that it could explain.

    For such a finding, the command is `whystuck collect` if that would get the data.
    """
    if not check.collect:
        return check
    open_questions = [
        finding for each, finding in unexplained.items() if could_explain(entry.sheet, each)
    ]
    node = open_questions[0].subject.node if open_questions else None
    command = collect_command(entry.sheet, platform, node)
    if open_questions and command and can_replace(command) and not was_tried(entry, tables, node):
        command = whystuck_collect_command(
            entry.rule.id, node, is_of_node=needs_of(entry).is_of_node
        )
    return replace(check, collect=command, could_explain=tuple(each.id for each in open_questions))
