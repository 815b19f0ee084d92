"""Finds the few goroutines worth examining for each lock, in one pass over a dump of any size."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import polars as pl

from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.clues import Clues

# Two goroutines with one stack already show that it is a crowd; a few more make a short list.
_PER_STACK = 4
_STACKS_PER_CLUE = 40


class Lineup:
    def __init__(self, dump: Dump, clues: Sequence[Clues]) -> None:
        self._dump = dump
        self._rows = dump.rows.with_row_index("row")
        self._goroutines: dict[int, Goroutine] = {}
        self._by_pointer = self._index_pointers({p for each in clues for p in each.pointers})
        self._by_name: defaultdict[str, list[Goroutine]] = defaultdict(list)
        self._objectless: defaultdict[str, list[Goroutine]] = defaultdict(list)
        self._index_names({name for each in clues for name in _names(each)})

    def of(self, clues: Clues) -> list[Goroutine]:
        found = [each for pointer in sorted(clues.pointers) for each in self._by_pointer[pointer]]
        # A method that shows another object is of no interest to a lock inside this one.
        for name in _names(clues):
            index = self._objectless if clues.embedded and name in clues.types else self._by_name
            found += index[name]
        return sorted(set(found), key=lambda each: (each.line or 0, each.trace.id))

    def _index_pointers(self, pointers: set[int]) -> defaultdict[int, list[Goroutine]]:
        index: defaultdict[int, list[Goroutine]] = defaultdict(list)
        if not pointers:
            return index
        patterns = [f"{pointer:#x}{end}" for pointer in pointers for end in ",)}"]
        mentions = (
            self._rows.select(
                "row", "stack", pointer=pl.col("arguments").str.extract_many(patterns)
            )
            .filter(pl.col("pointer").list.len() > 0)
            .explode("pointer")
            .with_columns(pl.col("pointer").str.head(-1))
            .unique(["pointer", "row"], maintain_order=True)
            .with_columns(peers=pl.len().over("pointer", "stack"))
            .filter(pl.int_range(pl.len()).over("pointer", "stack") < _PER_STACK)
            .sort("peers", "row", "pointer")
            .filter(pl.int_range(pl.len()).over("pointer") < _PER_STACK * _STACKS_PER_CLUE)
        )
        self._load(mentions["row"])
        for pointer, row in mentions.select("pointer", "row").iter_rows():
            index[int(pointer, 16)].append(self._goroutines[row])
        return index

    def _index_names(self, names: set[str]) -> None:
        stacks = [
            trace.id
            for trace in self._dump.stacks
            if any(names.intersection((c.function, c.type, c.file)) for c in trace.visible)
        ]
        rows = (
            self._rows.select("row", "stack")
            .filter(pl.col("stack").is_in(stacks))
            .with_columns(peers=pl.len().over("stack"))
            .filter(pl.int_range(pl.len()).over("stack") < _PER_STACK)
            .sort("peers", "row")["row"]
        )
        self._load(rows)
        for goroutine in map(self._goroutines.__getitem__, rows):
            for depth, call in enumerate(goroutine.trace.calls):
                for name in names.intersection((call.function, call.type, call.file)):
                    _enlist(self._by_name[name], goroutine)
                if call.type in names and not goroutine.receiver(depth):
                    _enlist(self._objectless[call.type], goroutine)

    def _load(self, rows: pl.Series) -> None:
        new = sorted(set(rows) - self._goroutines.keys())
        loaded = goroutines_of(self._rows[new], self._dump.traces)
        self._goroutines.update(zip(new, loaded, strict=True))


def _names(clues: Clues) -> Iterable[str]:
    sites = [queue.site for queue in clues.lock.queues]
    methods = {site.function for site in sites if site.type in clues.types}
    files = {site.file for site in sites if not clues.types}
    return sorted({*clues.types, *files} | (clues.sites.keys() - methods))


def _enlist(listed: list[Goroutine], goroutine: Goroutine) -> None:
    if len(listed) < _PER_STACK * _STACKS_PER_CLUE and goroutine not in listed[-1:]:
        listed.append(goroutine)
