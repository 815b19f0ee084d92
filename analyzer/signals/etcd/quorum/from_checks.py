"""Find signs of lost quorum in health checks: etcdctl, OpenShift's etcd operator and alerts."""

from collections.abc import Iterator

import polars as pl

from analyzer.schema.detection import Confidence, cite, cite_first
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.coverage import is_ongoing
from analyzer.signals.etcd.members import member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.quorum.loss import INSIDE, OUTSIDE, Loss
from analyzer.signals.etcd.quorum.proof import AVAILABLE_MEMBERS, SHOWS_QUORUM
from analyzer.signals.etcd.report_filter import filtered_reports
from analyzer.signals.etcd.unreachable_reports import OPERATOR_REPORT, member_conditions
from analyzer.tables import Tables
from analyzer.wording import listed

_OPERATOR_GAP_SECONDS = 150


def from_etcdctl(tables: Tables) -> Iterator[Loss]:
    """Yield a sign for each etcdctl listing in which too many members fail."""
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
        yield Loss(confidence, OUTSIDE, tuple(evidence), members=members)


def from_operator(tables: Tables) -> Iterator[Loss]:
    """Yield the signs in the etcd operator's log and conditions, and in alerts."""
    available, voters = pl.col("available").cast(pl.Int64), pl.col("voters").cast(pl.Int64)
    # An install passes through two members, of which the second has not yet started.
    minority = (2 * available <= voters) & (voters > 2)
    if (reports := tables[OPERATOR_REPORT]).height:
        for episode in bursts(
            reports.filter(minority), gap_seconds=_OPERATOR_GAP_SECONDS
        ).to_dicts():
            note = f"{episode['available']} of {episode['voters']} members are available"
            # With none, the operator's own network is as likely to be at fault.
            confidence: Confidence = "possible" if episode["available"] == "0" else "probable"
            ongoing = is_ongoing(tables, episode["streams"], episode["last_time"])
            yield Loss(
                confidence,
                OUTSIDE,
                (cite(episode, "Operator", note),),
                episode["time"],
                episode["last_time"],
                ongoing,
            )
    if (conditions := member_conditions(tables)).height:
        counts = pl.col("message").str.extract_groups(AVAILABLE_MEMBERS)
        counted = conditions.with_columns(available=counts.struct[0], voters=counts.struct[1])
        for row in counted.filter(minority | (pl.col("reason") == "NoQuorum")).head(1).to_dicts():
            note = f"{row['available']} of {row['voters']} members are available"
            yield Loss("probable", OUTSIDE, (cite(row, "Operator", note),), ongoing=True)
    for alert in firing(tables, "etcdInsufficientMembers"):
        yield Loss("probable", OUTSIDE, (alert,), ongoing=True)
    for alert in firing(tables, "etcdNoLeader"):  # One member that is cut off fires this too.
        yield Loss("possible", INSIDE, (alert,), ongoing=True)
