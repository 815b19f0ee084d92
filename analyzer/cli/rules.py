"""`whystuck rules` and `whystuck explain`."""

import re

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, new_screen
from analyzer.render.terminal import safe

_WRAP = re.compile(r"(?m)(?<=\S)\n(?!\n|- |  `[^`]*`$) *")


@click.command()
@click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", help="Format of stdout."
)
@options.pack_option
def rules(format: str, rule_packs: tuple[str, ...]) -> None:
    """List the rules."""
    from analyzer.render.json import SCHEMA, dumps

    listing = analyzer.list_rules(rule_packs=rule_packs)
    if format == "json":
        emit(dumps({"schema": SCHEMA, "rules": listing.to_dicts()}))
        return
    screen = new_screen()
    width = max(map(len, listing["id"])) + 2
    for (area,), rows in listing.group_by("area", maintain_order=True):
        screen.gap()
        screen.put(screen.styled(str(area).replace("_", " "), bold=True))
        for rule_id, summary in rows.select("id", "summary").rows():
            screen.paragraph(summary, lead=f"  {safe(rule_id):{width}}")
    emit(screen.text())


@click.command()
@click.argument("rule", metavar="ID", shell_complete=options.complete_rule_id)
@options.pack_option
def explain(rule: str, rule_packs: tuple[str, ...]) -> None:
    """Say what a rule finds and how, and what fixes it."""
    screen = new_screen()
    for line in _WRAP.sub(" ", analyzer.explain(rule, rule_packs=rule_packs)).splitlines():
        if line.startswith("  `"):  # A command, which stays whole so that it can be pasted.
            screen.put(screen.styled(line))
        else:
            hang = 2 if line.startswith("- ") else 0
            screen.paragraph(line.lstrip("# "), hang=hang, bold=line.startswith("##"))
    emit(screen.text())
