"""`whystuck goroutines`."""

from typing import Any

import click

from analyzer.cli import cases, options
from analyzer.cli.output import emit, new_screen
from analyzer.errors import NothingRecognisedError


@click.command()
@options.paths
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
@options.everything("Show every stack and frame, idle or not.")
@options.formats("text", "json")
@options.clock
def goroutines(
    paths: tuple[str, ...],
    states: tuple[str, ...],
    minutes: int | None,
    text: str | None,
    everything: bool,
    format: str,
    **load_options: Any,
) -> None:
    """Show the locks and stacks in goroutine dumps.

    It says who waits on which lock and who holds it, and groups equal stacks. Several
    dumps of one process also show which groups grow.
    """
    from analyzer.render.json import SCHEMA, dumps
    from analyzer.render.text.goroutines import render_stacks

    case = cases.load_case(paths, rules=["lock-contention"], **load_options)
    cases.warn_of_problems(case)
    view = case.stacks(states=states, min_minutes=minutes, text=text)
    if not view.processes and case.sql("select * from dumps").is_empty():
        raise NothingRecognisedError(
            "no goroutine dump was found. Accepted: /debug/pprof/goroutine in any form, and the "
            "output of SIGQUIT or a panic, bare or inside a log."
        )
    if format == "json":
        emit(dumps({"schema": SCHEMA, "processes": view.processes}))
    else:
        emit(render_stacks(view, new_screen(), everything=everything))
