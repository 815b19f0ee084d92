"""`whystuck errors`."""

from typing import Any

import click

from analyzer.cli import cases, options
from analyzer.cli.output import emit, screen_width, wants_colour
from analyzer.render.formats import ErrorFormat


@click.command()
@options.paths
@options.everything("Show every error, and quote more of it.")
@options.formats("text", "json", "csv", note="JSON and CSV have every error.")
@options.redact
@options.period
@options.analysis
def errors(
    paths: tuple[str, ...], everything: bool, format: ErrorFormat, redact: bool, **load_options: Any
) -> None:
    """List the errors and Warning events by cause.

    Those that no rule explains come first.
    """
    case = cases.load_case(paths, **load_options)
    width, colour = screen_width(), wants_colour()
    emit(case.render_errors(format, redact=redact, all=everything, width=width, colour=colour))
    cases.warn_of_problems(case, redact=redact)
    cases.warn_of_assumptions(case, redact=redact)
    cases.exit_if_a_rule_failed(case)
