"""Collect the reports, and set aside those from a source that may itself have been cut off."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

from analyzer.signals.etcd.health_checks import OPERATOR_REPORT
from analyzer.signals.etcd.logs import complete_logs
from analyzer.signals.etcd.members import Member, MemberList
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.peer_messages import PEER_BACK, PEER_TROUBLE
from analyzer.signals.etcd.raft import Leaderless, leaderless
from analyzer.signals.etcd.reports.from_checks import from_etcdctl, from_operator
from analyzer.signals.etcd.reports.from_clients import (
    CLIENT_TROUBLE,
    from_client_logs,
    from_sockets,
)
from analyzer.signals.etcd.reports.from_peers import from_peers
from analyzer.signals.etcd.reports.report import DETECTION_DELAY, UnreachableReport
from analyzer.tables import Tables, signal

# A client finds each dead connection when it next uses or pings it.
_AT_ONCE = timedelta(seconds=60)
# Replacing a member takes longer than this, even when an operator does it.
_REPLACEMENT = timedelta(hours=1)


@dataclass(frozen=True)
class FilteredReports:
    trusted: list[UnreachableReport]
    doubtful: list[UnreachableReport]
    """From sources that could reach no majority: either it was gone, or they were cut off."""


@signal(PEER_TROUBLE, PEER_BACK, CLIENT_TROUBLE, OPERATOR_REPORT, member_list)
def unreachable_reports(tables: Tables) -> list[UnreachableReport]:
    """Return the reports of every source, each with all that is known of its member."""
    find = cache(member_list(tables).find)
    return [
        replace(report, member=find(report.member))
        for source in (from_peers, from_client_logs, from_operator, from_etcdctl, from_sockets)
        for report in source(tables)
    ]


@signal(unreachable_reports, leaderless)
def filtered_reports(tables: Tables) -> FilteredReports:
    """Sort the reports into trusted and doubtful, and drop those about removed members."""
    by_observer: defaultdict[tuple[str, str], list[UnreachableReport]] = defaultdict(list)
    for report in unreachable_reports(tables):
        if not _after_removal(report, member_list(tables)):
            by_observer[report.source, report.observer].append(report)
    filtered = FilteredReports([], [])
    for reports in by_observer.values():
        for report, is_trusted in _judged(reports, tables):
            (filtered.trusted if is_trusted else filtered.doubtful).append(report)
    return filtered


def _judged(
    reports: Sequence[UnreachableReport], tables: Tables
) -> Iterator[tuple[UnreachableReport, bool]]:
    """Yield the reports of one observer, each with whether it can be trusted."""
    own_log = reports[0].observer if reports[0].source == "peer" else None
    no_leader = [each for each in leaderless(tables) if each.stream == own_log]
    # No member reports itself, so these show that the logs of several were pasted together.
    reported = {report.member for report in reports}
    cut_off = [each for each in no_leader if any(map(each.member.is_same, reported))]
    cut_off_members = {each.member for each in cut_off}
    for report, lost in zip(reports, _lost_at_once(reports), strict=True):
        if any(map(report.member.is_same, cut_off_members)):
            yield report, True
        elif not _during(report, cut_off):
            lost_majority = lost >= member_list(tables).fewest_to_lose_quorum
            may_be_alone = lost_majority and not _has_later_log(report, tables)
            yield report, not (may_be_alone or _during(report, no_leader))


def _has_later_log(report: UnreachableReport, tables: Tables) -> bool:
    """Return True if the reporting member's log would show it if it had then lost its leader."""
    log = complete_logs(tables).get(report.observer)
    if not (report.source == "peer" and report.start and log):
        return False
    return log.end >= report.start + DETECTION_DELAY


def _after_removal(report: UnreachableReport, members: MemberList) -> bool:
    removed = members.removed(report.member)
    if removed is None or report.start is None:
        return False
    # Without an id, a later report may be of the member that took its place.
    replaced = report.member.id is None and report.start - removed > _REPLACEMENT
    return report.start > removed - DETECTION_DELAY and not replaced


def _during(report: UnreachableReport, episodes: Sequence[Leaderless]) -> bool:
    """Return True if the report began in one of `episodes`, which are in order and apart."""
    if report.start is None:
        return False
    begun = bisect_right(
        episodes, report.start + DETECTION_DELAY, key=lambda episode: episode.start
    )
    return begun > 0 and report.start <= episodes[begun - 1].end + DETECTION_DELAY


def _lost_at_once(reports: Sequence[UnreachableReport]) -> Iterator[int]:
    """Yield, for each report, how many members its source lost at about that time."""
    minutes: defaultdict[int, set[Member]] = defaultdict(set)
    for report in filter(_is_unanswered, reports):
        minutes[_minute(report)].add(report.member)
    for report in reports:
        near = [minutes[_minute(report) + step] for step in (-1, 0, 1)]
        yield len(set().union(*near)) if _is_unanswered(report) else 0


def _is_unanswered(report: UnreachableReport) -> bool:
    # A refusal proves that the source had a network, and the operator's reports give no cause.
    return report.manner != "stopped" and report.source != "operator"


def _minute(report: UnreachableReport) -> int:
    return int(report.start.timestamp() // _AT_ONCE.total_seconds()) if report.start else 0
