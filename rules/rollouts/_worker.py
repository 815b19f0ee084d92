"""What the machine controller's one worker was doing, from its log and its stack."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import cast

import polars as pl

from analyzer.rulekit import Limits, Tables, signal
from analyzer.schema.goroutines import GOROUTINES, STACK_FRAMES
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.signals.drains import ATTEMPT
from analyzer.signals.moments import seconds_between

TURN = Message(
    "machine-turn",
    (
        ": reconciling Machine",
        ": reconciling machine triggers ",
        ": waiting for node to be drained",
        " phase. It won't reconcile",
        ": not deleting machine: lifecycle blocked",
        ": not draining machine: lifecycle blocked",
    ),
    fields={
        "machine": r"([a-z0-9][a-z0-9.-]*): (?:reconciling|waiting for|machine has|not d)",
        "step": (
            "(reconciling Machine|triggers delete|idempotent (?:create|update)|to be drained"
            "|won't reconcile|lifecycle blocked)"
        ),
    },
    most_rows=100_000,
)
SCALE_UP = Message(
    "machine-set-short",
    (
        "Too few replicas for machine.openshift.io",
        "Too few replicas for /, Kind= openshift-machine",
    ),
    fields={"machine_set": r"/([^/\s,]+), need "},
    value=r", creating (\d+)",
    unit="number",
)

DRAIN_TIMEOUT = 20  # seconds; also the pause before a failed drain is queued again
_BEGINS = ["reconciling Machine", "triggers delete"]


@dataclass(frozen=True)
class Run:
    """A stretch in which the worker went from one drain straight to the next."""

    drains: pl.DataFrame
    """One row per attempt: `machine`, `began`, and the line that ended it at `last_time`."""
    newcomers: pl.DataFrame
    """Each new machine that queued: its first turn, and what it then `took` to be `created`."""
    unfinished: bool
    """Whether the log ends before the drains do."""

    @property
    def start(self) -> datetime:
        return cast(datetime, self.drains["began"][0])

    @property
    def end(self) -> datetime:
        return cast(datetime, self.drains["last_time"][-1])

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    @property
    def machines(self) -> set[str]:
        return {*self.drains["machine"], *self.newcomers["machine"]}


@signal(TURN, ATTEMPT)
def signs_of_fix(tables: Tables) -> pl.DataFrame:
    """Lines that only the separate drain controller of 4.11 writes, with their `machine`."""
    columns = ("path", "line", "text", "time")
    events = tables[EVENTS].filter(
        pl.col("reason").str.contains("^Drain(?:Proceeds|Requeued|Succeeded|Skipped|Blocked)$")
        | (pl.col("component") == "machine-drain-controller")
    )
    signs = [
        events.select(*columns, machine="name"),
        tables[CONDITIONS].filter(kind="Machine", type="Drained").select(*columns, machine="name"),
        tables[TURN].filter(step="to be drained").select(*columns, "machine"),
        tables[ATTEMPT].drop_nulls("own_worker").select(*columns, "machine"),
    ]
    return pl.concat(signs).drop_nulls("machine")


def in_drain(tables: Tables, receiver: str) -> pl.DataFrame:
    """The goroutines that are inside the `drainNode` method of `receiver`."""
    frames = tables[STACK_FRAMES].filter(pl.col("function").str.ends_with(f"{receiver}).drainNode"))
    return tables[GOROUTINES].filter(pl.col("stack").is_in(frames["stack"].implode()))


def runs(tables: Tables, limits: Limits) -> Iterator[Run]:
    outcomes = tables[ATTEMPT].filter(driver="for machine")
    if outcomes.is_empty():
        return
    columns = ("path", "line", "text", "context", "time", "last_time", "stream", "machine")
    lines = pl.concat(
        [tables[TURN].select(*columns, "step"), outcomes.select(*columns, step=pl.lit("ended"))]
    )
    fixed = signs_of_fix(tables)["machine"].implode()
    for log in lines.drop_nulls("time").sort("time", "path", "line").partition_by("stream"):
        attempts = _attempts(log, limits).filter(~pl.col("machine").is_in(fixed))
        idle = seconds_between(pl.col("last_time").cum_max().shift(), "began") > limits["idle"]
        series = attempts.with_columns(run=idle.fill_null(False).cum_sum()).filter(
            pl.col("machine").n_unique().over("run") > 1,
            seconds_between(pl.col("began").min(), pl.col("last_time").max()).over("run")
            >= limits["wait"],
        )
        arrivals = _arrivals(log)
        for drains in series.partition_by("run"):
            unfinished = (
                log["time"][-1] - drains["last_time"][-1]
            ).total_seconds() <= 2 * DRAIN_TIMEOUT
            yield Run(drains, _queued(arrivals, drains, limits), unfinished)


def _attempts(log: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """The drains that held the worker: no other turn came between their start and their end."""
    own_turn = pl.col("step").shift().is_in(_BEGINS) & (
        pl.col("machine").shift() == pl.col("machine")
    )
    return log.with_columns(began=pl.col("time").shift()).filter(
        own_turn, seconds_between("began", "time") > limits["idle"], step="ended"
    )


def _arrivals(log: pl.DataFrame) -> pl.DataFrame:
    """Each new machine's first turn, and when its instance was at last asked for.

    That turn only adds a finalizer, whereas a machine that exists goes on to an update or a
    deletion. A log that was filtered down to the turns cannot tell them apart.
    """
    step = pl.col("step")
    old = step != "reconciling Machine"
    create = step == "idempotent create"
    detailed = log["step"].str.contains("triggers|idempotent").any()
    return (
        log.group_by("machine", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "context", "time").first(),
            created=pl.col("time").filter(create).min(),
            new=create.any() | (~old.any() & detailed),
        )
        .filter("new")
        .with_columns(took=seconds_between("time", "created"))
    )


def _queued(arrivals: pl.DataFrame, drains: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    start, end = drains["began"][0], drains["last_time"][-1]
    waited = seconds_between(pl.lit(start), pl.coalesce("created", pl.lit(end))) >= limits["wait"]
    queued = arrivals.filter(
        waited,
        seconds_between(pl.lit(end), "time") <= limits["idle"],
        pl.col("created").is_not_null() | (pl.col("time") >= start),
    )
    # A single turn with no sequel may as well be where the log was cut.
    return queued if queued.height > 1 else queued.drop_nulls("created")
