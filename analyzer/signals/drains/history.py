"""Group steps into drains, and say how long each took and whether it has ended."""

import polars as pl

from analyzer.kinds import MACHINES, NODES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Table
from analyzer.signals.collection_time import collection_end, newest
from analyzer.signals.drains.controllers import CONTROLLERS
from analyzer.signals.drains.states import deleting_machines
from analyzer.signals.drains.steps import controller_steps
from analyzer.tables import Tables, signal

# The Machine API's retries back off to 1000 s, so a longer silence separates two drains.
_LONGEST_RETRY_SECONDS = 1200
# The events.k8s.io recorder, which the Machine API now uses, writes a series when it begins, and
# then only every 30 minutes and 6 minutes after it ends.
_EVENT_SERIES_SECONDS = 36 * 60
# kubectl prints no times, but it retries a refused eviction at this interval.
_EVICTION_RETRY_SECONDS = 5

_TROUBLE = ["failed", "refused", "waiting", "deleting"]  # The worst first.
_DRAIN_STEPS = {"started", "timed", "finished", *_TROUBLE}
_REFUSAL = ("path", "line", "text", "time", "count", "pod_name", "pod_namespace", "cause", "budget")

_DRAINS = Table(
    "drains",
    "One row per drain. What an object says of itself is a row apart from logs and events.",
    {
        **QUOTED,
        "time": (TIME, "Start; null if the source gives no times"),
        "last_time": (TIME, "When it was last seen"),
        "controller": (TEXT, "A key of `CONTROLLERS`, or `unknown`"),
        "machine": (TEXT, "The Machine or NodeClaim being deleted"),
        "node": (TEXT, "The node"),
        "subject": (TEXT, "The machine if it is known, else the node"),
        "source": (TEXT, "`log`, `event` or `state`"),
        "outcome": (TEXT, "`drained` or `failing`"),
        "worst_step": (TEXT, "`failed`, `refused`, `waiting`, `deleting`, `started` or null"),
        "failures": (INTEGER, "Failed attempts, in the source that records most"),
        "seconds": (NUMBER, "For how long it did not finish"),
        "at_least": (FLAG, "Whether `seconds` is only the least that a message states"),
        "ongoing": (FLAG, "Whether it went on to the input's end; null if its log ends earlier"),
    },
)


@signal(controller_steps)
def drains(tables: Tables) -> pl.DataFrame:
    """Return the drains, with the columns of `_DRAINS` and the list of their `refusals`."""
    if _DRAIN_STEPS.isdisjoint(controller_steps(tables)["step"]):
        return _DRAINS.frame()
    steps = controller_steps(tables).filter(pl.col("step").is_in(_DRAIN_STEPS))
    rows = _summarise(_with_drain_numbers(_split_repeats(_with_limits(tables, steps))))
    # Other steps alone are no drain: many are also logged for a node that needs none.
    is_drain = (
        pl.col("worst_step").is_not_null()
        | (pl.col("drained") & pl.col("machine").is_not_null())
        | (pl.col("drained") & (pl.col("controller") == "kubectl"))
    )
    rows = rows.filter(is_drain).with_columns(ongoing=_is_ongoing(tables))
    rows = rows.with_columns(last_at=_end(tables)).with_columns(**_period())
    return _DRAINS.conform(rows).with_columns(rows["refusals"])


def _with_limits(tables: Tables, steps: pl.DataFrame) -> pl.DataFrame:
    """Add when the input and each log end, and how long a drain that goes on can be silent."""
    timeouts = {name: each.attempt_seconds for name, each in CONTROLLERS.items()}
    timeout = pl.col("controller").replace_strict(timeouts, default=0, return_dtype=NUMBER)
    is_series = (pl.col("source") == "event") & (pl.col("controller") == "machine-api")
    retry = pl.when(is_series).then(_EVENT_SERIES_SECONDS).otherwise(_LONGEST_RETRY_SECONDS)
    # An event that reports an hour of failures is repeated only after another hour.
    next_report = pl.when(source="event").then("stated").fill_null(0)
    now = collection_end(tables)
    logs = tables[ACTIVITY].group_by("stream").agg(log_end=pl.max("last_time").dt.epoch("us") / 1e6)
    return steps.join(logs, on="stream", how="left", maintain_order="left").with_columns(
        timeout=timeout,
        longest_silence=retry + pl.when(step="started").then(timeout).otherwise(next_report),
        now=pl.when(axis="").then(pl.lit(now and now.timestamp(), NUMBER)).otherwise(0),
        began=pl.col("at") - pl.col("stated").fill_null(0),
    )


def _split_repeats(steps: pl.DataFrame) -> pl.DataFrame:
    """Split a node's repeated event into its first and last time, which may be two drains."""
    count, length = pl.col("count"), pl.col("last_at") - pl.col("at")
    is_repeated = (
        (pl.col("controller") == "machine-config") & (pl.col("source") == "event") & (length > 0)
    ).fill_null(False)
    repeats = steps.filter(is_repeated)
    if repeats.is_empty():
        return steps
    silence = pl.col("longest_silence")
    is_steady = length <= silence * (count - 1)
    first = repeats.with_columns(
        last_at="at",
        last_time="time",
        count=pl.lit(1, INTEGER),
        longest_silence=pl.when(is_steady)
        .then(pl.max_horizontal(silence, length))
        .otherwise(silence),
    )
    last = repeats.with_columns(
        at="last_at", time="last_time", began=pl.col("began") + length, count=count - 1
    )
    return pl.concat([steps.filter(~is_repeated), first, last]).sort(
        "axis", "at", maintain_order=True
    )


def _with_drain_numbers(steps: pl.DataFrame) -> pl.DataFrame:
    """Add `series`, for the steps about one subject, and number each `drain` within it.

    A success, or a long silence, ends a drain.
    """
    series = pl.struct(
        "controller",
        "subject",
        "axis",
        is_state=pl.col("source") == "state",
        log=pl.when(pl.col("subject").is_null()).then("stream"),
    )
    is_finish = pl.col("step") == "finished"
    # A failure that is quoted just after the success states a start before it, and is not new.
    is_new = (pl.col("began") >= pl.when(is_finish).then("at").forward_fill()).fill_null(True)
    finishes = pl.when(~is_finish & is_new).then(is_finish.cum_sum()).forward_fill().fill_null(0)
    is_late = pl.col("began") > (pl.col("last_at") + pl.col("longest_silence")).cum_max().shift()
    return steps.with_columns(series=series).with_columns(
        drain=(finishes + is_late.fill_null(False).cum_sum()).over("series")
    )


def _summarise(steps: pl.DataFrame) -> pl.DataFrame:
    """Return one row per drain. It cites the first step that shows trouble."""
    step, source = pl.col("step"), pl.col("source")
    is_trouble, is_start = step.is_in(_TROUBLE), step == "started"
    first_trouble = pl.col("at").filter(is_trouble).min()
    # The Machine API also logs a start while a hook holds the machine, so take only the last one.
    is_first_attempt = (first_trouble - pl.col("at")).is_between(0, 2 * pl.col("timeout"))
    start = pl.min_horizontal(
        pl.col("began").filter(is_trouble | (step == "timed")).min(),
        pl.col("at").filter(is_start & is_first_attempt).max(),
    )
    # An attempt that can take hours logs nothing until it ends.
    is_silent = (
        step.last().eq("started")
        & source.last().eq("log")
        & (pl.col("timeout").first() > _LONGEST_RETRY_SECONDS)
    )
    refusals = pl.col("count").filter(step == "refused", pl.col("cause") == "budget").sum()
    sources = ("log", "event")
    worst = pl.coalesce(pl.when((step == each).any()).then(pl.lit(each)) for each in _TROUBLE)
    failures = (pl.col("count").filter(step == "failed", source == each).sum() for each in sources)
    return (
        steps.with_columns(retries=refusals.over("series", "drain", "pod_name") - 1)
        .group_by("series", "drain", maintain_order=True)
        .agg(
            pl.col(*QUOTED, "source").get(is_trouble.arg_max()),
            pl.col("controller", "subject", "axis", "now").first(),
            pl.col("machine", "node").drop_nulls().first(),
            pl.col("stated", "log_end", "last_time").max(),
            pl.col("retries").max().clip(0),
            at=pl.coalesce(start, pl.col("at").min()),
            first_seen=pl.coalesce(first_trouble, pl.col("at").min()),
            last_at=pl.coalesce(pl.col("last_at").filter(is_trouble).max(), pl.max("last_at")),
            silent_until=(pl.col("last_at") + pl.col("longest_silence")).max(),
            is_silent=is_silent,
            drained=(step == "finished").any(),
            worst_step=pl.coalesce(worst, pl.when(is_silent).then(pl.lit("started"))),
            failures=pl.max_horizontal(failures),
            refusals=pl.struct(_REFUSAL).filter(pl.coalesce("pod_name", "budget").is_not_null()),
        )
    )


def _is_ongoing(tables: Tables) -> pl.Expr:
    """Return whether a drain goes on. One that is retried no more has ended, however it did."""
    schedulable = newest(tables[NODES], "name").filter(unschedulable=False)["name"]
    is_uncordoned = pl.col("node").is_in(schedulable.implode())
    is_gone = ~pl.col("machine").is_in(tables[MACHINES]["name"].implode())
    has_ended = (is_uncordoned | (is_gone & (tables[MACHINES].height > 0))).fill_null(False)
    log_goes_on = (pl.col("log_end") > pl.col("silent_until")).fill_null(True)
    return (
        pl.when("drained")
        .then(False)
        .when(
            (pl.col("source") == "state")
            | (pl.col("now") <= pl.col("silent_until")).fill_null(True)
        )
        .then(True)
        .when(log_goes_on | has_ended)
        .then(False)
    )


def _end(tables: Tables) -> pl.Expr:
    """Return the last moment at which a drain is known not to have finished."""
    # The time and count of an event can be half an hour old, but its machine shows the present.
    is_deleting = pl.col("machine").is_in(deleting_machines(tables)["name"].implode())
    until = (
        pl.when((pl.col("source") == "event") & is_deleting & pl.col("ongoing"))
        .then("now")
        .when(pl.col("is_silent") & pl.col("ongoing").fill_null(True))
        .then("log_end")
    )
    return pl.when(pl.col("at").is_not_null()).then(pl.max_horizontal("last_at", until))


def _period() -> dict[str, pl.Expr]:
    """Return the columns that say when a drain went on, for how long, and with what outcome."""

    def time(seconds: str) -> pl.Expr:
        return pl.when(axis="").then((pl.col(seconds) * 1e6).round().cast(INTEGER).cast(TIME))

    by_retries = pl.col("retries") * _EVICTION_RETRY_SECONDS
    seen = pl.coalesce(pl.col("last_at") - pl.col("first_seen"), by_retries, 0)
    return {
        "time": time("at"),
        "last_time": pl.max_horizontal("last_time", time("last_at")),
        "seconds": pl.max_horizontal(pl.col("last_at") - pl.col("at"), seen, "stated"),
        "at_least": (pl.col("stated") > seen).fill_null(False),
        "outcome": pl.when("drained").then(pl.lit("drained")).otherwise(pl.lit("failing")),
    }
