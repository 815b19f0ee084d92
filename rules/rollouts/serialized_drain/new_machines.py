"""Find, in a machine controller's log, the new machines that waited while it was busy."""

from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import Limits
from analyzer.signals.time_axis import seconds_between


def find_delayed(
    log: pl.DataFrame, scale_ups: pl.DataFrame, start: datetime, end: datetime, limits: Limits
) -> pl.DataFrame:
    """Return the new machines whose creation waited between `start` and `end`."""
    asked = scale_ups.drop_nulls("time").select(asked="time").sort("asked")
    machines = _new_machines(log, start).join_asof(asked, left_on="time", right_on="asked")
    since = pl.max_horizontal(pl.coalesce("requested", "asked"), pl.lit(start))
    until = pl.min_horizontal("created", pl.lit(end))
    delayed = machines.with_columns(since=since).filter(
        seconds_between("since", until) >= limits["wait"],
        seconds_between(pl.lit(end), "time") <= limits["idle"],
        pl.coalesce("created", "requested").is_not_null() | (pl.col("time") >= start),
    )
    # One machine that is reconciled once may just be where the log was cut.
    is_certain = pl.coalesce("created", "requested").is_not_null()
    return delayed if delayed.height > 1 else delayed.filter(is_certain)


def find_unanswered(
    log: pl.DataFrame, scale_ups: pl.DataFrame, start: datetime, end: datetime, limits: Limits
) -> pl.DataFrame:
    """Return the scale-ups between `start` and `end` that no creation soon followed."""
    wait = timedelta(seconds=limits["wait"])
    created = log.filter(step="create").select(created="time")
    return (
        scale_ups.filter(
            pl.col("time").is_between(start - timedelta(seconds=limits["idle"]), end - wait)
        )
        .join_asof(created, left_on="time", right_on="created", strategy="forward", tolerance=wait)
        .filter(pl.col("created").is_null())
    )


def _new_machines(log: pl.DataFrame, start: datetime) -> pl.DataFrame:
    """Return each new machine's first line, and when it was `requested` and `created`."""
    step, time = pl.col("step"), pl.col("time")
    # The Machine API's first reconcile of a machine only adds a finalizer, whereas an older machine
    # goes on to an update or a deletion. A log that was filtered can hide those.
    shows_later_steps = log["step"].is_in(["started", "create", "update"]).any()
    only_reconciled = (step == "reconcile").all() & (pl.first("controller") == "machine-api")
    # Gardener also reports every machine that it finds when it starts.
    is_added = (step.first() == "requested") & (time.first() >= start) & ~(step == "started").any()
    return (
        log.group_by("subject", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "context", "time").first(),
            requested=time.filter(step == "requested").min(),
            created=time.filter(step == "create").min(),
            is_new=(step == "create").any() | is_added | (only_reconciled & shows_later_steps),
        )
        .filter("is_new")
    )
