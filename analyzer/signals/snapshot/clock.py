"""When the objects were listed, and whether the input really shows that."""

from datetime import datetime

import polars as pl

from analyzer.kinds import OBJECTS
from analyzer.signals.objects import current
from analyzer.signals.time_axis import collected_at, listing_times, objects_listed_at
from analyzer.tables import Tables, latest


def listing_time(tables: Tables) -> tuple[datetime | None, bool]:
    """Return the time of the listing, and False if that is only the newest time in the input."""
    newest = objects_listed_at(tables)
    if collected_at(tables):
        return newest, True
    # In a paste, `describe` gives an object's creation time and `get` gives its age.
    aged = current(tables, OBJECTS).select(pl.col("created") + pl.duration(seconds="age_seconds"))
    if from_age := latest(aged.to_series()):
        return max(from_age, newest or from_age), True
    return newest, not listing_times(tables).is_empty()
