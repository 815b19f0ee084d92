"""`whystuck errors`."""

from typing import Any

import click

from analyzer.cli import options
from analyzer.cli.output import emit, new_screen


@click.command()
@options.path_arguments
@click.option("--all", "everything", is_flag=True, help="Show every error, and quote more of it.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "csv"]),
    default="text",
    help="Format of stdout. JSON and CSV have every error.",
)
@options.redact_option
@options.period_options
@options.clock_options
@options.rule_options
@options.config_option
def errors(
    paths: tuple[str, ...], everything: bool, format: str, redact: bool, **load_options: Any
) -> None:
    """List the errors and Warning events by cause, whether or not a rule explains them."""
    from analyzer.render.error_digest import render_errors
    from analyzer.render.frames import as_csv
    from analyzer.render.json import SCHEMA, dumps
    from analyzer.schema.error_digest import ERRORS

    case = options.load_case(paths, **load_options)
    result = case._with_all_errors(redact=redact)
    if format == "json":
        emit(dumps({"schema": SCHEMA, "errors": result.errors}))
    elif format == "csv":
        rows = ERRORS.frame(map(vars, result.errors))
        emit("".join(as_csv([rows], rows.columns)))
    else:
        emit(render_errors(result, new_screen(), everything=everything))
    options.warn_of_problems(result)
    options.warn_of_assumptions(result)
    options.exit_if_a_rule_failed(case)
