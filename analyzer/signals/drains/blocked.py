"""Find the drains that did not finish at once, and combine what all sources say about each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from analyzer.schema.table import Row
from analyzer.signals.drains.blocker import Blocker, find_blocker
from analyzer.signals.drains.budgets import budgets
from analyzer.signals.drains.history import drains
from analyzer.tables import Tables, signal


@dataclass(frozen=True)
class BlockedDrain:
    """A drain that was seen not to finish. Whether it took too long is for a rule to decide."""

    controller: str
    machine: str | None
    node: str | None
    start: datetime | None
    end: datetime | None
    seconds: float
    ongoing: bool | None
    """True if it is blocked now, and None if its log ends well before the rest of the input."""
    blocker: Blocker
    row: Row
    """The row of `drains` that shows it for longest."""

    @property
    def name(self) -> str | None:
        return self.machine or self.node

    @property
    def kind(self) -> str:
        """The kind of the object that `name` names."""
        if not self.machine:
            return "Node"
        return "NodeClaim" if self.controller == "karpenter" else "Machine"


@signal(drains)
def blocked_drains(tables: Tables) -> list[BlockedDrain]:
    """Return the drains, longest first. One that has not ended is there once, from all sources."""
    rows = sorted(drains(tables).rows(named=True), key=lambda row: -row["seconds"])
    drained = {row["subject"] for row in rows if row["outcome"] == "drained"}
    groups: dict[object, list[Row]] = {}
    for number, row in enumerate(rows):
        step, subject = row["worst_step"], row["subject"]
        if step is None or (step == "deleting" and subject in drained):
            continue
        is_open = subject and row["ongoing"] is not False
        groups.setdefault((row["controller"], subject) if is_open else number, []).append(row)
    found = [_merge(tables, group) for group in groups.values()]
    return sorted(_with_unnamed_merged(found), key=lambda drain: -drain.seconds)


def _merge(tables: Tables, rows: Sequence[Row]) -> BlockedDrain:
    """Combine the rows of one drain, which come longest first."""
    # The time since a machine's deletion says less than any report of its drain.
    rows = [row for row in rows if row["worst_step"] != "deleting"] or rows
    longest = rows[0]
    ongoing = True if any(row["ongoing"] for row in rows) else longest["ongoing"]
    refusals = [each for row in rows for each in row["refusals"]]
    node = next((row["node"] for row in rows if row["node"]), None)
    return BlockedDrain(
        controller=longest["controller"],
        machine=longest["machine"],
        node=node,
        start=min((row["time"] for row in rows if row["time"]), default=None),
        end=max((row["last_time"] for row in rows if row["last_time"]), default=None),
        seconds=longest["seconds"],
        ongoing=ongoing,
        blocker=find_blocker(budgets(tables), refusals, node, has_ended=ongoing is False),
        row=longest,
    )


def _with_unnamed_merged(found: Sequence[BlockedDrain]) -> Iterable[BlockedDrain]:
    """Give refusals that name no node to the drains that were going on at the same time."""
    unnamed = [drain for drain in found if not drain.name and drain.blocker.refusals]
    named = [drain for drain in found if drain.name or not drain.blocker.refusals]
    for drain in named:
        other = next((each for each in unnamed if _overlap(drain, each)), None)
        if other and not drain.blocker.refusals:
            yield replace(drain, blocker=other.blocker)
        else:
            yield drain
    for drain in unnamed:
        if not any(_overlap(each, drain) and each.seconds >= drain.seconds for each in named):
            yield drain


def _overlap(drain: BlockedDrain, unnamed: BlockedDrain) -> bool:
    """Return True if the refusals of `unnamed` can belong to `drain`."""
    if unnamed.controller not in ("unknown", drain.controller):
        return False
    if drain.start and drain.end and unnamed.start and unnamed.end:
        return drain.start <= unnamed.end and (bool(drain.ongoing) or unnamed.start <= drain.end)
    return bool(drain.ongoing and unnamed.ongoing)
