"""Find signs of lost quorum in the members' own logs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from analyzer.schema.detection import Confidence, Evidence, cite
from analyzer.signals.etcd.describe import cite_report
from analyzer.signals.etcd.logs import complete_logs, is_ongoing, members_logging, writer
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.quorum.from_clients import is_of_a_member, shares_a_host
from analyzer.signals.etcd.quorum.loss import INSIDE, Loss
from analyzer.signals.etcd.raft import Leaderless, leaderless
from analyzer.signals.etcd.reports.report import DETECTION_DELAY
from analyzer.signals.etcd.reports.trust import filtered_reports
from analyzer.tables import Tables
from analyzer.wording import span


@dataclass(frozen=True)
class _Unavailable:
    """A period in which a member could not be part of a majority."""

    member: Member
    start: datetime
    end: datetime
    evidence: Evidence
    in_own_log: bool = False
    stopped: bool = False


def from_raft(tables: Tables) -> Iterator[Loss]:
    """Yield a sign for each time that a member had no leader."""
    episodes = [each for each in leaderless(tables) if not member_list(tables).removed(each.member)]
    if not episodes:
        return
    lasting = [each for each in episodes if not each.may_be_an_election]
    unavailable = [*map(_without_a_leader, lasting), *_reported_unavailable(tables)]
    for episode in sorted(episodes, key=lambda each: each.start):
        others = [] if episode.may_be_an_election else _also_unavailable(episode, unavailable)
        if sign := _sign(episode, others, tables):
            yield sign


def _sign(episode: Leaderless, others: Sequence[_Unavailable], tables: Tables) -> Loss | None:
    """Return the sign that a member with no leader gives, or None if it alone was cut off."""
    needed = member_list(tables).fewest_to_lose_quorum
    out = [_without_a_leader(episode), *others][:needed]
    start, end = max(each.start for each in out), min(each.end for each in out)
    confidence: Confidence = "possible"
    if len(out) == needed and start < end:
        if _was_cut_off(episode.member, others, start, end, tables):
            return None
        confidence = "confirmed" if all(each.in_own_log for each in out) else "probable"
    elif _another_had_a_leader(episode, tables):
        return None
    evidence = [each.evidence for each in out]
    if episode.elected:
        evidence.append(cite(episode.elected, "Leader", "one was elected again"))
    ongoing = False if episode.elected else is_ongoing(tables, [episode.stream], end)
    members = tuple(each.member for each in out)
    return Loss(confidence, INSIDE, tuple(evidence), start, max(start, end), ongoing, members)


def _was_cut_off(
    member: Member, others: Sequence[_Unavailable], start: datetime, end: datetime, tables: Tables
) -> bool:
    """Return True if a peer missed `member` for the whole period, and itself kept a leader."""
    for report in filtered_reports(tables).trusted:
        if not (report.source == "peer" and report.start and report.end):
            continue
        throughout = report.start - DETECTION_DELAY <= start and end <= report.end + DETECTION_DELAY
        if (
            throughout
            and report.member.is_same(member)
            and report.observer in complete_logs(tables)
        ):
            peer = writer(tables, report.row)
            if peer.id and not any(each.member.is_same(peer) for each in others):
                return True
    return False


def _without_a_leader(episode: Leaderless) -> _Unavailable:
    evidence = cite(
        episode.row, "No leader", f"{episode.member.label}, for {span(episode.seconds)}"
    )
    return _Unavailable(episode.member, episode.start, episode.end, evidence, in_own_log=True)


def _reported_unavailable(tables: Tables) -> Iterator[_Unavailable]:
    """Yield the reports that would also stand if the member with no leader was only cut off."""
    filtered = filtered_reports(tables)
    valid = filtered.trusted + [
        each
        for each in filtered.doubtful
        if each.manner == "stopped" or (each.source == "client" and not shares_a_host(each, tables))
    ]
    for each in valid:
        if each.start and each.end and each.source != "operator" and is_of_a_member(each, tables):
            stopped = each.manner == "stopped"
            # A client is refused at once, but other failures take time to be noticed.
            margin = timedelta() if stopped and each.source == "client" else DETECTION_DELAY
            period = each.start - margin, each.end + margin
            yield _Unavailable(each.member, *period, cite_report(each, tables), stopped=stopped)


def _also_unavailable(
    episode: Leaderless, unavailable: Sequence[_Unavailable]
) -> list[_Unavailable]:
    """Return the other members that were unavailable for much of the same time, each once."""
    enough = min(2 * DETECTION_DELAY, (episode.end - episode.start) / 2)
    others: dict[Member, _Unavailable] = {}
    for out in unavailable:
        shared = min(out.end, episode.end) - max(out.start, episode.start)
        # The member that a client cannot reach may be the leaderless one, unless it is stopped.
        stopped_meanwhile = out.stopped and not out.member.is_same(episode.member)
        if shared >= enough and (out.member.is_other(episode.member) or stopped_meanwhile):
            others.setdefault(out.member, out)
    return list(others.values())


def _another_had_a_leader(episode: Leaderless, tables: Tables) -> bool:
    """Return True if another member was logging then, and did not lack a leader."""
    without_leader = [
        each.member
        for each in leaderless(tables)
        if each.start < episode.end and episode.start < each.end
    ]
    logging = members_logging(tables, episode.start + DETECTION_DELAY)
    return any(member.id and member not in without_leader for member in logging)
