"""Combine the listings and logs that show the same machines waiting behind drains."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from analyzer.rulekit import Limits, Tables, earliest, sole
from analyzer.signals.drains import CONTROLLERS, Controller

from .controller_log import BusyPeriod, find_busy_periods
from .listings import OPENSHIFT_API, Backlog, find_backlogs


@dataclass(frozen=True)
class BlockedQueue:
    """One controller's work queue at its worst. For a goroutine dump alone, both parts are None."""

    backlog: Backlog | None = None
    busy: BusyPeriod | None = None

    @property
    def controller(self) -> Controller:
        return self.busy.controller if self.busy else CONTROLLERS["machine-api"]

    @cached_property
    def machines(self) -> set[str]:
        return {name for part in (self.backlog, self.busy) if part for name in part.machines}

    @property
    def waiting_machines(self) -> list[str]:
        if self.backlog:
            return sorted(self.backlog.waiting["name"])
        return sorted(self.busy.delayed["subject"]) if self.busy else []

    @property
    def waiting(self) -> int:
        """How many new machines waited, even if no source names them."""
        requested = self.busy.scale_ups["new_machines"].sum() if self.busy else 0
        return len(self.waiting_machines) or int(requested)

    @property
    def deleting(self) -> int:
        if self.backlog and self.backlog.deleting.height:
            return self.backlog.deleting.height
        return self.busy.attempts["subject"].n_unique() if self.busy else 1

    @property
    def machine_set(self) -> str | None:
        return sole(map(_machine_set, self.waiting_machines or self.machines))

    @property
    def period(self) -> tuple[datetime | None, datetime | None]:
        if self.busy:
            return self.busy.start, self.busy.end
        if self.backlog:
            return earliest(self.backlog.waiting["created"]), self.backlog.waiting["seen_at"][0]
        return None, None

    @property
    def ongoing(self) -> bool | None:
        if self.backlog:
            return not self.backlog.has_ended
        return self.busy.ongoing if self.busy else None


def find_blocked_queues(tables: Tables, limits: Limits) -> list[BlockedQueue]:
    """Return one queue per cluster. Sources that share a MachineSet show the same cluster."""
    periods = sorted(
        find_busy_periods(tables, limits), key=lambda each: (-each.delayed.height, -each.seconds)
    )
    backlogs = sorted(
        find_backlogs(tables, limits),
        key=lambda each: (not each.is_timed, -each.waiting.height, -each.longest_wait),
    )
    candidates = []
    for backlog in backlogs:
        busy = next((each for each in periods if each.machines & backlog.machines), None)
        # Only the Machine API has so few workers that a listing is enough.
        if busy or OPENSHIFT_API in backlog.deleting["api"]:
            candidates.append(BlockedQueue(backlog, busy))
    queues: list[BlockedQueue] = []
    taken: set[str] = set()
    for queue in [*candidates, *(BlockedQueue(busy=each) for each in periods)]:
        machine_sets = set(map(_machine_set, queue.machines))
        if taken.isdisjoint(machine_sets):
            queues.append(queue)
        taken |= machine_sets
    return queues


def _machine_set(machine: str) -> str:
    """Return the name of a machine's MachineSet: its own, without the random suffix."""
    return machine.rpartition("-")[0] or machine
