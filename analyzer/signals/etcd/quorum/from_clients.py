"""Find signs of lost quorum in the errors that one client or peer logged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from analyzer.schema.detection import cite, cite_first
from analyzer.schema.logs import Message
from analyzer.signals.episodes import bursts
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.describe import cite_report
from analyzer.signals.etcd.failed_calls import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.logs import (
    complete_logs,
    etcd_hosts,
    excerpts,
    is_ongoing,
    members_logging,
    writer,
)
from analyzer.signals.etcd.members import Member, is_loopback
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.quorum.loss import INSIDE, OUTSIDE, Loss
from analyzer.signals.etcd.reports.report import DETECTION_DELAY, UnreachableReport
from analyzer.signals.etcd.reports.trust import filtered_reports
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables
from analyzer.wording import span

# Watches are reopened at once, and so fail again within a second or two.
_ERROR_GAP_SECONDS = 20

NO_LEADER = Message("etcd-no-leader-error", ("etcdserver: no leader",), unless=QUOTES_AN_OLD_ERROR)


def from_errors(tables: Tables) -> Iterator[Loss]:
    """Yield a sign for each episode of `etcdserver: no leader` errors."""
    errors = tables[NO_LEADER]
    # Where a member is seen to be lost, a few of these errors are part of the failover.
    in_excerpt = set() if absences(tables) else excerpts(tables, errors)
    episodes = bursts(errors, gap_seconds=_ERROR_GAP_SECONDS).to_dicts()
    note = "etcd answered `no leader`"
    for episode in episodes:
        start, end, seconds = episode["time"], episode["last_time"], episode["seconds"]
        ongoing = is_ongoing(tables, episode["streams"], end)
        is_cut_short = episode["stream"] in in_excerpt and ongoing is not False
        if is_cut_short or seconds >= DETECTION_DELAY.total_seconds():
            evidence = cite(episode, "API", f"{note} for {span(seconds)}" if seconds else note)
            yield Loss("possible", INSIDE, (evidence,), start, end, ongoing)
    if in_excerpt and not episodes:  # The errors have no times.
        yield Loss("possible", INSIDE, tuple(cite_first(errors, "API", note)))


def from_doubtful_reports(tables: Tables) -> Iterator[Loss]:
    """Yield the times at which one peer or client lost a majority at once."""
    doubtful = [each for each in filtered_reports(tables).doubtful if each.source != "etcdctl"]
    return _majorities(doubtful, 4 * DETECTION_DELAY, tables)


def from_trusted_clients(tables: Tables) -> Iterator[Loss]:
    """Yield the times at which one client reached no majority, and no member's log tells more."""
    unseen = [
        each
        for each in filtered_reports(tables).trusted
        if each.source == "client" and each.end and not members_logging(tables, each.end)
        if is_of_a_member(each, tables)
    ]
    for loss in _majorities(unseen, DETECTION_DELAY, tables):
        is_long = (loss.seconds or 0) >= DETECTION_DELAY.total_seconds()
        # In an install, clients are given the members before those have joined.
        if loss.ongoing or (is_long and not rollouts(tables).explains(loss.start, loss.end)):
            yield loss


def _majorities(
    reports: Sequence[UnreachableReport], slack: timedelta, tables: Tables
) -> Iterator[Loss]:
    """Yield a sign for each time that one observer missed too many members."""
    by_observer: defaultdict[str, list[UnreachableReport]] = defaultdict(list)
    for report in reports:
        by_observer[report.observer].append(report)
    for own in by_observer.values():
        for group in _concurrent(own, slack):
            if len({each.member for each in group}) >= member_list(tables).fewest_to_lose_quorum:
                yield _seen_by_one(group, tables)


def _seen_by_one(group: Sequence[UnreachableReport], tables: Tables) -> Loss:
    first = group[0]
    inside = first.source == "peer" or shares_a_host(first, tables)
    observer = [writer(tables, first.row)] if inside else []
    members = [*(each.member for each in group), *(each for each in observer if each.aliases)]
    start = max((each.start for each in group if each.start), default=None)
    end = min((each.end for each in group if each.end), default=None)
    end = max(start, end) if start and end else None
    # A member's complete log shows by itself whether it then had no leader.
    may_go_on = first.source == "client" or not (
        first.observer in complete_logs(tables) or any(each.returned for each in group)
    )
    return Loss(
        "possible",
        INSIDE if inside else OUTSIDE,
        tuple(cite_report(each, tables) for each in group),
        start,
        end,
        is_ongoing(tables, [first.observer], end) if end and may_go_on else None,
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


def is_of_a_member(report: UnreachableReport, tables: Tables) -> bool:
    """Return False if a client's endpoint may be a proxy, or a second name for any member."""
    address = report.member.address
    is_unknown = member_list(tables).is_outsider(address) or is_loopback(address)
    return report.source != "client" or not is_unknown


def shares_a_host(client: UnreachableReport, tables: Tables) -> bool:
    """Return True if the client runs on a member's host, and so is cut off along with it."""
    if not (node := client.row.get("node")):
        return False
    return node in etcd_hosts(tables) or member_list(tables).find(Member(node)) != Member(node)
