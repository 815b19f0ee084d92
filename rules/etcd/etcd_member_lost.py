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
    Rule,
    Severity,
    Span,
    Tables,
    cite,
    span,
)
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.table import Row
from analyzer.signals.episodes import MOST_FINDINGS
from analyzer.signals.etcd import api_outages
from analyzer.signals.etcd.absences import Absence, absences
from analyzer.signals.etcd.coverage import logs_of, members_logging
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.hangs import READS, hangs
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.quorum_losses import quorum_losses
from analyzer.signals.etcd.quorum_proof import quorum_proof
from analyzer.signals.etcd.unreachable_reports import OPERATOR_REPORT, member_conditions
from analyzer.signals.rollouts import rollouts

from .._crowd import first_few

_FELT_SECONDS = 1800
_AROUND = timedelta(seconds=60)
_HOW = {
    "silent": (
        "went silent",
        "Nothing came back from its host: a power cut, a crash or a cut link.",
    ),
    "frozen": ("froze", "Its host accepts connections, but the process is paused or starved."),
    "stopped": ("went down", "Its host refuses connections: etcd was stopped, or it crashed."),
    "unknown": ("did not answer", "The input does not show whether it was stopped or cut off."),
}


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    if not absences(tables):
        return []
    hung_on = [hang.absence for hang in hangs(tables, limits["failover"]) if not hang.doubt]
    by_member: dict[Member, list[Absence]] = {}
    for absence in absences(tables):
        if (
            absence not in hung_on
            and _matters(absence, limits)
            and not _cost_quorum(absence, tables)
        ):
            by_member.setdefault(absence.member, []).append(absence)
    found = [
        max((_detection(each, len(own), tables, limits) for each in _longest(own)), key=_weight)
        for own in by_member.values()
    ]
    return first_few(sorted(found, key=_weight, reverse=True), lambda each: each)


def _longest(own: list[Absence]) -> list[Absence]:
    """Several, because the longest of all may turn out to be planned."""
    return sorted(own, key=lambda each: (not each.ongoing, -(each.seconds or 0)))[:MOST_FINDINGS]


def _weight(detection: Detection) -> tuple[int, float]:
    return SEVERITIES.index(detection.severity), detection.facts["duration_seconds"] or 0


def _matters(absence: Absence, limits: Limits) -> bool:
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
    over = absence.ongoing is False
    planned = over and rollouts(tables).explains(absence.start, absence.end, operands=["etcd"])
    learner = member.id in member_list(tables).learners
    outage = _failover(absence, tables)
    first, *others = cite_sources(absence, tables)
    why = [_HOW[absence.manner][1]]
    if learner:
        why.append("It is a learner, so quorum does not depend on it.")
    if planned:
        why.append(f"It ended during {planned}.")
    restarting = absence.manner == "stopped" and 0 < (absence.seconds or 0) < limits["restart"]
    severity: Severity = "low" if restarting else "high" if absence.ongoing else "medium"
    return Detection(
        title=_title(absence) + ("; quorum held" if quorum else ""),
        severity="low" if planned or learner or absence.removed else severity,
        confidence=_confidence(absence, tables),
        subject=subject(member),
        evidence=[first, *filter(None, [quorum]), *_felt(outage), *cite_return(absence), *others],
        why=" ".join(why),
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
        },
        tags=set(_tags(absence, quorum, outage)),
        hosts=member.aliases,
        picture=_picture(absence, tables),
    )


def _tags(absence: Absence, quorum: Evidence | None, outage: Row | None) -> Iterator[str]:
    if quorum:
        yield "quorum"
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


def looks_at(tables: Tables) -> Iterator[pl.DataFrame]:
    yield logs_of(tables, "etcd", "kube-apiserver", "etcd-operator")
    yield tables[ETCD_MEMBERS].drop_nulls("healthy")
    yield tables[OPERATOR_REPORT]
    yield member_conditions(tables)
    if rows := [absence.reports[0].row["path"] for absence in absences(tables)]:
        yield pl.DataFrame({"path": rows})


RULE = Rule("etcd-member-lost", detect, looks_at, reads=(*READS, rollouts))
