"""Link findings by known cause and effect, and put each root before what it explains."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import product

from analyzer.engine.registry import LoadedRule
from analyzer.rulekit.sheet import Effect, Sheet
from analyzer.schema.detection import Detection, ObjectState, Subject, urgency
from analyzer.signals.snapshot import KubeObject

# A cause is often noticed a probe or a timeout later than its first effect.
_NOTICE_DELAY = timedelta(seconds=60)
_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A detection with what is needed to link it to others."""

    entry: LoadedRule
    detection: Detection
    hosts: frozenset[str]
    """Under the one name that the case has for each."""
    folded: Sequence[Detection] = ()
    """The detections that this one sums up."""
    stuck: frozenset[KubeObject] = frozenset()
    """The objects of the blocker graph that it reports."""
    awaited: frozenset[KubeObject] = frozenset()
    """Everything that those wait for, directly or not."""

    @cached_property
    def symptoms(self) -> set[str]:
        shows = self.entry.sheet.shows
        return {each.symptom for each in shows if each.applies_to(self.detection.tags)}

    @cached_property
    def objects(self) -> set[tuple[str, str | None, str]]:
        found = self.detection
        involved: list[Subject | ObjectState] = [found.subject, *found.related, *found.chain]
        return {(each.kind, each.namespace, each.name) for each in involved if each.name}


Causes = Mapping[Candidate, Mapping[Candidate, str]]
"""For each effect, its causes and the reason for each link."""


def link(candidates: Sequence[Candidate]) -> Causes:
    """Find each candidate's causes. Only one that is at least probable can be a cause."""
    causes: dict[Candidate, dict[Candidate, str]] = {each: {} for each in candidates}
    credible = [each for each in candidates if each.detection.confidence != "possible"]
    # The blocker graph shows the present, so it holds whichever of the two began first.
    for cause, effect in product(credible, candidates):
        awaited = effect.awaited & cause.stuck
        if awaited and effect not in _ancestry(cause, causes):
            causes[effect][cause] = f"It waits for {min(map(str, awaited))}."
    # Where two could explain each other, the earlier is the cause.
    for cause in sorted(_by_urgency(credible), key=lambda each: each.detection.start or _NEVER):
        for known in cause.entry.sheet.effects:
            for effect in candidates:
                if _explains(cause, effect, known) and effect not in _ancestry(cause, causes):
                    causes[effect].setdefault(cause, known.because)
    return causes


def would_explain(lead: Candidate, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return what a finding that is too uncertain to be linked would explain, if it were true."""
    if lead.detection.confidence != "possible":
        return []
    effects = lead.entry.sheet.effects
    others = (each for each in candidates if each is not lead)
    return [each for each in others if any(_explains(lead, each, known) for known in effects)]


def could_explain(sheet: Sheet, effect: Candidate) -> bool:
    """Return True if a finding of the sheet's rule could be the cause of `effect`."""
    return any(_is_instance(effect, known) for known in sheet.effects)


def by_importance(causes: Causes) -> list[Candidate]:
    """Order incidents by their worst finding, the present first. A cause precedes its effects."""
    worst = {each: urgency(each.detection) for each in causes}
    for effect in causes:
        for ancestor in _ancestry(effect, causes):
            worst[ancestor] = max(worst[ancestor], urgency(effect.detection))
    ranked = sorted(_by_urgency(causes), key=lambda x: (worst[x], _tells(x, causes)), reverse=True)
    placed: dict[Candidate, None] = {}

    def place(candidate: Candidate) -> None:
        placed[candidate] = None
        for effect in ranked:
            if effect not in placed and candidate in causes[effect]:
                place(effect)

    for root in ranked:
        if not causes[root]:
            place(root)
    return list(placed)


def _tells(lead: Candidate, candidates: Iterable[Candidate]) -> tuple[bool, bool]:
    """Return a sort key for equal leads: whether one would explain others, and names its cause."""
    has_cause = lead.detection.confidence == "possible" and lead.detection.facts.get("cause")
    return bool(would_explain(lead, candidates)), bool(has_cause)


def _explains(cause: Candidate, effect: Candidate, known: Effect) -> bool:
    return (
        _is_instance(effect, known)
        and known.applies_to(cause.detection.tags)
        and (known.scope != "host" or _share_host(cause, effect))
        and (known.scope != "object" or not cause.objects.isdisjoint(effect.objects))
        and _follows(cause.detection, effect.detection, timedelta(seconds=known.lag_seconds))
    )


def _is_instance(effect: Candidate, known: Effect) -> bool:
    is_named = effect.entry.rule.id == known.rule or known.symptom in effect.symptoms
    return is_named and (known.effect_when is None or known.effect_when in effect.detection.tags)


def _share_host(one: Candidate, other: Candidate) -> bool:
    if one.hosts and other.hosts:
        return bool(one.hosts & other.hosts)
    # With no names to go by, only a file that both cite shows that it is one host.
    return _share_file(one.detection, other.detection)


def _share_file(one: Detection, other: Detection) -> bool:
    return bool({each.path for each in one.evidence} & {each.path for each in other.evidence})


def _follows(cause: Detection, effect: Detection, lag: timedelta) -> bool:
    if cause.start is None and effect.start is None and _share_file(cause, effect):
        return True  # A file with no times, such as a goroutine dump, shows one moment.
    if cause.start is None or effect.start is None:
        return bool(cause.ongoing and effect.ongoing)
    in_time = cause.ongoing or effect.start <= (cause.end or cause.start) + lag
    return effect.start >= cause.start - _NOTICE_DELAY and bool(in_time)


def _ancestry(candidate: Candidate, causes: Causes) -> Iterator[Candidate]:
    """Yield the candidate itself, its causes, and theirs."""
    seen, pending = {candidate}, [candidate]
    while pending:
        yield (current := pending.pop())
        new = [cause for cause in causes[current] if cause not in seen]
        seen.update(new)
        pending += new


def _by_urgency(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort the most urgent first. Ties are broken so that the same input gives the same order."""

    def tie_break(each: Candidate) -> tuple[bool, datetime, str, str, str]:
        found, is_summary = each.detection, bool(each.folded)
        start = found.start or _NEVER
        return is_summary, start, each.entry.rule.id, found.title, found.evidence[0].path

    in_order = sorted(candidates, key=tie_break)
    return sorted(in_order, key=lambda each: urgency(each.detection), reverse=True)
