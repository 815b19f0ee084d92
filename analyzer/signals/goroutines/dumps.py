"""A goroutine dump as an object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import median
from typing import NamedTuple

import polars as pl

from analyzer.schema.goroutines import DUMPS, GOROUTINES
from analyzer.schema.table import Row
from analyzer.signals.goroutines.goroutine import Goroutine, goroutines_of
from analyzer.signals.goroutines.traces import Trace, traces
from analyzer.tables import Tables, signal

_OLDEST_GOROUTINES = 60
_CONTENT = [name for name in GOROUTINES.columns if name not in ("path", "line", "dump")]


class OldGoroutine(NamedTuple):
    """A long-lived goroutine, with its outermost call. It is small, as each dump keeps many."""

    id: int | None
    function: str
    pointers: tuple[int, ...]
    minutes: int | None


@dataclass(frozen=True, eq=False)
class Dump:
    """One goroutine dump or profile."""

    info: Row
    """Its row of `dumps`."""
    table: pl.DataFrame
    span: slice
    """Its place in `table`, which is `goroutines`."""
    traces: Mapping[int, Trace]
    """Its distinct stacks, in the order of their ids."""
    states: Sequence[str]
    """The distinct states of its goroutines."""

    @property
    def rows(self) -> pl.DataFrame:
        """Return its rows of `goroutines`. A slice copies nothing, but is too large to keep."""
        return self.table[self.span]

    @property
    def time(self) -> datetime | None:
        time: datetime | None = self.info["time"]
        return time

    @property
    def has_ids(self) -> bool:
        return self.info["form"] not in ("debug=1", "pprof")

    @property
    def is_truncated(self) -> bool:
        return bool(self.info["truncated"])

    @property
    def is_final(self) -> bool:
        """Return True if the process wrote it as it ended."""
        return self.info["cause"] is not None

    @property
    def is_test_timeout(self) -> bool:
        return str(self.info["text"]).startswith("panic: test timed out")

    @property
    def is_all_asleep(self) -> bool:
        """Return True if the runtime ended the process because no goroutine could ever run."""
        return str(self.info["text"]).startswith("fatal error: all goroutines are asleep")

    @cached_property
    def is_test_run(self) -> bool:
        return self.is_test_timeout or any(trace.is_test for trace in self.traces.values())

    @cached_property
    def longest_wait(self) -> int:
        """Return the longest wait in minutes. If it is 0, long waits may not be shown."""
        longest = self.rows["minutes"].max()
        return longest if isinstance(longest, int) else 0

    def goroutines(self, query: pl.LazyFrame) -> list[Goroutine]:
        """Return the goroutines that a query over `rows` selects."""
        return list(goroutines_of(query.collect(engine="in-memory"), self.traces))

    def goroutines_at(self, indexes: Sequence[int] | pl.Series) -> list[Goroutine]:
        """Return the goroutines in these rows."""
        return list(goroutines_of(self.rows[indexes], self.traces)) if len(indexes) else []

    @cached_property
    def oldest_goroutines(self) -> list[OldGoroutine]:
        """Return the program's own goroutines with the lowest ids, which started first."""
        own = [stack for stack, trace in self.traces.items() if trace.user_calls]
        rows = self.rows.lazy().filter(pl.col("stack").is_in(own), pl.col("id").is_not_null())
        oldest = self.goroutines(rows.bottom_k(_OLDEST_GOROUTINES, by="id"))
        return list(map(_old_goroutine, oldest))

    @cached_property
    def entry_functions(self) -> set[str]:
        """Return the program's functions that its goroutines start in."""
        return {trace.user_calls[-1].function for trace in self.traces.values() if trace.user_calls}


@signal(traces)
def all_dumps(tables: Tables) -> list[Dump]:
    """Return the dumps that have goroutines."""
    goroutines = tables[GOROUTINES]
    if goroutines.is_empty():
        return []
    infos = {row["dump"]: row for row in tables[DUMPS].iter_rows(named=True)}
    known = traces(tables)
    # The rows of a dump are contiguous.
    number = pl.col("dump").rle_id().set_sorted().alias("number")
    summaries = goroutines.group_by(number, maintain_order=True).agg(
        pl.col("dump").first(),
        pl.len(),
        pl.col("stack").unique().sort(),
        pl.col("state").unique().drop_nulls(),
    )
    dumps, start = [], 0
    for _, name, length, stacks, states in summaries.iter_rows():
        own_traces = {stack: known[stack] for stack in stacks}
        span = slice(start, start + length)
        dumps.append(Dump(infos[name], goroutines, span, own_traces, states))
        start = span.stop
    return dumps


def seconds_between(earlier: Dump, later: Dump) -> float | None:
    """Return the time between two dumps, from their timestamps or else from their wait minutes."""
    if earlier.time and later.time:
        return (later.time - earlier.time).total_seconds()
    if earlier is later or earlier.rows[_CONTENT].equals(later.rows[_CONTENT]):
        return 0
    if not (earlier.longest_wait and later.longest_wait):
        return None
    before = {each.id: each.minutes for each in earlier.oldest_goroutines if each.minutes}
    gains = [
        each.minutes - before[each.id]
        for each in later.oldest_goroutines
        if each.minutes and each.id in before
    ]
    return 60 * median(gains) if gains else None


def _old_goroutine(goroutine: Goroutine) -> OldGoroutine:
    entry = goroutine.trace.user_calls[-1]
    depth = max(depth for depth, call in enumerate(goroutine.trace.calls) if call is entry)
    pointers = tuple(sorted(goroutine.pointers(depth)))
    return OldGoroutine(goroutine.id, entry.function, pointers, goroutine.minutes)
