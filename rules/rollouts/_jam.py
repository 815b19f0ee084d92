"""Listings and logs that show the same machines stuck behind drains, put together."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import polars as pl

from analyzer.rulekit import Lanes, Limits, Span, Tables, earliest, sole

from ._backlog import Backlog, backlogs
from ._worker import DRAIN_TIMEOUT, Run, runs


@dataclass(frozen=True)
class Jam:
    """The worst moment of one controller, in each source that shows it; in neither, for a dump."""

    backlog: Backlog | None = None
    run: Run | None = None

    @cached_property
    def machines(self) -> set[str]:
        return {name for part in (self.backlog, self.run) if part for name in part.machines}

    @property
    def waiting(self) -> list[str]:
        if self.backlog:
            return sorted(self.backlog.waiting["name"])
        return sorted(self.run.newcomers["machine"]) if self.run else []

    @property
    def deleting(self) -> int:
        if self.backlog and self.backlog.deleting.height:
            return self.backlog.deleting.height
        return self.run.drains["machine"].n_unique() if self.run else 1

    @property
    def machine_set(self) -> str | None:
        return sole(map(_machine_set, self.waiting or self.machines))

    @property
    def period(self) -> tuple[datetime | None, datetime | None]:
        if self.run:
            return self.run.start, self.run.end
        if self.backlog:
            return earliest(self.backlog.waiting["created"]), self.backlog.waiting["seen_at"][0]
        return None, None

    @property
    def ongoing(self) -> bool | None:
        if self.backlog:
            return not self.backlog.cleared
        return self.run.unfinished if self.run else None

    def picture(self) -> Lanes | None:
        if self.run:
            return _logged_lanes(self.run, self.waiting)
        return _listed_lanes(self.backlog) if self.backlog else None


def find_jams(tables: Tables, limits: Limits) -> list[Jam]:
    """Sources that share a MachineSet show one cluster. A listing needs a drain to count."""
    logged = sorted(runs(tables, limits), key=lambda run: (-run.newcomers.height, -run.seconds))
    listings = sorted(
        backlogs(tables, limits),
        key=lambda each: (not each.timed, -each.waiting.height, -each.longest),
    )
    candidates = []
    for backlog in listings:
        run = next((run for run in logged if run.machines & backlog.machines), None)
        if run or backlog.deleting.height:
            candidates.append(Jam(backlog, run))
    jams: list[Jam] = []
    taken: set[str] = set()
    for jam in [*candidates, *(Jam(run=run) for run in logged)]:
        machine_sets = set(map(_machine_set, jam.machines))
        if taken.isdisjoint(machine_sets):
            jams.append(jam)
        taken |= machine_sets
    return jams


def _machine_set(machine: str) -> str:
    """A machine is named after its MachineSet, with a random suffix."""
    return machine.rpartition("-")[0] or machine


def _logged_lanes(run: Run, waiting: list[str]) -> Lanes:
    drains = run.drains["machine", "began", "last_time"].rows()
    waits = dict.fromkeys(waiting, (run.start, run.end))
    for name, first_turn, took, created in run.newcomers[
        "machine", "time", "took", "created"
    ].iter_rows():
        if created:
            waits[name] = first_turn if took >= DRAIN_TIMEOUT else run.start, created
    return Lanes(
        (
            *(Span(name, began, ended, "drain attempt", "busy") for name, began, ended in drains),
            *(Span(name, *wait, "no instance yet", "waiting") for name, wait in waits.items()),
        )
    )


def _listed_lanes(backlog: Backlog) -> Lanes:
    """A listing shows one moment: it gives the length of the waits, but not of the drains."""
    waits = backlog.waiting.select("name", pl.col("waited").fill_null(0)).rows()
    return Lanes(
        (
            *(Span(name, 0.0, None, "draining", "busy") for name in backlog.deleting["name"]),
            *(Span(name, 0.0, None, "deleted, still queued") for name in backlog.queued["name"]),
            *(Span(name, -waited, 0.0, "no phase", "waiting") for name, waited in waits),
        )
    )
