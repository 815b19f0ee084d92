"""Group goroutines by stack, and count each group in every dump of a process."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from analyzer.signals.goroutines.activity import Activity, activity
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Signature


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
    """The ids of its stacks. Each form of dump prints the same lines as another stack."""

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
        """Return the ids of its goroutines in one dump."""
        return dump.rows["id"].filter(dump.rows["stack"].is_in(list(self.stacks))).drop_nulls()


def groups_of(dumps: Sequence[Dump], *conditions: pl.Expr) -> list[Group]:
    """Group the goroutines in the dumps of one process, or those that meet the conditions."""
    groups: dict[Signature, Group] = {}
    for index, dump in enumerate(dumps):
        for oldest, size, least_minutes in _by_stack(dump, conditions):
            group = groups.setdefault(oldest.trace.signature, Group(oldest, [0] * len(dumps)))
            if not group.counts[index]:
                group.oldest, group.least_minutes = oldest, least_minutes
            group.least_minutes = min(group.least_minutes, least_minutes)
            group.counts[index] += size
            group.stacks.add(oldest.trace.id)
    return list(groups.values())


def _by_stack(dump: Dump, conditions: Sequence[pl.Expr]) -> Iterable[tuple[Goroutine, int, int]]:
    """Return each stack's oldest goroutine, size and shortest wait, the longest wait first."""
    minutes = pl.col("minutes")
    stacks = (
        dump.rows.lazy()
        .with_row_index("row")
        .filter(*conditions)
        .with_columns(minutes.fill_null(0))
        .group_by("stack")
        .agg(
            pl.col("row").get(minutes.arg_max()),
            size=pl.col("count").sum(),
            least=minutes.min(),
            most=minutes.max(),
        )
        .sort("most", "row", descending=[True, False])
        .collect(engine="in-memory")
    )
    return zip(dump.goroutines_at(stacks["row"]), stacks["size"], stacks["least"], strict=True)
