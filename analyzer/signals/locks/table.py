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
_OF_THE_WAITER = ["path", "line", "dump", "waiter", "count", "minutes"]
_OF_THE_GROUP = {
    "row": pl.List(pl.UInt32),
    **{name: kind for name, kind in LOCK_WAITS.schema.items() if name not in _OF_THE_WAITER},
}


@signal(lock_graphs)
def lock_waits(tables: Tables) -> pl.DataFrame:
    """Return a row for each goroutine that waits for a lock, with what was inferred about it."""
    frames = [_frame(graph) for graphs in lock_graphs(tables).values() for graph in graphs]
    if not frames:
        return LOCK_WAITS.frame()
    return pl.concat(frames).sort("path", "line", maintain_order=True)


def _frame(graph: LockGraph) -> pl.DataFrame:
    inferred = pl.DataFrame(list(_groups(graph)), schema=_OF_THE_GROUP).explode("row").sort("row")
    waiters = graph.dump.rows[inferred["row"]].rename({"id": "waiter"})
    return LOCK_WAITS.conform(waiters.hstack(inferred))


def _groups(graph: LockGraph) -> Iterator[Row]:
    for lock in graph.analysis.locks:
        about = {"lock": lock.key, "basis": lock.basis, **_inferences(graph, lock)}
        for group in lock.groups:
            yield about | {
                "row": group.rows,
                "wants": group.wait.wants,
                "function": group.site.function,
            }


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
