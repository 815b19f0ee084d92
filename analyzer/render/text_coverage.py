"""Write the end of the text screen: what was not checked, and what was wrong with the input."""

from collections import Counter
from collections.abc import Sequence

from analyzer.engine.result import Check, Result
from analyzer.render.headlines import missing_check
from analyzer.render.phrases import assumptions_by_message, period, place, possible_cause
from analyzer.render.terminal import Screen
from analyzer.wording import counted, listed

_BRIEF_PROBLEMS, _BRIEF_ASSUMPTIONS = 3, 2


def write_brief_coverage(screen: Screen, result: Result) -> None:
    """Name only the missing data that matters for this input's findings."""
    _failures(screen, result.checks)
    unchecked = [each for each in result.checks if each.status == "not_checked"]
    if relevant := missing_check(result):
        screen.note("Not checked", possible_cause(relevant))
        _collect(screen, relevant)
    clear = [each for each in result.checks if each.status == "clear"]
    partial = sum(each.partial for each in clear)
    caveat = f" ({partial} on incomplete input)" if partial else ""
    screen.note("Checks", f"{len(clear)} clear{caveat}, {len(unchecked)} lacked data (--all).")
    _problems(screen, result, _BRIEF_PROBLEMS)
    _brief_assumptions(screen, result)


def write_whole_coverage(screen: Screen, result: Result) -> None:
    _failures(screen, result.checks)
    for each in result.checks:
        if each.status == "clear":
            seen = f", {period(each.start, each.end)}" if each.start else ""
            screen.note("Clear", each.rule + seen + (f"; {each.reason}" if each.reason else ""))
    for each in result.checks:
        if each.status == "not_checked":
            screen.note("Not checked", f"{each.rule}: {each.reason}")
            _collect(screen, each)
    _problems(screen, result, len(result.problems))
    for message, paths in assumptions_by_message(result):
        screen.note("Assumed", f"{message}, in {listed(paths, 1)}")
    for path in result.unrecognised:
        screen.note("Not recognised", path)


def _failures(screen: Screen, checks: Sequence[Check]) -> None:
    for each in checks:
        if each.status == "error":
            screen.note("Rule failed", f"{each.rule}: {each.reason}", "red")


def _collect(screen: Screen, check: Check) -> None:
    if check.collect:
        screen.put("  Collect: ", screen.styled(check.collect, "green"))


def _problems(screen: Screen, result: Result, most: int) -> None:
    for problem in result.problems[:most]:
        screen.note("Problem", f"{place(problem)}: {problem.message}", "yellow")
    if more := result.problems[most:]:
        screen.note("Problem", f"and {len(more)} more (--all)", "yellow")


def _brief_assumptions(screen: Screen, result: Result) -> None:
    if not result.assumptions:
        return
    paths = sorted({each.path for each in result.assumptions})
    where = paths[0].rpartition("/")[2] if len(paths) == 1 else counted(len(paths), "file")
    # What was taken comes after the semicolon, and implies what was lacking.
    taken = Counter(each.message.rpartition("; ")[2] for each in result.assumptions)
    shown = [message for message, _ in taken.most_common(_BRIEF_ASSUMPTIONS)]
    more = "; more with --all" if len(taken) > len(shown) else ""
    screen.note("Note", f"in {where}, {'; '.join(shown)}{more}.")
