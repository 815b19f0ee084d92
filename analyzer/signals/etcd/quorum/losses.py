"""Join the signs of lost quorum from every source, and drop those that another source refutes."""

from dataclasses import replace

from analyzer.schema.detection import CONFIDENCES, Confidence
from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.members import member_list
from analyzer.signals.etcd.quorum.from_checks import from_etcdctl, from_operator
from analyzer.signals.etcd.quorum.from_clients import NO_LEADER, from_errors, from_reports
from analyzer.signals.etcd.quorum.from_members import from_raft
from analyzer.signals.etcd.quorum.loss import INSIDE, Loss
from analyzer.signals.etcd.quorum.proof import READS, quorum_proof
from analyzer.signals.etcd.report_filter import DETECTION_DELAY, filtered_reports
from analyzer.signals.rollouts import rollouts
from analyzer.tables import Tables, signal


@signal(*READS, filtered_reports, rollouts, NO_LEADER)
def quorum_losses(tables: Tables) -> list[Loss]:
    """Return the losses of quorum, those with the best evidence first."""
    signs = [
        *from_raft(tables),
        *from_etcdctl(tables),
        *from_operator(tables),
        *from_errors(tables),
        *from_reports(tables),
    ]
    losses: list[Loss] = []
    for sign in sorted(signs, key=_rank):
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
    away = [
        absence
        for absence in absences(tables)
        if absence.manner != "stopped"
        and (
            not (sign.start and sign.end)
            or absence.overlaps(sign.start - DETECTION_DELAY, sign.end)
        )
    ]
    if len({absence.member for absence in away}) >= member_list(tables).fewest_to_lose_quorum:
        return False
    return any(
        quorum_proof(absence, tables) or (sign.views == INSIDE and absence.member in sign.members)
        for absence in away
    )
