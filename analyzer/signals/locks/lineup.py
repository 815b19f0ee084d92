"""Finds the few goroutines worth examining for each lock, in one pass over a dump of any size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.clues import Clues

# Two goroutines with one stack already show that it is a crowd; a few more make a short list.
_PER_STACK = 4
_PER_CLUE = 160
# Longer line-ups than usual draw on a budget, and the locks past its end are not examined.
_USUAL_LINEUP = 20
_BUDGET = 4000


def lineups(dump: Dump, clues: Sequence[Clues]) -> Iterator[tuple[Clues, list[Goroutine]]]:
    rows = dump.rows.select("stack", "arguments").with_row_index("row")
    by_pointer = _by_pointer(rows, {pointer for each in clues for pointer in each.pointers})
    by_name, objectless = _by_name(dump, rows, {name for each in clues for name in _names(each)})
    chosen: list[set[int]] = []
    budget = _BUDGET
    for each in clues:
        found = {row for pointer in each.pointers for row in by_pointer[pointer]}
        for name in _names(each):
            # A method that shows another object is of no interest to a lock inside this one.
            found.update((objectless if each.embedded and name in each.types else by_name)[name])
        if (budget := budget - max(0, len(found) - _USUAL_LINEUP)) < 0:
            break
        chosen.append(found)
    goroutines = _load(dump, sorted(set().union(*chosen)))
    for each, found in zip(clues, chosen, strict=False):
        yield each, [goroutines[row] for row in sorted(found)]


def _by_pointer(rows: pl.DataFrame, pointers: set[int]) -> defaultdict[int, list[int]]:
    """The rows that pass each pointer to any call, those with the rarest stacks first."""
    index: defaultdict[int, list[int]] = defaultdict(list)
    if not pointers:
        return index
    patterns = [f"{pointer:#x}" for pointer in pointers]
    mentions = (
        rows.select("row", "stack", pointer=pl.col("arguments").str.extract_many(patterns))
        .filter(pl.col("pointer").list.len() > 0)
        .explode("pointer")
        .unique(["pointer", "row"], maintain_order=True)
    )
    listed = _rarest_first(mentions, "pointer", "stack").group_by("pointer")
    for pointer, found in listed.agg(pl.col("row").head(_PER_CLUE)).iter_rows():
        index[int(pointer, 16)] = found
    return index


def _by_name(
    dump: Dump, rows: pl.DataFrame, names: set[str]
) -> tuple[defaultdict[str, list[int]], defaultdict[str, list[int]]]:
    """The rows in each function, type or file; and in each type, those that show no receiver."""
    stacks = [
        trace.id
        for trace in dump.stacks
        if any(names.intersection((call.function, call.type, call.file)) for call in trace.visible)
    ]
    few = _rarest_first(rows.select("row", "stack").filter(pl.col("stack").is_in(stacks)), "stack")
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    objectless: defaultdict[str, list[int]] = defaultdict(list)
    for row, goroutine in _load(dump, few["row"].to_list()).items():
        for depth, call in enumerate(goroutine.trace.calls):
            for name in names.intersection((call.function, call.type, call.file)):
                _enlist(by_name[name], row)
            if call.type in names and not goroutine.receiver(depth):
                _enlist(objectless[call.type], row)
    return by_name, objectless


def _rarest_first(rows: pl.DataFrame, *alike: str) -> pl.DataFrame:
    counted = rows.with_columns(peers=pl.len().over(alike))
    return counted.filter(pl.int_range(pl.len()).over(alike) < _PER_STACK).sort("peers", "row")


def _load(dump: Dump, rows: list[int]) -> dict[int, Goroutine]:
    return dict(zip(rows, goroutines_of(dump.rows[rows], dump.traces), strict=True))


def _names(clues: Clues) -> set[str]:
    sites = [queue.site for queue in clues.lock.queues]
    methods = {site.function for site in sites if site.type in clues.types}
    files = {site.file for site in sites if not clues.types}
    return {*clues.types, *files} | (clues.sites.keys() - methods)


def _enlist(listed: list[int], row: int) -> None:
    if len(listed) < _PER_CLUE and row not in listed[-1:]:
        listed.append(row)
