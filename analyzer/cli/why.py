"""`whystuck why`."""

from typing import Any

import click

from analyzer.cli import options
from analyzer.cli.output import emit, new_screen


@click.command()
@click.argument("reference", metavar="KIND/NAME")
@options.path_arguments
@click.option("-n", "--namespace", metavar="NAME", help="Needed if several have such an object.")
@click.option("--all", "everything", is_flag=True, help="Add routine events, and all the advice.")
@click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", help="Format of stdout."
)
@options.redact_option
@options.config_option
@options.clock_options
@options.rule_options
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
    from analyzer.render.why import why_text

    split_reference(reference)  # A mistake is reported before the input is read.
    case = options.load_case(paths, **load_options)
    try:
        answer = case.why(reference, namespace=namespace, redact=redact)
        text = why_text(answer, new_screen(), everything=everything)
        emit(dumps(answer.to_dict()) if format == "json" else text)
    finally:  # Damage in the input may be why the object was not found.
        options.warn_of_problems(case)
    options.exit_if_a_rule_failed(case)
