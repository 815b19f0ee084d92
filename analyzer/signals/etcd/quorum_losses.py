"""Periods in which etcd had no quorum, or may have had none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.detection import CONFIDENCES, Confidence, Evidence, cite, cite_first
from analyzer.schema.logs import Message
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import (
    excerpts,
    is_complete,
    is_ongoing,
    logs_of,
    members_logging,
    writer,
)
from analyzer.signals.etcd.describe import cite_report
from analyzer.signals.etcd.members import LOOPBACK, Member, member_list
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
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, signal
from analyzer.wording import listed, span

# Watches are reopened at once, and so fail again within a second or two.
_ERROR_GAP_SECONDS = 20
_OPERATOR_GAP_SECONDS = 150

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


@signal(*READS, filtered_reports, rollouts, NO_LEADER)
def quorum_losses(tables: Tables) -> list[Loss]:
    """Best evidence first."""
    signs = [
        *_from_raft(tables),
        *_from_etcdctl(tables),
        *_from_operator(tables),
        *_from_errors(tables),
        *_from_reports(tables),
    ]
    losses: list[Loss] = []
    for sign in sorted(signs, key=_rank):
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
    members = member_list(tables)
    episodes = [each for each in leaderless(tables) if not members.removed(each.member)]
    if not episodes:
        return
    lasting = [each for each in episodes if not each.may_be_an_election]
    unavailable = [*map(_without_a_leader, lasting), *_reported_out(tables)]
    for episode in sorted(episodes, key=lambda each: each.start):
        others = [] if episode.may_be_an_election else _companions(episode, unavailable)
        out = [_without_a_leader(episode), *others][: members.fewest_to_lose_quorum]
        start, end = max(each.start for each in out), min(each.end for each in out)
        confidence: Confidence = "possible"
        if len(out) == members.fewest_to_lose_quorum and start < end:
            confidence = "confirmed" if all(each.by_its_own_word for each in out) else "probable"
            if _was_cut_off(episode.member, others, start, end, tables):
                continue
        elif _others_ran_calmly(episode, tables):
            continue
        evidence = [each.evidence for each in out]
        if episode.elected:
            evidence.append(cite(episode.elected, "Leader", "one was elected again"))
        ongoing = False if episode.elected else is_ongoing(tables, [episode.stream], end)
        involved = tuple(each.member for each in out)
        yield Loss(confidence, _INSIDE, tuple(evidence), start, max(start, end), ongoing, involved)


def _was_cut_off(
    member: Member, others: Sequence[_Unavailable], start: datetime, end: datetime, tables: Tables
) -> bool:
    """Return True if a peer missed `member` for the whole period, and itself kept a leader."""
    for report in filtered_reports(tables).trusted:
        if not (report.source == "peer" and report.start and report.end):
            continue
        throughout = report.start - DETECTION_DELAY <= start and end <= report.end + DETECTION_DELAY
        if throughout and report.member.is_same(member) and is_complete(tables, report.observer):
            peer = writer(tables, report.row)
            if peer.id and not any(each.member.is_same(peer) for each in others):
                return True
    return False


def _without_a_leader(episode: Leaderless) -> _Unavailable:
    evidence = cite(
        episode.row, "No leader", f"{episode.member.label}, for {span(episode.seconds)}"
    )
    return _Unavailable(episode.member, episode.start, episode.end, evidence, by_its_own_word=True)


def _reported_out(tables: Tables) -> Iterator[_Unavailable]:
    """Yield the reports that would also stand if the member with no leader was only cut off."""
    filtered = filtered_reports(tables)
    standing = filtered.trusted + [
        each
        for each in filtered.doubtful
        if each.manner == "stopped"
        or (each.source == "client" and not _shares_a_host(each, tables))
    ]
    for each in standing:
        if each.start and each.end and each.source != "operator" and _is_of_a_member(each, tables):
            stopped = each.manner == "stopped"
            # A client is refused at once, but other failures take time to be noticed.
            margin = timedelta() if stopped and each.source == "client" else DETECTION_DELAY
            period = each.start - margin, each.end + margin
            yield _Unavailable(each.member, *period, cite_report(each, tables), stopped=stopped)


def _is_of_a_member(report: UnreachableReport, tables: Tables) -> bool:
    """Return False if a client's endpoint may be a proxy, or a second name for any member."""
    address = report.member.address
    is_unknown = member_list(tables).is_outsider(address) or re.search(LOOPBACK, address or "")
    return report.source != "client" or not is_unknown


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
    errors = tables[NO_LEADER]
    if errors.is_empty():
        return
    # Where a member is seen to be lost, a few of these errors are part of the failover.
    in_excerpt = set() if absences(tables) else excerpts(tables, errors)
    runs = bursts(errors, gap_seconds=_ERROR_GAP_SECONDS).to_dicts()
    for run in runs:
        ongoing = is_ongoing(tables, run["streams"], run["last_time"])
        cut_short = run["stream"] in in_excerpt and ongoing is not False
        if cut_short or run["seconds"] >= DETECTION_DELAY.total_seconds():
            lasted = f" for {span(run['seconds'])}" if run["seconds"] else ""
            evidence = cite(run, "API", f"etcd answered `no leader`{lasted}")
            yield Loss("possible", _INSIDE, (evidence,), run["time"], run["last_time"], ongoing)
    if in_excerpt and not runs:
        yield Loss("possible", _INSIDE, (*cite_first(errors, "API", "etcd answered `no leader`"),))


def _from_reports(tables: Tables) -> Iterator[Loss]:
    """Find the times at which one peer or client could not reach a majority."""
    filtered, needed = filtered_reports(tables), member_list(tables).fewest_to_lose_quorum
    doubtful = [each for each in filtered.doubtful if each.source != "etcdctl"]
    for reports in _by_observer(doubtful):
        for group in _concurrent(reports, slack=4 * DETECTION_DELAY):
            if len({each.member for each in group}) >= needed:
                yield _seen_by_one(group, tables)
    # Where a member's log covers that time, it tells more than a client can.
    unseen = [
        each
        for each in filtered.trusted
        if each.source == "client" and each.end and not members_logging(tables, each.end)
    ]
    for reports in _by_observer([each for each in unseen if _is_of_a_member(each, tables)]):
        for group in _concurrent(reports, slack=DETECTION_DELAY):
            if len({each.member for each in group}) >= needed:
                loss = _seen_by_one(group, tables)
                is_long = (loss.seconds or 0) >= DETECTION_DELAY.total_seconds()
                # In an install, clients are given the members before those have joined.
                if loss.ongoing or (
                    is_long and not rollouts(tables).explains(loss.start, loss.end)
                ):
                    yield loss


def _by_observer(reports: Sequence[UnreachableReport]) -> list[list[UnreachableReport]]:
    groups: dict[str, list[UnreachableReport]] = {}
    for each in reports:
        groups.setdefault(each.observer, []).append(each)
    return list(groups.values())


def _seen_by_one(group: Sequence[UnreachableReport], tables: Tables) -> Loss:
    first = group[0]
    inside = first.source == "peer" or _shares_a_host(first, tables)
    observer = [writer(tables, first.row)] if inside else []
    members = [*(each.member for each in group), *(each for each in observer if each.aliases)]
    start = max((each.start for each in group if each.start), default=None)
    end = min((each.end for each in group if each.end), default=None)
    end = max(start, end) if start and end else None
    return Loss(
        "possible",
        _INSIDE if inside else _OUTSIDE,
        tuple(cite_report(each, tables) for each in group),
        start,
        end,
        is_ongoing(tables, [first.observer], end) if end and first.source == "client" else None,
        tuple(dict.fromkeys(members)),
    )


def _concurrent(
    reports: Sequence[UnreachableReport], slack: timedelta
) -> Iterator[list[UnreachableReport]]:
    """Yield the largest groups of reports that are all open at one time."""
    group: list[UnreachableReport] = []
    for new in sorted(reports, key=lambda each: each.start.timestamp() if each.start else 0):
        still_open = [x for x in group if not (x.end and new.start) or new.start <= x.end + slack]
        if len(still_open) < len(group):
            yield group
        group = [*still_open, new]
    yield group
