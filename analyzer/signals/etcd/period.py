"""A period whose times may be unknown, as they are for the output of a command."""

from datetime import datetime
from typing import Protocol


class Period(Protocol):
    @property
    def start(self) -> datetime | None: ...
    @property
    def end(self) -> datetime | None: ...


def length(period: Period) -> float | None:
    return (period.end - period.start).total_seconds() if period.start and period.end else None


def overlap(period: Period, start: datetime | None, end: datetime | None) -> bool:
    """What has no time could have been at any time."""
    if period.start and period.end and start and end:
        return period.start <= end and start <= period.end
    return True
