"""Describe measured drift as a detection, and find the host whose clock is off."""

from collections import Counter
from collections.abc import Sequence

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
from analyzer.signals.etcd.coverage import (
    is_ongoing,
    writer,
)
from analyzer.signals.etcd.members import Member, member_list

WHY = "Certificates and tokens can seem not yet valid, and times in different hosts' logs disagree."


def describe(
    episodes: Sequence[Row], alerts: list[Evidence], tables: Tables, limits: Limits
) -> Detection:
    pairs = [
        (writer(tables, episode), member_list(tables).find(Member(id=episode["peer"])))
        for episode in episodes
    ]
    names = sorted({member.label for pair in pairs for member in pair})
    outlier, drift = _outlier(pairs), episodes[0]["most"]
    end = max(episode["last_time"] for episode in episodes)
    who = f"clock of {outlier.label} is off" if outlier else f"clocks of {listed(names)} differ"
    measured = [
        cite(
            episode,
            "Drift",
            f"{ours.label} and {theirs.label}: up to {span(episode['most'])} apart",
        )
        for episode, (ours, theirs) in zip(episodes, pairs, strict=True)
    ]
    confidence: Confidence = "confirmed" if len(episodes) > 1 or alerts else "probable"
    if not alerts and episodes[0]["seconds"] < limits["lasting"]:
        confidence = "possible"
    return Detection(
        title=f"The {who} by up to {span(drift)}",
        severity="high" if drift >= limits["severe"] else "medium",
        confidence=confidence,
        subject=Subject("Node", outlier.label, node=outlier.name) if outlier else Subject("Node"),
        evidence=[*measured[:4], *alerts],
        why=WHY,
        start=min(episode["time"] for episode in episodes),
        end=end,
        ongoing=is_ongoing(tables, [episode["stream"] for episode in episodes], end),
        facts={"drift_seconds": round(drift, 3), "nodes": [outlier.label] if outlier else names},
        hosts=outlier.aliases if outlier else names,
        picture=Curves(
            tuple(
                Point(f"{ours.label} to {theirs.label}", episode[edge], episode["most"])
                for episode, (ours, theirs) in zip(episodes, pairs, strict=True)
                for edge in ("time", "last_time")
            ),
            "largest difference (s)",
            limit=(1.0, "etcd warns"),
        ),
    )


def _outlier(pairs: Sequence[tuple[Member, Member]]) -> Member | None:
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
