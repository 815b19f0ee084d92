"""Find, in a machine controller's log, the periods in which every worker was draining a node."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import ACTIVITY, Limits, Message, Tables, latest, signal
from analyzer.signals.drains import CONTROLLERS, MACHINE_CONTROLLERS, Controller, controller_steps
from analyzer.signals.time_axis import seconds_between

from .new_machines import find_delayed, find_unanswered
from .release import signs_of_fix

WORKERS = Message(
    "machine-workers",
    ("Starting workers", "--concurrent-syncs="),
    where=r'[ "]controller"?[=:] ?"machine(?:[-_]controller)?"|controller/machine |--concurrent',
    value=r'(?:worker count"?[=:] ?|--concurrent-syncs="?)(\d+)',
    unit="number",
)

_ENDS = ["failed", "finished"]
_OPENS = ["reconcile", "started"]
_OF_A_DRAIN = {"started", "refused", *_ENDS}
OTHER_WORK = ["reconcile", "create", "update"]
_CITED = ("path", "line", "text", "context", "time")


@dataclass(frozen=True)
class BusyPeriod:
    """A period in which a worker that ended one drain went straight on to the next."""

    controller: Controller
    start: datetime
    end: datetime
    workers: int
    """How many drains ran at once."""
    is_every_worker: bool
    """Whether that is known to be all the workers that the controller has."""
    attempts: pl.DataFrame
    """One row per attempt: `subject`, `began`, `ended`, and whether its start `was_logged`."""
    delayed: pl.DataFrame
    """The new machines that waited: `subject`, `since`, and when each was `created`."""
    scale_ups: pl.DataFrame
    """Requests for `new_machines` that no creation followed."""
    ongoing: bool
    """Whether the log ends before the drains do."""

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    @property
    def machines(self) -> set[str]:
        return {*self.attempts["subject"], *self.delayed["subject"]}


@signal(controller_steps)
def logged_steps(tables: Tables) -> pl.DataFrame:
    """Return the logged steps of the controllers that both drain and create."""
    if (steps := controller_steps(tables)).is_empty():
        return steps
    return steps.filter(pl.col("controller").is_in(MACHINE_CONTROLLERS), source="log")


def is_on_fixed_release(tables: Tables) -> pl.Expr:
    """Return a filter for the steps about machines that a release with the fix handles."""
    return pl.col("subject").is_in(signs_of_fix(tables)["machine"].to_list())


def find_busy_periods(tables: Tables, limits: Limits) -> Iterator[BusyPeriod]:
    """Yield the busy periods of every log that shows the drains of several machines."""
    steps, step = logged_steps(tables), pl.col("step")
    if _OF_A_DRAIN.isdisjoint(steps["step"]):
        return
    is_fixed = is_on_fixed_release(tables)
    steps = steps.drop_nulls(["time", "subject"])
    steps = steps.filter(step.is_in([*OTHER_WORK, "requested"]) | ~is_fixed)
    for log in steps.partition_by("stream", "controller"):
        if log.filter(step.is_in(_OF_A_DRAIN))["subject"].n_unique() > 1:
            yield from _busy_periods(tables, log, limits)


def _busy_periods(tables: Tables, log: pl.DataFrame, limits: Limits) -> Iterator[BusyPeriod]:
    controller, stream = CONTROLLERS[log["controller"][0]], log["stream"][0]
    log_end = latest(tables[ACTIVITY].filter(stream=stream)["last_time"]) or log["time"][-1]
    attempts = _attempts(log, controller, log_end, limits)
    if attempts.is_empty():
        return
    changes = _count_busy_workers(attempts, log)
    stated = tables[WORKERS].filter(stream=stream)["most"].drop_nulls()
    peak = 1 if controller.default_workers == (1,) else changes["busy"].sort()[-1]
    workers = int(stated[-1]) if len(stated) else peak
    scale_ups = logged_steps(tables).filter(controller=controller.name, step="scale-up")
    for start, end in _full_periods(changes, workers, limits):
        inside = attempts.filter(pl.col("began") < end, pl.col("ended") > start)
        machines = inside["subject"].n_unique()
        delayed = find_delayed(log, scale_ups, start, end, limits)
        unanswered = find_unanswered(log, scale_ups, start, end, limits)
        # A failed drain pauses for as long as it took, so two can alternate without any queue.
        has_queue = machines > 2 * workers
        was_released = (delayed["created"] <= end + timedelta(seconds=limits["idle"])).any()
        is_every_worker = (
            len(stated) > 0 or workers in controller.default_workers or has_queue or was_released
        )
        if machines > 1 and (is_every_worker or delayed.height or unanswered.height):
            ongoing = (log_end - end).total_seconds() <= limits["wait"] + 2 * limits["idle"]
            yield BusyPeriod(
                controller=controller,
                start=start,
                end=end,
                workers=workers,
                is_every_worker=is_every_worker,
                attempts=inside,
                delayed=delayed,
                scale_ups=unanswered,
                ongoing=ongoing,
            )


def _attempts(
    log: pl.DataFrame, controller: Controller, log_end: datetime, limits: Limits
) -> pl.DataFrame:
    """Return the attempts at a drain that held a worker for more than a moment."""
    step, time = pl.col("step"), pl.col("time")
    opens = step.is_in(_OPENS) | step.is_in(_ENDS).shift().fill_null(True)
    was_logged = step.first().is_in(_OPENS)
    by_timeout = time.last() - pl.duration(seconds=pl.max("stated").fill_null(0))
    attempts = (
        log.filter(step != "requested")
        # A failure that names pods also gives a `refused` step for each.
        .unique(["path", "line", "time", "text"], keep="first", maintain_order=True)
        .with_columns(number=opens.cum_sum().over("subject"))
        .group_by("subject", "number", maintain_order=True)
        .agg(
            pl.col(*_CITED, "step").last(),
            was_logged=was_logged,
            began=pl.when(was_logged)
            .then(time.first())
            .otherwise(pl.min_horizontal(time.first(), by_timeout)),
        )
    )
    goes_on = (
        step.is_in(["started", "refused"])
        & (pl.col("number") == pl.max("number").over("subject"))
        & (seconds_between("began", pl.lit(log_end)) <= 2 * controller.attempt_seconds)
    )
    ended = pl.when(step.is_in(_ENDS)).then(time).when(goes_on).then(pl.lit(log_end))
    return (
        attempts.with_columns(ended=ended)
        .filter(seconds_between("began", "ended") > limits["idle"])
        .sort("began", maintain_order=True)
    )


def _count_busy_workers(attempts: pl.DataFrame, log: pl.DataFrame) -> pl.DataFrame:
    """Return each start (`change` 1), end (-1) and other work (0), with the drains then `busy`."""
    changes = [
        attempts.select(time="began", change=1),
        attempts.select(time="ended", change=-1),
        log.filter(pl.col("step").is_in(OTHER_WORK)).select("time", change=0),
    ]
    return pl.concat(changes).sort("time", "change").with_columns(busy=pl.cum_sum("change"))


def _full_periods(
    changes: pl.DataFrame, workers: int, limits: Limits
) -> list[tuple[datetime, datetime]]:
    """Return the periods in which `workers` drains ran, and other work was done only between."""
    change = pl.col("change")
    is_gap = seconds_between(pl.col("until").shift(), "time") > limits["idle"]
    return (
        changes.with_columns(until=pl.col("time").shift(-1))
        .filter(change == 1, change.shift(-1) == -1, busy=workers)
        .group_by(period=is_gap.fill_null(False).cum_sum(), maintain_order=True)
        .agg(pl.min("time"), pl.max("until"))
        .filter(seconds_between("time", "until") >= limits["wait"])
        .select("time", "until")
        .rows()
    )
