"""Find signs of lost quorum in the errors that one client or peer logged."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from analyzer.schema.detection import cite, cite_first
from analyzer.schema.logs import Message
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import (
    activity_of,
    excerpts,
    is_ongoing,
    members_logging,
    writer,
)
from analyzer.signals.etcd.describe import cite_report
from analyzer.signals.etcd.members import LOOPBACK, Member, member_list
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.quorum.loss import INSIDE, OUTSIDE, Loss
from analyzer.signals.etcd.report_filter import DETECTION_DELAY, filtered_reports
from analyzer.signals.etcd.unreachable_reports import (
    UnreachableReport,
)
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables
from analyzer.wording import span

# Watches are reopened at once, and so fail again within a second or two.
_ERROR_GAP_SECONDS = 20

NO_LEADER = Message("etcd-no-leader-error", ("etcdserver: no leader",), unless=QUOTES_AN_OLD_ERROR)


def from_errors(tables: Tables) -> Iterator[Loss]:
    """Yield a sign for each episode of `etcdserver: no leader` errors."""
    errors = tables[NO_LEADER]
    if errors.is_empty():
        return
    # Where a member is seen to be lost, a few of these errors are part of the failover.
    in_excerpt = set() if absences(tables) else excerpts(tables, errors)
    episodes = bursts(errors, gap_seconds=_ERROR_GAP_SECONDS).to_dicts()
    for episode in episodes:
        ongoing = is_ongoing(tables, episode["streams"], episode["last_time"])
        cut_short = episode["stream"] in in_excerpt and ongoing is not False
        if cut_short or episode["seconds"] >= DETECTION_DELAY.total_seconds():
            lasted = f" for {span(episode['seconds'])}" if episode["seconds"] else ""
            evidence = cite(episode, "API", f"etcd answered `no leader`{lasted}")
            yield Loss(
                "possible", INSIDE, (evidence,), episode["time"], episode["last_time"], ongoing
            )
    if in_excerpt and not episodes:
        yield Loss("possible", INSIDE, (*cite_first(errors, "API", "etcd answered `no leader`"),))


def from_reports(tables: Tables) -> Iterator[Loss]:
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
    for reports in _by_observer([each for each in unseen if is_of_a_member(each, tables)]):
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
    inside = first.source == "peer" or shares_a_host(first, tables)
    observer = [writer(tables, first.row)] if inside else []
    members = [*(each.member for each in group), *(each for each in observer if each.aliases)]
    start = max((each.start for each in group if each.start), default=None)
    end = min((each.end for each in group if each.end), default=None)
    end = max(start, end) if start and end else None
    return Loss(
        "possible",
        INSIDE if inside else OUTSIDE,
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


def is_of_a_member(report: UnreachableReport, tables: Tables) -> bool:
    """Return False if a client's endpoint may be a proxy, or a second name for any member."""
    address = report.member.address
    is_unknown = member_list(tables).is_outsider(address) or re.search(LOOPBACK, address or "")
    return report.source != "client" or not is_unknown


def shares_a_host(client: UnreachableReport, tables: Tables) -> bool:
    """Return True if the client episodes on a member's host, and so is cut off along with it."""
    node = client.row.get("node")
    return bool(node) and (
        node in activity_of(tables, "etcd")["node"]
        or member_list(tables).find(Member(node)) != Member(node)
    )
