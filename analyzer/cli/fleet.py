"""`whystuck fleet`."""

import logging
import sys
from typing import Any, Literal

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, progress_bar, warn
from analyzer.errors import EXIT_NO_DATA, EXIT_TROUBLE
from analyzer.wording import counted

_LOGGED_STEPS = 20  # Without a terminal there is no bar, so progress is logged every 5%.


@click.command()
@options.paths
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Where the results go. A second run resumes from it.",
)
@options.formats("text", "json")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Local processes; by default one per core, up to 8.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@options.period
@options.analysis
def fleet(
    paths: tuple[str, ...],
    format: Literal["text", "json"],
    **scan_options: Any,
) -> None:
    """Scan many cases, and count each fault.

    Each PATH is a case of its own. The counts are by version and platform. Writes
    DIR/cases.parquet and DIR/findings.parquet.
    """
    # Dask logs a traceback for a lost scheduler, and the scan has its own message for that.
    logging.getLogger("distributed.client").addFilter(lambda record: not record.exc_info)
    with progress_bar("Cases") as bar:
        result = analyzer.scan(*paths, progress=bar or _log_progress, notice=warn, **scan_options)
    emit(result.render(format))
    if result.unfinished:
        warn(f"{counted(len(result.unfinished), 'case')} did not finish; run again to retry")
        sys.exit(EXIT_TROUBLE)
    if not result.to_dict()["counts"]["analysed"]:
        sys.exit(EXIT_NO_DATA)


def _log_progress(done: int, total: int) -> None:
    if done * _LOGGED_STEPS // total > (done - 1) * _LOGGED_STEPS // total:
        warn(f"{done:,} of {counted(total, 'case')} done")
