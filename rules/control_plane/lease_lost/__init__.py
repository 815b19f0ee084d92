"""A controller could not renew its leader lease, and exited.

A leader that cannot renew its lease in time must assume that another has taken over, so it stops.
This is nearly always a symptom. When several lose their leases together, the API server or etcd was
unavailable; when one does, look at its node and its path to the API too.

Evidence: `failed to renew lease` and the exit with `leaderelection lost` or `leader election lost`,
in a log or in a message that quotes one; the errors of the renewals before it, which say why.

Look-alikes: a program that is told to stop gives its lease up in the same words; `failed to acquire
lease` on a standby; renewals that fail and then succeed. Losses that fall within an install,
upgrade or rollout, and a single loss with no error before it, are `low`.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Limits,
    Rule,
    Severity,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    listed,
)
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.episodes import ECHO, MOST_FINDINGS, episodes, mentions, program
from analyzer.signals.rollouts import rollouts

from ..._crowd import worst_and_the_rest
from ..._planned import during

# A program logs its exit, and gets its signal to stop, within this time of giving up its lease.
_EXIT = timedelta(seconds=30)
# Renewals are retried at most a minute apart, so the last error is never older than this.
_RETRY = timedelta(minutes=2)

_LOST = Message(
    "lease-lost",
    ("ailed to renew lease", "leaderelection lost", "leader election lost"),
    where=r'renew lease(?: \S+/\S+: |".*lock\W|\W+err=)|election lost',
    unless=rf"{ECHO}|Event\(v1\.ObjectReference",
    fields={
        "lease": r"renew lease (\S+/[^\s:]+):|lock\W{1,4}([\w.-]+/[\w.-]+)",
        "cancelled": "(context canceled)",
    },
)
_RENEWAL_FAILED = Message(
    "lease-renewal-failed",
    (
        "error retrieving resource lock",
        "Error retrieving lease lock",
        "Failed to update lock",
        '"Failed to update lease optimistically',
    ),
    unless=rf"{ECHO}|context canceled",
    fields={
        "error": r"(connection refused|etcdserver: [a-z :]*[a-z]|too many requests|x509"
        r"|Unauthorized|forbidden|client connection lost|i/o timeout|no route to host"
        r"|deadline exceeded|Client\.Timeout|time allotted)"
    },
)
_STOPPING = Message(
    "told-to-stop", ("Received SIGTERM or SIGINT", "Requested to terminate", "Received signal to")
)

_MEANINGS = {
    "deadline exceeded": "timed out",
    "Client.Timeout": "timed out",
    "time allotted": "timed out",
    "x509": "a certificate error",
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    hits = mentions(tables, _LOST)
    if hits.is_empty():
        return
    losses = _losses(tables, hits)
    if losses.is_empty():
        return
    waves = episodes(tables, losses, gap_seconds=limits["together_seconds"])
    waves = waves.sort(pl.col("streams").list.len(), descending=True, maintain_order=True)
    found = [_detection(wave, _of(wave, losses), tables, limits) for wave in waves.to_dicts()]
    yield from worst_and_the_rest(found, "losses of leader leases")


def _losses(tables: Tables, hits: pl.DataFrame) -> pl.DataFrame:
    """One row per exit that was not asked for, with `failure`: the last renewal error before it."""
    exits = episodes(tables, hits, gap_seconds=_EXIT.total_seconds(), by=["stream", "pid"])
    exits = exits.filter(pl.col("cancelled").is_null()).sort("time", "path", "line")
    failures = bursts(tables[_RENEWAL_FAILED], gap_seconds=_RETRY.total_seconds(), by=["stream"])
    failures = failures.sort("time").select(
        "stream",
        "error",
        failing_from="time",
        failing_until="last_time",
        failure=pl.struct("path", "line", "text", "context", "time"),
    )
    stops = tables[_STOPPING].select("stream", stopped="time").drop_nulls().sort("stopped")
    by_stream: dict[str, Any] = {"left_on": "last_time", "by": "stream", "check_sortedness": False}
    failing = (pl.col("failing_until") >= pl.col("time") - _RETRY).fill_null(False)
    return (
        exits.sort("last_time", maintain_order=True)
        .join_asof(failures, right_on="failing_from", **by_stream)
        .join_asof(stops, right_on="stopped", **by_stream)
        .filter((pl.col("stopped") < pl.col("time") - _EXIT).fill_null(True))
        .with_columns(pl.when(failing).then(pl.col("failure", "error", "failing_from")), count=1)
        .with_columns(last_time="time")
        .drop("final", "streams", "nodes", "seconds", "ongoing")
        .cast({"count": pl.Int64})
    )


def _of(wave: Row, losses: pl.DataFrame) -> Sequence[Row]:
    """Those with a known cause first."""
    if wave["time"]:
        losses = losses.filter(pl.col("time").is_between(wave["time"], wave["last_time"]))
    return losses.sort(pl.col("failure").is_null(), maintain_order=True).to_dicts()


def _name(loss: Row) -> str:
    lease = loss["lease"] and loss["lease"].partition("/")[2]
    return str(loss["container"] or lease or program(loss))


def _detection(wave: Row, losses: Sequence[Row], tables: Tables, limits: Limits) -> Detection:
    lead, names = losses[0], list(dict.fromkeys(map(_name, losses)))
    several = len(names) > 1
    start = min((t for each in losses if (t := each["failing_from"] or each["time"])), default=None)
    planned = rollouts(tables).explains(start, wave["last_time"])
    evidence = [cite(each, "Lost", _name(each)) for each in losses[:MOST_FINDINGS]]
    if lead["failure"]:
        error = _MEANINGS.get(lead["error"], lead["error"] or "see the line")
        evidence.insert(0, cite(lead["failure"], "Renewal", f"a renewal fails: {error}"))
    if several:
        title = f"{counted(len(names), 'controller')} lost their leader leases together"
        why = f"{listed(names)} share little but the API server and etcd."
    else:
        title = f"{names[0]} lost its leader lease and exited"
        title += f" {len(losses)} times" if len(losses) > 1 else ""
        why = "It could not renew the lease in time. That is nearly always a symptom."
    return Detection(
        title=title,
        severity="low" if planned else _severity(losses, len(names), limits),
        confidence="confirmed" if lead["failure"] else "probable" if lead["lease"] else "possible",
        subject=Subject("Lease") if several else Subject("Lease", names[0], lead["namespace"]),
        evidence=evidence,
        why=during(why, planned),
        start=wave["time"],
        end=wave["last_time"],
        facts={"controllers": sorted(names), "losses": len(losses), "error": lead["error"]},
        tags={_cause(each["error"]) for each in losses},
        hosts=wave["nodes"],
        picture=Lanes(tuple(bar for each in losses for bar in _bars(each))) if start else None,
    )


def _severity(losses: Sequence[Row], controllers: int, limits: Limits) -> Severity:
    if controllers >= limits["many_controllers"]:
        return "high"
    return "medium" if losses[0]["failure"] or len(losses) > 1 else "low"


def _cause(error: str | None) -> str:
    return {"too many requests": "rejected", "x509": "certificate"}.get(error or "", "unavailable")


def _bars(loss: Row) -> Iterator[Span]:
    if loss["failing_from"]:
        yield Span(_name(loss), loss["failing_from"], loss["time"], "renewals fail", "waiting")
    yield Span(_name(loss), loss["time"], None, "lease lost", "fault")


def looks_at(tables: Tables) -> Iterable[pl.DataFrame]:
    leaders = pl.col("component").str.contains("scheduler|operator|controller|csi")
    return tables[ACTIVITY].filter(leaders), tables[_LOST], tables[_RENEWAL_FAILED]


RULE = Rule("lease-lost", detect, looks_at, reads=(_LOST, _RENEWAL_FAILED, _STOPPING, rollouts))
