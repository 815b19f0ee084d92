"""`whystuck explain`."""

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, new_screen


@click.command()
@click.argument("rule", metavar="ID", shell_complete=options.complete_rule_id)
@options.rule_packs
def explain(rule: str, rule_packs: tuple[str, ...]) -> None:
    """Say what a rule finds and how, and what fixes it."""
    from analyzer.render.text.reference import render_rule_page

    emit(render_rule_page(analyzer.explain(rule, rule_packs=rule_packs), new_screen()))
