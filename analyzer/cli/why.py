"""`whystuck why`."""

from typing import Any

import click

from analyzer.cli import cases, options
from analyzer.cli.output import emit, new_screen


@click.command()
@click.argument("reference", metavar="KIND/NAME")
@options.paths
@click.option("-n", "--namespace", metavar="NAME", help="Needed if the name is in several.")
@options.everything("Add routine events, and all the advice.")
@options.formats("text", "json")
@options.redact
@options.analysis
def why(
    reference: str,
    paths: tuple[str, ...],
    namespace: str | None,
    everything: bool,
    format: str,
    redact: bool,
    **load_options: Any,
) -> None:
    """Follow one object to what holds it up.

    KIND is as for kubectl: deploy/web, pvc/data, ns/shop, buckets.example.com/assets.
    """
    from analyzer.engine.object_names import split_reference
    from analyzer.render.json import dumps
    from analyzer.render.text.why import render_why

    split_reference(reference)  # A mistake is reported before the input is read.
    case = cases.load_case(paths, **load_options)
    try:
        answer = case.why(reference, namespace=namespace, redact=redact)
        if format == "json":
            emit(dumps(answer.to_dict()))
        else:
            emit(render_why(answer, new_screen(), everything=everything))
    finally:  # Damage in the input may be why the object was not found.
        cases.warn_of_problems(case, redact=redact)
    cases.exit_if_a_rule_failed(case)
