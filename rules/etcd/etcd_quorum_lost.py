"""etcd had no leader, because too few of its members could reach each other.

Without a majority etcd commits nothing and answers no consistent read, so the whole API stops.
Restarting an API server does not help. Quorum returns by itself as soon as enough members do;
restoring a backup is the last resort, since it discards every later write.

Evidence: enough members without a leader at one time, in raft's own lines. Or one such member,
while others refuse connections or are out of reach of a client elsewhere. Or `etcdctl` with a
majority failing, the etcd operator's count of available members, `etcdserver: no leader` for a long
time together with failing dials, or the alerts `etcdInsufficientMembers` and `etcdNoLeader`.

Look-alikes: a member that is cut off holds endless elections of its own and reports every peer as
lost, so one member's log alone gives at most `possible`, and nothing if another source shows that
the rest had quorum. The same holds for one client that reaches no majority. An ordinary election,
which takes seconds. An install, in which a new member counts before it has started. A proxy that
restarts, which clients see as one more endpoint that refuses.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    Detection,
    Lanes,
    Limits,
    Missing,
    Rule,
    Severity,
    Span,
    Tables,
    span,
)
from analyzer.signals.etcd.coverage import log_gaps, unseen_outage, usable_activity
from analyzer.signals.etcd.describe import CLUSTER, lanes
from analyzer.signals.etcd.failed_calls import failed_calls
from analyzer.signals.etcd.health_checks import etcdctl_quorum
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.quorum.loss import Loss
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.raft import leaderless
from analyzer.signals.rollouts import rollouts, with_rollout

_MOST_EVIDENCE = 10


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    lasting = [
        loss
        for loss in quorum_losses(tables)
        if loss.seconds is None or loss.ongoing or loss.seconds >= limits["election"]
    ]
    lasting.sort(key=lambda loss: (loss.confidence == "possible", -(loss.seconds or 0)))
    return [_describe(loss, tables, limits) for loss in lasting]


def _describe(loss: Loss, tables: Tables, limits: Limits) -> Detection:
    over = loss.ongoing is False
    brief = over and (loss.seconds or 0) < limits["usual_in_rollout"]
    rollout = rollouts(tables).explains(loss.start, loss.end, operands=["etcd"]) if brief else None
    length = f" for {span(loss.seconds)}" if loss.seconds else ""
    if loss.confidence == "possible":
        title = f"etcd may have lost quorum{length}"
        why = (
            "Only one side saw this. One host may have been cut off, or the cluster may have more"
            " members than the input shows. Another member's log would tell."
        )
    else:
        title = f"etcd had no quorum{length}" + (", and still has none" if loss.ongoing else "")
        why = "Without a majority etcd has no leader, so no write or consistent read succeeds."
    severity: Severity = "low" if rollout else "high" if over else "critical"
    return Detection(
        title=title,
        severity=severity,
        confidence=loss.confidence,
        subject=CLUSTER,
        evidence=sorted(loss.evidence, key=lambda each: each.label == "Leader")[:_MOST_EVIDENCE],
        why=with_rollout(why, rollout, ended=True),
        start=loss.start,
        end=loss.end,
        ongoing=loss.ongoing,
        facts={
            "duration_seconds": None if loss.seconds is None else round(loss.seconds),
            "members": sorted({member.label for member in loss.members}),
            "endpoints": member_list(tables).endpoints,
        },
        tags={"in-doubt"} if loss.confidence == "possible" else (),
        hosts=sorted({alias for member in loss.members for alias in member.aliases}),
        picture=_picture(loss, tables),
    )


def _picture(loss: Loss, tables: Tables) -> Lanes | None:
    if not (loss.start and loss.end and loss.seconds):
        return None
    spans = [
        Span(episode.member.label, episode.start, episode.end, "no leader", "waiting")
        for episode in leaderless(tables)
        if loss.overlaps(episode.start, episode.end)
    ]
    whole = Span("cluster", loss.start, loss.end, "no quorum", "fault")
    return lanes(tables, [whole, *spans], loss.start, loss.end, with_leaders=False)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield usable_activity(tables)
    yield from map(Missing, log_gaps(tables))
    if not unseen_outage(tables):  # etcdctl shows only the moment at which it was run.
        yield etcdctl_quorum(tables)


RULE = Rule(
    "etcd-quorum-lost",
    detect,
    looks_at,
    reads=(quorum_losses, failed_calls, usable_activity, rollouts),
)
