"""Cite the listing and the log that show a blocked queue."""

import polars as pl

from analyzer.rulekit import Evidence, cite_first, counted, span
from analyzer.signals.time_axis import seconds_between

from .controller_log import BusyPeriod
from .listings import Backlog


def cite_listing(backlog: Backlog) -> list[Evidence]:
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
