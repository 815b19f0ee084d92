"""Write the screen of `analyze`: what is broken, what has ended, and what is not known."""

from collections.abc import Sequence

from analyzer.engine.result import Cluster, Finding, Result
from analyzer.render.headlines import LED_TO, POSSIBLE_CAUSE, Headline
from analyzer.render.phrases import cluster_sentence, reading_sentence
from analyzer.render.summary import Summary
from analyzer.render.text.coverage import write_brief_coverage, write_full_coverage
from analyzer.render.text.errors import write_errors, write_unexplained
from analyzer.render.text.finding import FindingWriter
from analyzer.render.text.screen import Screen
from analyzer.wording import counted

_MOST_HEADLINES = 5  # In each section
_MOST_LESSER = 4


def render_text(result: Result, screen: Screen, *, everything: bool = False) -> str:
    summary = Summary(result)
    writer = FindingWriter(screen, _product(result.cluster))
    screen.paragraph(cluster_sentence(result))
    screen.paragraph(reading_sentence(result))
    for sentence in result.context:
        screen.paragraph(sentence, indent="  ")
    if summary.no_alarm:
        screen.heading(summary.no_alarm)
    if everything:
        for finding in result.findings:
            writer.heading(finding)
            writer.full(finding)
        write_errors(screen, result, everything=False)
        write_full_coverage(screen, summary)
    else:
        _write_findings(screen, writer, summary)
        write_unexplained(screen, summary.unexplained, result.counts.errors)
        write_brief_coverage(screen, summary)
    return screen.finish()


def _product(cluster: Cluster) -> str | None:
    if cluster.openshift_version:
        return "OpenShift"
    return "Kubernetes" if cluster.kubernetes_version else None


def _write_findings(screen: Screen, writer: FindingWriter, summary: Summary) -> None:
    shown: set[str] = set()
    for number, (title, headlines) in enumerate(summary.sections):
        if title:
            screen.heading(title)
        leading = headlines[:_MOST_HEADLINES]
        _write_section(writer, leading, is_first=number == 0)
        shown |= {each.id for headline in leading for each in headline.findings}
    if rest := [each for each in summary.result.findings if each.id not in shown]:
        screen.gap()
        screen.note("Also", f"{counted(len(rest), 'more finding')} (--all)")
        for finding in _worth_a_line(rest):
            writer.one_line(finding)


def _write_section(writer: FindingWriter, shown: Sequence[Headline], *, is_first: bool) -> None:
    """Write the main incident at length and the next few in short.

    Below what is broken now, an incident that has ended is written at length only if it was severe.
    """
    # Of a root and what follows it, the second has the advice that matters.
    main = 1 if shown[1:] and shown[1].prefix in (LED_TO, POSSIBLE_CAUSE) else 0
    headed = {each.finding.id for each in shown}
    for number, (prefix, finding, symptoms) in enumerate(shown):
        writer.heading(finding, prefix)
        others = [each for each in symptoms if each.id not in headed]
        if number == main and (is_first or finding.severity in ("high", "critical")):
            writer.main(finding, others)
        else:
            writer.short(finding, others)


def _worth_a_line(findings: Sequence[Finding]) -> list[Finding]:
    """Return every alarm, and the first lesser finding of a few rules."""
    lesser: dict[str, Finding] = {}
    for each in findings:
        if not each.is_alarm:
            lesser.setdefault(each.rule, each)
    return [each for each in findings if each.is_alarm] + list(lesser.values())[:_MOST_LESSER]
