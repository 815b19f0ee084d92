"""The answer of `whystuck why`, as the renderers get it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from analyzer.engine.result import Finding
from analyzer.schema.detection import Evidence

Status: TypeAlias = Literal["stuck", "waiting", "not-stuck", "unknown"]
End: TypeAlias = Literal["root", "open", "cycle", "repeat"]


@dataclass(frozen=True)
class ObjectEvent:
    """An event of an object in the tree."""

    type: str | None
    reason: str | None
    message: str
    count: int | None
    time: datetime | None
    age_seconds: float | None
    path: str
    line: int | None


@dataclass(frozen=True, kw_only=True)
class Blocker:
    """One object in the tree, with those that it waits for."""

    kind: str
    namespace: str | None
    name: str | None
    state: str
    seconds: float | None = None
    """How long it has waited, if that is known."""
    end: End | None = None
    """`root`: a finding reports it. `open`: the input lacks it. `cycle`: it is one of those that
    wait for it. `repeat`: it is shown in full further up."""
    command: str | None = None
    """Fetches what the input lacks about it."""
    evidence: tuple[Evidence, ...] = ()
    events: tuple[ObjectEvent, ...] = ()
    alike: tuple[str, ...] = ()
    """The names of its siblings that wait in the same way."""
    waits_for: "tuple[Blocker, ...]" = ()
    left_out: int = 0
    """How many more objects it waits for."""

    def walk(self) -> "Iterator[Blocker]":
        """Yield this object and all below it, from the top down."""
        yield self
        for each in self.waits_for:
            yield from each.walk()


@dataclass(frozen=True, kw_only=True)
class Answer:
    """Whether an object is stuck, and what it waits for."""

    status: Status
    """`stuck`: an alarm explains it. `waiting`: it waits, but no alarm says that it is stuck."""
    summary: str
    tree: Blocker
    holds_up: tuple[str, ...]
    """The outermost objects that wait for it."""
    findings: tuple[Finding, ...]
    """Those of the roots, then those that explain them, then any other about the object."""
