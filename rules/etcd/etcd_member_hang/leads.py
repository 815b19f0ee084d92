"""Decide when timeouts are worth a lead although no lost member is seen."""

from analyzer.rulekit import Limits, Row, Tables
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import activity_of, excerpts, is_ongoing, members_logging
from analyzer.signals.etcd.hangs import Hang
from analyzer.signals.etcd.outages import api_outages, failed_calls
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.unreachable_reports import unreachable_reports


def is_worth_a_lead(hang: Hang, tables: Tables, limits: Limits) -> bool:
    """Return True if the timeouts were long, and nothing shows the state of the members."""
    is_long = hang.seconds >= limits["unexplained"]
    if hang.outage and not hang.stuck and not (is_long and _was_at_the_server(hang.outage)):
        return False
    logging = (
        members_logging(tables, hang.start) if hang.start else activity_of(tables, "etcd").height
    )
    checked = tables[ETCD_MEMBERS].drop_nulls("healthy")
    # A member that was stopped meanwhile explains the timeouts in another way.
    middle = hang.start + (hang.end - hang.start) / 2 if hang.start and hang.end else None
    stopped = any(x.manner == "stopped" and x.overlaps(middle, middle) for x in absences(tables))
    return not (logging or checked.height or stopped)


def outage_in_excerpt(tables: Tables) -> Row | None:
    """Return the timeouts that an excerpt ends with, if nothing shows the state of the members."""
    if unreachable_reports(tables) or quorum_losses(tables) or tables[ETCD_MEMBERS].height:
        return None
    in_excerpt = excerpts(tables, failed_calls(tables))
    for outage in api_outages(tables).sort("seconds", "time", descending=True).to_dicts():
        is_cut_short = is_ongoing(tables, [outage["stream"]], outage["last_time"])
        if outage["stream"] in in_excerpt and is_cut_short and _was_at_the_server(outage):
            return outage
    return None


def _was_at_the_server(outage: Row) -> bool:
    """Return True if the API server itself timed out, with no answer from etcd."""
    return not outage["from_etcd"] and not {"server", "audit"}.isdisjoint(outage["sources"])
