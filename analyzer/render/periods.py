"""Choose the period that a timeline shows."""

from datetime import datetime, timedelta
from typing import TypeAlias

import polars as pl

from analyzer.engine.result import Result
from analyzer.render.headlines import headlines
from analyzer.tables import earliest, latest

Period: TypeAlias = tuple[datetime, datetime]

_LEAST_MARGIN = timedelta(seconds=30)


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
    for headline in headlines(result):
        alarms = [each for each in headline.findings if each.is_alarm]
        times = [x for each in (headline.finding, *alarms) for x in (each.start, each.end) if x]
        if alarms and times:
            margin = max((max(times) - min(times)) / 3, _LEAST_MARGIN)
            return min(times) - margin, max(times) + margin
    return None
