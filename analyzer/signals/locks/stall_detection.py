"""Build the detection for a lock stall: the facts, evidence and picture that three rules share."""

from collections.abc import Mapping, Sequence

from analyzer.schema.detection import Confidence, Detection, Evidence, Severity
from analyzer.signals.goroutines.evidence import process_facts, process_subject, process_tags
from analyzer.signals.locks.stall_evidence import chain_picture, stall_evidence
from analyzer.signals.locks.stalls import LockStall

CHECK_THE_HOLDER = (
    "The holder is inferred from what it works on, so check that its line is under the lock."
)
_MOST_CANDIDATES = 10


def stall_detection(
    stall: LockStall,
    limits: Mapping[str, float],
    *,
    title: str,
    why: str,
    severity: Severity,
    confidence: Confidence,
    causes: Sequence[Evidence] = (),
    facts: dict[str, object] | None = None,
    tags: set[str] | None = None,
) -> Detection:
    """Return the detection, given what each rule words and grades itself."""
    chain, (start, end) = stall.best, stall.period
    proven = ["proven"] if stall.is_permanent else []
    return Detection(
        title=title,
        why=why,
        severity="medium" if severity == "high" and not stall.ongoing else severity,
        confidence=confidence,
        subject=process_subject(stall.process, "Lock", chain.lock.name),
        evidence=stall_evidence(stall, causes, limits["dumps_apart"]),
        start=start,
        end=end,
        ongoing=None if stall.process.has_exited and stall.ongoing else stall.ongoing,
        facts=_facts(stall) | (facts or {}),
        tags={*process_tags(stall.process), *(tags or ()), *proven},
        picture=chain_picture(chain),
    )


def _facts(stall: LockStall) -> dict[str, object]:
    chain, selection = stall.best, stall.best.selection
    in_doubt = [
        candidate for lock in chain.path for candidate in chain.graph.selections[lock].candidate_ids
    ]
    return {
        "holder": selection.holder.goroutine.id if selection.holder else None,
        "root": chain.root.id if chain.root else None,
        "waiters": stall.waiters,
        "candidates": list(dict.fromkeys(in_doubt))[:_MOST_CANDIDATES],
        "reason": selection.reason,
        "activity": chain.activity,
        "minutes": stall.minutes or None,
        "lock": chain.lock.key,
        "locks": len(chain.locks),
        "dumps": len(stall.chains),
        "dump_path": chain.dump.info["path"],
        **process_facts(stall.process),
    }
