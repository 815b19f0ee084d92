"""Decide when timeouts are worth a lead although no lost member is seen."""

from analyzer.rulekit import Limits, Tables
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.failed_calls import failed_calls
from analyzer.signals.etcd.hangs import Hang
from analyzer.signals.etcd.health_checks import etcdctl_checks
from analyzer.signals.etcd.logs import etcd_hosts, excerpts, is_ongoing, members_logging
from analyzer.signals.etcd.outages import Outage, api_outages
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.reports.trust import unreachable_reports


def is_worth_a_lead(hang: Hang, tables: Tables, limits: Limits) -> bool:
    """Return True if the timeouts were long, and nothing shows the state of the members."""
    is_long = hang.seconds >= limits["unexplained"]
    if not (hang.stuck or (is_long and hang.outage and _had_no_answer(hang.outage))):
        return False
    has_etcd_log = members_logging(tables, hang.start) if hang.start else etcd_hosts(tables)
    # A member that was stopped meanwhile explains the timeouts in another way.
    middle = hang.start + (hang.end - hang.start) / 2 if hang.start and hang.end else None
    stopped = any(x.manner == "stopped" and x.overlaps(middle, middle) for x in absences(tables))
    return not (has_etcd_log or len(etcdctl_checks(tables)) or stopped)


def outage_in_excerpt(tables: Tables) -> Outage | None:
    """Return the timeouts that an excerpt ends with, if nothing shows the state of the members."""
    if unreachable_reports(tables) or quorum_losses(tables) or len(tables[ETCD_MEMBERS]):
        return None
    in_excerpt = excerpts(tables, failed_calls(tables))
    cut_short = [
        outage
        for outage in api_outages(tables)
        if outage.row["stream"] in in_excerpt and _had_no_answer(outage)
        if is_ongoing(tables, [outage.row["stream"]], outage.end)
    ]
    return max(cut_short, key=lambda outage: (outage.seconds, outage.start), default=None)


def _had_no_answer(outage: Outage) -> bool:
    """Return True if the API server itself timed out, with no answer from etcd."""
    return outage.is_seen_by_server and not outage.from_etcd
