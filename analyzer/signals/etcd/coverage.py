"""What the logs were in a position to see."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import Row
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.moments import COLLECTION_TAKES
from analyzer.tables import Tables, latest

# Two rounds of the slowest thing that repeats while a fault lasts.
_STILL_GOING = timedelta(seconds=65)


def is_ongoing(tables: Tables, streams: Iterable[str | None], last: datetime) -> bool | None:
    """Whether what these logs last showed at `last` goes on; null if they stop too early."""
    activity = tables[ACTIVITY]
    own = activity.filter(pl.col("stream").is_in([each for each in streams if each]))
    own_end, end = latest(own["last_time"]), latest(activity["last_time"])
    if own_end is None or end is None:
        return None
    if own_end - last > _STILL_GOING:
        return False
    return True if end - last <= COLLECTION_TAKES else None


def members_logging(tables: Tables, time: datetime) -> list[Member]:
    """The writers of the etcd logs that span `time`; one that is not known is an empty member."""
    logs = (
        tables[ACTIVITY]
        .filter(component="etcd")
        .group_by("stream", maintain_order=True)
        .agg(pl.col("time").min(), pl.col("last_time").max())
        .filter(pl.col("time") <= time, pl.col("last_time") >= time)
    )
    return [member_list(tables).writer(stream) for stream in logs["stream"]]


def logs_of(tables: Tables, *components: str) -> pl.DataFrame:
    return tables[ACTIVITY].filter(pl.col("component").is_in(components))


def writer(tables: Tables, row: Row) -> Member:
    """The member that logged `row`; known only by its host if its log lacks its start."""
    member = member_list(tables).writer(row["stream"])
    if member.aliases or not row["node"]:
        return member
    return member_list(tables).find(Member(row["node"]))
