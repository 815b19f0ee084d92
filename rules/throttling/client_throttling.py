"""A client's own rate limiter delayed its API requests for a long time.

client-go lets 5 requests a second through by default, after a burst of 10. A controller that wants
more queues inside its own process: the API server is idle while the controller falls behind.

Evidence: the waits that client-go logs (`Waited for ... due to client-side throttling`, and its
older and newer forms), measured by their length and by how long they went on; requests that the
limiter refused because the wait would outlast their deadline; goroutines that have waited minutes
in the limiter.

Look-alikes: waits of a few seconds, which every operator logs; a short queue at a start; the
discovery of API groups; `rate limiter Wait returned an error: context deadline exceeded`, where the
deadline had already passed for another reason; a 429 from the server (`api-throttling`). In a
short excerpt, any wait of two seconds or more is a lead.
"""

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Limits,
    Message,
    Subject,
    Tables,
    counting_rule,
    span,
)
from analyzer.signals.goroutines.waiting import waiting_in
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.signals.streams import of_log, program

_WAIT = r"(?:request took |Waited for |delay\W{1,4})"
_WAITED = Message(
    "client-waited",
    ("Throttling request took", "client-side throttling"),
    # Waits of under two seconds come in bulk from every healthy operator.
    unless=_WAIT + r"(?:[\d.]+ms|1(?:\.\d+)?s)\b",
    # Discovery asks for every API group at once, and has a limiter of its own.
    fields={"discovery": r'/(apis)/[\w.-]+/v\w+(?:[?"]|\s*$)'},
    value=_WAIT + r"([\d.hms]+s)",
)
_REFUSED = Message(
    "client-limiter-refused",
    ("client rate limiter Wait returned an error: rate: Wait",),
    unless=OPERATOR_STATUS,
)
_IN_LIMITER = pl.col("function").str.contains(r"\(\*Request\)\.tryThrottle(?:WithInfo)?$")


def long_waits(logged: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return the long waits in logs and dumps, and the requests that the limiter refused.

    A log that is too short to show a lasting queue keeps its `is_usual` waits too.
    """
    waits = logged
    if len(waiting := waiting_in(tables, _IN_LIMITER)):
        waits = pl.concat([waits, _WAITED.table.conform(waiting)], how="diagonal")
    if len(waits):
        is_usual = (pl.col("most") < limits["wait_seconds"]) | pl.col("discovery").is_not_null()
        length = (of_log(tables, "end") - of_log(tables, "start")).dt.total_seconds()
        is_short = length < limits["sustained_seconds"]
        is_alone = is_usual.all().over("stream")
        waits = waits.with_columns(is_usual=is_usual).filter(~is_usual | (is_short & is_alone))
    return pl.concat([waits, tables[_REFUSED]], how="diagonal")


def is_fault(episode: Episode, limits: Limits) -> bool:
    if episode.first.get("is_usual"):
        return False
    is_long = episode.seconds >= limits["sustained_seconds"] and episode.count >= limits["waits"]
    return is_long or episode.most >= limits["long_wait_seconds"]


def describe(episode: Episode, limits: Limits) -> Detection | None:
    is_usual = episode.first.get("is_usual")
    if is_usual and not episode.is_excerpt:
        return None
    name = episode["component"] or episode["container"]
    limiter = f"The rate limiter of {name}" if name else "A client's own rate limiter"
    delay = f"by up to {span(episode.most)}" if episode.most else "past their deadlines"
    return Detection(
        title=f"{limiter} delayed its requests {delay}{episode.lasting()}",
        severity="low" if is_usual else "medium",
        confidence="confirmed" if episode.most else "probable",
        subject=Subject("Process", program(episode.first), episode["namespace"], episode["node"]),
        evidence=episode.evidence("a request is delayed", f"a wait of {span(episode.most)}"),
        why="The requests had not left the process, so this says nothing about the API server.",
        facts={
            "longest_wait_seconds": round(episode.most, 1) or None,
            "duration_seconds": round(episode.seconds),
            "waits": episode.count,
            "pod": episode["pod"],
            "container": episode["container"],
        },
        tags={"in-pod"} if episode["pod"] and episode["container"] else (),
    )


RULE = counting_rule(
    "client-throttling",
    _WAITED,
    describe=describe,
    is_fault=is_fault,
    prepare=long_waits,
    reads=(_REFUSED,),
    logged_by="^kube|operator|controller",
)
