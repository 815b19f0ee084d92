"""Stack traces and their calls as objects."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from analyzer.schema.goroutines import STACK_FRAMES, STACKS
from analyzer.tables import Tables, signal

_SYMBOL = re.compile(
    r"(?P<package>(?:.*/)?[^./]*(?:\.v\d+)?)\.(?:\(\*(?P<type>[^)]+)\)\.)?(?P<name>.+)"
)
_TYPE_ARGUMENTS = re.compile(r"\[.*\]")
_CLOSURE = re.compile(r"\.(?:func|gowrap|deferwrap)\d|-range\d")
_WORDS_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Which of these a stack shows depends on the form of its dump, not on the program.
_HIDDEN = re.compile(r"runtime\.(?![A-Z])|.*\.gowrap\d+$|(?:internal/)?sync\.runtime_")
# A module may have a dotless path too, so the standard library has to be listed.
_STDLIB = re.compile(
    r"(?:bufio|bytes|compress|container|context|crypto|database|encoding|fmt|hash|internal|io|log"
    r"|math|net|os|path|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|testing"
    r"|text|time|unicode)(?:/|$)"
)


Signature: TypeAlias = tuple[tuple[str, int], ...]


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


@dataclass(frozen=True, eq=False)
class Trace:
    """A stack trace without arguments, which many goroutines may share."""

    id: int
    calls: tuple[Call, ...]
    """Innermost first."""
    created_by: Call | None
    partial: bool
    """Whether the runtime left frames out."""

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

    @property
    def innermost(self) -> Call | None:
        """Return the innermost call, outside the standard library if there is one."""
        return next(iter(self.user_calls or self.visible_calls or self.calls), None)

    @cached_property
    def is_test(self) -> bool:
        """Return True for the goroutine of a test function."""
        return any(call.function == "testing.tRunner" for call in self.calls)

    @cached_property
    def signature(self) -> Signature:
        """Return a key that is equal for stacks at the same lines, in any form of dump."""
        return tuple(
            (_TYPE_ARGUMENTS.sub("", call.function), call.line) for call in self.visible_calls
        )


@signal()
def traces(tables: Tables) -> Mapping[int, Trace]:
    """Return the trace of each stack, by its id."""
    calls: defaultdict[int, list[Call]] = defaultdict(list)
    frames = tables[STACK_FRAMES]["stack", "function", "file", "file_line"]
    for stack, function, file, line in frames.iter_rows():
        calls[stack].append(_call(function, file, line))
    return {
        stack: Trace(stack, tuple(calls[stack]), creator and _call(creator, file, line), partial)
        for stack, creator, file, line, partial in tables[STACKS].iter_rows()
    }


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


@lru_cache(maxsize=1 << 14)
def _split_name(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORDS_OF_A_NAME.findall(name))
