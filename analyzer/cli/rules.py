"""`whystuck rules`."""

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, new_screen


@click.command()
@options.formats("text", "json")
@options.rule_packs
def rules(format: str, rule_packs: tuple[str, ...]) -> None:
    """List the rules."""
    from analyzer.render.json import SCHEMA, dumps
    from analyzer.render.text.reference import render_rules

    listing = analyzer.list_rules(rule_packs=rule_packs)
    if format == "json":
        emit(dumps({"schema": SCHEMA, "rules": listing.to_dicts()}))
    else:
        emit(render_rules(listing, new_screen()))
