"""Drop what adds little from huge dumps and from crash loops, so that memory stays bounded."""

from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from analyzer.parsers.goroutines.sections import Section
from analyzer.parsers.goroutines.stacks import StackStore
from analyzer.parsers.text_columns import copied

# Once a case holds this many goroutines, a crash that has been kept whole this often is shortened.
_MOST_GOROUTINES = 100_000
_WHOLE_DUMPS = 20
# Arguments are most of a dump's memory. Past this many goroutines, well over what pprof can print,
# they are kept only for those that wait for a lock and for the first few with each stack.
_MOST_WITH_ARGUMENTS = 150_000
_MORE_PER_STACK = 100


class MemoryLimits:
    """Applies the limits to each batch of goroutines, and counts what has been kept so far."""

    def __init__(self, sections: Sequence[Section], stacks: StackStore) -> None:
        self._sections = sections
        self._stacks = stacks
        self._kept: Counter[int] = Counter()
        """The goroutines of each section."""
        self._dumps: Counter[tuple[str | None, str | None, int]] = Counter()
        """The dumps of each crash: the same namespace, container name and failing stack."""
        self._more: Counter[tuple[int, int]] = Counter()
        """For each section and stack, the goroutines past the limit that kept their arguments."""

    def apply(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return what is kept of a batch."""
        sizes = dict(rows["section"].value_counts().iter_rows())
        with_others = (number for number, size in sizes.items() if size > 1)
        if repeats := self._shorten_repeated_crashes(rows, with_others):
            section = pl.col("section")
            rows = rows.filter(section.is_first_distinct() | ~section.is_in(repeats))
            rows = rows.with_columns(copied(pl.col("text")))
            sizes |= dict.fromkeys(repeats, 1)
        if huge := [number for number in sizes if self._kept[number] >= _MOST_WITH_ARGUMENTS]:
            rows = rows.with_columns(
                rows["arguments"].set(~self._keeps_arguments(rows, huge), None)
            )
        self._kept.update(sizes)
        return rows

    def _shorten_repeated_crashes(self, rows: pl.DataFrame, numbers: Iterable[int]) -> list[int]:
        """Mark and return the sections that repeat a pod's crash and show no long lock wait."""
        crashes = [number for number in numbers if self._is_whole_pod_crash(number)]
        if not crashes:
            return []
        is_stalled = pl.col("stack").is_in(list(self._stacks.locking)) & (pl.col("minutes") > 0)
        dumps = (
            rows.filter(pl.col("section").is_in(crashes))
            .group_by("section", maintain_order=True)
            .agg(pl.col("stack").first(), stalled=is_stalled.any())
        )
        is_full = self._kept.total() > _MOST_GOROUTINES
        repeats = []
        for number, stack, stalled in dumps.iter_rows():
            section = self._sections[number]
            crash = (section.origin.namespace, section.origin.container, stack)
            self._dumps[crash] += 1
            if is_full and self._dumps[crash] > _WHOLE_DUMPS and not stalled:
                section.is_shortened = True
                repeats.append(number)
        return repeats

    def _is_whole_pod_crash(self, number: int) -> bool:
        """Return True if a section is the crash of a pod, and lies wholly in the current batch."""
        section = self._sections[number]
        is_whole = section.is_closed and not self._kept[number]
        return is_whole and bool(section.crash and section.origin.pod)

    def _keeps_arguments(self, rows: pl.DataFrame, huge: list[int]) -> pl.Series:
        """Return which rows keep their arguments, given the sections that are past the limit."""
        keeps = ~rows["section"].is_in(huge) | rows["stack"].is_in(list(self._stacks.locking))
        others = rows["section", "stack"].with_row_index().filter(~keeps)
        groups = others.group_by("section", "stack").agg(pl.col("index").head(_MORE_PER_STACK))
        more: list[int] = []
        for number, stack, indexes in groups.iter_rows():
            firsts = indexes[: _MORE_PER_STACK - self._more[number, stack]]
            self._more[number, stack] += len(firsts)
            more += firsts
        return keeps.scatter(more, True)
