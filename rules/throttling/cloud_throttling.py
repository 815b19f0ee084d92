"""A cloud's API refused calls because too many were made.

Azure, AWS and GCP limit the rate of calls for a whole subscription, account or project. While the
limit is exceeded, disks do not attach, machines are not created and load balancers are not updated.
Calls that are retried too soon can keep the limit exceeded.

Evidence: the throttling errors of the three clouds' SDKs and providers, in logs, events and
conditions, measured by how long they went on and by the longest `Retry-After`; a goroutine that has
slept for minutes in the Azure SDK's wait for `Retry-After`, unless it is `throttled-lock`'s holder.

Look-alikes: a 429 from the Kubernetes API (`api-throttling`), a registry or any other server; an
exhausted quota of resources, which is about capacity and not rate; the Azure provider's own limiter
(`rate limited`), which refuses before any call is made. A few refusals that a retry overcame, and
an episode that ended within an install or upgrade, are `low`.
"""

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Limits,
    Message,
    Subject,
    Tables,
    counted,
    counting_rule,
    sole,
    span,
)
from analyzer.signals.goroutines.waiting import waiting_in
from analyzer.signals.locks import lock_waits
from analyzer.signals.mentions import OPERATOR_STATUS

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
    unless=rf"{OPERATOR_STATUS}|ErrImagePull|[pP]ull(?:ing)? ?[iI]mage|toomanyrequests",
    fields={
        "azure": r"([aA]zure|autorest|Microsoft\.|this subscription|HTTPStatusCode: 429"
        r"|RESPONSE 429|RequestsThrottled|Client#\w+: Failure|throttled due to too many)",
        "aws": f"({_AWS_CODES})",
        "gcp": r"(googleapi|Quota exceeded for quota metric)",
        # Any service can say that a rate limit was exceeded.
        "bare": r"(ateLimitExceeded|RATE_LIMIT_EXCEEDED)",
        "operation": r"\(\w+::(\w+)\)|operation error [\w ]+: (\w+)|(\w+Client#\w+)"
        r"|throttled for operation (\w+)",
    },
    value=r"Retry-?After\W{1,4}(\d{1,5})s?\b|to avoid RequestLimitExceeded: (\d+)s",
    unit="number",
)


def with_cloud(records: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Add the goroutines that wait for Azure, and name each record's cloud."""
    records = pl.concat([records, _waiting_for_azure(tables)], how="diagonal")
    if records.is_empty():
        return records
    cloud = pl.coalesce(pl.when(pl.col(name).is_not_null()).then(pl.lit(name)) for name in _NAMES)
    # One program's errors name their cloud only now and then.
    named = records.with_columns(cloud=cloud.fill_null(cloud.drop_nulls().first().over("stream")))
    return named.filter(pl.col("cloud").is_not_null() | pl.col("bare").is_null())


def _waiting_for_azure(tables: Tables) -> pl.DataFrame:
    """Return the goroutines that sleep in Azure's SDK, which retries a 429 without logging it."""
    waiting = waiting_in(tables, pl.col("function").str.ends_with("autorest.DelayWithRetryAfter"))
    if waiting.is_empty() or (waiting := waiting.filter(pl.col("minutes") > 0)).is_empty():
        return _THROTTLED.table.frame()
    # `throttled-lock` says more about one that holds a lock.
    holders = lock_waits(tables).select("dump", id="root")
    waiting = waiting.join(holders, on=("dump", "id"), how="anti")
    return _THROTTLED.table.conform(waiting.with_columns(azure=pl.lit("autorest")))


def is_fault(episode: Episode, limits: Limits) -> bool:
    is_long = episode.seconds >= limits["sustained_seconds"] and episode.count >= limits["refusals"]
    return is_long or episode.most >= limits["wait_seconds"]


def describe(episode: Episode, limits: Limits) -> Detection:
    cloud, wait = episode["cloud"], span(episode.most)
    operation = sole(episode.records["operation"].fill_null("").unique())
    call = f"{operation} call" if operation else "call"
    what = counted(episode.count, call) + episode.lasting("over")
    if episode.most > episode.seconds / 2:
        what = f"{call}s and made them wait {wait}"
    return Detection(
        title=f"{_NAMES.get(cloud, 'A cloud API')} throttled {what}",
        severity="medium",
        confidence="confirmed" if cloud and episode.count > 1 else "probable",
        subject=Subject("Cloud", cloud),
        evidence=episode.evidence("a call is throttled", f"told to wait {wait} or more"),
        why="The rate limit is shared by everything that uses the same subscription or account.",
        facts={
            "cloud": cloud,
            "operation": operation or None,
            "refusals": episode.count,
            "duration_seconds": round(episode.seconds),
            "longest_wait_seconds": episode.most or None,
            "nodes": episode.nodes,
        },
        tags={cloud or "unknown-cloud"},
    )


RULE = counting_rule(
    "cloud-throttling",
    _THROTTLED,
    describe=describe,
    is_fault=is_fault,
    by=("cloud",),
    value_is="wait",
    prepare=with_cloud,
    reads=(lock_waits,),
    logged_by="^(?:kube-controller-manager|machine-controller|csi-driver|ebs-plugin)$"
    "|cloud-controller|cluster-autoscaler$",
)
