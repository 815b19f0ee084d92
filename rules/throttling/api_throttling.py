"""The API server turned requests away with HTTP 429.

API Priority and Fairness, or the older limit on requests in flight, rejects what a priority level
has no room for. Clients wait and retry, so a short burst costs little; a sustained one starves
every client of that level, usually because of one noisy client.

Evidence: responses with code 429 in the audit log, which also name the clients; `resp=429` in the
API server's request log; and the errors and `Retry-After` waits that clients log. A spell is
measured by its length and by the number of rejections.

Look-alikes: an eviction that a disruption budget refused (`drain-blocked`); a server that is
starting or shutting down; a 429 from a cloud (`cloud-throttling`) or a registry; waits inside the
client (`client-throttling`). A short burst, and a spell that ended within an install or rollout,
are `low`.
"""

from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Rule, Subject, Tables, cite, counted, span
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.table import Row
from analyzer.signals.episodes import ECHO, episodes, mentions, program
from analyzer.signals.rollouts import rollouts

from .._crowd import worst_and_the_rest
from .._planned import during
from ._spells import cite_spell, picture, planned_change, records_of, worst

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
    unless=rf"{ECHO}|/eviction|disruption budget|is \(re\)initializing|shutting down"
    r"|hasn't been fully initialized",
    fields={
        "user": r'"user":\{"username":"([^"]+)"|resp=429.*?userAgent="([^"/ ]+)'
        r'|userAgent="([^"/ ]+).*resp=429',
        # client-go logs this for a 5xx with a Retry-After header as well.
        "any_status": "(Got a Retry-After)",
    },
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    return worst_and_the_rest(_spells(tables, limits), "spells of throttling by the API server")


def _spells(tables: Tables, limits: Limits) -> Iterator[Detection]:
    hits = mentions(tables, _REJECTED)
    if hits.is_empty():
        return
    spells = episodes(tables, hits, gap_seconds=limits["gap_seconds"])
    sustained = (pl.col("seconds") >= limits["sustained_seconds"]) & (
        pl.col("count") >= limits["rejections"]
    )
    for spell in worst(spells, harmful=sustained | (pl.col("count") >= limits["flood"])):
        records = records_of(spell, hits)
        if spell["harmful"] or records["any_status"].has_nulls():
            yield _detection(spell, records, planned_change(spell, tables, limits))


def _detection(spell: Row, records: pl.DataFrame, change: str | None) -> Detection:
    # Server and client each record the same request, so count on one side only.
    by_server = records.drop_nulls("user")
    counted_once = records if by_server.is_empty() else by_server
    rejections = int(counted_once["count"].sum())
    client = pl.coalesce("user", "component", "container")
    shares = counted_once.with_columns(client=client, share=pl.col("count").sum().over(client))
    most = shares.sort("share", descending=True, maintain_order=True).row(0, named=True)
    name = most["user"] or program(most)
    evidence = cite_spell(spell, records, "a request is turned away", "")
    evidence.insert(1, cite(most, "Client", f"{name} had {most['share']:,} of {rejections:,}"))
    length = f" over {span(spell['seconds'])}" if spell["seconds"] >= 1 else ""
    why = "A priority level was full. The clients that were turned away need not have filled it."
    return Detection(
        title=f"The API server turned away {counted(rejections, 'request')}{length}",
        severity="medium" if spell["harmful"] and not change else "low",
        confidence="confirmed" if records["any_status"].has_nulls() else "probable",
        subject=Subject("APIServer", "kube-apiserver"),
        evidence=evidence,
        why=during(why, change),
        start=spell["time"],
        end=spell["last_time"],
        ongoing=spell["ongoing"],
        facts={
            "rejections": rejections,
            "duration_seconds": round(spell["seconds"]),
            "client": name,
            "clients": shares["client"].n_unique(),
        },
        picture=picture(records),
    )


def looks_at(tables: Tables) -> Iterable[pl.DataFrame]:
    witnesses = pl.col("component").str.contains("^audit$|^kube|operator|controller")
    return tables[ACTIVITY].filter(witnesses), tables[_REJECTED]


RULE = Rule("api-throttling", detect, looks_at, reads=(_REJECTED, rollouts))
