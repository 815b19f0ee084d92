"""Turn the same fault of a unit on one or more nodes into a detection."""

import re
from collections.abc import Iterator, Sequence

from analyzer.rulekit import MOST_CITED, Detection, Evidence, Limits, Subject, cite, span
from analyzer.signals.nodes.groups import with_other_nodes

from .assessment import confidence_of, severity_of
from .faults import Fault

_DISK_ERROR = re.compile(
    r"(?i)no space left|read-only file system|input/output error|needs cleaning"
)
_STATES = {
    "restarting": "keeps exiting",
    "failed": "has failed",
    "stopped": "is stopped",
    "blocked": "cannot start: a unit that it requires has failed",
    "starting": "does not finish starting",
}
_CONSEQUENCES = {
    "agent": "Without its kubelet the node turns NotReady, and no pod on it starts or stops.",
    "runtime": "Without its container runtime the node turns NotReady, and no container starts.",
    "api": "This node does not serve the API while it is down.",
    "scheduler": "Unless another scheduler runs, new pods stay Pending, with no event.",
    "controllers": "Unless another one runs, workloads get no new pods and Services no endpoints.",
    "proxy": "The node's Service rules are not updated, so its pods cannot reach new endpoints.",
    "setup": "The node's network or its kubelet depends on this unit.",
}


def describe(alike: Sequence[Fault], limits: Limits) -> Detection:
    fault, unit = alike[0], alike[0].unit
    nodes = sorted({each.unit.node for each in alike if each.unit.node})
    also = [cite(x.row, "Also", f"on {x.unit.node or 'another host'}") for x in alike[1:MOST_CITED]]
    tags = {
        fault.role: True,
        fault.state: True,
        "has-reason": bool(fault.reason),
        "awaits-kubeadm": fault.awaits_kubeadm,
        "disk-error": fault.is_because(_DISK_ERROR),
    }
    programs = [Subject("Program", name) for name in unit.tags]
    return Detection(
        title=_title(fault, len(nodes)),
        severity=severity_of(fault, limits),
        confidence=confidence_of(fault, limits),
        subject=Subject("Unit", unit.name, node=unit.node),
        evidence=[*_evidence(fault), *also],
        why=_why(fault),
        start=fault.start,
        end=None if fault.ongoing else fault.row["last_time"],
        ongoing=fault.ongoing,
        facts={
            "unit": unit.name,
            "state": fault.state,
            "failures": unit.failure_count,
            "duration_seconds": fault.seconds and round(fault.seconds),
            "dependency": fault.dependency and fault.dependency.name,
            "nodes": nodes,
        },
        tags={tag for tag, applies in tags.items() if tag and applies},
        hosts=nodes,
        related=[*programs, *(Subject("Node", name) for name in nodes)],
        identity=f"{unit.name} on several nodes" if len(nodes) > 1 else None,
    )


def _title(fault: Fault, nodes: int) -> str:
    unit, who = fault.unit, f"The unit {fault.unit.name}"
    if unit.node:
        who = f"{unit.name} on {with_other_nodes(unit.node, nodes)}"
    if not fault.ongoing:
        length = f" in {span(fault.seconds)}" if fault.seconds else ""
        return f"{who} exited {unit.failure_count} times{length}"
    if fault.seconds and fault.state in ("stopped", "starting"):
        return f"{who} has been {fault.state} for {span(fault.seconds)}"
    if fault.dependency:
        return f"{who} cannot start: {fault.dependency.name} has failed"
    return f"{who} {_STATES[fault.state]}"


def _why(fault: Fault) -> str:
    if not fault.ongoing:
        return "It has not failed since."
    if fault.awaits_kubeadm:
        return "This is normal until `kubeadm init` or `kubeadm join` has run on the host."
    return _CONSEQUENCES.get(fault.role or "", "The cluster is not known to need this unit.")


def _evidence(fault: Fault) -> Iterator[Evidence]:
    yield cite(fault.row, "Unit", _state_note(fault))
    if fault.reason:
        yield fault.reason
    if dependency := fault.dependency:
        yield cite(dependency.failures[-1], "Requires", f"{dependency.name} failed")
        if dependency.exit_reason:
            yield dependency.exit_reason.cite()


def _state_note(fault: Fault) -> str:
    """Return the state's line without its date, then the exit status and the count of failures."""
    unit = fault.unit
    note = re.sub(r"^Active: | since .*; (?=.* ago)", " ", fault.row["text"])
    exited = unit.last("exited") if fault.state in ("failed", "restarting") else None
    status = fault.row["exit"] or (exited and exited["exit"])
    parts = [" ".join(note.split()).rstrip("."), status if status and status not in note else None]
    if fault.state != "stopped" and unit.failure_count > 1:
        length = f" in {span(unit.failing_seconds)}" if unit.failing_seconds else ""
        parts.append(f"{unit.failure_count:,} failures{length}")
    return "; ".join(filter(None, parts))
