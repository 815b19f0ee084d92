"""Describe the faults of one operator as a detection."""

from collections.abc import Iterator, Sequence

from analyzer.rulekit import Detection, Evidence, KubeObject, Limits, Severity, cite, span
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.blockers.operators import main_report
from analyzer.signals.collection_time import collection_end, collection_times
from analyzer.signals.rollouts import rollouts

from .faults import POOL, Fault
from .repeated_errors import cite_repeated_error

_TAGS = {
    "static-pod-missing": "didn't show up",
    "node-not-ready": "not ready since",
    "crash-loop": "CrashLoopBackOff",
}


def describe(graph: BlockerGraph, faults: Sequence[Fault], limits: Limits) -> Detection:
    """Return the detection for faults of which the first is the worst."""
    worst, tables = faults[0], graph.snapshot.tables
    stuck, row, seconds = worst.object, worst.condition, worst.seconds
    what = f"The {stuck.name} {'pool' if stuck.kind == POOL else 'operator'}"
    # Events alone do not show that it went on: the event that ended it may have been lost.
    until = (row["seen_at"] or collection_end(tables)) if worst.is_listed else row["time"]
    during = rollouts(tables).explains(row["time"], until)
    # With no moment of listing, an age is only the least that it can be.
    exact = row["age_seconds"] is not None or bool(row["seen_at"] or collection_times(tables).len())
    lasting = f"has been {worst.state} for {span(seconds)}" if seconds and exact else None
    messages = " ".join(fault.condition["message"] or "" for fault in faults)
    has_chain = graph.blockers(stuck) or graph.waiters(stuck)
    return Detection(
        title=f"{what} {lasting or f'is {worst.state}'}",
        severity=_severity(worst, during, limits, exact=exact),
        confidence="confirmed" if worst.is_listed else "possible",
        subject=stuck.subject,
        evidence=[
            *map(_cite_fault, faults),
            *_cite_failing(graph, stuck, messages),
            *cite_repeated_error(stuck, limits),
        ],
        why=f"It began during {during}." if during else None,
        start=min(filter(None, (fault.condition["time"] for fault in faults)), default=None),
        ongoing=True if worst.is_listed else None,
        facts={
            "operator": worst.operator,
            "state": worst.state,
            "reason": row["reason"],
            "message": row["message"],
            "duration_seconds": None if seconds is None else round(seconds),
            "pools": [fault.object.name for fault in faults if fault.object.kind == POOL],
            "during": during,
        },
        tags={
            *("openshift", worst.operator or "", worst.state),
            *(tag for tag, sign in _TAGS.items() if sign in messages),
        },
        chain=graph.chain_states(stuck) if has_chain else (),
        related=[fault.object.subject for fault in faults],
    )


def _severity(fault: Fault, during: str | None, limits: Limits, *, exact: bool) -> Severity:
    if during and (not fault.is_listed or (fault.seconds or 0) < limits["usual"]):
        return "low"
    if exact and fault.seconds is not None and fault.seconds < limits["passing"]:
        return "low"
    return "high" if fault.state == "unavailable" else "medium"


def _cite_fault(fault: Fault) -> Evidence:
    row = fault.condition
    said = main_report(row["message"] or row["reason"] or "")
    if fault.object.kind == POOL:
        return cite(row, "Pool", f"{fault.object.name} is degraded{f': {said}' if said else ''}")
    label = "Down" if fault.state == "unavailable" else "Degraded"
    return cite(row, label, said or f"{row['type']} is {row['status']}")


def _cite_failing(graph: BlockerGraph, stuck: KubeObject, messages: str) -> Iterator[Evidence]:
    """Cite the last listed object in the chain from an operator."""
    chain = graph.chain(stuck)
    if further := [each for each in chain[chain.index(stuck) + 1 :] if each.row]:
        is_named = any(each.name and each.name in messages for each in further)
        last = further[-1]
        yield cite(last.row or {}, "Failing", f"{last}: {graph.state(last)}", inferred=not is_named)
