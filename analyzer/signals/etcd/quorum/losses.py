"""Join the signs of lost quorum from every source, and drop those that another source refutes."""

from dataclasses import replace

from analyzer.schema.detection import CONFIDENCES, Confidence
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.quorum.from_checks import from_alerts, from_etcdctl, from_operator
from analyzer.signals.etcd.quorum.from_clients import (
    NO_LEADER,
    from_doubtful_reports,
    from_errors,
    from_trusted_clients,
)
from analyzer.signals.etcd.quorum.from_members import from_raft
from analyzer.signals.etcd.quorum.loss import INSIDE, Loss
from analyzer.signals.etcd.quorum.proof import quorum_proof
from analyzer.signals.etcd.raft import elections
from analyzer.signals.etcd.reports.report import DETECTION_DELAY
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, signal

_SOURCES = (
    from_raft,
    from_etcdctl,
    from_operator,
    from_alerts,
    from_errors,
    from_doubtful_reports,
    from_trusted_clients,
)


@signal(absences, elections, rollouts, NO_LEADER)
def quorum_losses(tables: Tables) -> list[Loss]:
    """Return the losses of quorum, those with the best evidence first."""
    losses: list[Loss] = []
    for sign in sorted((sign for source in _SOURCES for sign in source(tables)), key=_rank):
        if sign.confidence == "possible" and _is_one_member_cut_off(sign, tables):
            continue
        for position, loss in enumerate(losses):
            if loss.overlaps(sign.start, sign.end):
                losses[position] = _joined(loss, sign)
                break
        else:
            losses.append(sign)
    return losses


def is_quorum_in_doubt(tables: Tables) -> bool:
    """Return True if the input cannot tell one lost member from lost quorum."""
    return any(loss.confidence == "possible" for loss in quorum_losses(tables))


def _rank(sign: Loss) -> tuple[bool, int, float]:
    return sign.start is None, -CONFIDENCES.index(sign.confidence), -(sign.seconds or 0)


def _joined(loss: Loss, sign: Loss) -> Loss:
    """Merge two signs of one loss. Signs from inside and outside etcd make it probable."""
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
    """Return True if only a minority was lost at that time, which explains the sign."""
    since = sign.start and sign.start - DETECTION_DELAY
    away = [x for x in absences(tables) if x.manner != "stopped" and x.overlaps(since, sign.end)]
    if len({absence.member for absence in away}) >= member_list(tables).fewest_to_lose_quorum:
        return False
    return any(
        quorum_proof(absence, tables) or (sign.views == INSIDE and absence.member in sign.members)
        for absence in away
    )
