"""A systemd unit has failed, was stopped, or keeps exiting and being restarted.

The kubelet, the container runtime and, on some clusters, the control plane run as units. A unit in
a restart loop is `activating` or `active` at any moment, so `systemctl --failed` never lists it.
The finding quotes the line with which the program exited. The same fault on several nodes is one
finding.

Evidence: `systemctl status`, `list-units` and `--failed`; what systemd logs about exits, restarts
and dependencies; whether the program logged again afterwards.

Look-alikes: a restart or a reboot, after which the program logs again; finished one-shot units; a
unit that is disabled and never ran; a runtime that the node does not use. A kubelet that exits
until `kubeadm init` or `join` has written its configuration is only a lead. A loop that ended soon,
and a unit that the cluster does not need, are `low`. A bootstrap host's units are `install-failed`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    MOST_CITED,
    NODES,
    Confidence,
    Detection,
    Evidence,
    Limits,
    Missing,
    Row,
    Rule,
    Severity,
    Subject,
    Tables,
    cite,
    importance,
    span,
)
from analyzer.schema.hosts import UNITS
from analyzer.signals.nodes.describe import with_other_nodes
from analyzer.signals.nodes.host_logs import host_activity
from analyzer.signals.nodes.units import BOOTSTRAP_UNITS, Unit, unit_changes, units
from analyzer.signals.objects import current

from .faults import Fault, find_fault
from .roles import CONSEQUENCES, ROLES

_AWAITS_KUBEADM = re.compile(r"/var/lib/kubelet/config\.yaml\W*: no such file")
_DISK_ERROR = re.compile(
    r"(?i)no space left|read-only file system|input/output error|needs cleaning"
)
_SAME_START = timedelta(seconds=5)
_STATES = {
    "restarting": "keeps exiting",
    "failed": "has failed",
    "stopped": "is stopped",
    "blocked": "cannot start: a unit that it requires has failed",
    "starting": "does not finish starting",
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    faults = (find_fault(x, limits) for x in units(tables) if x.name not in BOOTSTRAP_UNITS)
    alike: defaultdict[tuple[object, ...], list[tuple[Fault, Detection]]] = defaultdict(list)
    for fault in filter(None, faults):
        if found := _describe(fault, limits):
            alike[fault.unit.name, fault.state, fault.ongoing, importance(found)].append(
                (fault, found)
            )
    yield from sorted(map(_merged, alike.values()), key=importance, reverse=True)


def _describe(fault: Fault, limits: Limits) -> Detection | None:
    unit, role = fault.unit, ROLES.get(fault.unit.program)
    node = _node(unit)
    reason = _reason(fault)
    awaits_kubeadm = bool(reason and _AWAITS_KUBEADM.search(reason.text or "") and not node)
    if (awaits_kubeadm and not fault.ongoing) or (role == "runtime" and _is_unused(unit, node)):
        return None
    dependency = _failed_dependency(unit) if fault.state == "blocked" else None
    evidence = [cite(fault.row, "Unit", _state_note(fault)), *filter(None, [reason])]
    if dependency:
        evidence.append(cite(dependency.failures[-1], "Requires", f"{dependency.name} failed"))
        evidence += [dependency.exit_reason.cite()] if dependency.exit_reason else []
    why = CONSEQUENCES.get(role or "", "The cluster is not known to need this unit.")
    if awaits_kubeadm:
        why = "This is normal until `kubeadm init` or `kubeadm join` has run on the host."
    tags = {
        role: True,
        fault.state: True,
        "has-reason": bool(reason),
        "awaits-kubeadm": awaits_kubeadm,
        "disk-error": bool(reason and _DISK_ERROR.search(reason.text or "")),
    }
    return Detection(
        title=_title(fault, unit.node),
        severity=_severity(fault, role, limits),
        confidence="possible" if awaits_kubeadm else _confidence(fault, role, node, limits),
        subject=Subject("Unit", unit.name, node=unit.node),
        evidence=evidence,
        why=why if fault.ongoing else "It has not failed since.",
        start=fault.start,
        end=None if fault.ongoing else fault.row["last_time"],
        ongoing=fault.ongoing,
        facts={
            "unit": unit.name,
            "state": fault.state,
            "failures": unit.failure_count,
            "duration_seconds": fault.seconds and round(fault.seconds),
            "dependency": dependency and dependency.name,
        },
        tags={tag for tag, applies in tags.items() if tag and applies},
        related=[Subject("Program", name) for name in unit.tags],
    )


def _title(fault: Fault, where: str | None) -> str:
    who = f"{fault.unit.name} on {where}" if where else f"The unit {fault.unit.name}"
    length = f" for {span(fault.seconds)}" if fault.seconds else ""
    if not fault.ongoing:
        return f"{who} exited {fault.unit.failure_count} times{length.replace('for', 'in')}"
    if length and fault.state in ("stopped", "starting"):
        return f"{who} has been {fault.state}{length}"
    if fault.state == "blocked" and (dependency := _failed_dependency(fault.unit)):
        return f"{who} cannot start: {dependency.name} has failed"
    return f"{who} {_STATES[fault.state]}"


def _state_note(fault: Fault) -> str:
    unit = fault.unit
    note = re.sub(r"^Active: | since .*; (?=.* ago)", " ", fault.row["text"])
    exited = unit.last("exited") if fault.state in ("failed", "restarting") else None
    status = fault.row["exit"] or (exited and exited["exit"])
    parts = [" ".join(note.split()).rstrip("."), status if status and status not in note else None]
    if fault.state != "stopped" and unit.failure_count > 1:
        length = f" in {span(unit.failing_seconds)}" if unit.failing_seconds else ""
        parts.append(f"{unit.failure_count:,} failures{length}")
    return "; ".join(filter(None, parts))


def _reason(fault: Fault) -> Evidence | None:
    """Cite why it exited. The errors of a program that was told to stop are not the reason."""
    unit = fault.unit
    if fault.state in ("stopped", "blocked"):
        return None
    if spawn := next((x for x in unit.changes[-5:] if x["kind"] == "cannot-spawn"), None):
        return cite(spawn, "Cannot run", spawn["text"].partition(": ")[2])
    return unit.exit_reason.cite() if unit.exit_reason else None


def _severity(fault: Fault, role: str | None, limits: Limits) -> Severity:
    if not role:
        return "low"
    if not fault.ongoing:
        is_long = (fault.seconds or 0) >= limits["long_seconds"]
        return (
            "medium" if is_long and fault.unit.failure_count >= limits["many_failures"] else "low"
        )
    return "medium" if role == "setup" else "high"


def _confidence(fault: Fault, role: str | None, node: Row | None, limits: Limits) -> Confidence:
    """Let the Node confirm a doubtful fault, or cast doubt on one that should have marked it."""
    if role not in ("agent", "runtime") or not fault.ongoing:
        return fault.confidence
    if node and node["ready"] == "True":
        is_new = fault.seconds is not None and fault.seconds < limits["starting_seconds"]
        return fault.confidence if is_new or fault.state == "restarting" else "possible"
    if node and node["ready"]:
        return "probable" if fault.confidence == "possible" else fault.confidence
    return "possible" if _has_substitute(fault.unit, role) else fault.confidence


def _node(unit: Unit) -> Row | None:
    nodes = current(unit.tables, NODES).filter(pl.col("name") == (unit.node or ""))
    return next(nodes.iter_rows(named=True), None)


def _is_unused(runtime: Unit, node: Row | None) -> bool:
    used = ((node and node["runtime"]) or "").partition(":")[0].replace("-", "")
    # Docker runs its containers through containerd.
    needed = {"docker": ("docker", "containerd")}.get(used, (used,))
    return bool(used) and not any(name in runtime.program for name in needed)


def _has_substitute(unit: Unit, role: str) -> bool:
    """Return True if another unit on the host runs, and does the same job."""
    running = (x.program for x in _neighbours(unit) if x.status and x.status["detail"] == "running")
    # k3s and RKE2 bring their own runtime.
    return any(ROLES.get(name) == role or name.startswith(("k3s", "rke2")) for name in running)


def _neighbours(unit: Unit) -> Iterator[Unit]:
    return (x for x in units(unit.tables) if x.node == unit.node and x is not unit)


def _failed_dependency(unit: Unit) -> Unit | None:
    """Return the unit that failed just before this one's start was given up."""
    time = unit.changes[-1]["last_time"]
    failed = [
        (failed_at, other)
        for other in _neighbours(unit)
        if other.failures and (failed_at := other.failures[-1]["last_time"])
        if time and time - _SAME_START <= failed_at <= time + timedelta(seconds=1)
    ]
    return max(failed, key=lambda pair: pair[0])[1] if failed else None


def _merged(alike: list[tuple[Fault, Detection]]) -> Detection:
    (fault, first), *others = alike
    nodes = sorted({each.unit.node for each, _ in alike if each.unit.node})
    also = [cite(each.row, "Also", f"on {each.unit.node or 'another host'}") for each, _ in others]
    return replace(
        first,
        title=_title(fault, fault.unit.node and with_other_nodes(fault.unit.node, len(nodes))),
        evidence=[*first.evidence, *also[: MOST_CITED - 1]],
        facts={**first.facts, "nodes": nodes},
        hosts=nodes,
        related=[*first.related, *(Subject("Node", name) for name in nodes)],
        identity=f"{fault.unit.name} on several nodes" if len(nodes) > 1 else None,
    )


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield from (tables[UNITS], unit_changes(tables))
    yield host_activity(tables).filter(component="systemd")


RULE = Rule("unit-down", detect, looks_at, reads=(units,))
