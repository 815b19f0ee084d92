"""Find the few goroutines worth examining for each lock, in one pass over a dump of any size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.lock_context import LockContext

# Two goroutines at one line already rule that line out. A few more are kept to list as candidates.
_PER_STACK = 4
_PER_POINTER_OR_NAME = 160
# Goroutines beyond this many per lock use up a budget. When it runs out, the search stops.
_FREE_PER_LOCK = 20
_BUDGET = 4000


def find_candidates(
    dump: Dump, context: Sequence[LockContext]
) -> Iterator[tuple[LockContext, list[Goroutine]]]:
    """Yield each lock's context with the goroutines that share a pointer or a name with it."""
    rows = dump.rows.select("stack", "arguments").with_row_index("row")
    by_pointer = _by_pointer(rows, {pointer for each in context for pointer in each.pointers})
    by_name, without_receiver = _by_name(
        dump, rows, {name for each in context for name in _names(each)}
    )
    chosen: list[set[int]] = []
    budget = _BUDGET
    for each in context:
        found = {row for pointer in each.pointers for row in by_pointer[pointer]}
        for name in _names(each):
            # If the lock is a field, methods of other objects cannot hold it.
            found.update(
                (without_receiver if each.is_field and name in each.types else by_name)[name]
            )
        if (budget := budget - max(0, len(found) - _FREE_PER_LOCK)) < 0:
            break
        chosen.append(found)
    goroutines = _load(dump, sorted(set().union(*chosen)))
    for each, found in zip(context, chosen, strict=False):
        yield each, [goroutines[row] for row in sorted(found)]


def _by_pointer(rows: pl.DataFrame, pointers: set[int]) -> defaultdict[int, list[int]]:
    """Return the rows that pass each pointer to any call, the rarest stacks first."""
    index: defaultdict[int, list[int]] = defaultdict(list)
    if not pointers:
        return index
    patterns = [f"{pointer:#x}" for pointer in pointers]
    mentions = (
        rows.select("row", "stack", pointer=pl.col("arguments").str.extract_many(patterns))
        .explode("pointer")
        .drop_nulls("pointer")
        .unique(["pointer", "row"], maintain_order=True)
    )
    for pointer, row in _rarest_first(mentions, "pointer", "stack")["pointer", "row"].iter_rows():
        _append_once(index[int(pointer, 16)], row)
    return index


def _by_name(
    dump: Dump, rows: pl.DataFrame, names: set[str]
) -> tuple[defaultdict[str, list[int]], defaultdict[str, list[int]]]:
    """Return the rows in each function, type or file, and those in each type with no receiver."""
    stacks = [
        trace.id
        for trace in dump.stacks
        if any(
            names.intersection((call.function, call.type, call.file))
            for call in trace.visible_calls
        )
    ]
    few = _rarest_first(rows.select("row", "stack").filter(pl.col("stack").is_in(stacks)), "stack")
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    without_receiver: defaultdict[str, list[int]] = defaultdict(list)
    for row, goroutine in _load(dump, few["row"].to_list()).items():
        for depth, call in enumerate(goroutine.trace.calls):
            for name in names.intersection((call.function, call.type, call.file)):
                _append_once(by_name[name], row)
            if call.type in names and not goroutine.receiver(depth):
                _append_once(without_receiver[call.type], row)
    return by_name, without_receiver


def _rarest_first(rows: pl.DataFrame, *alike: str) -> pl.DataFrame:
    groups = rows.group_by(alike).agg(pl.col("row").head(_PER_STACK), peers=pl.len())
    return groups.explode("row").sort("peers", "row")


def _load(dump: Dump, rows: list[int]) -> dict[int, Goroutine]:
    return dict(zip(rows, goroutines_of(dump.rows[rows], dump.traces), strict=True))


def _names(context: LockContext) -> set[str]:
    sites = [group.site for group in context.lock.groups]
    methods = {site.function for site in sites if site.type in context.types}
    files = {site.file for site in sites if not context.types}
    return {*context.types, *files} | (context.sites.keys() - methods)


def _append_once(listed: list[int], row: int) -> None:
    if len(listed) < _PER_POINTER_OR_NAME and row not in listed[-1:]:
        listed.append(row)
