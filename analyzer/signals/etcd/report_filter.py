"""Set aside reports from a member or client that may itself have been cut off."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from analyzer.signals.etcd.coverage import is_complete, logs
from analyzer.signals.etcd.members import Member, MemberList, member_list
from analyzer.signals.etcd.raft import Leaderless, leaderless
from analyzer.signals.etcd.unreachable_reports import UnreachableReport, unreachable_reports
from analyzer.tables import Tables, signal

DETECTION_DELAY = timedelta(seconds=15)
"""Peers notice a loss after 5 s, raft sooner, and two hosts' clocks differ a little."""
# A client finds each dead connection when it next uses or pings it.
_AT_ONCE = timedelta(seconds=60)
# Replacing a member takes longer than this, even when an operator does it.
_REPLACEMENT = timedelta(hours=1)


@dataclass(frozen=True)
class FilteredReports:
    trusted: list[UnreachableReport]
    doubtful: list[UnreachableReport]
    """From sources that could reach no majority: either it was gone, or they were cut off."""


@signal(unreachable_reports, leaderless, member_list)
def filtered_reports(tables: Tables) -> FilteredReports:
    """Sort the reports into trusted and doubtful, and drop those about removed members."""
    members = member_list(tables)
    by_observer: defaultdict[tuple[str, str], list[UnreachableReport]] = defaultdict(list)
    for report in unreachable_reports(tables):
        if not _after_removal(report, members):
            by_observer[report.source, report.observer].append(report)
    filtered = FilteredReports([], [])
    for (source, observer), reports in by_observer.items():
        episodes = [s for s in leaderless(tables) if source == "peer" and s.stream == observer]
        # No member reports itself, so these show that the logs of several were pasted together.
        cut_off = [s for s in episodes if any(s.member.is_same(each.member) for each in reports)]
        for report, several in zip(reports, _lost_at_once(reports), strict=True):
            if any(episode.member.is_same(report.member) for episode in cut_off):
                filtered.trusted.append(report)
            elif not _during(report, cut_off):
                too_many = several >= members.fewest_to_lose_quorum
                doubtful = _during(report, episodes) or (
                    too_many and not _has_later_log(report, tables)
                )
                (filtered.doubtful if doubtful else filtered.trusted).append(report)
    return filtered


def _has_later_log(report: UnreachableReport, tables: Tables) -> bool:
    """Return True if the reporting member's log would show it if it had then lost its leader."""
    if report.source != "peer" or not report.start or not is_complete(tables, report.observer):
        return False
    return logs(tables)[report.observer].end >= report.start + DETECTION_DELAY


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
