"""Find the few goroutines worth examining for each lock, in one pass over a dump of any size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Call
from analyzer.signals.locks.lock_context import LockContext
from analyzer.signals.locks.locks import Lock

# Two goroutines at one line already rule that line out. A few more are kept to list as candidates.
_PER_STACK = 4
_PER_POINTER_OR_NAME = 160
# Goroutines beyond this many per lock use up a budget. When it runs out, the search stops.
_FREE_PER_LOCK = 20
_BUDGET = 4000


def find_candidates(
    dump: Dump, contexts: Sequence[LockContext]
) -> Iterator[tuple[LockContext, list[Goroutine]]]:
    """Yield each lock's context with the goroutines that share a pointer or a name with it."""
    rows = dump.rows["stack", "arguments"].lazy().with_row_index("row")
    by_pointer = _by_pointer(rows, {pointer for each in contexts for pointer in each.pointers})
    all_names = {name for each in contexts for name in _names(each)}
    by_name, without_receiver = _by_name(dump, rows, all_names)
    chosen: dict[Lock, list[int]] = {}
    budget = _BUDGET
    for context in contexts:
        found = {row for pointer in context.pointers for row in by_pointer[pointer]}
        for name in _names(context):
            # If the lock is a field, methods of other objects cannot hold it.
            is_own_type = context.is_field and name in context.types
            found.update((without_receiver if is_own_type else by_name)[name])
        budget -= max(0, len(found) - _FREE_PER_LOCK)
        if budget < 0:
            break
        chosen[context.lock] = sorted(found)
    goroutines = _load(dump, list(set[int]().union(*chosen.values())))
    for context in contexts[: len(chosen)]:
        yield context, [goroutines[row] for row in chosen[context.lock]]


def _by_pointer(rows: pl.LazyFrame, pointers: set[int]) -> defaultdict[int, list[int]]:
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
    dump: Dump, rows: pl.LazyFrame, names: set[str]
) -> tuple[defaultdict[str, list[int]], defaultdict[str, list[int]]]:
    """Return the rows in each function, type or file, and those in each type with no receiver."""

    def names_in(call: Call) -> set[str]:
        return names.intersection((call.function, call.type, call.file))

    stacks = [each.id for each in dump.traces.values() if any(map(names_in, each.visible_calls))]
    few = _rarest_first(rows.filter(pl.col("stack").is_in(stacks)), "stack")
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    without_receiver: defaultdict[str, list[int]] = defaultdict(list)
    for row, goroutine in _load(dump, few["row"].to_list()).items():
        for depth, call in enumerate(goroutine.trace.calls):
            for name in names_in(call):
                _append_once(by_name[name], row)
            if call.type in names and not goroutine.receiver(depth):
                _append_once(without_receiver[call.type], row)
    return by_name, without_receiver


def _rarest_first(rows: pl.LazyFrame, *alike: str) -> pl.DataFrame:
    groups = rows.group_by(alike).agg(pl.col("row").head(_PER_STACK), peers=pl.len())
    return groups.explode("row").sort("peers", "row").collect(engine="in-memory")


def _load(dump: Dump, rows: list[int]) -> dict[int, Goroutine]:
    return dict(zip(rows, dump.goroutines_at(rows), strict=True))


def _names(context: LockContext) -> set[str]:
    """Return the types, functions and files in which the lock's holder may stand."""
    sites = [group.site for group in context.lock.groups]
    methods = {site.function for site in sites if site.type in context.types}
    files = {site.file for site in sites if not context.types}
    return {*context.types, *files} | (context.sites.keys() - methods)


def _append_once(listed: list[int], row: int) -> None:
    if len(listed) < _PER_POINTER_OR_NAME and row not in listed[-1:]:
        listed.append(row)
