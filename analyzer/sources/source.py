"""One file of the input, as the parsers receive it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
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


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    origin: Origin
    head: bytes
    """The first 64 KiB, for recognising the format. `blocks` includes them."""
    blocks: Iterator[Block]
    """Can be read once, and only until the next source is asked for."""
    binary: bool = False
    """Not text: `head` and `blocks` hold the decompressed bytes as they are."""
