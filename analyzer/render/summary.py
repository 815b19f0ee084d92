"""Collect what a report leads with, and write the same as a note for a support case."""

from collections.abc import Iterator, Sequence

from analyzer.engine.result import Action, Check, Finding, Result
from analyzer.gate.verdict import judge
from analyzer.render import phrases
from analyzer.render.error_digest import (
    error_quote,
    error_summary,
    top_unexplained,
    unexplained_title,
)
from analyzer.render.headlines import headlines, missing_check, sections
from analyzer.render.terminal import safe
from analyzer.wording import counted, listed

_NOTE_EVIDENCE, _NOTE_HEADLINES = 5, 5


class Summary:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.sections = sections(headlines(result))
        self.headlines = [each for _, section in self.sections for each in section]
        leading = {
            each.id: each
            for _, finding, symptoms in self.headlines
            for each in (finding, *symptoms)
        }
        self.lesser = [each for each in result.findings if each.id not in leading]
        self.findings = [*leading.values(), *self.lesser]
        self.unexplained = top_unexplained(result)
        self.missing_check = missing_check(result)
        self.gate = judge(result) if result.gate.fail_on or result.gate.require else None

    @property
    def quiet(self) -> str | None:
        """The sentence that says that there is no alarm, or None if there is one."""
        is_alarming = any(each.is_alarm for each in self.result.findings)
        return None if is_alarming else phrases.all_quiet(self.result)

    @property
    def assumptions(self) -> list[tuple[str, list[str]]]:
        return phrases.assumptions_by_message(self.result)

    def checks(self, status: str) -> list[Check]:
        return [each for each in self.result.checks if each.status == status]

    def case_note(self) -> str:
        """Return plain text with no hard wrapping, since ticket systems wrap for themselves."""
        result = self.result
        paragraphs = [
            [phrases.cluster_sentence(result), *result.context],
            [self.quiet] if self.quiet else [],
            *(list(_in_words(*each)) for each in self.headlines[:_NOTE_HEADLINES]),
            list(self._errors()),
            list(self._caveats()),
        ]
        return "\n\n".join("\n".join(map(safe, lines)) for lines in paragraphs if lines)

    def _errors(self) -> Iterator[str]:
        if self.unexplained:
            yield unexplained_title(self.unexplained)
        for entry in self.unexplained:
            yield f"- {error_summary(entry)}: {error_quote(entry)} [{phrases.place(entry)}]"

    def _caveats(self) -> Iterator[str]:
        others = [*(each.finding for each in self.headlines[_NOTE_HEADLINES:]), *self.lesser]
        rules = {
            "Also found": [each.rule for each in others],
            "Rules that failed": [each.rule for each in self.checks("error")],
            "Not checked, for lack of data": [each.rule for each in self.checks("not_checked")],
        }
        for label, ids in rules.items():
            if ids:
                yield f"{label}: {listed(list(dict.fromkeys(ids)), 8)}."
        if self.result.problems:
            yield f"The input has {counted(len(self.result.problems), 'problem')}; see the report."


def _in_words(lead_in: str, root: Finding, symptoms: Sequence[Finding]) -> Iterator[str]:
    yield f"{lead_in}{root.title} ({root.severity} severity, {root.confidence})."
    if when := phrases.when(root):
        yield f"When: {when}."
    if root.why:
        yield f"Why: {root.why}"
    yield "Evidence:"
    for item in root.citations[:_NOTE_EVIDENCE]:
        yield f"- {item.label}{' (inferred)' * item.inferred}: {item.note} [{phrases.place(item)}]"
    if chain := phrases.chain_steps(root):
        yield f"Chain: {' -> '.join(chain)}."
    for item in root.changes_before:
        yield f"Changed: {item.note} [{phrases.place(item)}]"
    if root.ruled_out:
        yield f"Ruled out: {phrases.ruled_out(root)}"
    if symptoms:
        yield f"Led to: {'; '.join(each.title for each in symptoms)}."
    yield from _steps("Now", root.advice.now[:1])
    if root.advice.fixes:
        yield f"Fix: {phrases.fix_verdict(root.advice)}"
    for fix in root.advice.fixes:
        yield f"- {phrases.fix_name(fix)} ({fix.status}): {phrases.fix_releases(fix)}. {fix.url}"
    yield from _steps("Confirm", root.advice.confirm[:1])


def _steps(label: str, actions: Sequence[Action]) -> Iterator[str]:
    for action in actions:
        yield f"{label}: {action.text}" + (f" Risk: {action.risk}" if action.risk else "")
        if action.command:
            yield f"    {action.command}"
