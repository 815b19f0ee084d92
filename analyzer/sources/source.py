"""One file of the input, as the parsers receive it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Protocol

from analyzer.sources.limits import HEAD_BYTES


@dataclass(frozen=True, slots=True)
class Origin:
    """What a file's path says about it."""

    node: str | None = None
    namespace: str | None = None
    pod: str | None = None
    container: str | None = None
    component: str | None = None
    log: str | None = None
    """Set where the layout keeps a log; equal for the rotated, previous and current files."""
    gather: str | None = None
    """The root of the bundle that holds the file: everything below it shows one moment."""
    taken_at: datetime | None = None


@dataclass(frozen=True)
class Block:
    """Whole lines of valid UTF-8, each ending in a line feed, without CRs, NULs or colour codes."""

    first_line: int
    data: bytes
    origin: Origin | None = None
    """Who wrote these lines, where an export says more than the file's path does."""

    @cached_property
    def line_count(self) -> int:
        # `replace` uses memchr, which makes this twice as fast as `count`, copy and all.
        return len(self.data) - len(self.data.replace(b"\n", b""))


@dataclass(frozen=True, eq=False)
class Source:
    """One file or archive member."""

    path: str
    origin: Origin
    head: bytes
    """The first 64 KiB, for recognising the format. `blocks` includes them."""
    blocks: Iterator[Block]
    """Can be read once, and only until the next source is asked for."""
    binary: bool = False
    """Not text: `head` and `blocks` hold the decompressed bytes as they are."""


def with_head(source: Source, blocks: Iterator[Block]) -> Source:
    """Return the source with these blocks, and with their first bytes as its head."""
    first: list[Block] = []
    head = b""
    for block in blocks:
        first.append(block)
        head += block.data[: HEAD_BYTES - len(head)]
        if len(head) == HEAD_BYTES:
            break
    # Popping frees each block once it has been handed on.
    replay = (first.pop(0) for _ in range(len(first)))
    return replace(source, head=head, blocks=chain(replay, blocks))


class Notes(Protocol):
    """Receives what could not be read, and what had to be assumed. A repeat counts once."""

    def problem(self, path: str, line: int | None, message: str, *, blind: bool = ...) -> None:
        """Record a loss. `blind` means that what was lost could have been of any kind."""

    def assume(self, path: str, message: str) -> None:
        """Record something that had to be assumed about a file."""
