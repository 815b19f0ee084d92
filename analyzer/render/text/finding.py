"""Write one finding on the text screen."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from analyzer.engine.result import Action, Advice, Finding, JudgedFix
from analyzer.render.excerpts import SHORT_EVIDENCE, key_evidence
from analyzer.render.phrases import (
    chain_steps,
    fix_name,
    fix_releases,
    fix_verdict,
    ruled_out,
    when,
    with_risk,
)
from analyzer.render.quoting import shorten_error
from analyzer.render.text.screen import SEVERITY_COLOURS, Screen
from analyzer.schema.detection import Evidence
from analyzer.wording import listed

_LABEL_WIDTH = 10
_MAIN_EVIDENCE, _MAIN_FIXES, _MAIN_SYMPTOMS = 5, 3, 4
_LONGEST_QUOTE = 260
_ENOUGH_WORDS = 6  # A note that has this many words of a message quotes it.
# What precedes the message of a klog record, or else the time at the start of a line.
_HEADER = re.compile(r"^.*?\.go:\d+\] |^\d{4}-\d\d-\d\dT\S+ ")


class FindingWriter:
    """Writes a finding as `one_line`, or under its `heading` in the `short`, `main` or `full` form.

    `product` is `OpenShift` or `Kubernetes`, if known, and selects the releases of a fix.
    """

    def __init__(self, screen: Screen, product: str | None) -> None:
        self._screen, self._product = screen, product

    def heading(self, finding: Finding, prefix: str = "") -> None:
        screen, label = self._screen, f"{prefix}{finding.severity.upper()}  "
        lead = screen.styled(label, SEVERITY_COLOURS[finding.severity], bold=True)
        confidence = f"confidence: {finding.confidence}" + ", in the baseline" * finding.baselined
        time = when(finding)
        # The confidence moves down to the time if it does not fit beside the title.
        is_crowded = bool(time) and len(f"{label}{finding.title}  {confidence}") > screen.width
        screen.gap()
        screen.paragraph(
            finding.title, lead=lead, margin="" if is_crowded else confidence, bold=True
        )
        self._row("When", time, margin=confidence if is_crowded else "")

    def one_line(self, finding: Finding) -> None:
        label = self._screen.styled(finding.severity.upper(), SEVERITY_COLOURS[finding.severity])
        holds = {"possible": finding.confidence == "possible", "ended": finding.ongoing is False}
        notes = ", ".join(note for note, is_true in holds.items() if is_true)
        title = f"{finding.title} ({notes})" if notes else finding.title
        self._screen.paragraph(title, lead=f"  {label}  ", indent=" " * 4)

    def short(self, finding: Finding, symptoms: Sequence[Finding]) -> None:
        """Write the state, the cause and the first step."""
        is_minor = finding.ongoing is False and not finding.is_alarm
        self._evidence(key_evidence(finding)[: 1 if is_minor else SHORT_EVIDENCE])
        self._chain(finding)
        self._symptoms(symptoms, most=2)
        self._actions("Now", () if is_minor else finding.advice.now[:1])

    def main(self, finding: Finding, symptoms: Sequence[Finding]) -> None:
        """Write the main evidence, the reasoning, the first step and the fixes."""
        first, *others = key_evidence(finding)[:_MAIN_EVIDENCE]
        self._evidence([first])
        self._quote_message(first)
        self._evidence(others)
        self._chain(finding)
        self._evidence(finding.changes_before[:1])
        self._reasoning(finding)
        self._symptoms(symptoms, most=_MAIN_SYMPTOMS)
        self._actions("Now", finding.advice.now[:1])
        self._main_fixes(finding.advice)
        self._actions("Confirm", finding.advice.confirm[:1], commands_only=True)

    def full(self, finding: Finding) -> None:
        """Write everything, as `--all` does."""
        self._row("Id", finding.id)
        if finding.caused_by:
            self._row("Caused by", f"{', '.join(finding.caused_by)}: {finding.because}")
        self._evidence(finding.citations, quoted=True)
        self._chain(finding)
        self._evidence(finding.changes_before)
        self._reasoning(finding)
        self._actions("Now", finding.advice.now)
        self._all_fixes(finding.advice)
        self._actions("Confirm", finding.advice.confirm)

    def _evidence(self, citations: Iterable[Evidence], *, quoted: bool = False) -> None:
        for item in citations:
            is_marked = not item.inferred or "inferred" in item.note.lower()
            note = item.note if is_marked else f"{item.note} (inferred)"
            self._row(item.label, note, margin=self._screen.cite(item))
            if quoted and item.text:
                self._quote(item.text.strip())

    def _quote_message(self, item: Evidence) -> None:
        """Quote a log record's message, unless the note does so already."""
        message = _HEADER.sub("", (item.text or "").strip())
        words = set(re.findall(r"[a-z]{3,}", message))
        is_in_note = sum(word in item.note for word in words) >= min(len(words) / 2, _ENOUGH_WORDS)
        if item.time and item.context and not is_in_note:
            self._quote(shorten_error(message, _LONGEST_QUOTE))

    def _quote(self, text: str) -> None:
        self._screen.paragraph(text, lead=self._lead("") + "| ", indent=" " * (_LABEL_WIDTH + 4))

    def _chain(self, finding: Finding) -> None:
        for number, step in enumerate(chain_steps(finding)):
            self._row("" if number else "Chain", f"-> {step}" if number else step)

    def _reasoning(self, finding: Finding) -> None:
        self._row("Why", finding.why)
        self._row("Ruled out", ruled_out(finding))

    def _symptoms(self, symptoms: Sequence[Finding], *, most: int) -> None:
        by_rule: defaultdict[str, list[Finding]] = defaultdict(list)
        for each in symptoms:
            by_rule[each.rule].append(each)
        groups = list(by_rule.values())
        for number, (first, *others) in enumerate(groups[:most]):
            alike = f" (and {len(others)} like it)" if others else ""
            self._row("" if number else "Led to", first.title + alike)
        if rest := groups[most:]:
            self._row("", "and " + ", ".join(group[0].rule for group in rest))

    def _actions(
        self, label: str, actions: Iterable[Action], *, commands_only: bool = False
    ) -> None:
        for action in actions:
            if not (commands_only and action.command):
                self._row(label, with_risk(action))
                label = ""
            if action.command:  # Never wrapped, so that it can be pasted.
                self._screen.put(self._lead(label), self._screen.styled(action.command, "green"))
            label = ""

    def _all_fixes(self, advice: Advice) -> None:
        self._row("Fix", fix_verdict(advice) if advice.fixes else None)
        for fix in advice.fixes:
            self._row("", f"{fix.status}: {fix_name(fix)}, {fix_releases(fix)}")
            self._row("", f"{fix.summary} {fix.url}")

    def _main_fixes(self, advice: Advice) -> None:
        if not advice.fixes:
            return
        if advice.fix_status == "present":
            self._row(
                "Fix", f"{fix_verdict(advice)} It has {listed([*map(fix_name, advice.fixes)])}."
            )
            return
        if {fix.status for fix in advice.fixes} == {"present", "unknown"}:
            self._row("Fix", fix_verdict(advice))
            return
        by_need = sorted(advice.fixes, key=lambda fix: (fix.status != "missing", not fix.fixed_in))
        shown = [fix for fix in advice.fixes if fix in by_need[:_MAIN_FIXES]]
        lines = [self._fix_line(fix) for fix in shown]
        if more := len(advice.fixes) - len(shown):
            lines[-1] += f"; {more} more with --all"
        for number, line in enumerate(lines):
            self._row("" if number else "Fix", line)

    def _fix_line(self, fix: JudgedFix) -> str:
        if not fix.fixed_in and fix.status == "unknown":
            return f"{fix_name(fix)}: {fix.summary}"
        status = "" if fix.status == "unknown" and not self._product else f" [{fix.status}]"
        return f"{fix_name(fix)}{status}: {fix_releases(fix, self._product, brief=True)}"

    def _row(self, label: str, text: str | None, margin: str = "") -> None:
        if text:
            self._screen.paragraph(
                text, lead=self._lead(label), indent=" " * (_LABEL_WIDTH + 2), margin=margin
            )

    def _lead(self, label: str) -> str:
        return "  " + self._screen.styled(f"{label} ".ljust(_LABEL_WIDTH), bold=bool(label))
