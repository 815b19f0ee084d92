"""`whystuck timeline`."""

from typing import Any

import click

from analyzer.cli import cases, options
from analyzer.cli.output import emit, new_screen


@click.command()
@options.paths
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
@options.everything("Every entry on a line of its own, with its citation.")
@options.formats("text", "json", "csv", note="JSON and CSV have every entry.")
@options.period
@options.analysis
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
    from analyzer.render.text.timeline import render_timeline

    case = cases.load_case(paths, **load_options)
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
        routine = bool(everything or reference or {"event", "condition"} & {*sources})
        emit(render_timeline(entries, new_screen(), routine=routine, cited=everything))
    cases.warn_of_problems(case)
    cases.warn_of_assumptions(case)
    cases.exit_if_a_rule_failed(case)
