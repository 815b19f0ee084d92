"""Decide whether an absence is worth a finding, how severe it is, and how certain."""

from datetime import timedelta

from analyzer.rulekit import Confidence, Limits, Severity, Tables
from analyzer.signals.etcd.absences import Absence
from analyzer.signals.etcd.logs import members_logging
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.quorum.losses import quorum_losses
from analyzer.signals.etcd.quorum.proof import quorum_proof
from analyzer.signals.rollouts import rollouts

AROUND = timedelta(seconds=60)
"""The effects of a loss begin within this time of it."""


def is_long_enough(absence: Absence, limits: Limits) -> bool:
    """Return True if the absence is more than a reconnect or a restart."""
    if absence.seconds is None:
        return True
    if absence.is_abrupt:
        just_went = absence.ongoing and "peer" in absence.sources
        return absence.seconds >= limits["blip"] or len(absence.sources) > 1 or bool(just_went)
    checked = any(each.start is None for each in absence.reports)
    return absence.seconds >= limits["restart"] or (checked and absence.ongoing is not False)


def is_cut_short(absence: Absence, in_excerpt: set[str], limits: Limits) -> bool:
    """Return True if the input stops too early to tell the absence from a restart."""
    if absence.ongoing and (absence.seconds or 0) >= limits["blip"]:
        return True
    return absence.ongoing is not False and absence.observers <= in_excerpt


def cost_quorum(absence: Absence, tables: Tables) -> bool:
    """Return True if quorum was lost with the member, which is another rule's finding."""
    soon = absence.start + AROUND if absence.start else None
    losses = [loss for loss in quorum_losses(tables) if loss.overlaps(absence.start, soon)]
    if not losses:
        return False
    return any(loss.is_certain for loss in losses) or not quorum_proof(absence, tables)


def rollout_of(absence: Absence, tables: Tables, limits: Limits) -> str | None:
    """Return the planned change that explains the absence, in words."""
    if absence.ongoing is not False and is_long_enough(absence, limits):
        return None
    return rollouts(tables).explains(absence.start, absence.end, operands=["etcd"])


def severity_of(absence: Absence, tables: Tables, limits: Limits) -> Severity:
    is_learner = absence.member.id in member_list(tables).learners
    if is_learner or absence.removed or rollout_of(absence, tables, limits):
        return "low"
    if not is_long_enough(absence, limits):
        return "medium"
    if absence.manner == "stopped" and 0 < (absence.seconds or 0) < limits["restart"]:
        return "low"
    return "high" if absence.ongoing else "medium"


def confidence_of(absence: Absence, tables: Tables) -> Confidence:
    if absence.manner == "unresolved" and absence.sources == ["peer"]:
        return "possible"
    if "peer" in absence.sources:
        return "confirmed" if len(absence.observers) > 1 else "probable"
    if {"etcdctl", "operator"} & set(absence.sources):
        return "probable"
    # A client's errors may be caused by its own network, or by a stale endpoint.
    logging = members_logging(tables, absence.start) if absence.start else []
    peers_disagree = any(not member.is_same(absence.member) for member in logging)
    is_known_member = absence.member.id or len(absence.sources) > 1
    return "probable" if is_known_member and not peers_disagree else "possible"
