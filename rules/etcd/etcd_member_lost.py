"""An etcd member was lost, and the cluster carried on without it.

The others elect a leader if they need one, and API servers move to them within seconds. Even so,
a controller can lose its lease in those seconds, and in a cluster of three the next loss ends
quorum. A member that was cut off returns with a high raft term, and forces one more election.

Evidence: its peers' logs (text or JSON), a client's dial and read errors, the etcd operator's
health checks, events and conditions, `etcdctl`, or sockets that get no acknowledgement. The first
error tells how it went. A timeout or `no route to host` is a silent loss. Probes that connect and
get no reply are a frozen process. `EOF`, `connection refused` or a shutdown line is a stop, which
is reported only when it lasts.

Look-alikes: a restart or revision rollout. A member that was removed. The log of the member that
was cut off, which accuses all the others. API calls that went on failing (`etcd-member-hang`), and
several members lost at once (`etcd-quorum-lost`).
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    SEVERITIES,
    Confidence,
    Detection,
    Evidence,
    Lanes,
    Limits,
    Missing,
    Rule,
    Severity,
    Span,
    Tables,
    cite,
    span,
)
from analyzer.rulekit import logs_of as long_logs_of
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.table import Row
from analyzer.signals.etcd import api_outages
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.coverage import (
    excerpts,
    has_peer_logs,
    log_gaps,
    members_logging,
    unseen_outage,
    usable_logs,
)
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.hangs import READS, hangs
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.peer_messages import PEER_TROUBLE
from analyzer.signals.etcd.quorum_losses import quorum_losses
from analyzer.signals.etcd.quorum_proof import quorum_proof
from analyzer.signals.etcd.unreachable_reports import (
    CLIENT_TROUBLE,
)
from analyzer.signals.rollouts import rollouts, with_rollout

_FELT_SECONDS = 1800
_AROUND = timedelta(seconds=60)
_HOW = {
    "silent": (
        "went silent",
        "Nothing came back from its host: a power cut, a crash or a cut link.",
    ),
    "frozen": ("froze", "Its host accepts connections, but the process is paused or starved."),
    "stopped": ("went down", "Its host refuses connections: etcd was stopped, or it crashed."),
    "unresolved": ("could not be found in DNS", "The member may be gone, or DNS may be at fault."),
    "unknown": ("did not answer", "The input does not show whether it was stopped or cut off."),
}


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    if not absences(tables):
        return []
    hung_on = {hang.absence for hang in hangs(tables, limits["failover"]) if not hang.doubt}
    in_excerpt = excerpts(tables, tables[PEER_TROUBLE]) | excerpts(tables, tables[CLIENT_TROUBLE])
    by_member: dict[Member, list[Absence]] = {}
    for absence in absences(tables):
        matters = _is_long_enough(absence, limits) or _is_cut_short(absence, in_excerpt, limits)
        if matters and absence not in hung_on and not _cost_quorum(absence, tables):
            by_member.setdefault(absence.member, []).append(absence)

    def weight(absence: Absence) -> tuple[bool, int, float]:
        severity = SEVERITIES.index(_severity(absence, tables, limits))
        return _is_long_enough(absence, limits), severity, absence.seconds or 0

    worst = {max(own, key=weight): len(own) for own in by_member.values()}
    ranked = sorted(worst, key=weight, reverse=True)
    return [_detection(absence, worst[absence], tables, limits) for absence in ranked]


def _is_cut_short(absence: Absence, in_excerpt: set[str | None], limits: Limits) -> bool:
    """Return True if the input stops too early to tell the absence from a restart."""
    if absence.ongoing and (absence.seconds or 0) >= limits["blip"]:
        return True
    return absence.ongoing is not False and all(x.observer in in_excerpt for x in absence.reports)


def _rollout(absence: Absence, tables: Tables, limits: Limits) -> str | None:
    if absence.ongoing is not False and _is_long_enough(absence, limits):
        return None
    return rollouts(tables).explains(absence.start, absence.end, operands=["etcd"])


def _severity(absence: Absence, tables: Tables, limits: Limits) -> Severity:
    is_learner = absence.member.id in member_list(tables).learners
    if is_learner or absence.removed or _rollout(absence, tables, limits):
        return "low"
    if not _is_long_enough(absence, limits):
        return "medium"
    if absence.manner == "stopped" and 0 < (absence.seconds or 0) < limits["restart"]:
        return "low"
    return "high" if absence.ongoing else "medium"


def _is_long_enough(absence: Absence, limits: Limits) -> bool:
    if absence.seconds is None:
        return True
    if absence.is_abrupt:
        just_went = absence.ongoing and "peer" in absence.sources
        return absence.seconds >= limits["blip"] or len(absence.sources) > 1 or bool(just_went)
    checked = any(each.start is None for each in absence.reports)
    return absence.seconds >= limits["restart"] or (checked and absence.ongoing is not False)


def _cost_quorum(absence: Absence, tables: Tables) -> bool:
    soon = absence.start + _AROUND if absence.start else None
    losses = [loss for loss in quorum_losses(tables) if loss.overlaps(absence.start, soon)]
    certain = any(loss.start and loss.confidence != "possible" for loss in losses)
    return certain or (bool(losses) and not quorum_proof(absence, tables))


def _detection(absence: Absence, times: int, tables: Tables, limits: Limits) -> Detection:
    member, quorum = absence.member, quorum_proof(absence, tables)
    is_long = _is_long_enough(absence, limits)
    outage = _failover(absence, tables)
    first, *others = cite_sources(absence, tables)
    why = [_HOW[absence.manner][1]]
    if member.id in member_list(tables).learners:
        why.append("It is a learner, so quorum does not depend on it.")
    if absence.sources == ["client"] and member_list(tables).is_outsider(member.address):
        why.append("No known member has this address, so it may be a proxy or a former member.")
    if not is_long:
        why.append("The input stops too early to tell this from a restart.")
    rollout = _rollout(absence, tables, limits)
    return Detection(
        title=_title(absence) + ("; quorum held" if quorum else ""),
        severity=_severity(absence, tables, limits),
        confidence=_confidence(absence, tables) if is_long else "possible",
        subject=subject(member),
        evidence=[first, *filter(None, [quorum]), *_felt(outage), *cite_return(absence), *others],
        why=with_rollout(" ".join(why), rollout, ended=absence.ongoing is False),
        ruled_out=["A loss of quorum: the others kept it"] if quorum else [],
        start=absence.start,
        end=absence.end,
        ongoing=absence.ongoing,
        facts={
            "member": member.fact,
            "duration_seconds": None if absence.seconds is None else round(absence.seconds),
            "manner": absence.manner,
            "absences": times,
            "quorum": "intact" if quorum else "unknown",
            "api_failure_seconds": round(outage["seconds"]) if outage else None,
            "endpoints": member_list(tables).endpoints,
        },
        tags=set(_tags(absence, quorum, outage)),
        hosts=member.aliases,
        picture=_picture(absence, tables),
    )


def _tags(absence: Absence, quorum: Evidence | None, outage: Row | None) -> Iterator[str]:
    if quorum:
        yield "quorum"
    if absence.removed:
        yield "removed"
    # Only the failover hurts clients, so a long absence explains nothing that happens within it.
    if (outage or absence.is_abrupt) and (absence.seconds or 0) <= _FELT_SECONDS:
        yield "felt"


def _title(absence: Absence) -> str:
    title = f"etcd member {absence.member.label} {_HOW[absence.manner][0]}"
    # Old versions log the loss once and then nothing for minutes, which gives no length.
    if not absence.seconds or (absence.seconds < 1 and not absence.returned):
        return title
    if absence.ongoing:
        return f"{title} and is still away after {span(absence.seconds)}"
    return f"{title} for {'' if absence.onset else 'at least '}{span(absence.seconds)}"


def _confidence(absence: Absence, tables: Tables) -> Confidence:
    observers = {each.observer for each in absence.reports}
    if absence.manner == "unresolved" and absence.sources == ["peer"]:
        return "possible"
    if "peer" in absence.sources:
        return "confirmed" if len(observers) > 1 else "probable"
    if {"etcdctl", "operator"} & set(absence.sources):
        return "probable"
    # The trouble of clients may lie in their path to the member, or in a stale endpoint.
    watching = members_logging(tables, absence.start) if absence.start else []
    peers_disagree = any(not member.is_same(absence.member) for member in watching)
    corroborated = absence.member.id or len(absence.sources) > 1
    return "probable" if corroborated and not peers_disagree else "possible"


def _felt(outage: Row | None) -> list[Evidence]:
    if outage is None:
        return []
    return [cite(outage, "API", f"some calls timed out, over {span(outage['seconds'])}")]


def _picture(absence: Absence, tables: Tables) -> Lanes | None:
    if not (absence.start and absence.end and absence.seconds):
        return None
    away = Span(absence.member.label, absence.start, absence.end, "missing", "fault")
    return lanes(tables, [away], absence.start, absence.end)


def _failover(absence: Absence, tables: Tables) -> Row | None:
    if absence.start is None:
        return None
    near = pl.col("time").is_between(absence.start - _AROUND, absence.start + _AROUND)
    outages = api_outages(tables).filter(near, pl.col("seconds") > 0)
    return next(outages.iter_rows(named=True), None)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if any(loss.confidence == "possible" for loss in quorum_losses(tables)):
        yield Missing("the input cannot tell one lost member from lost quorum")
        return
    yield usable_logs(tables)
    yield from map(Missing, log_gaps(tables))
    if unseen_outage(tables):
        return
    # OpenShift's etcd operator checks every member's health, and logs each failure.
    if isinstance(operator := long_logs_of(tables, "^etcd-operator$"), pl.DataFrame):
        yield operator
    checked = tables[ETCD_MEMBERS].drop_nulls("healthy")
    # Without `--endpoints`, etcdctl checks only the local member.
    if checked.select("address", "id").n_unique() >= (member_list(tables).size or 2):
        yield checked
    elif usable_logs(tables).height and not has_peer_logs(tables):
        yield Missing("only one member's log is in the input, and it cannot show its own loss")


RULE = Rule("etcd-member-lost", detect, looks_at, reads=(*READS, usable_logs, rollouts))
