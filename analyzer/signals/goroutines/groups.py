"""Group goroutines by stack, and count each group in every dump of a process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from analyzer.signals.goroutines.activity import Activity, activity
from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of


@dataclass(eq=False)
class Group:
    """The goroutines of a process that stand at the same lines."""

    oldest: Goroutine
    """The one that has waited longest, in the last dump that has the group."""
    counts: list[int]
    """The size of the group in each dump."""
    least_minutes: int = 0
    """The shortest wait, in the same dump as `oldest`."""
    stacks: set[int] = field(default_factory=set)

    @cached_property
    def activity(self) -> Activity:
        return activity(self.oldest)

    @property
    def minutes(self) -> int:
        return self.oldest.minutes or 0

    @property
    def growth(self) -> int:
        return self.counts[-1] - self.counts[0]

    def ids(self, dump: Dump) -> pl.Series:
        return dump.rows["id"].filter(dump.rows["stack"].is_in(list(self.stacks))).drop_nulls()


def groups_of(dumps: Sequence[Dump]) -> list[Group]:
    groups: dict[object, Group] = {}
    for index, dump in enumerate(dumps):
        for oldest, size, least_minutes in _by_stack(dump):
            group = groups.setdefault(oldest.trace.signature, Group(oldest, [0] * len(dumps)))
            if not group.counts[index]:
                group.oldest, group.least_minutes = oldest, least_minutes
            group.least_minutes = min(group.least_minutes, least_minutes)
            group.counts[index] += size
            group.stacks.add(oldest.trace.id)
    return list(groups.values())


def _by_stack(dump: Dump) -> list[tuple[Goroutine, int, int]]:
    minutes = pl.col("minutes").fill_null(0)
    stacks = (
        dump.rows.select("stack", "count", "minutes")
        .with_row_index("row")
        .group_by("stack")
        .agg(
            pl.col("row").filter(minutes == minutes.max()).min(),
            size=pl.col("count").sum(),
            least=minutes.min(),
            most=minutes.max(),
        )
        .sort(-pl.col("most"), "row")
    )
    oldest = goroutines_of(dump.rows[stacks["row"]], dump.traces)
    return list(zip(oldest, stacks["size"], stacks["least"], strict=True))
