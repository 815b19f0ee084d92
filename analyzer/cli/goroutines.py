"""The `whystuck goroutines` command."""

from typing import Any

import click

from analyzer.cli import options
from analyzer.cli.output import emit, screen_width, wants_colour
from analyzer.errors import NothingRecognisedError


@click.command()
@options.path_arguments
@click.option(
    "--state",
    "states",
    multiple=True,
    metavar="TEXT",
    help="Only stacks whose state or activity holds TEXT, such as `chan send`. Repeatable.",
)
@click.option(
    "--minutes",
    type=click.IntRange(min=0),
    metavar="N",
    help="Only goroutines that have waited N minutes or more.",
)
@click.option(
    "--grep", "text", metavar="TEXT", help="Only stacks with TEXT in a function, file or argument."
)
@click.option("--all", "everything", is_flag=True, help="Show every stack and frame, idle or not.")
@click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", help="Format of stdout."
)
@options.clock_options
def goroutines(
    paths: tuple[str, ...],
    states: tuple[str, ...],
    minutes: int | None,
    text: str | None,
    everything: bool,
    format: str,
    **load_options: Any,
) -> None:
    """Show who waits on which lock, who holds it, and the grouped stacks.

    Several dumps of one process also show which groups grow.
    """
    from analyzer.render.goroutines import stacks_as_json, stacks_as_text

    case = options.load_case(paths, rules=["lock-contention"], **load_options)
    options.warn_of_problems(case)
    view = case.stacks(states=states, min_minutes=minutes, text=text)
    if not view.processes and case.sql("select * from dumps").is_empty():
        raise NothingRecognisedError(
            "no goroutine dump was found. Accepted: /debug/pprof/goroutine in any form, and the "
            "output of SIGQUIT or a panic, bare or inside a log."
        )
    if format == "json":
        emit(stacks_as_json(view))
    else:
        width, colour = screen_width(), wants_colour()
        emit(stacks_as_text(view, everything=everything, width=width, colour=colour))
