"""A period whose times may be unknown, as they are for the output of a command."""

from datetime import datetime
from typing import Protocol


class Period(Protocol):
    @property
    def start(self) -> datetime | None: ...
    @property
    def end(self) -> datetime | None: ...


def length(period: Period) -> float | None:
    """Return the seconds from start to end, if both are known."""
    return (period.end - period.start).total_seconds() if period.start and period.end else None


def overlap(period: Period, start: datetime | None, end: datetime | None) -> bool:
    """Return True if the periods overlap, or if a time is unknown and so they may."""
    if period.start and period.end and start and end:
        return period.start <= end and start <= period.end
    return True
