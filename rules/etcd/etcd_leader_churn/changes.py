"""Find the changes of leader that etcd or its clients logged, and the times with too many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from analyzer.rulekit import Evidence, Limits, Message, Tables, bursts, cite
from analyzer.signals.episodes import split_at_pauses
from analyzer.signals.etcd.failed_calls import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.raft import elections

LEADER_CHANGED = Message(
    "etcd-leader-changed-error",
    ("etcdserver: leader changed", "possibly due to previous leader failure"),
    unless=QUOTES_AN_OLD_ERROR,
)


@dataclass(frozen=True)
class Change:
    """One change of leader."""

    time: datetime
    evidence: Evidence
    leader: str | None = None
    """The new leader, if etcd logged the change."""
    client: str | None = None
    """Otherwise, the log of the client that saw it."""


def changes_in_etcd(tables: Tables) -> Iterator[Change]:
    """Yield the elections that were not planned."""
    for each in elections(tables):
        if not each.is_planned:
            note = f"{each.leader.label} elected at {each.time:%H:%M:%S}"
            yield Change(each.time, cite(each.row, f"Term {each.term}", note), each.leader.label)


def changes_in_clients(tables: Tables, limits: Limits) -> Iterator[Change]:
    """Yield a change for each burst of `leader changed` errors."""
    for row in bursts(tables[LEADER_CHANGED], gap_seconds=limits["one_election"]).to_dicts():
        note = f"an election interrupted a call at {row['time']:%H:%M:%S}"
        yield Change(row["time"], cite(row, "Client", note), client=row["stream"])


def frequent(changes: Sequence[Change], limits: Limits) -> list[list[Change]]:
    """Return the episodes in which a window holds too many changes, the longest first."""
    allowed, window = int(limits["changes"]), timedelta(seconds=limits["window"])
    in_full_window = {
        position
        for first, last in enumerate(range(allowed, len(changes)))
        if changes[last].time - changes[first].time <= window
        for position in range(first, last + 1)
    }
    dense = (changes[position] for position in sorted(in_full_window))
    episodes = split_at_pauses(dense, window, lambda change: (change.time, change.time))
    return sorted(episodes, key=len, reverse=True)


def last_window(changes: Sequence[Change], limits: Limits) -> list[Change]:
    """Return the changes in the window that ends with the last of them."""
    window = timedelta(seconds=limits["window"])
    return [each for each in changes if changes[-1].time - each.time <= window]
