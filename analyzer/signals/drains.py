"""Drains of nodes, by the Machine API, Cluster API or the machine config operator."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS, MACHINES
from analyzer.schema.table import CITATION, FLAG, INTEGER, NUMBER, TEXT, TIME, Table
from analyzer.signals.moments import moment, seconds_between
from analyzer.tables import Tables, signal

# The Machine API's retries back off to 1000 s, so a longer silence separates two drains.
LONGEST_RETRY_SECONDS = 1200

ATTEMPT = Message(
    "drain-attempt",
    (
        "drain failed for machine ",
        "drain successful for machine ",
        ": Drain failed. ",
        ": drain exceeded timeout: ",
        ": operation successful; applying completion annotation",
        "Draining failed with: ",
        "Successful drain took ",
        "Drain failed, retry in ",
        "Drain not completed yet",
        '"Drain successful"',
        '"Drain completed',
    ),
    unless=r"Event\(v1\.ObjectReference",
    fields={
        "machine": (
            r'for machine \\?"([^"\\]+)'
            r'|[ "][Mm]achine"?[=:]\s?(?:\{"name":)?"(?:[^"/]+/)?([^"/]+)"'
        ),
        "target": r"node (\S+): (?:Drain failed|drain exceeded|operation successful)",
        "driver": "(for machine)|(Drain failed, retry|Drain not completed|Drain (?:succ|compl))",
        "success": "([Dd]rain successful|operation successful|Successful drain|Drain completed)",
        "own_worker": r"(drain_controller\.go)",
    },
    most_rows=50_000,
)

_FAILURES = {
    "DrainRequeued": "machine-api",
    "FailedDrainNode": "cluster-api",
    "FailedToDrain": "machine-config",
}
_SUCCESSES = {
    "DrainSucceeded": "machine-api",
    "DrainSkipped": "machine-api",
    "Deleted": "machine-api",
    "SuccessfulDrainNode": "cluster-api",
    "Uncordon": "machine-config",
}

_DRAINS = Table(
    "drains",
    "One row per drain: its failed attempts and, if it came, its success.",
    {
        **CITATION,
        "text": (TEXT, "The cited line, which is the first attempt's"),
        "time": (TIME, "End of the first attempt; null if a table gives only ages"),
        "last_time": (TIME, "End of the last attempt"),
        "driver": (TEXT, "`machine-api`, `cluster-api` or `machine-config`"),
        "machine": (TEXT, "The Machine being deleted"),
        "node": (TEXT, "The node"),
        "outcome": (TEXT, "`drained` or `failing`"),
        "failures": (INTEGER, "Failed attempts, in the source that records most"),
        "seconds": (NUMBER, "From the first failure to the last"),
        "logged": (FLAG, "Whether a log shows it"),
    },
)


@signal(ATTEMPT)
def drains(tables: Tables) -> pl.DataFrame:
    found = [*_logged(tables[ATTEMPT]), *_reported(tables[EVENTS])]
    if not found:
        return _DRAINS.frame()
    attempts = pl.concat(found, how="diagonal_relaxed")
    nodes = dict(tables[MACHINES].select("name", "node").drop_nulls().rows())
    same = ("driver", "machine", "node", "axis")
    silence = pl.col("at") - pl.col("last_at").cum_max().shift()
    begins = (pl.col("success").shift() & ~pl.col("success")) | (silence > LONGEST_RETRY_SECONDS)
    failed = ~pl.col("success")
    failures = [pl.col("count").filter(failed & (pl.col("logged") == by)).sum() for by in (0, 1)]
    first, last = pl.col("at").filter(failed).min(), pl.col("last_at").filter(failed).max()
    return _DRAINS.conform(
        attempts.sort("at", "success", "path", "line", nulls_last=True)
        .with_columns(drain=begins.fill_null(False).cum_sum().over(same))
        .group_by(*same, "drain", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "time").first(),
            pl.col("last_time").max(),
            pl.col("logged").any(),
            drained=pl.col("success").any(),
            failures=pl.max_horizontal(failures),
            seconds=(last - first).fill_null(0),
        )
        # A machine config daemon reports success for updates that needed no drain, too.
        .filter((pl.col("failures") > 0) | pl.col("machine").is_not_null())
        .with_columns(
            node=pl.coalesce("node", pl.col("machine").replace_strict(nodes, default=None)),
            outcome=pl.when("drained").then(pl.lit("drained")).otherwise(pl.lit("failing")),
        )
    )


def _logged(hits: pl.DataFrame) -> list[pl.DataFrame]:
    if hits.is_empty():
        return []
    driver = (
        pl.when(pl.col("driver").is_null())
        .then(pl.lit("machine-config"))
        .when(driver="for machine")
        .then(pl.lit("machine-api"))
        .otherwise(pl.lit("cluster-api"))
    )
    # Up to 4.10 a daemon drains its own node, and does not name it.
    own_node = pl.when(pl.col("driver").is_null()).then("node")
    return [
        hits.select(
            *("path", "line", "text", "last_time", "count", "machine"),
            **moment(pl.col("time")),
            last_at=pl.col("last_time").dt.epoch("us") / 1e6,
            driver=driver,
            node=pl.coalesce("target", own_node),
            success=pl.col("success").is_not_null(),
            logged=True,
        )
    ]


def _reported(events: pl.DataFrame) -> list[pl.DataFrame]:
    if events.is_empty():
        return []
    reason, message = pl.col("reason"), pl.col("message").fill_null("")
    events = events.filter(
        reason.is_in([*_FAILURES, *_SUCCESSES]),
        (reason != "Deleted") | message.str.ends_with(" drained"),
        # The control plane is drained one node at a time, on purpose.
        ~message.str.contains("drain not permitted", literal=True),
    )
    if events.is_empty():
        return []
    driver = reason.replace(_FAILURES | _SUCCESSES)
    success = reason.is_in(list(_SUCCESSES))
    first_time = pl.when(success).then("time").otherwise(pl.coalesce("first_time", "time"))
    first_age = pl.coalesce(pl.when(~success).then("first_age_seconds"), "age_seconds")
    start = moment(first_time, first_age)
    length = pl.coalesce(seconds_between(first_time, "time"), first_age - pl.col("age_seconds"))
    return [
        events.select(
            *("path", "line", "text"),
            **start,
            last_time="time",
            last_at=start["at"] + length,
            count=pl.col("count").fill_null(1),
            driver=driver,
            machine=pl.when(driver != "machine-config").then("name"),
            node=pl.when(driver == "machine-config").then("name"),
            success=success,
            logged=False,
        )
    ]
