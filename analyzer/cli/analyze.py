"""`whystuck analyze`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from analyzer.cli import cases, options
from analyzer.cli.output import emit, screen_width, wants_colour, warn
from analyzer.errors import EXIT_TROUBLE, NothingRecognisedError, UsageError
from analyzer.outputs import check_output
from analyzer.render.formats import FORMATS, Format, format_of

if TYPE_CHECKING:
    from analyzer.api.case import Case

_SEVERITIES = "info", "low", "medium", "high", "critical"  # Importing these would load Polars.


@click.command()
@options.paths
@options.formats(*FORMATS)
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FILE",
    type=options.FILE,
    help="Also write FILE: .json, .md, .xml (JUnit) or .html. Repeatable.",
)
@options.everything("Show every finding, check and file in full.")
@options.redact
@options.period
@options.analysis
@click.option(
    "--fail-on",
    type=click.Choice(_SEVERITIES, case_sensitive=False),
    help="Exit 1 on a finding this severe that is at least probable.",
)
@options.rule_ids("--require", help="Exit 3 if these checks lack data, or have only part of it.")
@click.option(
    "--baseline", metavar="FILE", type=options.FILE, help="Do not fail on the findings in FILE."
)
@click.option(
    "--write-baseline",
    metavar="FILE",
    type=options.FILE,
    help="Accept the findings into this baseline.",
)
def analyze(
    paths: tuple[str, ...],
    format: Format,
    reports: tuple[str, ...],
    everything: bool,
    redact: bool,
    write_baseline: str | None,
    **load_options: Any,
) -> None:
    """Say what was stuck, why, and what fixes it.

    Each PATH is a file, a folder, an archive, or - for stdin. Together they are one case.

    Exits with 2 on wrong usage or a crashed rule, 1 on a finding that reaches --fail-on, 3 if
    there is too little data to judge, and otherwise 0.
    """
    # The case checks these too, but only after the analysis, which may take minutes.
    in_use = [*paths, write_baseline, load_options["baseline"], load_options["config"]]
    for report in reports:
        format_of(report)
        check_output(report, filter(None, in_use), replaces="report")
    if write_baseline:
        check_output(write_baseline, paths, replaces="baseline")
    case, load_error = _load(paths, load_options)
    writes = [(case.report, report) for report in reports]
    if write_baseline is not None and not load_error:
        writes.append((case.write_baseline, write_baseline))
    failures = []
    for write, path in writes:
        try:
            write(path, redact=redact)
        except UsageError as error:  # The other files are still written.
            failures.append(str(error))
    if not (load_error and format == "text"):
        width, colour = screen_width(), wants_colour()
        emit(case.render(format, redact=redact, all=everything, width=width, colour=colour))
    reasons = case.verdict.reasons
    if redact and reasons:  # They quote titles.
        reasons = case.to_dict(redact=True)["verdict"]["reasons"]
    for message in (*failures, *([load_error] if load_error else reasons)):
        warn(message)
    sys.exit(EXIT_TROUBLE if failures else case.verdict.exit_code)


def _load(paths: tuple[str, ...], load_options: dict[str, Any]) -> tuple["Case", str | None]:
    """Return the case and, if nothing was recognised, the error. CI needs reports even then."""
    try:
        return cases.load_case(paths, **load_options), None
    except NothingRecognisedError as error:
        return error.case, str(error)
