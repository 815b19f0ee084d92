"""Describe an absence as a detection."""

from collections.abc import Iterator

from analyzer.rulekit import Detection, Evidence, Lanes, Limits, Span, Tables, cite, span
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.describe import cite_return, cite_sources, lanes, subject
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.outages import Outage, api_outages
from analyzer.signals.etcd.quorum.proof import quorum_proof
from analyzer.signals.etcd.reports.report import Manner
from analyzer.signals.rollouts import with_rollout

from .assess import AROUND, confidence_of, is_long_enough, rollout_of, severity_of

_DID: dict[Manner, str] = {
    "silent": "went silent",
    "frozen": "froze",
    "stopped": "went down",
    "unresolved": "could not be found in DNS",
    "unknown": "did not answer",
}
_WHY: dict[Manner, str] = {
    "silent": "Nothing came back from its host: a power cut, a crash or a cut link.",
    "frozen": "Its host accepts connections, but the process is paused or starved.",
    "stopped": "Its host refuses connections: etcd was stopped, or it crashed.",
    "unresolved": "The member may be gone, or DNS may be at fault.",
    "unknown": "The input does not show whether it was stopped or cut off.",
}


def describe(absence: Absence, times: int, tables: Tables, limits: Limits) -> Detection:
    """Return the detection for the worst of the `times` that a member was away."""
    member, quorum = absence.member, quorum_proof(absence, tables)
    is_long = is_long_enough(absence, limits)
    outage = _failover(absence, tables)
    first, *others = cite_sources(absence, tables)
    # Only the failover hurts clients, so a long absence explains nothing that happens within it.
    is_cause = (outage or absence.is_abrupt) and (absence.seconds or 0) <= limits["longest_cause"]
    tags = {"quorum": quorum, "removed": absence.removed, "failover": is_cause}
    why, rollout = _why(absence, tables, is_long=is_long), rollout_of(absence, tables, limits)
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
        why=with_rollout(why, rollout, ended=absence.ongoing is False),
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
            "api_failure_seconds": round(outage.seconds) if outage else None,
            "endpoints": member_list(tables).endpoints,
        },
        tags={tag for tag in tags if tags[tag]},
        hosts=member.aliases,
        picture=_picture(absence, tables),
    )


def _why(absence: Absence, tables: Tables, *, is_long: bool) -> str:
    member = absence.member
    why = [_WHY[absence.manner]]
    if member.id in member_list(tables).learners:
        why.append("It is a learner, so quorum does not depend on it.")
    if absence.sources == ["client"] and member_list(tables).is_outsider(member.address):
        why.append("No known member has this address, so it may be a proxy or a former member.")
    if not is_long:
        why.append("The input stops too early to tell this from a restart.")
    return " ".join(why)


def _title(absence: Absence) -> str:
    title = f"etcd member {absence.member.label} {_DID[absence.manner]}"
    # Old versions log the loss once and then nothing for minutes, which gives no length.
    if not absence.seconds or (absence.seconds < 1 and not absence.returned):
        return title
    if absence.ongoing:
        return f"{title} and is still away after {span(absence.seconds)}"
    return f"{title} for {'' if absence.onset else 'at least '}{span(absence.seconds)}"


def _cite_failover(outage: Outage | None) -> Iterator[Evidence]:
    if outage:
        yield cite(outage.row, "API", f"some calls timed out, over {span(outage.seconds)}")


def _picture(absence: Absence, tables: Tables) -> Lanes | None:
    if not (absence.start and absence.end and absence.seconds):
        return None
    away = Span(absence.member.label, absence.start, absence.end, "missing", "fault")
    return lanes(tables, [away], absence.start, absence.end)


def _failover(absence: Absence, tables: Tables) -> Outage | None:
    """Return the API outage that began with the absence."""
    if (start := absence.start) is None:
        return None
    near = (each for each in api_outages(tables) if abs(each.start - start) <= AROUND)
    return next((each for each in near if each.seconds), None)
