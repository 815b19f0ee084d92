"""Stack traces as objects: their calls, and the arguments that a goroutine passed to them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import polars as pl

from analyzer.schema.goroutines import STACK_FRAMES, STACKS
from analyzer.tables import Tables, signal

_SYMBOL = re.compile(
    r"(?P<package>(?:.*/)?[^./]*(?:\.v\d+)?)\.(?:\(\*(?P<type>[^)]+)\)\.)?(?P<name>.+)"
)
_TYPE_ARGUMENTS = re.compile(r"\[.*\]")
_CLOSURE = re.compile(r"\.(?:func|gowrap|deferwrap)\d|-range\d")
_WORD = re.compile(r"0x[0-9a-f]{1,16}\??|_")
_WORDS_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Which of these a stack shows depends on the form of its dump, not on the program.
_HIDDEN = re.compile(r"runtime\.(?![A-Z])|.*\.gowrap\d+$|(?:internal/)?sync\.runtime_")
# Go maps nothing below this, so smaller words are lengths, flags and counts.
LOWEST_POINTER = 0x10000


class Call(NamedTuple):
    """One frame of a stack trace."""

    function: str
    file: str
    line: int
    package: str
    type: str | None
    """`package.T` for a method of `*T`, whose first argument is then the object."""
    name: str
    """The function or method, with any closure suffix."""
    is_stdlib: bool

    @property
    def short(self) -> str:
        """Return the symbol without its import path: `cache.(*TimedCache).Get`."""
        return self.function[self.package.rfind("/") + 1 :]

    @property
    def location(self) -> str:
        """Return the file name and line: `timed_cache.go:31`."""
        return f"{self.file.rpartition('/')[2]}:{self.line}"

    @property
    def is_closure(self) -> bool:
        return _CLOSURE.search(self.name) is not None

    @property
    def is_exported(self) -> bool:
        return self.name[0].isupper() and not self.is_closure

    @property
    def name_words(self) -> frozenset[str]:
        """Return the words of its name in lower case: `run` and `worker` for `runWorker`."""
        return _split_name(self.name)


# A module may have a dotless path too, so the standard library has to be listed.
_STDLIB = re.compile(
    r"(?:bufio|bytes|compress|container|context|crypto|database|encoding|fmt|hash|internal|io|log"
    r"|math|net|os|path|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|testing"
    r"|text|time|unicode)(?:/|$)"
)


@lru_cache(maxsize=1 << 14)
def _split_name(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORDS_OF_A_NAME.findall(name))


@dataclass(frozen=True, eq=False)
class Trace:
    """A stack trace without arguments, which many goroutines may share."""

    id: int
    calls: tuple[Call, ...]
    """Innermost first."""
    created_by: Call | None
    partial: bool

    @cached_property
    def visible_calls(self) -> tuple[Call, ...]:
        """Return the calls that every form of dump shows."""
        calls = [call for call in self.calls if not _HIDDEN.match(call.function)]
        # Before Go 1.22, the wrapper that the compiler adds for `go f(x)` looks like a closure.
        go = self.created_by
        if len(calls) > 1 and go and calls[-1].is_closure and calls[-1].location == go.location:
            calls.pop()
        return tuple(calls)

    @cached_property
    def user_calls(self) -> tuple[Call, ...]:
        """Return the calls outside the standard library."""
        return tuple(call for call in self.visible_calls if not call.is_stdlib)

    @cached_property
    def is_test(self) -> bool:
        return any(call.function == "testing.tRunner" for call in self.calls)

    @cached_property
    def signature(self) -> tuple[tuple[str, int], ...]:
        """Return a key that is equal for stacks at the same lines, in any form of dump."""
        return tuple(
            (_TYPE_ARGUMENTS.sub("", call.function), call.line) for call in self.visible_calls
        )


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
    def label(self) -> str:
        return "a goroutine" if self.id is None else f"goroutine {self.id}"

    def argument_words(self, depth: int) -> Sequence[ArgumentWord]:
        """Return the arguments of one frame. Inlined frames and profiles have none."""
        return (
            parse_arguments(self._argument_lists[depth])
            if depth < len(self._argument_lists)
            else ()
        )

    def is_inlined(self, depth: int) -> bool:
        return self._argument_lists[depth : depth + 1] == ["(...)"]

    def pointers(self, depth: int) -> set[int]:
        return {word.value for word in self.argument_words(depth) if word.pointer}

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
    return tuple(map(_word, _WORD.findall(listed)))


def _word(text: str) -> ArgumentWord:
    value, trusted = int(text.strip("?_") or "0", 16), text[-1] not in "?_"
    return ArgumentWord(value, trusted, value if trusted and value >= LOWEST_POINTER else None)


@signal()
def traces(tables: Tables) -> Mapping[int, Trace]:
    calls: defaultdict[int, list[Call]] = defaultdict(list)
    frames = tables[STACK_FRAMES].select("stack", "function", "file", "file_line")
    for stack, function, file, line in frames.iter_rows():
        calls[stack].append(_call(function, file, line))
    return {
        stack: Trace(stack, tuple(calls[stack]), creator and _call(creator, file, line), partial)
        for stack, creator, file, line, partial in tables[STACKS].iter_rows()
    }


def goroutines_of(rows: pl.DataFrame, known: Mapping[int, Trace]) -> Iterator[Goroutine]:
    columns = ("path", "line", "text", "id", "count", "state", "minutes", "arguments", "leaked")
    for stack, *values in rows.select("stack", *columns).iter_rows():
        yield Goroutine(known[stack], *values)


def first_argument(depth: pl.Expr) -> pl.Expr:
    """Return the first argument of the frame at `depth`, or null if it is marked `?` or missing."""
    listed = pl.col("arguments").str.split("\n").list.get(depth, null_on_oob=True)
    return listed.str.extract(r"^\(0x([0-9a-f]+)[,)]").str.to_integer(base=16, strict=False)


@lru_cache(maxsize=1 << 14)
def _call(function: str, file: str, line: int) -> Call:
    symbol = _SYMBOL.fullmatch(_TYPE_ARGUMENTS.sub("", function))
    if symbol is None:
        return Call(function, file, line, "runtime", None, function or "?", True)
    package = symbol["package"]
    receiver = f"{package}.{symbol['type']}" if symbol["type"] else None
    return Call(
        function, file, line, package, receiver, symbol["name"], bool(_STDLIB.match(package))
    )
