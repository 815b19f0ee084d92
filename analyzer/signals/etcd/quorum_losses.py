"""Periods in which etcd had no quorum, or may have had none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from analyzer.schema.detection import CONFIDENCES, Confidence, Evidence, cite, cite_first
from analyzer.schema.logs import Message
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import is_ongoing, logs_of, members_logging, writer
from analyzer.signals.etcd.describe import cite_report
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.period import length, overlap
from analyzer.signals.etcd.quorum_proof import AVAILABLE_MEMBERS, READS, SHOWS_QUORUM, quorum_proof
from analyzer.signals.etcd.raft import Leaderless, leaderless
from analyzer.signals.etcd.report_filter import DETECTION_DELAY, filtered_reports
from analyzer.signals.etcd.unreachable_reports import (
    OPERATOR_REPORT,
    UnreachableReport,
    member_conditions,
)
from analyzer.tables import Tables, signal
from analyzer.wording import listed, span

# Watches are reopened at once, and so fail again within a second or two.
_ERROR_GAP_SECONDS = 20
_OPERATOR_GAP_SECONDS = 150
# Episodes are compared with each other, and only the longest few are ever reported.
_MOST_EPISODES = 100
_INSIDE, _OUTSIDE = frozenset({"inside"}), frozenset({"outside"})

NO_LEADER = Message("etcd-no-leader-error", ("etcdserver: no leader",), unless=QUOTES_AN_OLD_ERROR)


@dataclass(frozen=True)
class Loss:
    confidence: Confidence
    views: frozenset[str]
    """A member with no leader, or a client that reaches no majority. Either may be cut off."""
    evidence: tuple[Evidence, ...]
    start: datetime | None = None
    end: datetime | None = None
    ongoing: bool | None = None
    members: tuple[Member, ...] = ()
    """Those that were out or had no leader."""

    @property
    def seconds(self) -> float | None:
        return length(self)

    overlaps = overlap


@signal(*READS, filtered_reports, NO_LEADER)
def quorum_losses(tables: Tables) -> list[Loss]:
    """Best evidence first."""
    signs = [
        *_from_raft(tables),
        *_from_etcdctl(tables),
        *_from_operator(tables),
        *_from_errors(tables),
        *_from_doubtful(tables),
    ]
    losses: list[Loss] = []
    for sign in sorted(signs, key=_rank)[: 2 * _MOST_EPISODES]:
        if sign.confidence == "possible" and _is_one_member_cut_off(sign, tables):
            continue
        same = next(
            (i for i, loss in enumerate(losses) if loss.overlaps(sign.start, sign.end)), None
        )
        if same is None:
            losses.append(sign)
        else:
            losses[same] = _joined(losses[same], sign)
    return losses


def _rank(sign: Loss) -> tuple[bool, int, float]:
    return sign.start is None, -CONFIDENCES.index(sign.confidence), -(sign.seconds or 0)


def _joined(loss: Loss, sign: Loss) -> Loss:
    views = loss.views | sign.views
    agreed: Confidence = "probable" if len(views) > 1 else "possible"
    return replace(
        loss,
        confidence=max(loss.confidence, sign.confidence, agreed, key=CONFIDENCES.index),
        views=views,
        evidence=tuple(dict.fromkeys(loss.evidence + sign.evidence)),
        members=tuple(dict.fromkeys(loss.members + sign.members)),
    )


def _is_one_member_cut_off(sign: Loss, tables: Tables) -> bool:
    """Whether someone else missed a minority at that time, and so explains the sign."""
    away = [
        absence
        for absence in absences(tables)
        if absence.manner != "stopped"
        and (
            not (sign.start and sign.end)
            or absence.overlaps(sign.start - DETECTION_DELAY, sign.end)
        )
    ]
    if len({absence.member for absence in away}) >= member_list(tables).fewest_to_lose_quorum:
        return False
    return any(
        quorum_proof(absence, tables) or (sign.views == _INSIDE and absence.member in sign.members)
        for absence in away
    )


@dataclass(frozen=True)
class _Unavailable:
    """A time in which a member was of no use to a majority."""

    member: Member
    start: datetime
    end: datetime
    evidence: Evidence
    by_its_own_word: bool = False
    stopped: bool = False


def _from_raft(tables: Tables) -> Iterator[Loss]:
    episodes = [each for each in leaderless(tables) if not member_list(tables).removed(each.member)]
    longest = sorted(episodes, key=lambda each: -each.seconds)[:_MOST_EPISODES]
    outs = [*map(_without_a_leader, longest), *_reported_out(tables)] if episodes else []
    for episode in sorted(longest, key=lambda each: each.start):
        out = [_without_a_leader(episode), *_companions(episode, outs)][
            : member_list(tables).fewest_to_lose_quorum
        ]
        start, end = max(each.start for each in out), min(each.end for each in out)
        confidence: Confidence = "possible"
        if len(out) == member_list(tables).fewest_to_lose_quorum and start < end:
            confidence = "confirmed" if all(each.by_its_own_word for each in out) else "probable"
        elif _others_ran_calmly(episode, tables):
            continue
        ended = (
            [cite(episode.elected, "Leader", "one was elected again")] if episode.elected else []
        )
        yield Loss(
            confidence,
            _INSIDE,
            (*(each.evidence for each in out), *ended),
            start,
            max(start, end),
            False if ended else is_ongoing(tables, [episode.stream], end),
            tuple(each.member for each in out),
        )


def _without_a_leader(episode: Leaderless) -> _Unavailable:
    evidence = cite(
        episode.row, "No leader", f"{episode.member.label}, for {span(episode.seconds)}"
    )
    return _Unavailable(episode.member, episode.start, episode.end, evidence, by_its_own_word=True)


def _reported_out(tables: Tables) -> Iterator[_Unavailable]:
    """Only reports that would stand even if the leaderless member had merely been cut off."""
    filtered = filtered_reports(tables)
    standing = filtered.trusted + [
        each
        for each in filtered.doubtful
        if each.manner == "stopped"
        or (each.source == "client" and not _shares_a_host(each, tables))
    ]
    for each in standing:
        if each.start and each.end and each.source != "operator":
            period = each.start - DETECTION_DELAY, each.end + DETECTION_DELAY
            stopped = each.manner == "stopped"
            yield _Unavailable(each.member, *period, cite_report(each, tables), stopped=stopped)


def _companions(episode: Leaderless, outs: Sequence[_Unavailable]) -> list[_Unavailable]:
    """The other members that were out for much of the same time, each once."""
    enough = min(2 * DETECTION_DELAY, (episode.end - episode.start) / 2)
    others: dict[Member, _Unavailable] = {}
    for out in outs:
        shared = min(out.end, episode.end) - max(out.start, episode.start)
        # The member that a client misses may be the leaderless one, unless it is not running.
        stopped_meanwhile = out.stopped and not out.member.is_same(episode.member)
        if shared >= enough and (out.member.is_other(episode.member) or stopped_meanwhile):
            others.setdefault(out.member, out)
    return list(others.values())


def _shares_a_host(client: UnreachableReport, tables: Tables) -> bool:
    """A client on a member's host is cut off when that member is."""
    node = client.row.get("node")
    return bool(node) and (
        node in logs_of(tables, "etcd")["node"]
        or member_list(tables).find(Member(node)) != Member(node)
    )


def _others_ran_calmly(episode: Leaderless, tables: Tables) -> bool:
    """Whether another member was logging then, and yet did not lack a leader."""
    troubled = [
        each.member
        for each in leaderless(tables)
        if each.start < episode.end and episode.start < each.end
    ]
    watching = members_logging(tables, episode.start + DETECTION_DELAY)
    return any(member.id and member not in troubled for member in watching)


def _from_etcdctl(tables: Tables) -> Iterator[Loss]:
    checked = tables[ETCD_MEMBERS].drop_nulls("healthy").sort("path", "line")
    for listing in checked.partition_by("path") if checked.height else ():
        missed = [
            each
            for each in (*filtered_reports(tables).trusted, *filtered_reports(tables).doubtful)
            if each.source == "etcdctl" and each.row["path"] == listing["path"][0]
        ]
        members = tuple(dict.fromkeys(each.member for each in missed))
        if (
            len(members) < member_list(tables).fewest_to_lose_quorum
            or listing.select(SHOWS_QUORUM.any()).item()
        ):
            continue
        live = listing.filter(
            pl.col("term").is_not_null()
            | pl.col("error").str.contains("no leader|unhealthy result")
        )
        evidence = cite_first(live, "etcdctl", "a member that answers has no leader")
        names = listed([member.label for member in members])
        evidence.append(cite(missed[0].row, "etcdctl", f"{names} fail"))
        reached = live.height or any(each.manner == "stopped" for each in missed)
        confidence: Confidence = "probable" if reached else "possible"
        yield Loss(confidence, _OUTSIDE, tuple(evidence), members=members)


def _from_operator(tables: Tables) -> Iterator[Loss]:
    available, voters = pl.col("available").cast(pl.Int64), pl.col("voters").cast(pl.Int64)
    # An install passes through two members, of which the second has not yet started.
    minority = (2 * available <= voters) & (voters > 2)
    if (reports := tables[OPERATOR_REPORT]).height:
        for run in bursts(reports.filter(minority), gap_seconds=_OPERATOR_GAP_SECONDS).to_dicts():
            note = f"{run['available']} of {run['voters']} members are available"
            # With none, the operator's own network is as likely to be at fault.
            sure: Confidence = "possible" if run["available"] == "0" else "probable"
            ongoing = is_ongoing(tables, run["streams"], run["last_time"])
            yield Loss(
                sure,
                _OUTSIDE,
                (cite(run, "Operator", note),),
                run["time"],
                run["last_time"],
                ongoing,
            )
    if (conditions := member_conditions(tables)).height:
        counts = pl.col("message").str.extract_groups(AVAILABLE_MEMBERS)
        counted = conditions.with_columns(available=counts.struct[0], voters=counts.struct[1])
        for row in counted.filter(minority | (pl.col("reason") == "NoQuorum")).head(1).to_dicts():
            note = f"{row['available']} of {row['voters']} members are available"
            yield Loss("probable", _OUTSIDE, (cite(row, "Operator", note),), ongoing=True)
    for alert in firing(tables, "etcdInsufficientMembers"):
        yield Loss("probable", _OUTSIDE, (alert,), ongoing=True)
    for alert in firing(tables, "etcdNoLeader"):  # One member that is cut off fires this too.
        yield Loss("possible", _INSIDE, (alert,), ongoing=True)


def _from_errors(tables: Tables) -> Iterator[Loss]:
    if tables[NO_LEADER].is_empty():
        return
    runs = bursts(tables[NO_LEADER], gap_seconds=_ERROR_GAP_SECONDS)
    for run in runs.filter(pl.col("seconds") >= DETECTION_DELAY.total_seconds()).to_dicts():
        evidence = cite(run, "API", f"etcd answered `no leader` for {span(run['seconds'])}")
        ongoing = is_ongoing(tables, run["streams"], run["last_time"])
        yield Loss("possible", _INSIDE, (evidence,), run["time"], run["last_time"], ongoing)


def _from_doubtful(tables: Tables) -> Iterator[Loss]:
    by_observer: dict[str, list[UnreachableReport]] = {}
    for each in filtered_reports(tables).doubtful:
        if each.source != "etcdctl":
            by_observer.setdefault(each.observer, []).append(each)
    for reports in by_observer.values():
        for group in _concurrent(reports):
            first = group[0]
            members = tuple(dict.fromkeys(each.member for each in group))
            if len(members) < member_list(tables).fewest_to_lose_quorum:
                continue
            inside = first.source == "peer" or _shares_a_host(first, tables)
            source = writer(tables, first.row) if inside else Member()
            start = max((each.start for each in group if each.start), default=None)
            end = min((each.end for each in group if each.end), default=None)
            yield Loss(
                "possible",
                _INSIDE if inside else _OUTSIDE,
                tuple(cite_report(each, tables) for each in group),
                start,
                max(start, end) if start and end else None,
                members=(*members, source) if source.aliases else members,
            )


def _concurrent(reports: Sequence[UnreachableReport]) -> list[list[UnreachableReport]]:
    groups: list[list[UnreachableReport]] = []
    for each in sorted(reports, key=lambda report: report.start.timestamp() if report.start else 0):
        until = groups[-1][0].end if groups else None
        if not groups or (until and each.start and each.start > until + DETECTION_DELAY * 4):
            groups.append([])
        groups[-1].append(each)
    return groups
