"""A cloud's API refused calls because too many were made.

Azure, AWS and GCP limit the rate of calls for a whole subscription, account or project. While the
limit is exceeded, disks do not attach, machines are not created and load balancers are not updated.
Calls that are retried too soon can keep the limit exceeded.

Evidence: the throttling errors of the three clouds' SDKs and providers, in logs, events and
conditions, measured by how long they went on and by the longest `Retry-After`; a goroutine that has
slept for minutes in the Azure SDK's wait for `Retry-After`, unless it is `throttled-lock`'s holder.

Look-alikes: a 429 from the Kubernetes API (`api-throttling`), a registry or any other server; an
exhausted quota of resources, which is about capacity and not rate; the Azure provider's own limiter
(`rate limited`), which refuses before any call is made. A few refusals that a retry overcame, and a
spell that ended within an install or upgrade, are `low`.
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Detection, Limits, Rule, Subject, Tables, counted, span
from analyzer.schema.goroutines import GOROUTINES
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import Row
from analyzer.signals.episodes import ECHO, episodes, mentions
from analyzer.signals.goroutines.waiting import waiting_in
from analyzer.signals.locks import lock_waits
from analyzer.signals.rollouts import rollouts

from .._crowd import worst_and_the_rest
from .._planned import during
from ._spells import cite_spell, picture, planned_change, records_of, worst

_NAMES = {"azure": "Azure", "aws": "AWS", "gcp": "GCP"}

_AWS_CODES = (
    r"RequestLimitExceeded|Throttling(?:Exception)?: Rate exceeded|ThrottlingException"
    r"|RequestThrottled|EC2ThrottledException|TooManyRequestsException|PriorRequestNotComplete"
    r"|api error Throttling"
)
_THROTTLED = Message(
    "cloud-throttled",
    (
        "StatusCode=429",
        "Status=429",
        "HTTPStatusCode: 429",
        "RESPONSE 429",
        "too many requests have been received for this subscription",
        "RequestsThrottled",
        "cloud provider throttled for operation",
        "throttled due to too many requests",
        "RequestLimitExceeded",
        "Throttling: Rate exceeded",
        "api error Throttling",
        "ThrottlingException",
        "RequestThrottled",
        "EC2ThrottledException",
        "TooManyRequestsException",
        "PriorRequestNotComplete",
        "ateLimitExceeded",
        "RATE_LIMIT_EXCEEDED",
        "Quota exceeded for quota metric",
    ),
    unless=rf"{ECHO}|ErrImagePull|[pP]ull(?:ing)? ?[iI]mage|toomanyrequests",
    fields={
        "azure": r"([aA]zure|autorest|Microsoft\.|this subscription|HTTPStatusCode: 429"
        r"|RESPONSE 429|RequestsThrottled|Client#\w+: Failure|throttled due to too many)",
        "aws": f"({_AWS_CODES})",
        "gcp": r"(googleapi|Quota exceeded for quota metric)",
        # Any service can say that a rate limit was exceeded.
        "bare": r"(ateLimitExceeded|RATE_LIMIT_EXCEEDED)",
    },
    value=r"Retry-?After\W{1,4}(\d{1,5})s?\b",
    unit="number",
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    return worst_and_the_rest(_spells(tables, limits), "spells of throttling by a cloud")


def _spells(tables: Tables, limits: Limits) -> Iterator[Detection]:
    hits = pl.concat([mentions(tables, _THROTTLED), *_sleepers(tables)])
    if hits.is_empty():
        return
    cloud = pl.coalesce(pl.when(pl.col(name).is_not_null()).then(pl.lit(name)) for name in _NAMES)
    # One program's errors name their cloud only now and then.
    hits = hits.with_columns(cloud=pl.coalesce(cloud, cloud.drop_nulls().first().over("stream")))
    hits = hits.filter(pl.col("cloud").is_not_null() | pl.col("bare").is_null())
    spells = episodes(tables, hits, gap_seconds=limits["gap_seconds"], by=["cloud"])
    sustained = (pl.col("seconds") >= limits["sustained_seconds"]) & (
        pl.col("count") >= limits["refusals"]
    )
    for spell in worst(spells, harmful=sustained | (pl.col("most") >= limits["wait_seconds"])):
        records = records_of(spell, hits.filter(pl.col("cloud").eq_missing(spell["cloud"])))
        yield _detection(spell, records, planned_change(spell, tables, limits))


def _sleepers(tables: Tables) -> Iterator[pl.DataFrame]:
    """The SDK retries a 429 without logging it, so a dump may be the only trace.

    A sleeper that holds a lock is left to `throttled-lock`, which says more about the same stack.
    """
    if tables[GOROUTINES].is_empty():
        return
    asleep = pl.col("function").str.ends_with("autorest.DelayWithRetryAfter")
    sleepers = (
        waiting_in(tables, asleep)
        .filter(pl.col("minutes") > 0)
        .join(lock_waits(tables).select("dump", id="root"), on=("dump", "id"), how="anti")
    )
    yield _THROTTLED.table.conform(sleepers.with_columns(azure=pl.lit("autorest")))


def _detection(spell: Row, records: pl.DataFrame, change: str | None) -> Detection:
    name, wait = _NAMES.get(spell["cloud"], "A cloud API"), spell["most"]
    if wait and wait > spell["seconds"]:
        title = f"{name} throttled calls and made them wait {span(wait)}"
    elif spell["seconds"] >= 1:
        title = f"{name} throttled {counted(spell['count'], 'call')} over {span(spell['seconds'])}"
    else:
        title = f"{name} throttled {counted(spell['count'], 'call')}"
    why = "The rate limit is shared by everything that uses the same subscription or account."
    return Detection(
        title=title,
        severity="medium" if spell["harmful"] and not change else "low",
        confidence="confirmed" if spell["cloud"] and spell["count"] > 1 else "probable",
        subject=Subject("Cloud", spell["cloud"]),
        evidence=cite_spell(
            spell, records, "a call is throttled", f"told to wait {span(wait or 0)} or more"
        ),
        why=during(why, change),
        start=spell["time"],
        end=spell["last_time"] and spell["last_time"] + timedelta(seconds=wait or 0),
        ongoing=spell["ongoing"],
        facts={
            "cloud": spell["cloud"],
            "refusals": spell["count"],
            "duration_seconds": round(spell["seconds"]),
            "longest_wait_seconds": wait,
            "nodes": spell["nodes"],
        },
        tags={spell["cloud"] or "unknown-cloud"},
        hosts=spell["nodes"],
        picture=picture(records),
    )


def looks_at(tables: Tables) -> Iterable[pl.DataFrame]:
    callers = pl.col("component").str.contains("kubelet|controller|csi|cloud|autoscaler")
    return tables[ACTIVITY].filter(callers), tables[_THROTTLED], tables[EVENTS]


RULE = Rule("cloud-throttling", detect, looks_at, reads=(_THROTTLED, rollouts, lock_waits))
