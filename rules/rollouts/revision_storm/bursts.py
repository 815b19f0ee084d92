"""Find the bursts of installs of one operand, per node."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from analyzer.rulekit import CONFIDENCES, NODES, Confidence, Limits, Tables, sole
from analyzer.signals.installs import install_steps
from analyzer.signals.windows import densest_window, longest_duration

_FIXED_INSTALLER_WAIT_SECONDS = 30  # It cannot be configured.
_COMPLETIONS = ("completed", "succeeded", "current")
_STARTS = ("started", "targeted")


@dataclass(frozen=True)
class Burst:
    """Installs on one node that came too fast."""

    rows: pl.DataFrame
    """One step of each revision, on one node, in order."""
    confidence: Confidence

    @property
    def node(self) -> str | None:
        return sole(self.rows["node"])

    @property
    def has_completed(self) -> bool:
        return self.rows["step"][0] in _COMPLETIONS

    @property
    def rank(self) -> tuple[int, int]:
        return CONFIDENCES.index(self.confidence), self.rows.height


def find_bursts(tables: Tables, limits: Limits) -> Iterator[tuple[pl.DataFrame, list[Burst]]]:
    """Yield the steps and the bursts, the worst first, of each operand that has a burst."""
    every_step = install_steps(tables)
    if every_step.is_empty() or not _any_dense(every_step, limits):
        return
    # Only a fixed installer stops for a newer one.
    is_fixed = "superseded" in every_step["step"]
    for steps in every_step.drop_nulls("at").partition_by("operand"):
        has_completions = steps["step"].is_in(["completed", "succeeded"]).any()
        kinds = _COMPLETIONS if is_fixed or has_completions else _COMPLETIONS + _STARTS
        if bursts := sorted(_bursts(steps, kinds, limits), key=lambda x: x.rank, reverse=True):
            yield steps, _without_guessed_nodes(tables, bursts)


def _any_dense(steps: pl.DataFrame, limits: Limits) -> bool:
    """Return whether any series is dense. This is quick, and for nearly every cluster none is."""
    series = ("operand", "axis", "node", "step")
    spans = pl.col("at").diff(math.ceil(limits["revisions"]) - 1).over(series)
    dense = (
        steps.lazy()
        .drop_nulls("at")
        .unique([*series, "revision"], keep="first", maintain_order=True)
        .filter(spans <= limits["window"])
    )
    return not dense.collect(engine="in-memory").is_empty()


def _bursts(steps: pl.DataFrame, kinds: tuple[str, ...], limits: Limits) -> Iterator[Burst]:
    """Yield the densest window of each node and kind of step, if it has enough revisions."""
    series = ("axis", "node", "step")
    # A pod's start says less than its completion, so it counts only where that has no time.
    timed = (pl.col("step") == "completed").any().over("axis", "node", "revision")
    distinct = (
        steps.filter(pl.col("step").is_in(kinds), (pl.col("step") != "succeeded") | ~timed)
        .filter(pl.col("slack") <= limits["window"])
        .unique([*series, "revision"], keep="first", maintain_order=True)
        .filter(pl.len().over(series) >= limits["revisions"])
    )
    for rows in distinct.partition_by(*series):
        dense = densest_window(rows, limits["window"])
        # One operand's revisions only rise, so any other order is several operands at once.
        ordered = dense.sort("at", "revision")["revision"].is_sorted()
        if dense.height >= limits["revisions"] and (dense["operand"][0] or ordered):
            yield Burst(dense, _confidence(dense, limits))


def _without_guessed_nodes(tables: Tables, bursts: list[Burst]) -> list[Burst]:
    """Drop the name of a node that only the names of files give."""
    stated = install_steps(tables).filter(pl.col("source") != "named file")["node"]
    known = pl.concat([stated, tables[NODES]["name"]]).implode()
    node = pl.when(pl.col("node").is_in(known)).then("node")
    return [replace(each, rows=each.rows.with_columns(node=node)) for each in bursts]


def _confidence(rows: pl.DataFrame, limits: Limits) -> Confidence:
    step = rows["step"][0]
    if step in _STARTS:
        return "possible"
    if longest_duration(rows) <= limits["window"]:
        return "confirmed" if step == "completed" and rows["node"][0] else "probable"
    # Rounded ages leave the length open, but these may be too many for a fixed installer anyway.
    too_many = (rows.height - 1) * _FIXED_INSTALLER_WAIT_SECONDS >= longest_duration(rows)
    return "probable" if too_many else "possible"
