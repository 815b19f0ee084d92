"""`list_rules` and `explain`: the manual of the rules."""

from collections.abc import Iterable

import polars as pl

from analyzer.engine.registry import Registry, RulePack
from analyzer.render.manual import rule_page


def list_rules(*, rule_packs: Iterable[RulePack] = ()) -> pl.DataFrame:
    """Return the `id`, `area` and `summary` of every rule."""
    rows = [(each.rule.id, each.area, each.sheet.summary) for each in Registry(rule_packs)]
    return pl.DataFrame(rows, ["id", "area", "summary"], orient="row").sort("area", "id")


def explain(rule: str, *, rule_packs: Iterable[RulePack] = ()) -> str:
    """Return a rule's manual page, in Markdown."""
    return rule_page(Registry(rule_packs)[rule])
