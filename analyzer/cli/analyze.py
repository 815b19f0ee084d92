"""`whystuck analyze`."""

from typing import Any

import click

from analyzer.cli import options
from analyzer.cli.output import EXIT_TROUBLE, complain, emit, screen_width, wants_colour
from analyzer.render.formats import FORMATS, Format, format_of


@click.command()
@options.path_arguments
@click.option("--format", type=click.Choice(FORMATS), default="text", help="Format of stdout.")
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Also write FILE: .json, .md, .xml (JUnit) or .html. Repeatable.",
)
@click.option(
    "--all", "everything", is_flag=True, help="Show every finding, check and file in full."
)
@click.option("--redact", is_flag=True, help="Replace hosts, addresses and ids with aliases.")
@options.period_options
@options.clock_options
@options.rule_options
@click.pass_context
def analyze(
    context: click.Context,
    /,
    paths: tuple[str, ...],
    format: Format,
    reports: tuple[str, ...],
    everything: bool,
    redact: bool,
    **load_options: Any,
) -> None:
    """Diagnose a case.

    Each PATH is a file, a folder, an archive, or - for stdin. Together they are one case.
    """
    for report in reports:
        format_of(report)
    case = options.load_case(paths, **load_options)
    emit(
        case._render(
            format,
            redact=redact,
            everything=everything,
            width=screen_width(),
            colour=wants_colour(),
        )
    )
    for report in reports:
        case.report(report, redact=redact)
    if failed := [check for check in case.checks if check.status == "error"]:
        for check in failed:
            complain(f"rule {check.rule} failed: {check.reason}")
        context.exit(EXIT_TROUBLE)
