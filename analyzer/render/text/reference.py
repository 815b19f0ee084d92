"""Write the screens that need no case: the rules, a rule's page, and the tables."""

import re
from collections.abc import Iterable

import polars as pl

from analyzer.render.quoting import safe
from analyzer.render.text.screen import Screen
from analyzer.schema.table import Table

_COMMAND = r"  (?:On OpenShift: )?`[^`]*`$"
# A line break in Markdown that begins no paragraph, list item or command.
_SOFT_BREAK = re.compile(rf"(?m)(?<=\S)\n(?!\n|- |{_COMMAND}) *")


def render_rules(rules: pl.DataFrame, screen: Screen) -> str:
    """Return each rule's id and summary, by area."""
    width = max(map(len, rules["id"])) + 2
    for (area,), rows in rules.group_by("area", maintain_order=True):
        screen.heading(str(area).replace("_", " "))
        for rule_id, summary in rows.select("id", "summary").rows():
            screen.paragraph(summary, lead=f"  {safe(rule_id):{width}}")
    return screen.finish()


def render_rule_page(markdown: str, screen: Screen) -> str:
    """Return a rule's manual page, wrapped to the screen."""
    for line in _SOFT_BREAK.sub(" ", markdown.rstrip()).splitlines():
        if re.match(_COMMAND, line):  # Never wrapped, so that it can be pasted.
            screen.put(screen.styled(line))
        else:
            indent = "  " if line.startswith("- ") else ""
            screen.paragraph(line.lstrip("# "), indent=indent, bold=line.startswith("##"))
    return screen.finish()


def render_tables(tables: Iterable[Table], screen: Screen) -> str:
    """Return each table with the type and meaning of its columns."""
    for table in tables:
        screen.gap()
        screen.paragraph(table.summary, lead=screen.styled(f"{table.name}  ", bold=True))
        for name, kind, meaning in table.described():
            screen.paragraph(meaning, lead=f"  {name:19} {kind:14}")
    return screen.finish()
