"""Periods in which etcd had no quorum, or may have had none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from analyzer.rulekit import (
    CONFIDENCES,
    Confidence,
    Evidence,
    Tables,
    cite,
    cite_first,
    listed,
    signal,
    span,
)
from analyzer.schema.logs import Message
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.coverage import members_watching, runs_to_the_end
from analyzer.signals.etcd.members import Member, roster
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.period import length, overlap
from analyzer.signals.etcd.raft import Leaderless, leaderless
from analyzer.signals.etcd.sightings import OPERATOR_REPORT, Sighting, member_conditions
from analyzer.signals.etcd.testimony import NOTICE, testimony

from ._quorum_proof import HEAD_COUNT, READS, SHOWS_QUORUM, quorum_proof
from ._sources import firing, logs_of, writer
from ._story import sighted

# Watches are reopened at once, and so fail again within a second or two.
_ERROR_GAP_SECONDS = 20
_OPERATOR_GAP_SECONDS = 150
# Spells are compared with each other, and only the longest few are ever reported.
_MOST_SPELLS = 100
_INSIDE, _OUTSIDE = frozenset({"inside"}), frozenset({"outside"})

NO_LEADER = Message("etcd-no-leader-error", ("etcdserver: no leader",), unless=QUOTES_AN_OLD_ERROR)


@dataclass(frozen=True)
class Loss:
    confidence: Confidence
    views: frozenset[str]
    """A member with no leader, or a client that reaches no majority. Either may be cut off."""
    evidence: tuple[Evidence, ...]
    start: datetime | None = None
    end: datetime | None = None
    ongoing: bool | None = None
    members: tuple[Member, ...] = ()
    """Those that were out or had no leader."""

    @property
    def seconds(self) -> float | None:
        return length(self)

    overlaps = overlap


@signal(*READS, testimony, NO_LEADER)
def quorum_losses(tables: Tables) -> list[Loss]:
    """Best evidence first."""
    signs = [
        *_from_raft(tables),
        *_from_etcdctl(tables),
        *_from_operator(tables),
        *_from_errors(tables),
        *_from_outnumbered(tables),
    ]
    losses: list[Loss] = []
    for sign in sorted(signs, key=_rank)[: 2 * _MOST_SPELLS]:
        if sign.confidence == "possible" and _is_one_member_cut_off(sign, tables):
            continue
        same = next(
            (i for i, loss in enumerate(losses) if loss.overlaps(sign.start, sign.end)), None
        )
        if same is None:
            losses.append(sign)
        else:
            losses[same] = _joined(losses[same], sign)
    return losses


def _rank(sign: Loss) -> tuple[bool, int, float]:
    return sign.start is None, -CONFIDENCES.index(sign.confidence), -(sign.seconds or 0)


def _joined(loss: Loss, sign: Loss) -> Loss:
    views = loss.views | sign.views
    agreed: Confidence = "probable" if len(views) > 1 else "possible"
    return replace(
        loss,
        confidence=max(loss.confidence, sign.confidence, agreed, key=CONFIDENCES.index),
        views=views,
        evidence=tuple(dict.fromkeys(loss.evidence + sign.evidence)),
        members=tuple(dict.fromkeys(loss.members + sign.members)),
    )


def _is_one_member_cut_off(sign: Loss, tables: Tables) -> bool:
    """Whether someone else missed a minority at that time, and so explains the sign."""
    away = [
        absence
        for absence in absences(tables)
        if absence.manner != "stopped"
        and (not (sign.start and sign.end) or absence.overlaps(sign.start - NOTICE, sign.end))
    ]
    if len({absence.member for absence in away}) >= roster(tables).blocking:
        return False
    return any(
        quorum_proof(absence, tables) or (sign.views == _INSIDE and absence.member in sign.members)
        for absence in away
    )


@dataclass(frozen=True)
class _Out:
    """A time in which a member was of no use to a majority."""

    member: Member
    start: datetime
    end: datetime
    evidence: Evidence
    by_its_own_word: bool = False
    stopped: bool = False


def _from_raft(tables: Tables) -> Iterator[Loss]:
    spells = [each for each in leaderless(tables) if not roster(tables).removed(each.member)]
    longest = sorted(spells, key=lambda each: -each.seconds)[:_MOST_SPELLS]
    outs = [*map(_without_a_leader, longest), *_reported_out(tables)] if spells else []
    for spell in sorted(longest, key=lambda each: each.start):
        out = [_without_a_leader(spell), *_companions(spell, outs)][: roster(tables).blocking]
        start, end = max(each.start for each in out), min(each.end for each in out)
        confidence: Confidence = "possible"
        if len(out) == roster(tables).blocking and start < end:
            confidence = "confirmed" if all(each.by_its_own_word for each in out) else "probable"
        elif _others_ran_calmly(spell, tables):
            continue
        ended = [cite(spell.elected, "Leader", "one was elected again")] if spell.elected else []
        yield Loss(
            confidence,
            _INSIDE,
            (*(each.evidence for each in out), *ended),
            start,
            max(start, end),
            False if ended else runs_to_the_end(tables, [spell.stream], end),
            tuple(each.member for each in out),
        )


def _without_a_leader(spell: Leaderless) -> _Out:
    evidence = cite(spell.row, "No leader", f"{spell.member.label}, for {span(spell.seconds)}")
    return _Out(spell.member, spell.start, spell.end, evidence, by_its_own_word=True)


def _reported_out(tables: Tables) -> Iterator[_Out]:
    """Only reports that would stand even if the leaderless member had merely been cut off."""
    weighed = testimony(tables)
    standing = weighed.believed + [
        each
        for each in weighed.outnumbered
        if each.manner == "stopped"
        or (each.witness == "client" and not _shares_a_host(each, tables))
    ]
    for each in standing:
        if each.start and each.end and each.witness != "operator":
            period = each.start - NOTICE, each.end + NOTICE
            stopped = each.manner == "stopped"
            yield _Out(each.member, *period, sighted(each, tables), stopped=stopped)


def _companions(spell: Leaderless, outs: Sequence[_Out]) -> list[_Out]:
    """The other members that were out for much of the same time, each once."""
    enough = min(2 * NOTICE, (spell.end - spell.start) / 2)
    others: dict[Member, _Out] = {}
    for out in outs:
        shared = min(out.end, spell.end) - max(out.start, spell.start)
        # The member that a client misses may be the leaderless one, unless it is not running.
        stopped_meanwhile = out.stopped and not out.member.is_same(spell.member)
        if shared >= enough and (out.member.is_other(spell.member) or stopped_meanwhile):
            others.setdefault(out.member, out)
    return list(others.values())


def _shares_a_host(client: Sighting, tables: Tables) -> bool:
    """A client on a member's host is cut off when that member is."""
    node = client.row.get("node")
    return bool(node) and (
        node in logs_of(tables, "etcd")["node"] or roster(tables).find(Member(node)) != Member(node)
    )


def _others_ran_calmly(spell: Leaderless, tables: Tables) -> bool:
    """Whether another member was logging then, and yet did not lack a leader."""
    troubled = [
        each.member
        for each in leaderless(tables)
        if each.start < spell.end and spell.start < each.end
    ]
    watching = members_watching(tables, spell.start + NOTICE)
    return any(member.id and member not in troubled for member in watching)


def _from_etcdctl(tables: Tables) -> Iterator[Loss]:
    checked = tables[ETCD_MEMBERS].drop_nulls("healthy").sort("path", "line")
    for listing in checked.partition_by("path") if checked.height else ():
        missed = [
            each
            for each in (*testimony(tables).believed, *testimony(tables).outnumbered)
            if each.witness == "etcdctl" and each.row["path"] == listing["path"][0]
        ]
        members = tuple(dict.fromkeys(each.member for each in missed))
        if len(members) < roster(tables).blocking or listing.select(SHOWS_QUORUM.any()).item():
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
        yield Loss(confidence, _OUTSIDE, tuple(evidence), members=members)


def _from_operator(tables: Tables) -> Iterator[Loss]:
    available, voters = pl.col("available").cast(pl.Int64), pl.col("voters").cast(pl.Int64)
    # An install passes through two members, of which the second has not yet started.
    minority = (2 * available <= voters) & (voters > 2)
    if (reports := tables[OPERATOR_REPORT]).height:
        for run in bursts(reports.filter(minority), gap_seconds=_OPERATOR_GAP_SECONDS).to_dicts():
            note = f"{run['available']} of {run['voters']} members are available"
            # With none, the operator's own network is as likely to be at fault.
            sure: Confidence = "possible" if run["available"] == "0" else "probable"
            ongoing = runs_to_the_end(tables, run["streams"], run["last_time"])
            yield Loss(
                sure,
                _OUTSIDE,
                (cite(run, "Operator", note),),
                run["time"],
                run["last_time"],
                ongoing,
            )
    if (conditions := member_conditions(tables)).height:
        counts = pl.col("message").str.extract_groups(HEAD_COUNT)
        counted = conditions.with_columns(available=counts.struct[0], voters=counts.struct[1])
        for row in counted.filter(minority | (pl.col("reason") == "NoQuorum")).head(1).to_dicts():
            note = f"{row['available']} of {row['voters']} members are available"
            yield Loss("probable", _OUTSIDE, (cite(row, "Operator", note),), ongoing=True)
    for alert in firing(tables, "etcdInsufficientMembers"):
        yield Loss("probable", _OUTSIDE, (alert,), ongoing=True)
    for alert in firing(tables, "etcdNoLeader"):  # One member that is cut off fires this too.
        yield Loss("possible", _INSIDE, (alert,), ongoing=True)


def _from_errors(tables: Tables) -> Iterator[Loss]:
    if tables[NO_LEADER].is_empty():
        return
    runs = bursts(tables[NO_LEADER], gap_seconds=_ERROR_GAP_SECONDS)
    for run in runs.filter(pl.col("seconds") >= NOTICE.total_seconds()).to_dicts():
        evidence = cite(run, "API", f"etcd answered `no leader` for {span(run['seconds'])}")
        ongoing = runs_to_the_end(tables, run["streams"], run["last_time"])
        yield Loss("possible", _INSIDE, (evidence,), run["time"], run["last_time"], ongoing)


def _from_outnumbered(tables: Tables) -> Iterator[Loss]:
    by_observer: dict[str, list[Sighting]] = {}
    for each in testimony(tables).outnumbered:
        if each.witness != "etcdctl":
            by_observer.setdefault(each.observer, []).append(each)
    for reports in by_observer.values():
        for group in _concurrent(reports):
            first = group[0]
            members = tuple(dict.fromkeys(each.member for each in group))
            if len(members) < roster(tables).blocking:
                continue
            inside = first.witness == "peer" or _shares_a_host(first, tables)
            witness = writer(tables, first.row) if inside else Member()
            start = max((each.start for each in group if each.start), default=None)
            end = min((each.end for each in group if each.end), default=None)
            yield Loss(
                "possible",
                _INSIDE if inside else _OUTSIDE,
                tuple(sighted(each, tables) for each in group),
                start,
                max(start, end) if start and end else None,
                members=(*members, witness) if witness.aliases else members,
            )


def _concurrent(reports: Sequence[Sighting]) -> list[list[Sighting]]:
    groups: list[list[Sighting]] = []
    for each in sorted(reports, key=lambda report: report.start.timestamp() if report.start else 0):
        until = groups[-1][0].end if groups else None
        if not groups or (until and each.start and each.start > until + NOTICE * 4):
            groups.append([])
        groups[-1].append(each)
    return groups
