"""The text screen: the worst incident first, then what else was and was not found."""

from collections import Counter
from collections.abc import Sequence

from analyzer.engine.result import Check, Cluster, Finding, Result
from analyzer.render.headlines import headlines
from analyzer.render.phrases import all_quiet, cluster_sentence, period, place, reading_sentence
from analyzer.render.terminal import Screen, safe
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
    writer = FindingWriter(screen, footnotes, _product(result.cluster))

    screen.paragraph(cluster_sentence(result))
    screen.paragraph(reading_sentence(result))
    for sentence in result.context:
        screen.paragraph(sentence, hang=2)
    if not any(each.is_alarm for each in result.findings):
        screen.gap()
        screen.paragraph(all_quiet(result), bold=True)
    if everything:
        for finding in result.findings:
            writer.heading(finding)
            writer.whole(finding)
    folded = [] if everything else _headlines(writer, result)
    screen.gap()
    if folded:
        _note(
            screen,
            "Also",
            f"{counted(len(folded), 'more finding')} (--all): {listed(_rules(folded), 4)}.",
        )
    (_every_check if everything else _checks_in_brief)(screen, result)
    _caveats(screen, result, everything)
    footnotes.write(screen)
    return screen.text()


def nothing_recognised(result: Result) -> str:
    names = listed([each.path for each in result.inputs])
    lines = [f"nothing to analyse in {names} ({counted(result.counts.files, 'file')} read)."]
    lines += [place(each) + f": {each.message}" for each in result.problems[:10]]
    return "\n".join(map(safe, [*lines, _ACCEPTED]))


def _product(cluster: Cluster) -> str | None:
    if cluster.openshift_version:
        return "OpenShift"
    return "Kubernetes" if cluster.kubernetes_version else None


def _headlines(writer: FindingWriter, result: Result) -> list[Finding]:
    """Write the first incident in full and the next few in short. Returns what was left out."""
    shown = headlines(result)[:_BRIEF_INCIDENTS]
    # Of a root and what follows it, the second has the advice that matters.
    main = 1 if shown[1:] and shown[1].lead_in else 0
    for number, (lead_in, finding, symptoms) in enumerate(shown):
        writer.heading(finding, lead_in)
        others = [each for each in symptoms if all(each is not x.finding for x in shown)]
        (writer.brief if number == main else writer.glance)(finding, others)
    seen = {each.id for _, finding, symptoms in shown for each in (finding, *symptoms)}
    return [each for each in result.findings if each.id not in seen]


def _checks_in_brief(screen: Screen, result: Result) -> None:
    _failures(screen, result.checks)
    if clear := [each for each in result.checks if each.status == "clear"]:
        partial = sum(each.partial for each in clear)
        caveat = f", {partial} of them on incomplete input" if partial else ""
        names = [x.rule + (f" ({x.reason})" if x.reason and not x.partial else "") for x in clear]
        _note(screen, "Clear", f"{listed(names, 3 if partial else 4)}{caveat}.")
    unchecked = [each for each in result.checks if each.status == "not_checked"]
    if relevant := _could_explain_headline(unchecked, result):
        more = f"; {len(unchecked) - 1} more (--all)" if unchecked[1:] else ""
        words = f"{relevant.rule}, which could be the cause ({relevant.reason}){more}."
        _note(screen, "Not checked", words)
        _collect(screen, relevant)
    elif unchecked:
        _note(screen, "Not checked", f"{counted(len(unchecked), 'rule')} lacked data (--all).")


def _could_explain_headline(unchecked: Sequence[Check], result: Result) -> Check | None:
    ids = [each.finding.id for each in headlines(result)]
    return next((check for each in ids for check in unchecked if each in check.could_explain), None)


def _every_check(screen: Screen, result: Result) -> None:
    checks = result.checks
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
        _note(screen, "Problem", f"{place(problem)}: {problem.message}", "yellow")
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
    if not result.assumptions:
        return
    paths = sorted({each.path for each in result.assumptions})
    where = paths[0].rpartition("/")[2] if len(paths) == 1 else counted(len(paths), "file")
    # What was taken comes after the semicolon, and implies what was lacking.
    taken = Counter(each.message.rpartition("; ")[2] for each in result.assumptions)
    shown = [message for message, _ in taken.most_common(_BRIEF_ASSUMPTIONS)]
    more = "; more with --all" if len(taken) > len(shown) else ""
    _note(screen, "Note", f"in {where}, {'; '.join(shown)}{more}.")


def _note(screen: Screen, label: str, text: str, colour: str | None = None) -> None:
    screen.paragraph(text, lead=screen.styled(f"{label}: ", colour, bold=True), hang=2)


def _rules(items: Sequence[Check] | Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(each.rule for each in items))
