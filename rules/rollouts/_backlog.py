"""The machine controller's backlog, as one listing of machines shows it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analyzer.rulekit import Limits, Tables, earliest, latest
from analyzer.schema.objects import CONDITIONS, MACHINES
from analyzer.schema.rollouts import DELETIONS
from analyzer.schema.table import TIME
from analyzer.signals.moments import collection, horizon, seconds_between


@dataclass(frozen=True)
class Backlog:
    waiting: pl.DataFrame
    """New machines with no phase, longest first; `waited` is in seconds, and at least that."""
    deleting: pl.DataFrame
    """Machines in phase `Deleting` that no lifecycle hook holds."""
    queued: pl.DataFrame
    """Deleted machines whose phase does not say so yet."""
    timed: bool
    """Whether the wait is known to be long; objects alone do not say when they were listed."""
    cleared: bool
    """Whether a later listing shows that all the waiting machines have started."""
    overtaken: bool
    """Whether a machine that was made well after all the waiting ones has started."""

    @property
    def longest(self) -> float:
        return float(self.waiting["waited"][0] or 0)

    @property
    def machines(self) -> set[str]:
        return {*self.waiting["name"], *self.deleting["name"], *self.queued["name"]}


def openshift_machines(tables: Tables) -> pl.DataFrame:
    return tables[MACHINES].filter(pl.col("api").ne_missing("cluster.x-k8s.io"))


def hooked(tables: Tables) -> pl.Expr:
    """Whether a lifecycle hook holds the machine, in which case its turns return at once."""
    hooks = tables[CONDITIONS].filter(
        pl.col("type").is_in(["Drainable", "Terminable"]), kind="Machine", status="False"
    )
    return pl.col("name").is_in(hooks["name"].implode())


def backlogs(tables: Tables, limits: Limits) -> Iterator[Backlog]:
    machines = openshift_machines(tables)
    if machines["phase"].null_count() == 0:
        return
    machines = (
        machines.with_columns(listing=_listing())
        .with_columns(
            **_waits(tables), doomed=pl.col("deleted").is_not_null() | _reported_deleted(tables)
        )
        .sort("path", "line")
    )
    phase = pl.col("phase")
    maybe_late = (pl.col("at_most") >= limits["wait"]).fill_null(True)
    for listing in machines.partition_by("listing"):
        blank = listing.filter(phase.is_null(), ~pl.col("doomed"), pl.col("provider_id").is_null())
        blank = blank.sort("waited", descending=True, nulls_last=True, maintain_order=True)
        late = blank.filter(pl.col("waited") >= limits["wait"])
        waiting = late if late.height else blank.filter(maybe_late)
        if waiting.height:
            yield Backlog(
                waiting,
                listing.filter(phase == "Deleting", ~hooked(tables)),
                listing.filter(phase.ne_missing("Deleting"), "doomed"),
                timed=late.height > 0,
                cleared=_started(machines, waiting),
                overtaken=_overtaken(listing, waiting, limits["wait"]),
            )


def _waits(tables: Tables) -> dict[str, pl.Expr]:
    """The least and the most that a machine's age can have been when it was listed."""

    def age_at(moment: datetime | None) -> pl.Expr:
        listed = pl.col("seen_at").fill_null(pl.lit(moment, TIME))
        return pl.coalesce("age_seconds", seconds_between("created", listed))

    stamps = collection(tables)
    last_change = pl.max_horizontal(pl.col("created").max(), pl.col("deleted").max())
    at_least = seconds_between("created", last_change.over("listing"))
    return {
        "waited": pl.max_horizontal(age_at(earliest(stamps) or horizon(tables)), at_least),
        "at_most": age_at(latest(stamps)),
    }


def _listing() -> pl.Expr:
    """Machines that were saved one to a file, side by side, are one listing."""
    alone = (pl.len().over("listing") == 1) & pl.col("age_seconds").is_null()
    folder = pl.col("path").str.replace("[^/]*$", "")
    return pl.when(alone).then(folder).otherwise("listing")


def _reported_deleted(tables: Tables) -> pl.Expr:
    """Whether an `oc delete` further up in the same file named the machine."""
    deletions = tables[DELETIONS].filter(kind="Machine")
    lines = {
        f"{path} {name}": line for path, name, line in deletions["path", "name", "line"].rows()
    }
    key = pl.col("path") + " " + pl.col("name")
    line = key.replace_strict(lines, default=None, return_dtype=pl.Int64)
    return (line < pl.col("line")).fill_null(False)


def _started(machines: pl.DataFrame, waiting: pl.DataFrame) -> bool:
    # A machine never loses its phase, so any listing in which it has one is a later one.
    return set(waiting["name"]) <= set(machines.drop_nulls("phase")["name"])


def _overtaken(listing: pl.DataFrame, waiting: pl.DataFrame, margin: float) -> bool:
    started = listing.drop_nulls("phase")
    oldest_it_can_be = started["waited"] + started["age_step_seconds"].fill_null(0)
    youngest_waiting = waiting["waited"][-1] or 0
    return (oldest_it_can_be + margin <= youngest_waiting).any()
