"""Recognise one period that two files show at different times, because one states no zone."""

from datetime import datetime, timedelta

_ZONE_STEP = timedelta(minutes=15)
_SMALLEST, _LARGEST = timedelta(hours=1), timedelta(hours=14)


def zone_error(time: datetime, reference: datetime, tolerance_seconds: float) -> timedelta | None:
    """Return how far `time` is ahead of `reference`, if that is the offset between two zones."""
    difference = time - reference
    offset = round(difference / _ZONE_STEP) * _ZONE_STEP
    is_close = abs((difference - offset).total_seconds()) <= tolerance_seconds
    return offset if is_close and _SMALLEST <= abs(offset) <= _LARGEST else None
