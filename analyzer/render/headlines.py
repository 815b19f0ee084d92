"""Choose the findings that a screen or report leads with, and those that it lists under them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.engine.result import Finding, Result
from analyzer.schema.detection import SEVERITIES

LEAD, LED_TO, POSSIBLE_CAUSE = "Lead: ", "Led to: ", "Possible cause: "

_PAST = "Earlier, and ended:"
_MOST_LEADS = 3


class Headline(NamedTuple):
    """A finding that gets a heading of its own."""

    prefix: str
    """`LEAD`, `LED_TO` or `POSSIBLE_CAUSE`. Empty for the root of an incident."""
    finding: Finding
    symptoms: Sequence[Finding] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.finding, *self.symptoms


class Section(NamedTuple):
    title: str | None
    headlines: list[Headline]


def headlines(result: Result) -> list[Headline]:
    """Return the incidents that hold an alarm or, with no alarm, the best leads."""
    incidents = _incidents(result)
    alarming = [each for each in incidents if any(x.is_alarm for x in each.findings)]
    leads = [each.finding for each in incidents if each.finding.confidence == "possible"]
    if not alarming:
        return [Headline(LEAD, each) for each in _best_leads(leads)]
    found = []
    for incident in alarming:
        found.append(incident)
        if (worst := max(incident.findings, key=_weight)) is not incident.finding:
            found.append(Headline(LED_TO, worst))  # It needs its own advice.
        elif lead := next((x for x in leads if incident.finding.id in x.may_explain), None):
            leads.remove(lead)
            found.append(Headline(POSSIBLE_CAUSE, lead))
    return found


def sections(found: Sequence[Headline]) -> list[Section]:
    """Split the headlines into the present and the past. The present alone needs no title."""
    present: list[Headline] = []
    past: list[Headline] = []
    section = present
    for each in found:
        if not each.prefix:  # The other headlines stay with their root.
            alarms = [x for x in each.findings if x.is_alarm]
            section = past if all(x.ongoing is False for x in alarms) else present
        section.append(each)
    if not past:
        return [Section(None, present)] if present else []
    if not present:
        return [Section(_PAST, past)]
    is_certain = any(x.ongoing for each in present for x in each.findings)
    title = "Broken now:" if is_certain else "Not known to have ended:"
    return [Section(title, present), Section(_PAST, past)]


def _best_leads(leads: Sequence[Finding]) -> list[Finding]:
    """Return the best lead, and the best of a few other rules if they are serious and not over."""
    leads = [
        lead
        for at, lead in enumerate(leads)
        if lead.severity != "info" and not any(_rests_on(lead, each) for each in leads[:at])
    ]
    serious = [each for each in leads if each.severity != "low"]
    present = [each for each in serious if each.ongoing is not False]
    # First what is known to go on, or could be the cause of that. Ties keep the result's order.
    lasting = {each.id for each in present if each.ongoing}
    explained = {effect for each in present for effect in each.may_explain}
    present.sort(key=lambda x: (lasting.isdisjoint((x.id, *x.may_explain)), x.id in explained))
    best: dict[str, Finding] = {}
    for each in present or serious[:1] or leads[:1]:
        best.setdefault(each.rule, each)
    return list(best.values())[:_MOST_LEADS]


def _rests_on(lead: Finding, earlier: Finding) -> bool:
    """Return True if a lead's main line is one that a more important lead cites."""
    cited = {(each.path, each.line) for each in earlier.citations}
    return (lead.citations[0].path, lead.citations[0].line) in cited


def _incidents(result: Result) -> list[Headline]:
    """Return each root with its symptoms. A symptom of two roots stands under the first."""
    placed: set[str] = set()
    incidents = []
    for root in (each for each in result.findings if not each.caused_by):
        own = [each for each in _symptoms(root, result.findings) if each.id not in placed]
        placed.update(each.id for each in own)
        incidents.append(Headline("", root, own))
    return incidents


def _symptoms(root: Finding, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings that `root` explains, directly or not, in the result's order."""
    explained = {root.id}
    while more := {each.id for each in findings if explained & {*each.caused_by}} - explained:
        explained |= more
    return (each for each in findings if each.id in explained and each is not root)


def _weight(finding: Finding) -> tuple[bool, int, bool]:
    """Return a sort key by which the worst fault of an incident is highest."""
    lacks_fix = finding.advice.fix_status in ("missing", "partial")
    return finding.is_alarm, SEVERITIES.index(finding.severity), lacks_fix
