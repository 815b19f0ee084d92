"""Choose the findings that a screen or report leads with, and those that it lists under them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.engine.result import Check, Finding, Result
from analyzer.schema.detection import SEVERITIES

_PAST = "Earlier, and ended:"
_MOST_LEADS = 3


class Headline(NamedTuple):
    lead_in: str
    """Empty for the root of an incident."""
    finding: Finding
    symptoms: Sequence[Finding]


def headlines(result: Result) -> list[Headline]:
    """Return the incidents that hold an alarm or, with no alarm, the best leads."""
    grouped = _incidents(result)
    alarming = [group for group in grouped if any(each.is_alarm for each in (group[0], *group[1]))]
    leads = [root for root, _ in grouped if root.confidence == "possible"]
    if not alarming:
        return [Headline("Lead: ", each, []) for each in _best_leads(leads)]
    found = []
    for root, symptoms in alarming:
        found.append(Headline("", root, symptoms))
        if worse := _worse_symptom(root, symptoms):
            found.append(Headline("Led to: ", worse, []))
        elif lead := next((each for each in leads if root.id in each.may_explain), None):
            leads.remove(lead)
            found.append(Headline("Possible cause: ", lead, []))
    return found


def sections(found: Sequence[Headline]) -> list[tuple[str | None, list[Headline]]]:
    """Split the headlines into the present and the past. The present alone needs no title."""
    present: list[Headline] = []
    past: list[Headline] = []
    section = present
    for each in found:
        if not each.lead_in:  # The other headlines stay with their root.
            alarms = [x for x in (each.finding, *each.symptoms) if x.is_alarm]
            section = past if all(x.ongoing is False for x in alarms) else present
        section.append(each)
    if not past:
        return [(None, present)] if present else []
    if not present:
        return [(_PAST, past)]
    is_certain = any(x.ongoing for each in present for x in (each.finding, *each.symptoms))
    title = "Broken now:" if is_certain else "Not known to have ended:"
    return [(title, present), (_PAST, past)]


def missing_check(result: Result) -> Check | None:
    """Return a check that lacked data, and that could have found the cause of a headline."""
    unchecked = [each for each in result.checks if each.status == "not_checked"]
    ids = [each.finding.id for each in headlines(result)]
    return next((check for each in ids for check in unchecked if each in check.could_explain), None)


def _best_leads(leads: Sequence[Finding]) -> list[Finding]:
    """Return the best lead, and the best of a few other rules if they are serious and not over."""
    leads = [each for each in leads if each.severity != "info"]
    serious = [each for each in leads if each.severity != "low"]
    present = [each for each in serious if each.ongoing is not False]
    # First what is known to go on, or could be the cause of that. Ties keep the result's order.
    lasting = {each.id for each in present if each.ongoing}
    explained = {effect for each in present for effect in each.may_explain}
    present.sort(key=lambda x: (lasting.isdisjoint((x.id, *x.may_explain)), x.id in explained))
    best: list[Finding] = []
    for each in present or serious[:1] or leads[:1]:
        if not any(_repeats(each, earlier) for earlier in best):
            best.append(each)
    return best[:_MOST_LEADS]


def _repeats(lead: Finding, earlier: Finding) -> bool:
    """Return True if a lead is of the same rule as another, or rests on a line that it cites."""
    cited = {(each.path, each.line) for each in earlier.citations}
    return lead.rule == earlier.rule or (lead.citations[0].path, lead.citations[0].line) in cited


def _incidents(result: Result) -> list[tuple[Finding, list[Finding]]]:
    """Return each root with its symptoms. A symptom of two roots stands under the first."""
    placed: set[str] = set()
    grouped = []
    for root in (each for each in result.findings if not each.caused_by):
        own = [each for each in _symptoms(root, result.findings) if each.id not in placed]
        placed.update(each.id for each in own)
        grouped.append((root, own))
    return grouped


def _symptoms(root: Finding, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings that `root` explains, directly or not, in the result's order."""
    explained = {root.id}
    while more := {each.id for each in findings if explained & {*each.caused_by}} - explained:
        explained |= more
    return (each for each in findings if each.id in explained and each is not root)


def _worse_symptom(root: Finding, symptoms: Sequence[Finding]) -> Finding | None:
    """Return a symptom that is a worse fault than its root, and so needs its own advice."""

    def weight(finding: Finding) -> tuple[bool, int, bool]:
        lacks_fix = finding.advice.fix_status in ("missing", "partial")
        return finding.is_alarm, SEVERITIES.index(finding.severity), lacks_fix

    worst = max([root, *symptoms], key=weight)
    return None if worst is root else worst
