"""The lock graph as a table."""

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
    queues = pl.DataFrame(list(_queues(graph)), schema={"queue": pl.UInt32, **schema})
    waiters = graph.inquiry.waiters.rename({"id": "waiter"})
    return LOCK_WAITS.conform(waiters.join(queues, on="queue", maintain_order="left"))


def _queues(graph: LockGraph) -> Iterator[Row]:
    for lock in graph.inquiry.locks:
        about = {"lock": lock.key, "basis": lock.basis, **_inferences(graph, lock)}
        for queue in lock.queues:
            own = {
                "queue": queue.number,
                "wants": queue.wait.wants,
                "function": queue.site.function,
            }
            yield about | own


def _inferences(graph: LockGraph, lock: Lock) -> Row:
    if lock not in graph.verdicts:
        return {"reason": f"not examined: {len(graph.verdicts):,} other locks have longer queues"}
    verdict, root = graph.verdicts[lock], graph.root(lock)
    return {
        "holder": verdict.holder.goroutine.id if verdict.holder else None,
        "reason": verdict.reason,
        "candidates": verdict.rivals[:_MOST_CANDIDATES],
        "root": root.id if root else None,
        "root_activity": graph.activity(lock),
        "cycle": bool(graph.ends[lock].cycle),
    }
