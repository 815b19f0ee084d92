"""Find delays that a slow disk causes. They have other causes too, and so are only leads."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import Detection, Episode, Limits, Tables, cite, counted, find_episodes, span
from analyzer.signals.etcd.coverage import excerpts, writer
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.members import Member

from .messages import LATE_HEARTBEAT, SLOW_REQUEST, TIMED_OUT


@dataclass(frozen=True)
class Delays:
    records: pl.DataFrame
    label: str
    phrase: str
    """Completes the title; `{}` stands for the longest delay."""
    shortest: float = math.inf
    """In a complete log, only delays of at least this many seconds count."""


def from_delays(tables: Tables, limits: Limits) -> Iterator[Detection]:
    """Yield the leads, the strongest first."""
    reads = tables[SLOW_REQUEST].filter(pl.col("read").is_not_null())
    writes = tables[SLOW_REQUEST].filter(pl.col("read").is_null())
    heartbeats = tables[LATE_HEARTBEAT]
    kinds = [
        Delays(writes, "Writes", "took up to {} to apply writes", limits["slow_write"]),
        Delays(heartbeats, "Heartbeat", "sent heartbeats up to {} late", limits["late_heartbeat"]),
        Delays(reads, "Reads", "took up to {} to serve reads"),
        Delays(tables[TIMED_OUT], "Timeouts", "timed out requests"),
    ]
    in_excerpt = excerpts(tables, pl.concat([kind.records for kind in kinds], how="diagonal"))
    is_in_excerpt = pl.col("stream").is_in([*filter(None, in_excerpt)])
    for kind in kinds:
        records = kind.records.filter((pl.col("least") >= kind.shortest) | is_in_excerpt)
        episodes = find_episodes(tables, records, gap_seconds=limits["quiet"], by=["stream"])
        for episode in sorted(episodes, key=lambda each: -each.most):
            is_frequent = episode.count >= limits["delays"] and episode.most >= kind.shortest
            if is_frequent or (episode["stream"] in in_excerpt and episode.ongoing):
                yield _lead(kind, episode, tables)


def _lead(kind: Delays, episode: Episode, tables: Tables) -> Detection:
    # A timeout states no delay, and is logged by a client rather than by the member.
    member = writer(tables, episode.first) if episode.most else Member()
    note = counted(episode.count, "such warning") + episode.lasting("in")
    return Detection(
        title=f"{member_phrase(member)} {kind.phrase.format(span(episode.most))}",
        severity="low",
        confidence="possible",
        subject=subject(member),
        evidence=[cite(episode.first, kind.label, note)],
        why="A slow disk does this, but so can a lack of CPU or of a leader.",
        start=episode.start,
        end=episode.end,
        ongoing=episode.ongoing,
        facts={"member": member.fact, "longest_seconds": round(episode.most, 3) or None},
        hosts=member.aliases,
    )


def member_phrase(member: Member) -> str:
    return f"etcd on {member.label}" if member.aliases else "An etcd member"
