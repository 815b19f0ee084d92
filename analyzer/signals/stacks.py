"""Arrange dumps for `whystuck goroutines`: the lock tree, then the stacks in order of interest."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import get_args

import polars as pl

from analyzer.signals.goroutines.activity import THROTTLED, activity_of, is_on_nil_channel
from analyzer.signals.goroutines.descriptions import call_path, describe_activity
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_empty_select, is_idle, writes_dump
from analyzer.signals.goroutines.processes import Process, processes, single_stacks
from analyzer.signals.goroutines.running_tests import waits_for_tests
from analyzer.signals.goroutines.traces import Call, Signature
from analyzer.signals.locks.chains import LockGraph
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.stalls import lock_graphs
from analyzer.signals.locks.waiter_groups import WaiterGroup
from analyzer.signals.locks.waits import Wants
from analyzer.signals.stack_entries import (
    DumpEntry,
    FrameEntry,
    GroupEntry,
    Holder,
    LockEntry,
    ProcessEntry,
    Role,
    StackView,
    Waiters,
)
from analyzer.tables import Tables

__all__ = ["StackView", "stack_view"]

_MOST_IDS = 10
# A group is growing if it has gained this many goroutines, and this share of its first size.
_LEAST_GROWTH = 10
_LEAST_GROWTH_SHARE = 0.2


def stack_view(
    tables: Tables,
    *,
    states: Collection[str] = (),
    min_minutes: int | None = None,
    text: str | None = None,
) -> StackView:
    """Build the view. Filters select stacks, ignoring case. Locks use the whole dump."""
    graphs = lock_graphs(tables)
    entries = []
    for process in (*processes(tables), *single_stacks(tables)):
        dumps = process.comparable_dumps
        shown = [_filtered(dump, states, min_minutes, text) for dump in dumps]
        with_waiters = [graph for graph in graphs.get(process, ()) if graph.dump in dumps]
        entries.append(_process(process, shown, with_waiters[-1] if with_waiters else None))
    entries.sort(key=lambda entry: (not entry.locks, -entry.dumps[-1].goroutines))
    return StackView(entries, bool(states or min_minutes or text))


def _filtered(
    dump: Dump, states: Collection[str], min_minutes: int | None, text: str | None
) -> Dump:
    """Return the dump with only the rows that the filters select."""
    rows = dump.rows
    if min_minutes:
        rows = rows.filter(pl.col("minutes") >= min_minutes)
    if text:
        stacks = [
            trace.id
            for trace in dump.traces.values()
            for call in filter(None, (*trace.calls, trace.created_by))
            if text.lower() in f"{call.function} {call.file}:{call.line}".lower()
        ]
        in_arguments = pl.col("arguments").str.contains(text.lower(), literal=True)
        rows = rows.filter(pl.col("stack").is_in(stacks) | in_arguments)
    if states:
        kinds = rows.select("stack", "state").unique()
        described = (
            f"{state} {activity_of(dump.traces[stack], state)}" for stack, state in kinds.rows()
        )
        wanted = [any(state.lower() in each.lower() for state in states) for each in described]
        kept = kinds.filter(pl.Series(wanted, dtype=pl.Boolean))
        rows = rows.join(
            kept, on=kinds.columns, how="semi", nulls_equal=True, maintain_order="left"
        )
    return replace(dump, table=rows, span=slice(None))


def _process(process: Process, dumps: Sequence[Dump], graph: LockGraph | None) -> ProcessEntry:
    selections = graph.selections.values() if graph else ()
    held = {
        selection.holder.goroutine.trace.signature for selection in selections if selection.holder
    }
    lowest_ids = _lowest_ids(dumps[-1])
    groups = [
        _group(group, lowest_ids, _role(group, dumps[-1], held))
        for group in groups_of(dumps)
        if group.counts[-1]
    ]
    groups.sort(key=_interest)
    columns = ("path", "line", "form", "time", "goroutines", "truncated")
    return ProcessEntry(
        process.program,
        process.attribute("node"),
        [DumpEntry(*(dump.info[column] for column in columns)) for dump in dumps],
        graph.dump.info["path"] if graph else None,
        list(_lock_tree(graph)) if graph else [],
        groups,
    )


def _role(group: Group, dump: Dump, held: Collection[Signature]) -> Role:
    if writes_dump(group.oldest.trace) and group.oldest.state in (None, "running"):
        return "dumper"
    if dump.info["form"] == "crash" and group.oldest.state == "running":
        return "crashed"
    if group.oldest.trace.signature in held:
        return "holder"
    if group.activity == "lock":
        return "waiter"
    if group.growth >= max(_LEAST_GROWTH, _LEAST_GROWTH_SHARE * group.counts[0]):
        return "growing"
    if _is_stuck(group, dump):
        return "stuck"
    if is_idle(group.oldest):
        return "idle"
    busy = group.activity in ("running", "syscall", "network read", *THROTTLED)
    return "active" if busy else "blocked"


def _is_stuck(group: Group, dump: Dump) -> bool:
    """Return True for a wait that cannot end, or a long one that is not normal for idle code."""
    goroutine, trace = group.oldest, group.oldest.trace
    if waits_for_tests(trace) or is_empty_select(goroutine):
        return False
    if goroutine.leaked or is_on_nil_channel(goroutine):
        return True
    if trace.is_test and dump.is_test_timeout:
        return group.activity not in ("running", "sleep")
    return group.minutes > 0 and (group.activity == "channel send" or trace.is_test)


def _interest(group: GroupEntry) -> tuple[object, ...]:
    # Among goroutines that only wait, a rare stack is more interesting than a pool of hundreds.
    size = group.count if group.role in ("active", "blocked") else -group.count
    return get_args(Role).index(group.role), size, -(group.most_minutes or 0), group.line or 0


def _lowest_ids(dump: Dump) -> dict[int, list[int]]:
    """Return the lowest goroutine ids of each stack."""
    ids = pl.col("id").drop_nulls().bottom_k(_MOST_IDS)
    return dict(dump.rows.group_by("stack").agg(ids).iter_rows())


def _group(group: Group, lowest_ids: Mapping[int, list[int]], role: Role) -> GroupEntry:
    oldest = group.oldest
    creator = oldest.trace.created_by
    return GroupEntry(
        role,
        group.counts[-1],
        group.counts,
        oldest.state,
        group.activity,
        group.least_minutes or None,
        oldest.minutes,
        sorted(each for stack in group.stacks for each in lowest_ids.get(stack, ()))[:_MOST_IDS],
        oldest.path,
        oldest.line,
        [_frame(call) for call in oldest.trace.visible_calls or oldest.trace.calls],
        _frame(creator) if creator else None,
    )


def _frame(call: Call) -> FrameEntry:
    return FrameEntry(call.function, call.file, call.line, call.is_stdlib)


def _lock_tree(graph: LockGraph) -> Iterator[LockEntry]:
    """Yield the last lock of each chain, followed by the locks whose holders wait for it."""
    behind: defaultdict[Lock, list[Lock]] = defaultdict(list)
    for lock, following in graph.next_lock.items():
        if graph.ends[lock].lock is not lock:
            behind[following].append(lock)
    ends = (graph.ends[lock].lock for chain in graph.chains for lock in chain.locks)
    pending = [(lock, 0) for lock in dict.fromkeys(ends)][::-1]
    while pending:
        lock, depth = pending.pop()
        yield _lock(graph, lock, depth)
        pending += [(each, depth + 1) for each in reversed(behind[lock])]


def _lock(graph: LockGraph, lock: Lock, depth: int) -> LockEntry:
    selection, holder = graph.selections[lock], None
    if named := selection.holder:
        who = named.goroutine
        holder = Holder(who.id, call_path(who.trace, named.depth), describe_activity(who), who.line)
    return LockEntry(
        lock.key,
        lock.name,
        lock.basis,
        depth,
        graph.next_lock[lock].key if lock in graph.next_lock else None,
        lock in graph.ends[lock].cycle,
        holder,
        selection.reason,
        selection.candidate_ids[:_MOST_IDS],
        sorted(_waiters(lock), key=lambda each: -each.count),
    )


def _waiters(lock: Lock) -> Iterator[Waiters]:
    """Merge the waiter groups that have the same call path."""
    lines = {waiter.trace: waiter.line for waiter in reversed(lock.waiters)}
    alike: defaultdict[tuple[Wants, str], list[WaiterGroup]] = defaultdict(list)
    for group in lock.groups:
        alike[group.wait.wants, call_path(group.trace, group.wait.outermost)].append(group)
    for (wants, route), groups in alike.items():
        oldest = max(groups, key=lambda group: group.minutes)
        count = sum(group.size for group in groups)
        yield Waiters(count, oldest.minutes or None, wants, route, lines[oldest.trace])
