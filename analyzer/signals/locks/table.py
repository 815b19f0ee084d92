"""Build the `lock_waits` table from the lock graphs."""

from collections.abc import Iterator

import polars as pl

from analyzer.schema.goroutines import LOCK_WAITS
from analyzer.schema.table import Row
from analyzer.signals.locks.chains import LockGraph
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.stalls import lock_graphs
from analyzer.tables import Tables, signal

_MOST_CANDIDATES = 10
_OF_THE_WAITER = ("path", "line", "dump", "waiter", "count", "minutes")


@signal(lock_graphs)
def lock_waits(tables: Tables) -> pl.DataFrame:
    frames = [_frame(graph) for graphs in lock_graphs(tables).values() for graph in graphs]
    return pl.concat([LOCK_WAITS.frame(), *frames]).sort("path", "line", maintain_order=True)


def _frame(graph: LockGraph) -> pl.DataFrame:
    schema = {name: kind for name, kind in LOCK_WAITS.schema.items() if name not in _OF_THE_WAITER}
    groups = pl.DataFrame(list(_groups(graph)), schema={"group": pl.UInt32, **schema})
    waiters = graph.analysis.waiters.rename({"id": "waiter"})
    return LOCK_WAITS.conform(waiters.join(groups, on="group", maintain_order="left"))


def _groups(graph: LockGraph) -> Iterator[Row]:
    for lock in graph.analysis.locks:
        about = {"lock": lock.key, "basis": lock.basis, **_inferences(graph, lock)}
        for group in lock.groups:
            own = {
                "group": group.number,
                "wants": group.wait.wants,
                "function": group.site.function,
            }
            yield about | own


def _inferences(graph: LockGraph, lock: Lock) -> Row:
    if lock not in graph.selections:
        return {"reason": f"not examined: {len(graph.selections):,} other locks have longer queues"}
    selection, root = graph.selections[lock], graph.root(lock)
    return {
        "holder": selection.holder.goroutine.id if selection.holder else None,
        "reason": selection.reason,
        "candidates": selection.candidate_ids[:_MOST_CANDIDATES],
        "root": root.id if root else None,
        "root_activity": graph.activity(lock),
        "cycle": bool(graph.ends[lock].cycle),
    }
