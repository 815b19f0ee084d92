"""Find delays that a slow disk causes. They have other causes too, and so are only leads."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import (
    Detection,
    Episode,
    Limits,
    Message,
    Tables,
    cite,
    counted,
    find_episodes,
    span,
)
from analyzer.signals.etcd.describe import subject
from analyzer.signals.etcd.logs import excerpts, writer
from analyzer.signals.etcd.members import Member

from .messages import LATE_HEARTBEAT, SLOW_REQUEST, TIMED_OUT


@dataclass(frozen=True)
class _Delay:
    """A kind of delay."""

    message: Message
    selects: pl.Expr
    label: str
    phrase: str
    """Completes the title; `{}` stands for the longest delay."""
    threshold: str | None = None
    """In a complete log, only delays as long as this threshold count. With none, no delay does."""


_IS_READ, _ALL = pl.col("read").is_not_null(), pl.lit(True)
_STRONGEST_FIRST = (
    _Delay(SLOW_REQUEST, ~_IS_READ, "Writes", "took up to {} to apply writes", "slow_write"),
    _Delay(LATE_HEARTBEAT, _ALL, "Heartbeat", "sent heartbeats up to {} late", "late_heartbeat"),
    _Delay(SLOW_REQUEST, _IS_READ, "Reads", "took up to {} to serve reads"),
    _Delay(TIMED_OUT, _ALL, "Timeouts", "timed out requests"),
)


def from_delays(tables: Tables, limits: Limits) -> Iterator[Detection]:
    """Yield the leads, the strongest first."""
    delays = (tables[each]["stream", "count"] for each in (SLOW_REQUEST, LATE_HEARTBEAT, TIMED_OUT))
    in_excerpt = excerpts(tables, pl.concat(delays))
    for kind in _STRONGEST_FIRST:
        shortest = limits[kind.threshold] if kind.threshold else math.inf
        counts = (pl.col("least") >= shortest) | pl.col("stream").is_in(list(in_excerpt))
        records = tables.where(kind.message, kind.selects, counts)
        episodes = find_episodes(tables, records, gap_seconds=limits["quiet"], by=["stream"])
        for episode in sorted(episodes, key=lambda each: -each.most):
            is_frequent = episode.count >= limits["delays"] and episode.most >= shortest
            is_telling = episode["stream"] in in_excerpt or episode.most >= limits["severe_fsync"]
            if is_frequent or (is_telling and episode.ongoing):
                yield _lead(kind, episode, tables)


def _lead(kind: _Delay, episode: Episode, tables: Tables) -> Detection:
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
    """Return the start of a title about a member that may be unknown."""
    return f"etcd on {member.label}" if member.aliases else "An etcd member"
