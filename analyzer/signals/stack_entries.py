"""The data that `whystuck goroutines` shows. The field names are those of its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

Role: TypeAlias = Literal[
    "crashed", "holder", "waiter", "growing", "stuck", "active", "blocked", "dumper", "idle"
]
"""In order of interest."""


@dataclass(frozen=True)
class DumpEntry:
    path: str
    line: int | None
    form: str
    time: datetime | None
    goroutines: int
    truncated: bool


@dataclass(frozen=True)
class Waiters:
    count: int
    minutes: int | None
    wants: str
    route: str
    line: int | None


@dataclass(frozen=True)
class Holder:
    id: int | None
    route: str
    doing: str
    line: int | None


@dataclass(frozen=True)
class LockEntry:
    lock: str
    name: str
    basis: str
    depth: int
    """0 at the end of a chain; the holder of a deeper lock waits for the one above it."""
    waits_for: str | None
    cycle: bool
    holder: Holder | None
    reason: str
    candidates: Sequence[int]
    waiters: Sequence[Waiters]


@dataclass(frozen=True)
class FrameEntry:
    function: str
    file: str
    line: int
    standard: bool


@dataclass(frozen=True)
class GroupEntry:
    role: Role
    count: int
    counts: Sequence[int]
    """In each of the process's dumps."""
    state: str | None
    activity: str
    least_minutes: int | None
    most_minutes: int | None
    ids: Sequence[int]
    """The first few."""
    path: str
    line: int | None
    frames: Sequence[FrameEntry]
    created_by: FrameEntry | None


@dataclass(frozen=True)
class ProcessEntry:
    program: str | None
    node: str | None
    dumps: Sequence[DumpEntry]
    """Oldest first; the last is the one whose stacks are shown."""
    locks_path: str | None
    """The latest dump in which anything waits for a lock."""
    locks: Sequence[LockEntry]
    groups: Sequence[GroupEntry]


@dataclass(frozen=True)
class StackView:
    processes: Sequence[ProcessEntry]
    filtered: bool
