"""Cite and draw the listing and the log that show a blocked queue."""

import polars as pl

from analyzer.rulekit import Evidence, Lanes, Span, cite_first, counted, span
from analyzer.signals.time_axis import seconds_between

from .controller_log import BusyPeriod
from .listings import Backlog
from .queue import BlockedQueue


def cite_listing(backlog: Backlog) -> list[Evidence]:
    """Cite the machines that wait, those that are drained, and the deleted ones not yet reached."""
    waiting, deleting, queued = backlog.waiting, backlog.deleting, backlog.queued
    note = f"{counted(waiting.height, 'machine')} with no phase"
    if backlog.is_timed:
        ages = dict.fromkeys(span(waiting["waited"][end]) for end in (-1, 0))
        note += f", {' to '.join(ages)} old"
    draining = f"{counted(deleting.height, 'machine')} in phase Deleting"
    phase = next(iter(queued["phase"].drop_nulls()), "without a phase")
    return [
        *cite_first(waiting, "Waiting", note),
        *cite_first(deleting, "Draining", draining),
        *cite_first(queued, "Queued", f"{counted(queued.height, 'deleted machine')} still {phase}"),
    ]


def cite_log(busy: BusyPeriod) -> list[Evidence]:
    """Cite the first drain, and the longest wait of a new machine or else a scale-up."""
    manner = "back to back" if busy.workers == 1 else f"({busy.workers} at a time)"
    note = f"{busy.attempts.height} drains {manner} for {span(busy.seconds)}, with no other work"
    evidence = cite_first(busy.attempts, "Worker", note)
    if busy.delayed.height:
        waited = seconds_between("since", pl.coalesce("created", pl.lit(busy.end)))
        longest = busy.delayed.with_columns(waited=waited).sort(-pl.col("waited"), "line")
        new = counted(longest.height, "new machine")
        note = f"{new} had no instance after up to {span(longest['waited'][0])} of drains"
        return evidence + cite_first(longest, "Delayed", note)
    requested = counted(int(busy.scale_ups["new_machines"].sum()), "new machine")
    return evidence + cite_first(busy.scale_ups, "Waiting", f"{requested} asked for")


def picture(queue: BlockedQueue) -> Lanes | None:
    """Draw a lane for each machine, from the log if there is one."""
    if queue.busy:
        return _log_picture(queue.busy, queue.waiting_machines)
    return _listing_picture(queue.backlog) if queue.backlog else None


def _log_picture(busy: BusyPeriod, waiting: list[str]) -> Lanes:
    attempts = busy.attempts["subject", "began", "ended"].rows()
    waits = dict.fromkeys(waiting, (busy.start, busy.end))
    for name, since, created in busy.delayed["subject", "since", "created"].rows():
        waits[name] = since, created or busy.end
    return Lanes(
        (
            *(Span(name, began, ended, "drain attempt", "busy") for name, began, ended in attempts),
            *(Span(name, *wait, "no instance yet", "waiting") for name, wait in waits.items()),
        )
    )


def _listing_picture(backlog: Backlog) -> Lanes:
    """Draw one moment: a listing gives the length of the waits, but not of the drains."""
    waits = backlog.waiting["name", "waited"].fill_null(0).rows()
    return Lanes(
        (
            *(Span(name, 0.0, None, "draining", "busy") for name in backlog.deleting["name"]),
            *(Span(name, 0.0, None, "deleted, still queued") for name in backlog.queued["name"]),
            *(Span(name, -waited, 0.0, "no phase", "waiting") for name, waited in waits),
        )
    )
