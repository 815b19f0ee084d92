"""The data for a finding's picture. Rules describe it; `render` draws it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

Moment: TypeAlias = datetime | float
"""A time or, where the input has only ages, seconds relative to the listing. Never both at once."""

Tone: TypeAlias = Literal["fault", "busy", "waiting", "fine", "neutral"]


@dataclass(frozen=True)
class Link:
    """One box of a `Chain`."""

    label: str
    detail: str
    arrow: str = ""
    """The words on the arrow that leads here, such as `held by`."""
    inferred: bool = False


@dataclass(frozen=True)
class Chain:
    """Boxes joined by arrows: waiter, lock, holder, call."""

    links: tuple[Link, ...]
    loops_to: int | None = None
    """For a cycle, the index of the link that the last one leads back to."""


@dataclass(frozen=True)
class Span:
    """A bar in a lane or, with no `end`, a mark. Equal `legend`s share a style."""

    lane: str
    start: Moment
    end: Moment | None
    legend: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Point:
    """One value of a series."""

    series: str
    at: Moment
    value: float


@dataclass(frozen=True)
class Lanes:
    """Lanes on one time axis, optionally above a histogram of `counts`."""

    spans: tuple[Span, ...]
    counts: tuple[Point, ...] = ()
    ruler: tuple[float, str] | None = None
    """Seconds and a label: a length to measure the `fault` spans against."""


@dataclass(frozen=True)
class Curves:
    """A value against time, one line per series."""

    points: tuple[Point, ...]
    quantity: str
    limit: tuple[float, str] | None = None
    highlight: tuple[Moment, Moment] | None = None


Picture: TypeAlias = Chain | Lanes | Curves
