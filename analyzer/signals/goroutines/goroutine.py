"""A goroutine as an object, with the arguments that it passed to each call."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import polars as pl

from analyzer.signals.goroutines.traces import Trace

GoroutineKey: TypeAlias = int | Trace

LOWEST_POINTER = 0x10000
"""Go maps nothing below this, so smaller words are lengths, flags and counts."""

_WORD = re.compile(r"0x[0-9a-f]{1,16}\??|_")
_COLUMNS = ["path", "line", "text", "id", "count", "state", "minutes", "arguments", "leaked"]


class ArgumentWord(NamedTuple):
    """One machine word of an argument list."""

    value: int
    trusted: bool
    """False for a value marked `?`, which may be stale."""
    pointer: int | None
    """The value, if it is trusted and could be an address."""


@dataclass(frozen=True, eq=False)
class Goroutine:
    """One goroutine of a dump, or `count` equal goroutines of a profile."""

    trace: Trace
    path: str
    line: int | None
    text: str | None
    id: int | None
    count: int
    state: str | None
    minutes: int | None
    arguments: str | None
    leaked: bool
    """Whether Go's leak detector proved that it can never wake."""

    @property
    def key(self) -> GoroutineKey:
        """Return what identifies it in its dump: its id or, in a profile, its stack."""
        return self.id or self.trace

    @property
    def label(self) -> str:
        return "a goroutine" if self.id is None else f"goroutine {self.id}"

    def argument_words(self, depth: int) -> Sequence[ArgumentWord]:
        """Return the arguments of one frame. Inlined frames and profiles have none."""
        lists = self._argument_lists
        return parse_arguments(lists[depth]) if depth < len(lists) else ()

    def is_inlined(self, depth: int) -> bool:
        return self._argument_lists[depth : depth + 1] == ["(...)"]

    def pointers(self, depth: int) -> set[int]:
        """Return the arguments of one frame that are trusted and could be addresses."""
        return {word.value for word in self.argument_words(depth) if word.pointer}

    @cached_property
    def all_pointers(self) -> set[int]:
        """Return the pointers that it passed to any call."""
        return {each for depth in range(len(self.trace.calls)) for each in self.pointers(depth)}

    def receiver_depth(self, depth: int) -> int | None:
        """Return the frame that prints a method's receiver: itself or a caller of its type."""
        calls = self.trace.calls
        for outer in range(depth, len(calls)):
            if calls[outer].type is None or calls[outer].type != calls[depth].type:
                break
            words = self.argument_words(outer)
            if words and words[0].pointer and not calls[outer].is_closure:
                return outer
        return None

    def receiver(self, depth: int) -> int | None:
        """Return the address of the object whose method is at `depth`, if the dump shows it."""
        shown_at = self.receiver_depth(depth)
        return None if shown_at is None else self.argument_words(shown_at)[0].value

    @cached_property
    def receivers(self) -> set[int]:
        """Return the objects whose methods it is in, outside the standard library."""
        depths = (depth for depth, call in enumerate(self.trace.calls) if not call.is_stdlib)
        return set(filter(None, map(self.receiver, depths)))

    @cached_property
    def _argument_lists(self) -> list[str]:
        return (self.arguments or "").split("\n")


@lru_cache(maxsize=1 << 14)
def parse_arguments(listed: str) -> tuple[ArgumentWord, ...]:
    """Parse an argument list such as `(0xc000100000, {0x1?, 0x0?}, _)`."""
    return tuple(map(_word, _WORD.findall(listed)))


def _word(text: str) -> ArgumentWord:
    value, trusted = int(text.strip("?_") or "0", 16), text[-1] not in "?_"
    return ArgumentWord(value, trusted, value if trusted and value >= LOWEST_POINTER else None)


def goroutines_of(rows: pl.DataFrame, traces: Mapping[int, Trace]) -> Iterator[Goroutine]:
    """Yield an object for each row of `goroutines`."""
    for stack, *values in rows[["stack", *_COLUMNS]].iter_rows():
        yield Goroutine(traces[stack], *values)


def first_argument(depth: pl.Expr) -> pl.Expr:
    """Return the first argument of the frame at `depth`, or null if it is marked `?` or missing."""
    listed = pl.col("arguments").str.split("\n").list.get(depth, null_on_oob=True)
    return listed.str.extract(r"^\(0x([0-9a-f]+)[,)]").str.to_integer(base=16, strict=False)
