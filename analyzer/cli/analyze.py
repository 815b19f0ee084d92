"""`whystuck analyze`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import click

from analyzer.cli import options
from analyzer.cli.output import emit, screen_width, wants_colour, warn
from analyzer.errors import EXIT_TROUBLE, NothingRecognisedError, UsageError
from analyzer.outputs import check_output
from analyzer.render.formats import FORMATS, Format, format_of

if TYPE_CHECKING:
    from analyzer.case import Case

_SEVERITIES = "info", "low", "medium", "high", "critical"  # Importing these would load Polars.
_FILE = click.Path(dir_okay=False)


@click.command()
@options.path_arguments
@click.option("--format", type=click.Choice(FORMATS), default="text", help="Format of stdout.")
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FILE",
    type=_FILE,
    help="Also write FILE: .json, .md, .xml (JUnit) or .html. Repeatable.",
)
@click.option(
    "--all", "everything", is_flag=True, help="Show every finding, check and file in full."
)
@options.redact_option
@options.period_options
@options.clock_options
@options.rule_options
@options.config_option
@click.option(
    "--fail-on",
    type=click.Choice(_SEVERITIES, case_sensitive=False),
    help="Exit 1 on a finding this severe that is at least probable.",
)
@options.rule_option("--require", help="Exit 3 if these checks lack data or it is damaged.")
@click.option("--baseline", metavar="FILE", type=_FILE, help="Do not fail on the findings in FILE.")
@click.option(
    "--write-baseline", metavar="FILE", type=_FILE, help="Accept the findings into this baseline."
)
@click.pass_context
def analyze(
    context: click.Context,
    /,
    paths: tuple[str, ...],
    format: Format,
    reports: tuple[str, ...],
    everything: bool,
    redact: bool,
    write_baseline: str | None,
    **load_options: Any,
) -> None:
    """Diagnose a case.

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
    writes = [partial(case.report, report, redact=redact) for report in reports]
    if write_baseline is not None and not load_error:
        writes.append(partial(case.write_baseline, write_baseline, redact=redact))
    failures = list(filter(None, map(_write_error, writes)))
    if not (load_error and format == "text"):
        width, colour = screen_width(), wants_colour()
        emit(case._render(format, redact=redact, everything=everything, width=width, colour=colour))
    for message in (*failures, *([load_error] if load_error else _reasons(case, redact))):
        warn(message)
    context.exit(EXIT_TROUBLE if failures else case.verdict.exit_code)


def _load(paths: tuple[str, ...], load_options: dict[str, Any]) -> tuple["Case", str | None]:
    """Return the case and, if nothing was recognised, the error. CI needs reports even then."""
    try:
        return options.load_case(paths, **load_options), None
    except NothingRecognisedError as error:
        return cast("Case", error._case), str(error)


def _write_error(write: Callable[[], None]) -> str | None:
    """Write a file and return the error, if any, so that the other files are still written."""
    try:
        write()
    except UsageError as error:
        return str(error)
    return None


def _reasons(case: "Case", redact: bool) -> tuple[str, ...]:
    """Return why the gate failed. The reasons quote titles, so they are redacted too."""
    if not redact or case.verdict.passed:
        return case.verdict.reasons
    return tuple(case.to_dict(redact=True)["verdict"]["reasons"])
