"""Find signs of lost quorum in health checks: etcdctl, OpenShift's etcd operator and alerts."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from analyzer.schema.detection import Confidence, Evidence, cite, cite_first
from analyzer.schema.table import Row
from analyzer.signals.episodes import bursts
from analyzer.signals.etcd.health_checks import (
    OPERATOR_GAP_SECONDS,
    OPERATOR_REPORT,
    etcdctl_checks,
    etcdctl_quorum,
    operator_conditions,
)
from analyzer.signals.etcd.logs import is_ongoing
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.quorum.loss import INSIDE, OUTSIDE, Loss
from analyzer.signals.etcd.reports.report import UnreachableReport
from analyzer.signals.etcd.reports.trust import filtered_reports
from analyzer.tables import Tables
from analyzer.wording import listed


def from_etcdctl(tables: Tables) -> Iterator[Loss]:
    """Yield a sign for each etcdctl listing in which too many members fail."""
    reports = filtered_reports(tables)
    listings: defaultdict[str, list[UnreachableReport]] = defaultdict(list)
    for report in (*reports.trusted, *reports.doubtful):
        if report.source == "etcdctl":
            listings[report.row["path"]].append(report)
    with_quorum = set(etcdctl_quorum(tables)["path"])
    answers = pl.col("term").is_not_null() | pl.col("error").str.contains(
        "no leader|unhealthy result"
    )
    for path, failed in sorted(listings.items()):
        members = tuple(dict.fromkeys(each.member for each in failed))
        if path in with_quorum or len(members) < member_list(tables).fewest_to_lose_quorum:
            continue
        live = etcdctl_checks(tables).filter(answers, path=path).sort("line")
        evidence = (
            *cite_first(live, "etcdctl", "a member that answers has no leader"),
            cite(failed[0].row, "etcdctl", f"{listed([each.label for each in members])} fail"),
        )
        had_network = len(live) > 0 or any(each.manner == "stopped" for each in failed)
        yield Loss("probable" if had_network else "possible", OUTSIDE, evidence, members=members)


def from_operator(tables: Tables) -> Iterator[Loss]:
    """Yield the signs in the etcd operator's log and conditions."""
    available, voters = (pl.col(x).cast(pl.Int64, strict=False) for x in ("available", "voters"))
    # An install passes through two members, of which the second has not yet started.
    is_minority = (2 * available <= voters) & (voters > 2)
    minorities = tables.where(OPERATOR_REPORT, is_minority)
    for episode in bursts(minorities, gap_seconds=OPERATOR_GAP_SECONDS).iter_rows(named=True):
        # With none, the operator's own network is as likely to be at fault.
        confidence: Confidence = "possible" if episode["available"] == "0" else "probable"
        start, end = episode["time"], episode["last_time"]
        ongoing = is_ongoing(tables, episode["streams"], end)
        yield Loss(confidence, OUTSIDE, (_cite_count(episode),), start, end, ongoing)
    if len(conditions := operator_conditions(tables)):
        lost = conditions.filter(is_minority | (pl.col("reason") == "NoQuorum"))
        for condition in lost.head(1).iter_rows(named=True):
            yield Loss("probable", OUTSIDE, (_cite_count(condition),), ongoing=True)


def from_alerts(tables: Tables) -> Iterator[Loss]:
    """Yield a sign for each alert about quorum that is firing."""
    for alert in firing(tables, "etcdInsufficientMembers"):
        yield Loss("probable", OUTSIDE, (alert,), ongoing=True)
    for alert in firing(tables, "etcdNoLeader"):  # One member that is cut off fires this too.
        yield Loss("possible", INSIDE, (alert,), ongoing=True)


def _cite_count(row: Row) -> Evidence:
    count = f"{row['available']} of {row['voters']}" if row["voters"] else "too few"
    return cite(row, "Operator", f"{count} members are available")
