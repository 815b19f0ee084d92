"""Write a result as JUnit XML: one test case per rule, whose name never changes.

GitLab shows a failure's text and not its message, so the text repeats the message. There are no
durations or time stamps, since the same input must give the same bytes.
"""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from analyzer.engine.result import Check, Finding, Result, has_judged
from analyzer.gate.verdict import fails_at, why_check_fails, why_finding_fails, why_input_fails
from analyzer.render.case_note import plain_lines
from analyzer.render.headlines import Headline
from analyzer.render.phrases import (
    period,
    problem_line,
)
from analyzer.render.quoting import safe

_SUITE = "whystuck"
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(result: Result) -> str:
    cases = [_rule_case(check, result) for check in result.checks]
    if reason := why_input_fails(result):
        # Otherwise a viewer would show nothing but skipped cases, in green.
        cases.append(case := _case("input"))
        _outcome(case, "failure", "no-data", reason, _problems(result))
    totals = {"name": _SUITE, "tests": str(len(cases))} | {
        total: str(sum(case.find(tag) is not None for case in cases))
        for total, tag in _COUNTS.items()
    }
    root = Element("testsuites", {name: totals[name] for name in totals if name != "skipped"})
    suite = SubElement(root, "testsuite", totals, time="0")
    suite.extend(cases)
    if result.problems:
        SubElement(suite, "system-err").text = _text(_problems(result))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _rule_case(check: Check, result: Result) -> Element:
    gate, case = result.gate, _case(check.rule)
    threshold = gate.fail_on or "medium"  # With no gate, the alarms fail.
    own = [each for each in result.findings if each.rule == check.rule]
    failing = [each for each in own if fails_at(each, threshold)]
    collect = [f"Collect: {check.collect}"] if check.collect else []
    if check.status == "error":
        _outcome(case, "error", "crash", f"the rule failed: {check.reason}", [])
    elif failing:
        _outcome(
            case,
            "failure",
            failing[0].severity,
            why_finding_fails(failing[0], gate),
            _descriptions(failing),
        )
    elif reason := why_check_fails(check, gate):
        _outcome(case, "failure", "no-data", reason, collect or _problems(result))
    elif check.status == "not_checked":
        _outcome(case, "skipped", None, f"not checked: {check.reason}", collect)
    if notes := list(_notes(check, [each for each in own if not fails_at(each, threshold)])):
        SubElement(case, "system-out").text = _text(notes)
    return case


def _case(name: str) -> Element:
    return Element("testcase", classname=_SUITE, name=name, time="0")


def _outcome(
    case: Element, tag: str, kind: str | None, message: str, details: Iterable[str]
) -> None:
    outcome = SubElement(case, tag, {"type": kind} if kind else {}, message=safe(message))
    outcome.text = _text([message, *details])


def _notes(check: Check, tolerated: Sequence[Finding]) -> Iterator[str]:
    if has_judged(check):
        if check.start:
            yield f"Checked {period(check.start, check.end)}."
        if check.reason:
            yield f"Note: {check.reason}."
    for finding in tolerated:
        reason = "In the baseline" if finding.baselined else "Below the gate"
        yield f"{reason}: {finding.title} ({finding.severity}, {finding.confidence})"


def _descriptions(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        lines = plain_lines(Headline("", finding), brief=False)
        yield from ("", *lines, f"Fingerprint: {finding.fingerprint}")


def _problems(result: Result) -> list[str]:
    return [problem_line(each) for each in result.problems]


def _text(lines: Iterable[str]) -> str:
    """Join lines, without the characters that XML forbids."""
    return "\n".join(map(safe, lines))
