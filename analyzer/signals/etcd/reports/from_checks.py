"""Find the members that failed a health check of etcdctl or of OpenShift's etcd operator."""

import re
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from analyzer.schema.objects import EVENTS
from analyzer.schema.table import Row
from analyzer.signals.episodes import bursts
from analyzer.signals.etcd.health_checks import (
    OPERATOR_GAP_SECONDS,
    OPERATOR_REPORT,
    UNHEALTHY,
    etcdctl_checks,
    operator_conditions,
)
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.reports.report import UnreachableReport, manner_of
from analyzer.tables import Tables

# The operator's name for a member that was added and has not yet started.
_NOT_STARTED = "NAME-PENDING"
# A member that is up, or a client that is set up wrongly, gives these errors.
_ANSWERED = re.compile("(?i)alarm|x509|tls:|no leader|permission")


def from_etcdctl(tables: Tables) -> Iterator[UnreachableReport]:
    """Yield a report for each member that did not answer etcdctl."""
    for row in etcdctl_checks(tables).iter_rows(named=True):
        member = Member(row["name"] or None, row["address"], row["id"])
        if member.aliases and not row["healthy"] and not _ANSWERED.search(row["error"] or ""):
            yield UnreachableReport(member, "etcdctl", manner_of(row["error"]), row)


def from_operator(tables: Tables) -> Iterator[UnreachableReport]:
    """Yield the reports in the operator's log, events and conditions."""
    for episode in _logged_episodes(tables):
        yield _report(episode["name"], episode, episode["time"], episode["last_time"])
    for event in tables.where(EVENTS, reason="UnhealthyEtcdMember").iter_rows(named=True):
        for name in re.findall(r"[^,\s]+", (event["message"] or "").partition(": ")[2]):
            if not name.startswith(_NOT_STARTED):
                yield _report(name, event, event["first_time"] or event["time"], event["time"])
    for condition in operator_conditions(tables).iter_rows(named=True):
        for name in sorted(set(re.findall(UNHEALTHY, condition["message"]))):
            yield _report(name, condition)


def _logged_episodes(tables: Tables) -> Iterator[Row]:
    if tables.are_empty(OPERATOR_REPORT):
        return
    names = pl.col("name").str
    each_member = tables[OPERATOR_REPORT].with_columns(names.split(" ")).explode("name")
    started = each_member.filter(~names.starts_with(_NOT_STARTED))
    yield from bursts(started, gap_seconds=OPERATOR_GAP_SECONDS, by=["name"]).iter_rows(named=True)


def _report(
    name: str, row: Row, start: datetime | None = None, end: datetime | None = None
) -> UnreachableReport:
    return UnreachableReport(Member(name), "operator", "unknown", row, start, end)
