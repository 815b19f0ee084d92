"""`whystuck rules` and `whystuck explain`."""

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, new_screen
from analyzer.render.terminal import safe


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
    for line in analyzer.explain(rule, rule_packs=rule_packs).splitlines():
        is_heading = line.startswith("##")
        screen.put(screen.styled(line.lstrip("# ") if is_heading else line, bold=is_heading))
    emit(screen.text())
