"""Find, in listings of machines, new ones that have no phase while others are being deleted."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analyzer.rulekit import MACHINES, Limits, Tables, earliest, latest
from analyzer.schema.rollouts import DELETIONS
from analyzer.schema.table import TIME
from analyzer.signals.collection_time import collection_end, collection_times
from analyzer.signals.drains import has_hook
from analyzer.signals.time_axis import seconds_between

OPENSHIFT_API = "machine.openshift.io"


@dataclass(frozen=True)
class Backlog:
    """The machines that one listing shows in the controller's queue."""

    waiting: pl.DataFrame
    """New machines with no phase, longest first; each has `waited` at least that many seconds."""
    deleting: pl.DataFrame
    """Machines in phase `Deleting` that no lifecycle hook holds."""
    queued: pl.DataFrame
    """Deleted machines whose phase does not say so yet."""
    is_timed: bool
    """Whether the wait is known to be long; objects alone do not say when they were listed."""
    has_ended: bool
    """Whether a later listing shows that all the waiting machines have started."""
    newer_has_started: bool
    """Whether a machine that was created well after all the waiting ones has started."""

    @property
    def longest_wait(self) -> float:
        return float(self.waiting["waited"][0] or 0)

    @property
    def machines(self) -> set[str]:
        return {*self.waiting["name"], *self.deleting["name"], *self.queued["name"]}


def find_backlogs(tables: Tables, limits: Limits) -> Iterator[Backlog]:
    """Yield the backlog of each listing in which new machines may have waited for a phase."""
    if not tables[MACHINES]["phase"].has_nulls():
        return
    # Other APIs, such as Gardener's, keep the phase in another field.
    machines = tables[MACHINES].filter(pl.col("api").is_in([OPENSHIFT_API, "cluster.x-k8s.io"]))
    is_deleted = pl.col("deleted").is_not_null() | _was_reported_deleted(tables)
    machines = (
        machines.with_columns(listing=_listing())
        .with_columns(**_age_bounds(tables), is_deleted=is_deleted)
        .sort("path", "line")
    )
    phase = pl.col("phase")
    may_be_late = (pl.col("at_most") >= limits["wait"]).fill_null(True)
    holds_worker = (phase == "Deleting") & ~has_hook(tables)
    # A machine never loses its phase, so any row in which it has one is a later one.
    started = set(machines.drop_nulls("phase")["name"])
    for rows in machines.partition_by("listing"):
        listing = _without_watch_updates(rows, limits)
        blank = listing.filter(
            phase.is_null(), ~pl.col("is_deleted"), pl.col("provider_id").is_null()
        )
        blank = blank.sort("waited", descending=True, nulls_last=True, maintain_order=True)
        late = blank.filter(pl.col("waited") >= limits["wait"])
        waiting = late if late.height else blank.filter(may_be_late)
        if waiting.height:
            yield Backlog(
                waiting=waiting,
                deleting=listing.filter(holds_worker),
                queued=listing.filter(phase.ne_missing("Deleting"), "is_deleted"),
                is_timed=late.height > 0,
                has_ended=started.issuperset(waiting["name"]),
                newer_has_started=_newer_has_started(listing, waiting, limits["wait"]),
            )


def _without_watch_updates(rows: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Return one row per machine. `--watch` prints another row at once for each change."""
    if rows["name"].is_unique().all():
        return rows
    phase = pl.col("phase")
    began_blank = phase.first().is_null().over("name")
    # The age in the first row with a phase is how long the machine had none.
    until_phase = pl.col("waited").filter(phase.is_not_null()).first().over("name")
    waited_long = began_blank & (until_phase >= limits["wait"]).fill_null(False)
    never_started = phase.is_null().all().over("name")
    return (
        rows.with_columns(
            waited=pl.when(waited_long).then(until_phase).otherwise("waited"),
            at_most=pl.when(~never_started).then("at_most"),
        )
        .filter(~waited_long | phase.is_null())
        .unique("name", keep="last", maintain_order=True)
    )


def _age_bounds(tables: Tables) -> dict[str, pl.Expr]:
    """Return the least and the most that a machine's age can have been when it was listed."""

    def age_at(time: datetime | None) -> pl.Expr:
        listed = pl.col("seen_at").fill_null(pl.lit(time, TIME))
        return pl.coalesce("age_seconds", seconds_between("created", listed))

    stamps = collection_times(tables)
    last_change = pl.max_horizontal(pl.col("created").max(), pl.col("deleted").max())
    at_least = seconds_between("created", last_change.over("listing"))
    return {
        "waited": pl.max_horizontal(age_at(earliest(stamps) or collection_end(tables)), at_least),
        "at_most": age_at(latest(stamps)),
    }


def _listing() -> pl.Expr:
    """Return each machine's listing. Machines saved one to a file in one folder share one."""
    is_alone = (pl.len().over("listing") == 1) & pl.col("age_seconds").is_null()
    folder = pl.col("path").str.replace("[^/]*$", "")
    return pl.when(is_alone).then(folder).otherwise("listing")


def _was_reported_deleted(tables: Tables) -> pl.Expr:
    """Return whether an `oc delete` further up in the same file named the machine."""
    deletions = tables[DELETIONS].filter(kind="Machine")
    lines = {
        f"{path} {name}": line for path, name, line in deletions["path", "name", "line"].rows()
    }
    key = pl.col("path") + " " + pl.col("name")
    line = key.replace_strict(lines, default=None, return_dtype=pl.Int64)
    return (line < pl.col("line")).fill_null(False)


def _newer_has_started(listing: pl.DataFrame, waiting: pl.DataFrame, margin: float) -> bool:
    started = listing.drop_nulls("phase")
    oldest_it_can_be = started["waited"] + started["age_step_seconds"].fill_null(0)
    youngest_waiting = waiting["waited"][-1] or 0
    return (oldest_it_can_be + margin <= youngest_waiting).any()
