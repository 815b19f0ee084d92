"""Load a case for a command, and report on stderr what the command's own output leaves out."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import analyzer
from analyzer.cli.output import progress_bar, warn
from analyzer.cli.tuning import tune_threads
from analyzer.errors import EXIT_TROUBLE
from analyzer.wording import listed

if TYPE_CHECKING:
    from analyzer.api.case import Case

_MOST_PROBLEMS = 5


def load_case(paths: Sequence[str], **options: Any) -> "Case":
    if "polars" not in sys.modules:  # Otherwise its threads exist already.
        tune_threads(paths)
    with progress_bar() as progress:
        return analyzer.load(*paths, progress=progress, **options)


def warn_of_problems(case: "Case", *, redact: bool = False) -> None:
    from analyzer.engine.result import Problem
    from analyzer.render.phrases import problem_line

    problems = case.problems
    if redact and problems:
        problems = [Problem(**each) for each in case.to_dict(redact=True)["problems"]]
    for problem in problems[:_MOST_PROBLEMS]:
        warn(problem_line(problem))
    if more := problems[_MOST_PROBLEMS:]:
        warn(f"and {len(more)} more problems; `whystuck analyze --all` lists them")


def warn_of_assumptions(case: "Case", *, redact: bool = False) -> None:
    from analyzer.engine.result import Assumption
    from analyzer.render.phrases import assumptions_by_message

    assumptions = case.assumptions
    if redact and assumptions:
        assumptions = [Assumption(**each) for each in case.to_dict(redact=True)["assumptions"]]
    for message, paths in assumptions_by_message(assumptions):
        warn(f"{listed(paths, 1)}: {message}")


def exit_if_a_rule_failed(case: "Case") -> None:
    from analyzer.engine.result import crashes

    if failed := crashes(case.checks):
        for sentence in failed:
            warn(sentence)
        sys.exit(EXIT_TROUBLE)
