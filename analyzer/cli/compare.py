"""`whystuck compare`."""

import sys
from typing import Any

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, new_screen, progress_bar, warn
from analyzer.errors import EXIT_TROUBLE


@click.command()
@click.argument("before", type=click.Path(readable=False))
@click.argument("after", type=click.Path(readable=False))
@options.formats("text", "json")
@options.analysis
def compare(before: str, after: str, format: str, **load_options: Any) -> None:
    """Say what went away, what is new and what remains.

    BEFORE and AFTER are each a file, a folder, an archive, or a result saved as JSON. A finding
    that AFTER could not have shown is listed as not checked.
    """
    from analyzer.render.json import dumps
    from analyzer.render.text.comparison import render_comparison

    with progress_bar() as progress:
        comparison = analyzer.compare(before, after, progress=progress, **load_options)
    emit(dumps(comparison) if format == "json" else render_comparison(comparison, new_screen()))
    if failed := comparison["failed_rules"]:
        warn(f"these rules failed: {', '.join(failed)}")
        sys.exit(EXIT_TROUBLE)
