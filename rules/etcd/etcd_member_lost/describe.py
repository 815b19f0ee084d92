"""Describe an absence as a detection."""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Evidence, Lanes, Limits, Row, Span, Tables, cite, span
from analyzer.signals.etcd import api_outages
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.members import member_list
from analyzer.signals.etcd.quorum.proof import quorum_proof
from analyzer.signals.rollouts import with_rollout

from .assess import AROUND, confidence_of, is_long_enough, rollout_of, severity_of

_TITLE_AND_WHY = {
    "silent": (
        "went silent",
        "Nothing came back from its host: a power cut, a crash or a cut link.",
    ),
    "frozen": ("froze", "Its host accepts connections, but the process is paused or starved."),
    "stopped": ("went down", "Its host refuses connections: etcd was stopped, or it crashed."),
    "unresolved": ("could not be found in DNS", "The member may be gone, or DNS may be at fault."),
    "unknown": ("did not answer", "The input does not show whether it was stopped or cut off."),
}


def describe(absence: Absence, times: int, tables: Tables, limits: Limits) -> Detection:
    member, quorum = absence.member, quorum_proof(absence, tables)
    is_long = is_long_enough(absence, limits)
    outage = _failover(absence, tables)
    first, *others = cite_sources(absence, tables)
    why = [_TITLE_AND_WHY[absence.manner][1]]
    if member.id in member_list(tables).learners:
        why.append("It is a learner, so quorum does not depend on it.")
    if absence.sources == ["client"] and member_list(tables).is_outsider(member.address):
        why.append("No known member has this address, so it may be a proxy or a former member.")
    if not is_long:
        why.append("The input stops too early to tell this from a restart.")
    rollout = rollout_of(absence, tables, limits)
    return Detection(
        title=_title(absence) + ("; quorum held" if quorum else ""),
        severity=severity_of(absence, tables, limits),
        confidence=confidence_of(absence, tables) if is_long else "possible",
        subject=subject(member),
        evidence=[
            first,
            *filter(None, [quorum]),
            *_cite_failover(outage),
            *cite_return(absence),
            *others,
        ],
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
        tags=set(_tags(absence, quorum, outage, limits)),
        hosts=member.aliases,
        picture=_picture(absence, tables),
    )


def _tags(
    absence: Absence, quorum: Evidence | None, outage: Row | None, limits: Limits
) -> Iterator[str]:
    if quorum:
        yield "quorum"
    if absence.removed:
        yield "removed"
    # Only the failover hurts clients, so a long absence explains nothing that happens within it.
    if (outage or absence.is_abrupt) and (absence.seconds or 0) <= limits["longest_cause"]:
        yield "failover"


def _title(absence: Absence) -> str:
    title = f"etcd member {absence.member.label} {_TITLE_AND_WHY[absence.manner][0]}"
    # Old versions log the loss once and then nothing for minutes, which gives no length.
    if not absence.seconds or (absence.seconds < 1 and not absence.returned):
        return title
    if absence.ongoing:
        return f"{title} and is still away after {span(absence.seconds)}"
    return f"{title} for {'' if absence.onset else 'at least '}{span(absence.seconds)}"


def _cite_failover(outage: Row | None) -> list[Evidence]:
    if outage is None:
        return []
    return [cite(outage, "API", f"some calls timed out, over {span(outage['seconds'])}")]


def _picture(absence: Absence, tables: Tables) -> Lanes | None:
    if not (absence.start and absence.end and absence.seconds):
        return None
    away = Span(absence.member.label, absence.start, absence.end, "missing", "fault")
    return lanes(tables, [away], absence.start, absence.end)


def _failover(absence: Absence, tables: Tables) -> Row | None:
    """Return the API outage that began with the absence."""
    if absence.start is None:
        return None
    near = pl.col("time").is_between(absence.start - AROUND, absence.start + AROUND)
    outages = api_outages(tables).filter(near, pl.col("seconds") > 0)
    return next(outages.iter_rows(named=True), None)
