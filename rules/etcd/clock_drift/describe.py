"""Describe measured drift as a detection, and find the host whose clock is off."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Point,
    Row,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.signals.etcd.logs import is_ongoing, writer
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import metrics_detection

_WHY = (
    "Certificates and tokens can seem not yet valid, and times in different hosts' logs disagree."
)
_MOST_PAIRS = 4

_Pair: TypeAlias = tuple[Member, Member]
"""The member that measured a drift, and its peer."""


def describe_drift(
    episodes: Sequence[Row], alerts: list[Evidence], tables: Tables, limits: Limits
) -> Detection:
    """Return one detection for all the episodes, of which the first has the largest drift."""
    pairs = [(writer(tables, x), member_list(tables).find(Member(id=x["peer"]))) for x in episodes]
    names = sorted({member.label for pair in pairs for member in pair})
    outlier, drift = _outlier(pairs), episodes[0]["most"]
    end = max(episode["last_time"] for episode in episodes)
    who = f"clock of {outlier.label} is off" if outlier else f"clocks of {listed(names)} differ"
    return Detection(
        title=f"The {who} by up to {span(drift)}",
        severity="high" if drift >= limits["severe"] else "medium",
        confidence="confirmed" if alerts else _confidence(episodes, limits),
        subject=Subject("Node", outlier.label, node=outlier.name) if outlier else Subject("Node"),
        evidence=[*map(_cite_drift, episodes[:_MOST_PAIRS], pairs), *alerts],
        why=_WHY,
        start=min(episode["time"] for episode in episodes),
        end=end,
        ongoing=is_ongoing(tables, [episode["stream"] for episode in episodes], end),
        facts={"drift_seconds": round(drift, 3), "nodes": [outlier.label] if outlier else names},
        hosts=outlier.aliases if outlier else names,
        picture=_picture(episodes, pairs),
    )


def describe_alerts(alerts: list[Evidence]) -> Detection:
    """Return the detection for alerts that no member's log supports."""
    title = "A node's clock is not kept in step"
    return metrics_detection(title, Subject("Node"), alerts, _WHY, drift_seconds=None, nodes=[])


def _confidence(episodes: Sequence[Row], limits: Limits) -> Confidence:
    if episodes[0]["seconds"] < limits["lasting"]:
        return "possible"
    return "confirmed" if len(episodes) > 1 else "probable"


def _cite_drift(episode: Row, pair: _Pair) -> Evidence:
    ours, theirs = pair
    note = f"{ours.label} and {theirs.label}: up to {span(episode['most'])} apart"
    return cite(episode, "Drift", note)


def _picture(episodes: Sequence[Row], pairs: Sequence[_Pair]) -> Curves:
    points = tuple(
        Point(f"{ours.label} to {theirs.label}", episode[edge], episode["most"])
        for episode, (ours, theirs) in zip(episodes, pairs, strict=True)
        for edge in ("time", "last_time")
    )
    return Curves(points, "largest difference (s)", limit=(1.0, "etcd warns"))


def _outlier(pairs: Sequence[_Pair]) -> Member | None:
    """Return the member that is in every pair, if there are at least two different pairs."""
    if any(ours.id is None for ours, _ in pairs):
        # Unknown writers cannot be matched with ids, but two of them can agree on a peer.
        peers = {theirs for _, theirs in pairs}
        writers = {ours for ours, _ in pairs}
        if len(peers) == 1 and len(writers) > 1:
            return peers.pop()
        return writers.pop() if len(writers) == 1 and len(peers) > 1 else None
    distinct = {frozenset(pair) for pair in pairs}
    member, count = Counter(each for pair in distinct for each in pair).most_common(1)[0]
    return member if count == len(distinct) > 1 else None
