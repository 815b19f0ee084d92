"""`whystuck timeline`."""

from typing import Any

import click

from analyzer.cli import options
from analyzer.cli.output import emit, new_screen


@click.command()
@options.path_arguments
@click.option(
    "--node",
    "nodes",
    multiple=True,
    metavar="NAME",
    help="Only this host, by any of its names or addresses. Repeatable.",
)
@click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="KIND",
    help="Only this kind of entry, such as event, election or finding. Repeatable.",
)
@click.option("-n", "--namespace", metavar="NAME", help="Only this namespace.")
@click.option(
    "--object",
    "reference",
    metavar="KIND/NAME",
    help="Only this object, what it owns and what it waits for.",
)
@click.option(
    "--all", "everything", is_flag=True, help="Every entry on a line of its own, with its citation."
)
@click.option(
    "--format",
    type=click.Choice(["text", "json", "csv"]),
    default="text",
    help="Format of stdout. JSON and CSV have every entry.",
)
@options.period_options
@options.clock_options
@options.rule_options
def timeline(
    paths: tuple[str, ...],
    nodes: tuple[str, ...],
    sources: tuple[str, ...],
    namespace: str | None,
    reference: str | None,
    everything: bool,
    format: str,
    **load_options: Any,
) -> None:
    """Show all sources on one time axis."""
    from analyzer.render.frames import as_csv
    from analyzer.render.json import SCHEMA, dumps
    from analyzer.render.timeline import render_timeline

    case = options.load_case(paths, **load_options)
    entries = case.timeline(
        since=load_options["since"],
        until=load_options["until"],
        nodes=nodes,
        sources=sources,
        namespace=namespace,
        object=reference,
    )
    if format == "json":
        emit(dumps({"schema": SCHEMA, "entries": entries.to_dicts()}))
    elif format == "csv":
        emit("".join(as_csv([entries], entries.columns)))
    else:
        is_asked_for = bool(reference or {"event", "condition"} & {*sources})
        emit(
            render_timeline(
                entries, new_screen(), routine=everything or is_asked_for, cited=everything
            )
        )
    options.warn_of_problems(case)
    options.warn_of_assumptions(case)
    options.exit_if_a_rule_failed(case)
