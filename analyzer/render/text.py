"""Write the text screen: what is broken now, what has ended, what is unexplained or unchecked."""

from collections.abc import Sequence

from analyzer.engine.result import Cluster, Finding, Result
from analyzer.render.citations import Footnotes
from analyzer.render.error_digest import write_errors, write_unexplained
from analyzer.render.headlines import Headline, headlines, sections
from analyzer.render.phrases import all_quiet, cluster_sentence, place, reading_sentence
from analyzer.render.terminal import Screen, safe
from analyzer.render.text_coverage import write_brief_coverage, write_whole_coverage
from analyzer.render.text_finding import FindingWriter
from analyzer.wording import counted, listed

_MOST_HEADLINES, _MOST_TITLES = 5, 4
_ACCEPTED = (
    "whystuck reads must-gathers and other support bundles (as folders or archives), goroutine"
    " dumps, logs (klog, journals, pod logs, etcd, audit), Kubernetes objects in YAML or JSON, and"
    " pasted output of `oc`, `etcdctl`, `ss` and `netstat`."
)


def render_text(
    result: Result, *, everything: bool = False, width: int = 100, colour: bool = False
) -> str:
    screen = Screen(width, colour=colour)
    footnotes = Footnotes()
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
        write_errors(screen, footnotes, result, everything=False)
    else:
        _incidents(screen, writer, result)
        write_unexplained(screen, footnotes, result)
    screen.gap()
    (write_whole_coverage if everything else write_brief_coverage)(screen, result)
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


def _incidents(screen: Screen, writer: FindingWriter, result: Result) -> None:
    shown: set[str] = set()
    for number, (title, section) in enumerate(sections(headlines(result))):
        if title:
            screen.gap()
            screen.paragraph(title, bold=True)
        leading = section[:_MOST_HEADLINES]
        _section(writer, leading, is_first=number == 0)
        shown |= {each.id for _, finding, symptoms in leading for each in (finding, *symptoms)}
    _titles(screen, writer, [each for each in result.findings if each.id not in shown])


def _section(writer: FindingWriter, shown: Sequence[Headline], *, is_first: bool) -> None:
    """Write the main incident in full and the next few in short.

    Below what is broken now, an incident that has ended is written in full only if it was severe.
    """
    # Of a root and what follows it, the second has the advice that matters.
    main = 1 if shown[1:] and shown[1].lead_in.startswith(("Led to", "Possible")) else 0
    for number, (lead_in, finding, symptoms) in enumerate(shown):
        writer.heading(finding, lead_in)
        others = [each for each in symptoms if all(each is not x.finding for x in shown)]
        is_full = number == main and (is_first or finding.severity in ("high", "critical"))
        (writer.brief if is_full else writer.glance)(finding, others)


def _titles(screen: Screen, writer: FindingWriter, rest: Sequence[Finding]) -> None:
    """Give a line to each alarm, and to the first lesser finding of a few rules."""
    if not rest:
        return
    first_of_rule = {each.rule: each for each in reversed(rest) if not each.is_alarm}.values()
    lesser = [each for each in rest if each in first_of_rule][:_MOST_TITLES]
    screen.gap()
    screen.note("Also", f"{counted(len(rest), 'more finding')} (--all)")
    for finding in (*(each for each in rest if each.is_alarm), *lesser):
        writer.one_line(finding)
