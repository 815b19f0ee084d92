"""The text screen: the worst incident first, then what else was and was not found."""

from collections import defaultdict
from collections.abc import Sequence

from analyzer.engine.detection import SEVERITIES
from analyzer.engine.result import Check, Finding, Result
from analyzer.render.phrases import cluster_sentence, incidents, period, reading_sentence
from analyzer.render.terminal import Screen, safe, shorten
from analyzer.render.text_finding import FindingWriter, Footnotes
from analyzer.wording import counted, listed

_BRIEF_PROBLEMS, _BRIEF_ASSUMPTIONS, _BRIEF_INCIDENTS = 3, 2, 5
_ACCEPTED = (
    "whystuck reads must-gathers and other support bundles (as folders or archives), goroutine"
    " dumps, logs (klog, journals, pod logs, etcd, audit), Kubernetes objects in YAML or JSON, and"
    " pasted output of `oc`, `etcdctl`, `ss` and `netstat`."
)


def render_text(
    result: Result, *, everything: bool = False, width: int = 100, colour: bool = False
) -> str:
    screen = Screen(width, colour=colour)
    footnotes = Footnotes(item.path for each in result.findings for item in each.citations)
    cluster = result.cluster
    product = (
        "OpenShift"
        if cluster.openshift_version
        else "Kubernetes"
        if cluster.kubernetes_version
        else None
    )
    writer = FindingWriter(screen, footnotes, product)

    screen.paragraph(cluster_sentence(result))
    screen.paragraph(reading_sentence(result))
    for sentence in result.context:
        screen.paragraph(sentence, hang=2)
    if not any(each.is_alarm for each in result.findings):
        screen.gap()
        screen.paragraph(_all_quiet(result), bold=True)
    if everything:
        for finding in result.findings:
            writer.heading(finding)
            writer.whole(finding)
    folded = [] if everything else _incidents(writer, result)
    screen.gap()
    if folded:
        _note(
            screen,
            "Also",
            f"{counted(len(folded), 'more finding')} (--all): {listed(_rules(folded), 4)}.",
        )
    (_every_check if everything else _checks_in_brief)(screen, result.checks)
    _caveats(screen, result, everything)
    footnotes.write(screen)
    return screen.text()


def nothing_recognised(result: Result) -> str:
    names = listed([each.path for each in result.inputs])
    lines = [f"nothing to analyse in {names} ({counted(result.counts.files, 'file')} read)."]
    lines += [_place(each.path, each.line) + f": {each.message}" for each in result.problems[:10]]
    return "\n".join(map(safe, [*lines, _ACCEPTED]))


def _all_quiet(result: Result) -> str:
    ran = [each for each in result.checks if each.status in ("clear", "found")]
    if not ran:
        return "No check could run on this input, so it says nothing about the cluster's health."
    words = f"No alarm from the {counted(len(ran), 'check')} that could run"
    if not result.coverage:
        return f"{words}; the input has no times, so it shows one moment at best."
    start, end = (
        min(each.start for each in result.coverage),
        max(each.end for each in result.coverage),
    )
    sources = sorted({each.source for each in result.coverage})
    return f"{words}, over {period(start, end)} in {listed(sources, len(sources))}."


def _incidents(writer: FindingWriter, result: Result) -> list[Finding]:
    """Write the incidents that hold an alarm, or else the best lead. Returns what was left out."""
    grouped = incidents(result)
    shown = [group for group in grouped if any(each.is_alarm for each in (group[0], *group[1]))]
    lead = ""
    if not shown:
        leads = [group for group in grouped if group[0].confidence == "possible"]
        shown, lead = (
            [group for group in leads if SEVERITIES.index(group[0].severity) > 0][:1],
            "Lead: ",
        )
    shown = shown[:_BRIEF_INCIDENTS]
    seen = {each.id for root, symptoms in shown for each in (root, *symptoms)}
    for number, (root, symptoms) in enumerate(shown):
        writer.heading(root, lead)
        if number:
            writer.glance(root, symptoms)
        elif worse := _worse_symptom(root, symptoms):
            writer.glance(root, [each for each in symptoms if each is not worse])
            writer.heading(worse, "Led to: ")
            writer.brief(worse, [])
        elif hunch := next((each for each in result.findings if root.id in each.may_explain), None):
            writer.glance(root, symptoms)
            writer.heading(hunch, "Possible cause: ")
            writer.brief(hunch, [])
            seen.add(hunch.id)
        else:
            writer.brief(root, symptoms)
    return [each for each in result.findings if each.id not in seen]


def _worse_symptom(root: Finding, symptoms: Sequence[Finding]) -> Finding | None:
    """A symptom that is a worse fault than its trigger has advice of its own, not to be folded."""

    def weight(finding: Finding) -> tuple[bool, int, bool]:
        lacks_fix = finding.advice.fix_status in ("missing", "partial")
        return finding.is_alarm, SEVERITIES.index(finding.severity), lacks_fix

    worst = max([root, *symptoms], key=weight)
    return None if worst is root else worst


def _checks_in_brief(screen: Screen, checks: Sequence[Check]) -> None:
    _failures(screen, checks)
    if clear := [each for each in checks if each.status == "clear"]:
        damaged = sum(each.partial for each in clear)
        caveat = f", {damaged} of them on damaged input" if damaged else ""
        _note(screen, "Clear", f"{listed(_rules(clear), 3 if damaged else 4)}{caveat}.")
    by_reason: defaultdict[str | None, list[Check]] = defaultdict(list)
    for each in checks:
        if each.status == "not_checked":
            by_reason[each.reason].append(each)
    if by_reason:
        first, *others = sorted(by_reason.values(), key=len, reverse=True)
        more = f"; {sum(map(len, others))} for other reasons (--all)" if others else ""
        _note(screen, "Not checked", f"{listed(_rules(first), 1)} ({first[0].reason}){more}.")
        _collect(screen, first[0])


def _every_check(screen: Screen, checks: Sequence[Check]) -> None:
    _failures(screen, checks)
    for each in checks:
        if each.status == "clear":
            seen = f", {period(each.start, each.end)}" if each.start else ""
            _note(screen, "Clear", each.rule + seen + (f"; {each.reason}" if each.reason else ""))
    for each in checks:
        if each.status == "not_checked":
            _note(screen, "Not checked", f"{each.rule}: {each.reason}")
            _collect(screen, each)


def _failures(screen: Screen, checks: Sequence[Check]) -> None:
    for each in checks:
        if each.status == "error":
            _note(screen, "Rule failed", f"{each.rule}: {each.reason}", "red")


def _collect(screen: Screen, check: Check) -> None:
    if check.collect:
        screen.put("  Collect: ", screen.styled(check.collect, "green"))


def _caveats(screen: Screen, result: Result, everything: bool) -> None:
    problems = result.problems if everything else result.problems[:_BRIEF_PROBLEMS]
    for problem in problems:
        _note(
            screen, "Problem", f"{_place(problem.path, problem.line)}: {problem.message}", "yellow"
        )
    if more := len(result.problems) - len(problems):
        _note(screen, "Problem", f"and {more} more (--all)", "yellow")
    if everything:
        for assumption in result.assumptions:
            _note(screen, "Assumed", f"{assumption.path}: {assumption.message}")
        for path in result.unrecognised:
            _note(screen, "Not recognised", path)
    else:
        _assumptions_in_brief(screen, result)


def _assumptions_in_brief(screen: Screen, result: Result) -> None:
    paths: defaultdict[str, list[str]] = defaultdict(list)
    for each in result.assumptions:
        paths[each.message].append(each.path)
    commonest = sorted(paths, key=lambda message: (-len(paths[message]), message))
    for message in commonest[:_BRIEF_ASSUMPTIONS]:
        first, *others = paths[message]
        where = (
            counted(len(others) + 1, "file") if others else shorten(first.rpartition("/")[2], 40)
        )
        is_last = message == commonest[:_BRIEF_ASSUMPTIONS][-1]
        more = "; more with --all" if is_last and len(commonest) > _BRIEF_ASSUMPTIONS else ""
        _note(screen, "Assumed", f"{where}: {message}{more}")


def _note(screen: Screen, label: str, text: str, colour: str | None = None) -> None:
    screen.paragraph(text, lead=screen.styled(f"{label}: ", colour, bold=True), hang=2)


def _rules(items: Sequence[Check] | Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(each.rule for each in items))


def _place(path: str, line: int | None) -> str:
    return path if line is None else f"{path}:{line}"
