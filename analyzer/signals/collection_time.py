"""Find when the input was collected, which stands for the present, and how old its rows are."""

from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.inputs import CLOCKS
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS
from analyzer.schema.table import TEXT, TIME
from analyzer.signals.time_axis import seconds_between
from analyzer.tables import Tables, latest, signal

COLLECTION_DURATION = timedelta(minutes=10)
"""Collecting a bundle takes about this long, so the logs of running programs end this far apart."""


def collection_times(tables: Tables) -> pl.Series:
    """Return the times that the input gives for its own collection, which may take minutes."""
    return tables.where(CLOCKS, kind="collected")["time"]


@signal()
def collected_at(tables: Tables) -> datetime | None:
    """Return when the collection ended, if the input states it."""
    return latest(collection_times(tables))


@signal()
def listing_times(tables: Tables) -> pl.DataFrame:
    """Return `listed_at` for each `listing` of nodes: the newest heartbeat of a live kubelet.

    A kubelet posts its status at least every five minutes. A heartbeat that is far ahead of most
    others comes from a wrong clock, and is left out.
    """
    heartbeat = pl.col("heartbeat")
    alive = tables.where(
        CONDITIONS,
        pl.col("status") != "Unknown",
        heartbeat.is_not_null(),
        kind="Node",
        type="Ready",
    )
    if alive.is_empty():
        return pl.DataFrame(schema={"listing": TEXT, "listed_at": TIME})
    median = heartbeat.sort().get((pl.len() - 1) // 2)
    return alive.group_by("listing").agg(
        listed_at=heartbeat.filter(heartbeat <= median + COLLECTION_DURATION).max()
    )


@signal()
def collection_end(tables: Tables) -> datetime | None:
    """Return when the input was collected or, if it does not say, the last time that it shows.

    Where heartbeats show when the nodes were listed, a much later time needs support: a log that
    states its zone, or the clocks of two hosts. So one wrong clock cannot move the result.
    """
    if collected := collected_at(tables):
        return collected
    if tables.are_empty(ACTIVITY, EVENTS, CONDITIONS, CONTAINERS):
        return None
    shown = _times_shown(tables)
    if listed := latest(listing_times(tables)["listed_at"]):
        by_host = shown.filter("has_zone").drop_nulls("host").group_by("host").agg(pl.max("time"))
        supported = by_host["time"].sort(descending=True)[1:]
        logged = tables[ACTIVITY].filter(pl.col("clock").is_null())["last_time"]
        certain = max(filter(None, (listed, latest(supported), latest(logged))))
        shown = shown.filter(pl.col("time") <= certain + COLLECTION_DURATION)
    return latest(shown["time"])


def objects_listed_at(tables: Tables) -> datetime | None:
    """Return when the objects were listed. Logs may have been collected much later."""
    end, listed = collection_end(tables), latest(listing_times(tables)["listed_at"])
    if collected_at(tables) or not end or not listed:
        return end
    return listed if end - listed > COLLECTION_DURATION else end


def _times_shown(tables: Tables) -> pl.DataFrame:
    """Return the times in the case, each with the `host` whose clock gave it, if that is known."""
    has_zone, always = pl.col("clock").is_null(), pl.lit(True)
    own_name = pl.when(kind="Node").then("name")
    sources = (
        (ACTIVITY, pl.col("last_time"), pl.col("node"), has_zone),
        (EVENTS, pl.col("time"), pl.coalesce("host", own_name), has_zone),
        (CONDITIONS, pl.max_horizontal("time", "heartbeat"), own_name, always),
        (CONTAINERS, pl.max_horizontal("started", "finished"), pl.col("node"), always),
    )
    return pl.concat(
        tables[table].select(time=time, host=host, has_zone=zoned)
        for table, time, host, zoned in sources
    ).drop_nulls("time")


def age(tables: Tables, since: str) -> pl.Expr:
    """Return the seconds from the column `since` to the time when the row was listed."""
    seen = pl.col("seen_at").fill_null(pl.lit(objects_listed_at(tables), TIME))
    return pl.coalesce("age_seconds", seconds_between(since, seen).clip(0))


def newest(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Return each object as last listed. Of two listings with no time, the lower one is later."""
    if len(rows) < 2:
        return rows
    ordered = rows.sort("seen_at", "path", "line", maintain_order=True)
    return ordered.unique(keys, keep="last", maintain_order=True)
