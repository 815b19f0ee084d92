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
    """One dump of a process."""

    path: str
    line: int | None
    form: str
    time: datetime | None
    goroutines: int
    truncated: bool


@dataclass(frozen=True)
class Waiters:
    """The goroutines that wait for a lock through the same calls, which `route` names."""

    count: int
    minutes: int | None
    wants: str
    route: str
    line: int | None


@dataclass(frozen=True)
class Holder:
    """The goroutine that was inferred to hold a lock."""

    id: int | None
    route: str
    doing: str
    line: int | None


@dataclass(frozen=True)
class LockEntry:
    """One lock in the tree."""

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
    """One call. `standard` means that it is in Go's standard library."""

    function: str
    file: str
    line: int
    standard: bool


@dataclass(frozen=True)
class GroupEntry:
    """The goroutines that stand at the same lines."""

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
    """The dumps, locks and stacks of one process."""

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
    """All processes, those with lock waiters first."""

    processes: Sequence[ProcessEntry]
    filtered: bool
