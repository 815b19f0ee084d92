"""Write the end of the screen: what was not checked, and what was wrong with the input."""

from collections import Counter
from collections.abc import Sequence

from analyzer.engine.result import Assumption, Check
from analyzer.render.phrases import period, possible_cause, problem_line
from analyzer.render.summary import Summary
from analyzer.render.text.screen import Screen
from analyzer.wording import counted, listed

_BRIEF_PROBLEMS, _BRIEF_ASSUMPTIONS = 3, 2


def write_brief_coverage(screen: Screen, summary: Summary) -> None:
    """Count the checks, and name only the missing data that matters for the findings."""
    _write_failures(screen, summary)
    if missing := summary.missing_check:
        _write_unchecked(screen, missing, possible_cause(missing))
    clear, unchecked = summary.checks("clear"), summary.checks("not_checked")
    partial = sum(each.partial for each in clear)
    caveat = f" ({partial} on incomplete input)" if partial else ""
    screen.note("Checks", f"{len(clear)} clear{caveat}, {len(unchecked)} lacked data (--all).")
    problems = summary.result.problems
    for problem in problems[:_BRIEF_PROBLEMS]:
        screen.note("Problem", problem_line(problem), "yellow")
    if more := problems[_BRIEF_PROBLEMS:]:
        screen.note("Problem", f"and {len(more)} more (--all)", "yellow")
    if assumptions := summary.result.assumptions:
        screen.note("Note", _in_one_sentence(assumptions))


def write_full_coverage(screen: Screen, summary: Summary) -> None:
    """List every check, problem, assumption and unrecognised file."""
    _write_failures(screen, summary)
    for check in summary.checks("clear"):
        seen = f", {period(check.start, check.end)}" if check.start else ""
        screen.note("Clear", check.rule + seen + (f"; {check.reason}" if check.reason else ""))
    for check in summary.checks("not_checked"):
        _write_unchecked(screen, check, f"{check.rule}: {check.reason}")
    for problem in summary.result.problems:
        screen.note("Problem", problem_line(problem), "yellow")
    for message, paths in summary.assumptions:
        screen.note("Assumed", f"{message}, in {listed(paths, 1)}")
    for path in summary.result.unrecognised:
        screen.note("Not recognised", path)


def _write_failures(screen: Screen, summary: Summary) -> None:
    screen.gap()
    for check in summary.checks("error"):
        screen.note("Rule failed", f"{check.rule}: {check.reason}", "red")


def _write_unchecked(screen: Screen, check: Check, words: str) -> None:
    screen.note("Not checked", words)
    if check.collect:
        screen.put("  Collect: ", screen.styled(check.collect, "green"))


def _in_one_sentence(assumptions: Sequence[Assumption]) -> str:
    paths = sorted({each.path for each in assumptions})
    where = paths[0].rpartition("/")[2] if len(paths) == 1 else counted(len(paths), "file")
    # A message reads `no zone in the log; UTC assumed`, and its second half is enough.
    assumed = Counter(each.message.rpartition("; ")[2] for each in assumptions)
    shown = [message for message, _ in assumed.most_common(_BRIEF_ASSUMPTIONS)]
    more = "; more with --all" if len(assumed) > len(shown) else ""
    return f"in {where}, {'; '.join(shown)}{more}."
