"""An etcd member was lost, and the cluster carried on without it.

The others elect a leader if they need one, and API servers move to them within seconds. Even so,
a controller can lose its lease in those seconds, and in a cluster of three the next loss ends
quorum. A member that was cut off returns with a high raft term, and forces one more election.

Evidence: its peers' logs (text or JSON), a client's dial and read errors, the etcd operator's
health checks, events and conditions, `etcdctl`, or sockets that get no acknowledgement. The first
error tells how it was lost. A timeout or `no route to host` is a silent loss. Probes that connect
and get no reply are a frozen process. `EOF`, `connection refused` or a shutdown line is a stop,
which is reported if it lasts, and is a lead if the input ends first. A failed DNS lookup is a lead.

Look-alikes: a restart or revision rollout. A member that was removed. The log of the member that
was cut off, which reports all the others as lost. API calls that went on failing
(`etcd-member-hang`), and several members lost at once (`etcd-quorum-lost`).
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import SEVERITIES, Detection, Limits, Missing, Rule, Tables, logs_of
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.coverage import has_peer_logs, log_gaps, unseen_outage, usable_activity
from analyzer.signals.etcd.hangs import READS, hangs
from analyzer.signals.etcd.health_checks import etcdctl_checks
from analyzer.signals.etcd.logs import excerpts
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.peer_messages import PEER_TROUBLE
from analyzer.signals.etcd.quorum.losses import is_quorum_in_doubt
from analyzer.signals.etcd.reports.from_clients import CLIENT_TROUBLE
from analyzer.signals.rollouts import rollouts

from .assess import cost_quorum, is_cut_short, is_long_enough, severity_of
from .describe import describe


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    if not absences(tables):
        return []
    hung_on = {hang.absence for hang in hangs(tables, limits["failover"]) if not hang.doubt}
    in_excerpt = excerpts(tables, tables[PEER_TROUBLE]) | excerpts(tables, tables[CLIENT_TROUBLE])
    by_member: dict[Member, list[Absence]] = {}
    for absence in absences(tables):
        matters = is_long_enough(absence, limits) or is_cut_short(absence, in_excerpt, limits)
        if matters and absence not in hung_on and not cost_quorum(absence, tables):
            by_member.setdefault(absence.member, []).append(absence)

    # A member gets one finding, for its worst absence.
    def weight(absence: Absence) -> tuple[bool, int, float]:
        severity = SEVERITIES.index(severity_of(absence, tables, limits))
        return is_long_enough(absence, limits), severity, absence.seconds or 0

    worst = {max(own, key=weight): len(own) for own in by_member.values()}
    ranked = sorted(worst, key=weight, reverse=True)
    return [describe(absence, worst[absence], tables, limits) for absence in ranked]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if is_quorum_in_doubt(tables):
        yield Missing("the input cannot tell one lost member from lost quorum")
        return
    yield usable_activity(tables)
    yield from map(Missing, log_gaps(tables))
    if unseen_outage(tables):
        return
    # OpenShift's etcd operator checks every member's health, and logs each failure.
    if isinstance(operator := logs_of(tables, "^etcd-operator$"), pl.DataFrame):
        yield operator
    checked = etcdctl_checks(tables)
    # Without `--endpoints`, etcdctl checks only the local member.
    if len(set(checked["address", "id"].rows())) >= (member_list(tables).size or 2):
        yield checked
    elif len(usable_activity(tables)) and not has_peer_logs(tables):
        yield Missing("only one member's log is in the input, and it cannot show its own loss")


RULE = Rule("etcd-member-lost", detect, looks_at, reads=(*READS, usable_activity, rollouts))
