"""One finding on the text screen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from analyzer.engine.detection import Evidence
from analyzer.engine.result import Action, Advice, Finding, JudgedFix
from analyzer.render.phrases import fix_name, fix_releases, fix_verdict, ruled_out, when
from analyzer.render.terminal import SEVERITY_COLOURS, Screen, shorten

_LABEL_WIDTH = 10
_BRIEF_EVIDENCE, _BRIEF_FIXES, _BRIEF_SYMPTOMS = 5, 3, 4
_NAME_WIDTH = 28


class Footnotes:
    """Paths in a bundle outgrow any screen, so a citation shows a name, with the path below."""

    def __init__(self, paths: Iterable[str]) -> None:
        folders = {path.rpartition("/")[0] for path in paths}
        self._folder = folders.pop() if len(folders) == 1 else None
        self._numbers: dict[str, int] = {}

    def cite(self, item: Evidence) -> str:
        name = item.path.rpartition("/")[2]
        number = self._numbers.setdefault(item.path, len(self._numbers) + 1)
        if self._folder is None:
            name = f"[{number}] {name}" if len(name) <= _NAME_WIDTH else f"[{number}]"
        return name if item.line is None else f"{name}:{item.line}"

    def write(self, screen: Screen) -> None:
        if self._folder is None:
            for path, number in self._numbers.items():
                screen.put(screen.styled(f"[{number}] {path}", dim=True))
        elif self._folder and self._numbers:
            screen.put(screen.styled(f"Cited files are in {self._folder}/", dim=True))


class FindingWriter:
    def __init__(self, screen: Screen, footnotes: Footnotes, product: str | None) -> None:
        self._screen, self._footnotes, self._product = screen, footnotes, product

    def heading(self, finding: Finding, lead: str = "") -> None:
        screen = self._screen
        label = screen.styled(
            lead + finding.severity.upper(), SEVERITY_COLOURS[finding.severity], bold=True
        )
        margin = f"confidence: {finding.confidence}" + (
            ", in the baseline" if finding.baselined else ""
        )
        screen.gap()
        screen.paragraph(finding.title, lead=f"{label}  ", margin=margin, bold=True)

    def glance(self, finding: Finding, symptoms: Sequence[Finding]) -> None:
        """For an alarm that is not the first."""
        self._row("When", when(finding))
        self._evidence(finding.citations[:1])
        self._symptoms(symptoms, most=2)
        self._actions("Now", finding.advice.now[:1])

    def brief(self, finding: Finding, symptoms: Sequence[Finding]) -> None:
        self._row("When", when(finding))
        self._evidence(finding.citations[:_BRIEF_EVIDENCE])
        self._reasoning(finding)
        self._symptoms(symptoms, most=_BRIEF_SYMPTOMS)
        self._actions("Now", finding.advice.now[:1])
        self._fixes(finding.advice, in_full=False)
        self._actions("Confirm", finding.advice.confirm[:1], commands_only=True)

    def whole(self, finding: Finding) -> None:
        self._row("Id", finding.id)
        self._row("When", when(finding))
        if finding.caused_by:
            self._row("Caused by", f"{', '.join(finding.caused_by)}: {finding.because}")
        self._evidence(finding.citations, quoted=True)
        self._reasoning(finding)
        self._actions("Now", finding.advice.now)
        self._fixes(finding.advice, in_full=True)
        self._actions("Confirm", finding.advice.confirm)

    def _evidence(self, citations: Iterable[Evidence], *, quoted: bool = False) -> None:
        for item in citations:
            is_marked = not item.inferred or "nferred" in item.note
            note = item.note if is_marked else f"{item.note} (inferred)"
            self._row(item.label, note, margin=self._footnotes.cite(item))
            if quoted and item.text:
                quote = shorten(
                    self._screen.styled(item.text.strip()), self._screen.width - _LABEL_WIDTH - 4
                )
                self._screen.put(self._lead(""), self._screen.styled(f"| {quote}", dim=True))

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
                self._row(label, action.text + (f" Risk: {action.risk}" if action.risk else ""))
                label = ""
            if action.command:  # Never wrapped, so that it can be pasted.
                self._screen.put(self._lead(label), self._screen.styled(action.command, "green"))
            label = ""

    def _fixes(self, advice: Advice, *, in_full: bool) -> None:
        if not advice.fixes:
            return
        self._row("Fix", fix_verdict(advice))
        shown = advice.fixes if in_full else _most_useful(advice)
        for fix in shown:
            status = "" if fix.status == advice.fix_status == "unknown" else f"{fix.status}: "
            self._row(
                "",
                f"{status}{fix_name(fix)}, {fix_releases(fix, None if in_full else self._product)}",
            )
            if in_full:
                self._row("", f"{fix.summary} {fix.url}")
        if more := len(advice.fixes) - len(shown):
            self._row("", f"and {more} more (--all)")

    def _row(self, label: str, text: str | None, margin: str = "") -> None:
        if text:
            self._screen.paragraph(
                text, lead=self._lead(label), hang=_LABEL_WIDTH + 2, margin=margin
            )

    def _lead(self, label: str) -> str:
        return "  " + self._screen.styled(f"{label} ".ljust(_LABEL_WIDTH), bold=bool(label))


def _most_useful(advice: Advice) -> Sequence[JudgedFix]:
    if len(advice.fixes) <= _BRIEF_FIXES + 1:
        return advice.fixes
    first, *others = advice.fixes
    return [first, *sorted(others, key=lambda fix: fix.status != "missing")[: _BRIEF_FIXES - 1]]
