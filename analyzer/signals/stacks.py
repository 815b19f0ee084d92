"""The dumps of a case, arranged for reading: the lock tree, then stacks by interest."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import get_args

import polars as pl

from analyzer.signals.goroutines.activity import THROTTLED, activity_of
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_idle
from analyzer.signals.goroutines.phrases import doing, route
from analyzer.signals.goroutines.processes import Dump, Process, lone_stacks, processes
from analyzer.signals.goroutines.traces import Call
from analyzer.signals.locks.chains import LockGraph
from analyzer.signals.locks.locks import Lock, Queue
from analyzer.signals.locks.stalls import lock_graphs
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
_LEAST_GROWTH = 10


def stack_view(
    tables: Tables,
    *,
    states: Collection[str] = (),
    min_minutes: int | None = None,
    text: str | None = None,
) -> StackView:
    """The filters choose among the stacks, ignoring case. Locks are judged on the whole dump."""
    graphs = lock_graphs(tables)
    entries = []
    for process in (*processes(tables), *lone_stacks(tables)):
        dumps = process.with_ids or process.dumps
        shown = [_filtered(dump, states, min_minutes, text) for dump in dumps]
        jammed = [graph for graph in graphs.get(process, ()) if graph.dump in dumps]
        entries.append(_process(process, shown, jammed[-1] if jammed else None))
    entries.sort(key=lambda entry: (not entry.locks, -entry.dumps[-1].goroutines))
    return StackView(entries, bool(states or min_minutes or text))


def _filtered(
    dump: Dump, states: Collection[str], min_minutes: int | None, text: str | None
) -> Dump:
    rows = dump.rows
    if min_minutes:
        rows = rows.filter(pl.col("minutes") >= min_minutes)
    if text:
        stacks = [
            trace.id
            for trace in dump.stacks
            for call in filter(None, (*trace.calls, trace.created_by))
            if text.lower() in f"{call.function} {call.file}:{call.line}".lower()
        ]
        in_arguments = pl.col("arguments").str.contains(text.lower(), literal=True)
        rows = rows.filter(pl.col("stack").is_in(stacks) | in_arguments)
    if states:
        kinds = rows.select("stack", "state").unique()
        said = (
            f"{state} {activity_of(dump.traces[stack], state)}" for stack, state in kinds.rows()
        )
        wanted = [any(state.lower() in each.lower() for state in states) for each in said]
        kept = kinds.filter(pl.Series(wanted, dtype=pl.Boolean))
        rows = rows.join(
            kept, on=kinds.columns, how="semi", nulls_equal=True, maintain_order="left"
        )
    return replace(dump, rows=rows)


def _process(process: Process, dumps: Sequence[Dump], graph: LockGraph | None) -> ProcessEntry:
    verdicts = graph.verdicts.values() if graph else ()
    held = {verdict.holder.goroutine.trace.place for verdict in verdicts if verdict.holder}
    groups = [
        _group(group, dumps[-1], _role(group, dumps[-1], held))
        for group in groups_of(dumps)
        if group.counts[-1]
    ]
    groups.sort(key=_interest)
    columns = ("path", "line", "form", "time", "goroutines", "truncated")
    return ProcessEntry(
        process.said("component"),
        process.said("node"),
        [DumpEntry(*(dump.about[column] for column in columns)) for dump in dumps],
        graph.dump.about["path"] if graph else None,
        list(_lock_tree(graph)) if graph else [],
        groups,
    )


def _role(group: Group, dump: Dump, held: Collection[object]) -> Role:
    if dump.about["form"] == "crash" and group.oldest.state == "running":
        return "crashed"
    if group.oldest.trace.place in held:
        return "holder"
    if group.activity == "lock":
        return "waiter"
    if group.growth >= max(_LEAST_GROWTH, group.counts[0] / 5):
        return "growing"
    if is_idle(group.oldest):
        return "idle"
    busy = group.activity in ("running", "syscall", "network read", "channel send", *THROTTLED)
    return "active" if busy else "blocked"


def _interest(group: GroupEntry) -> tuple[object, ...]:
    # Among those that only wait, the odd one out says more than a pool of hundreds.
    size = group.count if group.role in ("active", "blocked") else -group.count
    return get_args(Role).index(group.role), size, -(group.most_minutes or 0), group.line or 0


def _group(group: Group, dump: Dump, role: Role) -> GroupEntry:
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
        group.ids(dump).bottom_k(_MOST_IDS).sort().to_list(),
        oldest.path,
        oldest.line,
        [_frame(call) for call in oldest.trace.visible or oldest.trace.calls],
        _frame(creator) if creator else None,
    )


def _frame(call: Call) -> FrameEntry:
    return FrameEntry(call.function, call.file, call.line, call.is_standard)


def _lock_tree(graph: LockGraph) -> Iterator[LockEntry]:
    behind: defaultdict[Lock, list[Lock]] = defaultdict(list)
    for lock, following in graph.onward.items():
        if graph.ends[lock].lock is not lock:
            behind[following].append(lock)
    ends = (graph.ends[lock].lock for jam in graph.jams for lock in jam.locks)
    pending = [(lock, 0) for lock in dict.fromkeys(ends)][::-1]
    while pending:
        lock, depth = pending.pop()
        yield _lock(graph, lock, depth)
        pending += [(each, depth + 1) for each in reversed(behind[lock])]


def _lock(graph: LockGraph, lock: Lock, depth: int) -> LockEntry:
    verdict, holder = graph.verdicts[lock], None
    if named := verdict.holder:
        who = named.goroutine
        holder = Holder(who.id, route(who.trace, named.depth), doing(who), who.line)
    return LockEntry(
        lock.key,
        lock.name,
        lock.basis,
        depth,
        graph.onward[lock].key if lock in graph.onward else None,
        lock in graph.ends[lock].cycle,
        holder,
        verdict.reason,
        verdict.rivals[:_MOST_IDS],
        sorted(_waiters(lock), key=lambda each: -each.count),
    )


def _waiters(lock: Lock) -> Iterator[Waiters]:
    """Queues that differ only in who started them read as one."""
    lines = {waiter.trace: waiter.line for waiter in reversed(lock.waiters)}
    alike: defaultdict[tuple[Wants, str], list[Queue]] = defaultdict(list)
    for queue in lock.queues:
        alike[queue.wait.wants, route(queue.trace, queue.wait.outermost)].append(queue)
    for (wants, way), queues in alike.items():
        oldest = max(queues, key=lambda queue: queue.minutes)
        count = sum(queue.size for queue in queues)
        yield Waiters(count, oldest.minutes or None, wants, way, lines[oldest.trace])
