"""When the objects were listed, and whether the input really shows that."""

from datetime import datetime
from typing import Literal

import polars as pl

from analyzer.kinds import OBJECTS
from analyzer.signals.collection_time import collected_at, listing_times, objects_listed_at
from analyzer.signals.objects import current
from analyzer.tables import Tables, latest

Precision = Literal["exact", "minutes", "unknown"]
"""`minutes` if only the kubelets' heartbeats show a time, which can be five minutes too early."""


def listing_time(tables: Tables) -> tuple[datetime | None, Precision]:
    """Return the time of the listing. If `unknown`, it is only the newest time in the input."""
    newest = objects_listed_at(tables)
    if collected_at(tables):
        return newest, "exact"
    if from_age := _from_ages(tables):
        return max(from_age, newest or from_age), "exact"
    return newest, "unknown" if listing_times(tables).is_empty() else "minutes"


def _from_ages(tables: Tables) -> datetime | None:
    """Return the time from a paste, where `describe` gives a creation time and `get` an age."""
    objects = tables[OBJECTS]
    if objects["age_seconds"].null_count() == len(objects):
        return None
    return _created_plus_age(current(tables, OBJECTS)) or _across_forms(objects)


def _created_plus_age(objects: pl.DataFrame) -> datetime | None:
    return latest(
        objects.select(pl.col("created") + pl.duration(seconds="age_seconds")).to_series()
    )


def _across_forms(objects: pl.DataFrame) -> datetime | None:
    """Return the time from an object that is shown both as YAML and in a table."""
    created, age = pl.col("created").drop_nulls(), pl.col("age_seconds")
    joined = objects.group_by("kind", "name").agg(
        created.min(), age.min(), is_one=created.n_unique() == 1
    )
    return _created_plus_age(joined.filter("is_one"))
