"""Choose the period that a timeline shows."""

from datetime import datetime, timedelta
from typing import TypeAlias

import polars as pl

from analyzer.engine.result import Result
from analyzer.render.headlines import headlines
from analyzer.tables import earliest, latest

Period: TypeAlias = tuple[datetime, datetime]

_LEAST_LEAD_IN = timedelta(seconds=30)


def whole_period(result: Result, timeline: pl.DataFrame) -> Period | None:
    """Return the period of the sources and findings. Conditions alone may be years old."""
    times: list[datetime | None] = [
        edge for each in result.coverage for edge in (each.start, each.end)
    ]
    times += [edge for each in result.findings for edge in (each.start, each.end)]
    if not any(times):
        times = [earliest(timeline["time"]), latest(timeline["time"]), latest(timeline["end"])]
    known = [time for time in times if time]
    return (min(known), max(known)) if known else None


def incident_period(result: Result) -> Period | None:
    """Return the period of the first incident that has an alarm and a time, with a margin."""
    for _, root, symptoms in headlines(result):
        alarms = [each for each in (root, *symptoms) if each.is_alarm]
        times = [time for each in (root, *alarms) for time in (each.start, each.end) if time]
        if alarms and times:
            spare = max((max(times) - min(times)) / 3, _LEAST_LEAD_IN)
            return min(times) - spare, max(times) + spare
    return None
