"""Which findings a screen or report leads with, and which it folds under them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzer.engine.result import Finding, Result
from analyzer.schema.detection import SEVERITIES


class Headline(NamedTuple):
    lead_in: str
    """Empty for the root of an incident."""
    finding: Finding
    symptoms: Sequence[Finding]


def headlines(result: Result) -> list[Headline]:
    """The incidents that hold an alarm or, with no alarm, the best lead."""
    grouped = _incidents(result)
    alarming = [group for group in grouped if any(each.is_alarm for each in (group[0], *group[1]))]
    hunches = [root for root, _ in grouped if root.confidence == "possible"]
    if not alarming:
        return [Headline("Lead: ", each, []) for each in hunches if each.severity != "info"][:1]
    found = []
    for root, symptoms in alarming:
        found.append(Headline("", root, symptoms))
        if worse := _worse_symptom(root, symptoms):
            found.append(Headline("Led to: ", worse, []))
        elif hunch := next((each for each in hunches if root.id in each.may_explain), None):
            hunches.remove(hunch)
            found.append(Headline("Possible cause: ", hunch, []))
    return found


def _incidents(result: Result) -> list[tuple[Finding, list[Finding]]]:
    """Each root with its symptoms. A symptom of two roots stands under the first."""
    placed: set[str] = set()
    grouped = []
    for root in (each for each in result.findings if not each.caused_by):
        own = [each for each in _symptoms(root, result.findings) if each.id not in placed]
        placed.update(each.id for each in own)
        grouped.append((root, own))
    return grouped


def _symptoms(root: Finding, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings that `root` explains, directly or not, in the result's order."""
    explained = {root.id}
    while more := {each.id for each in findings if explained & {*each.caused_by}} - explained:
        explained |= more
    return (each for each in findings if each.id in explained and each is not root)


def _worse_symptom(root: Finding, symptoms: Sequence[Finding]) -> Finding | None:
    """A symptom that is a worse fault than its trigger has advice of its own, not to be folded."""

    def weight(finding: Finding) -> tuple[bool, int, bool]:
        lacks_fix = finding.advice.fix_status in ("missing", "partial")
        return finding.is_alarm, SEVERITIES.index(finding.severity), lacks_fix

    worst = max([root, *symptoms], key=weight)
    return None if worst is root else worst
