"""Find lock holders that only wait for goroutines that they started, which are throttled."""

from collections.abc import Mapping

import polars as pl

from analyzer.signals.goroutines.activity import THROTTLED, activity
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.locks.candidates import HolderCandidate
from analyzer.signals.locks.holder_selection import HolderSelection
from analyzer.signals.locks.locks import Lock

_MOST_EXAMINED = 50


def throttled_workers(
    dump: Dump, selections: Mapping[Lock, HolderSelection]
) -> dict[Lock, Goroutine]:
    """Return one worker for each lock whose holder waits for workers that are all throttled."""
    found = {}
    for lock, selection in selections.items():
        holder = selection.holder
        if holder and activity(holder.goroutine) in ("wait group", "channel receive"):
            workers = _workers(holder, dump)
            if workers and all(activity(worker) in THROTTLED for worker in workers):
                found[lock] = workers[0]
    return found


def _workers(holder: HolderCandidate, dump: Dump) -> list[Goroutine]:
    """Return goroutines that the holder started under the lock."""
    under_lock = {call.function for call in holder.goroutine.trace.calls[: holder.depth + 1]}
    creators = {
        each.id: each.created_by.function for each in dump.traces.values() if each.created_by
    }
    direct = [stack for stack, creator in creators.items() if creator in under_lock]
    # errgroup starts them from its own method.
    grouped = [stack for stack, creator in creators.items() if "errgroup.(*Group)" in creator]
    if not (direct or grouped):
        return []
    parent, stack = pl.col("parent"), pl.col("stack")
    is_child = (parent == pl.lit(holder.goroutine.id, pl.Int64)) & stack.is_in(direct + grouped)
    may_be_child = parent.is_null() & stack.is_in(direct)  # Go prints parents from 1.21.
    return dump.goroutines(dump.rows.lazy().filter(is_child | may_be_child).head(_MOST_EXAMINED))
