"""`whystuck fleet`."""

import logging
from typing import Any, Literal

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import complain, emit, progress_bar
from analyzer.errors import EXIT_NO_DATA, EXIT_TROUBLE
from analyzer.wording import counted

_LOGGED_STEPS = 20  # A CI log has no bar, so it gets a line at each twentieth.


@click.command()
@options.path_arguments
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Where the results go. A second run resumes from it.",
)
@click.option("--format", type=click.Choice(("text", "json")), default="text", help="Of stdout.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Local processes; by default one per core, up to 8.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@options.period_options
@options.clock_options
@options.rule_options
@options.config_option
@click.pass_context
def fleet(
    context: click.Context,
    /,
    paths: tuple[str, ...],
    format: Literal["text", "json"],
    **scan_options: Any,
) -> None:
    """Scan many cases: how often, since when, on which versions and platforms?

    Each PATH is a case of its own. Writes DIR/cases.parquet and DIR/findings.parquet.
    """
    # Dask logs a traceback for a lost scheduler, which the scan reports in a sentence.
    logging.getLogger("distributed.client").addFilter(lambda record: not record.exc_info)
    with progress_bar("Cases") as bar:
        result = analyzer.scan(*paths, progress=bar or _log, notice=complain, **scan_options)
    emit(result.render(format))
    if result.unfinished:
        complain(f"{counted(len(result.unfinished), 'case')} did not finish; run again to retry")
        context.exit(EXIT_TROUBLE)
    if not result.to_dict()["counts"]["analysed"]:
        context.exit(EXIT_NO_DATA)


def _log(done: int, total: int) -> None:
    if done * _LOGGED_STEPS // total > (done - 1) * _LOGGED_STEPS // total:
        complain(f"{done:,} of {counted(total, 'case')} done")
