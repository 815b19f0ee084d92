"""The API server rejected requests with HTTP 429.

API Priority and Fairness, or the older limit on requests in flight, rejects what a priority level
has no room for. Clients wait and retry, so a short episode costs little; a long one starves
every client of that level, usually because of one noisy client.

Evidence: responses with code 429 in the audit log, which also name the clients; `resp=429` in the
API server's request log; and the errors and `Retry-After` waits that clients log. An episode is
measured by its length and by the number of rejections. The server's priority and fairness dumps
name the level that is full, and the client that fills it.

Look-alikes: an eviction that a disruption budget refused (`drain-blocked`); a server that is
starting or shutting down; a 429 from a cloud (`cloud-throttling`) or a registry; waits inside the
client (`client-throttling`). A short episode, and one that ended within an install or rollout,
are `low`.
"""

from dataclasses import replace

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Limits,
    Message,
    Subject,
    Tables,
    cite,
    counted,
    counting_rule,
)
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.signals.streams import program

from .priority_levels import with_priority_levels

_REJECTED = Message(
    "api-rejected",
    (
        '"code":429',
        "resp=429",
        "the server has received too many requests",
        "Too many requests, please try again later",
        "due to server-side throttling",
        "Got a Retry-After",
    ),
    # Other services answer with JSON that has a `code` too.
    where=r'"auditID"|resp=429|too many requests and|Too many requests,|server-side|Retry-After',
    unless=rf"{OPERATOR_STATUS}|/eviction|disruption budget|is \(re\)initializing|shutting down"
    r"|hasn't been fully initialized",
    fields={
        "user": r'"user":\{"username":"([^"]+)"|resp=429.*?userAgent="([^"/ ]+)'
        r'|userAgent="([^"/ ]+).*resp=429',
        # client-go logs this for a 5xx with a Retry-After header as well.
        "any_status": "(Got a Retry-After)",
    },
)


def is_fault(episode: Episode, limits: Limits) -> bool:
    is_long = episode.seconds >= limits["sustained_seconds"]
    return episode.count >= limits["rejections" if is_long else "flood"]


def describe(episode: Episode, limits: Limits) -> Detection | None:
    is_429 = episode.records["any_status"].has_nulls()
    if not is_429 and not is_fault(episode, limits):
        return None
    # Server and client each record the same request, so count on one side only.
    requests = episode.records.drop_nulls("user") if episode["user"] else episode.records
    client = pl.coalesce("user", "component", "container")
    requests = requests.with_columns(client=client, share=pl.col("count").sum().over(client))
    top = requests.sort("share", descending=True, maintain_order=True).row(0, named=True)
    name, total = top["user"] or program(top, "one client"), int(requests["count"].sum())
    evidence = episode.evidence("a request is rejected")
    evidence.insert(1, cite(top, "Client", f"{name} had {top['share']:,} of {total:,}"))
    return Detection(
        title=f"The API server rejected {counted(total, 'request')}{episode.lasting('over')}",
        severity="medium",
        confidence="confirmed" if is_429 else "probable",
        subject=Subject("APIServer", "kube-apiserver"),
        evidence=evidence,
        why="A priority level was full. The clients that were rejected need not have filled it.",
        facts={
            "rejections": total,
            "duration_seconds": round(episode.seconds),
            "client": top["client"],
            "clients": requests["client"].n_unique(),
        },
    )


_EPISODES = counting_rule(
    "api-throttling",
    _REJECTED,
    describe=describe,
    is_fault=is_fault,
    by=(),
    # Only the audit log shows every rejection. The controller manager is the busiest client.
    logged_by="^(?:audit|kube-controller-manager)$",
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    return with_priority_levels(list(_EPISODES.detect(tables, limits)), tables, limits)


RULE = replace(_EPISODES, detect=detect)
