"""What the three kinds of throttling share: how a spell of it is ranked, cited and drawn."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Evidence, Lanes, Limits, Span, Tables, cite, cite_first
from analyzer.schema.table import Row
from analyzer.signals.episodes import program
from analyzer.signals.rollouts import rollouts

_LANES = 20


def worst(spells: pl.DataFrame, *, harmful: pl.Expr) -> Iterator[Row]:
    """The harmful spells, longest first, or else the longest of the others."""
    ranked = spells.with_columns(harmful=harmful.fill_null(False)).sort(
        "harmful", "seconds", "count", descending=True, maintain_order=True
    )
    return ranked.head(int(ranked["harmful"].sum()) or 1).iter_rows(named=True)


def planned_change(spell: Row, tables: Tables, limits: Limits) -> str | None:
    """The install or rollout that excuses a spell: it makes every controller busy at once."""
    if spell["ongoing"] or spell["seconds"] > limits["planned_seconds"]:
        return None
    return rollouts(tables).explains(spell["time"], spell["last_time"])


def records_of(spell: Row, hits: pl.DataFrame) -> pl.DataFrame:
    own = pl.col("stream").is_in(spell["streams"])
    if spell["time"] is None:
        return hits.filter(own)
    return hits.filter(own, pl.col("time").is_between(spell["time"], spell["last_time"]))


def cite_spell(spell: Row, records: pl.DataFrame, first: str, longest: str) -> list[Evidence]:
    """Its first record, the one with the longest wait, and its last."""
    evidence = [cite(spell, "First", first)]
    waits = records.drop_nulls("most").sort("most", descending=True, maintain_order=True)
    evidence += cite_first(waits, "Longest", longest)
    evidence.append(cite(spell["final"], "Last", "the last of them"))
    return list({(each.path, each.line): each for each in reversed(evidence)}.values())[::-1]


def picture(records: pl.DataFrame) -> Lanes | None:
    lanes = (
        records.drop_nulls("time")
        .group_by("component", "container", maintain_order=True)
        .agg(pl.col("time").min(), pl.col("last_time").max())
        .head(_LANES)
    )
    bars = [
        Span(program(lane), lane["time"], lane["last_time"], "throttled", "fault")
        for lane in lanes.iter_rows(named=True)
    ]
    return Lanes(tuple(bars)) if bars else None
