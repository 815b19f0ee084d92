"""Decide how much a recorded outage matters."""

from analyzer.rulekit import Limits, Row, Severity, Tables
from analyzer.signals.rollouts import rollouts


def severity_of(outage: Row, tables: Tables, limits: Limits) -> Severity | None:
    """Return None for an outage that is part of a node's joining, restart or removal."""
    seconds, age = outage["duration_seconds"], outage["node_age_seconds"]
    is_brief = seconds is not None and seconds < limits["brief_seconds"]
    may_evict = seconds is None or seconds >= limits["eviction_seconds"]
    has_evicted = may_evict and bool(seconds)
    if age is not None and age < limits["joining_seconds"]:
        return None
    if outage["ended_by"] == "deletion":
        return "low" if has_evicted else None
    if outage["ongoing"] is not False:
        return _without_recovery(outage, is_brief=is_brief, may_evict=may_evict)
    is_planned = rollout_of(outage, tables, limits) is not None
    if is_flapping(outage, limits) and not is_planned:
        return "high" if has_evicted else "medium"
    if is_brief:
        # Every kubelet reports itself not Ready as it starts.
        return None if outage["restart"] == "kubelet" else "info"
    if seconds is None or is_planned:
        return "low"
    if outage["restart"]:
        return "medium" if has_evicted else "low"
    return "high" if has_evicted else "medium"


def _without_recovery(outage: Row, *, is_brief: bool, may_evict: bool) -> Severity:
    is_reported = outage["status"] == "False"
    if outage["ongoing"] is None and outage["listed"]:
        return "medium"
    if outage["ongoing"] is None and outage["restart"] and is_reported:
        return "low"  # A shutdown. At default verbosity the new kubelet does not log its recovery.
    if may_evict:
        return "high"
    # A node that is joining reports False for a moment; Unknown is never routine.
    return "low" if is_brief and is_reported else "medium"


def is_flapping(outage: Row, limits: Limits) -> bool:
    """Return True if the outage's event counts many others, close together."""
    repeats = outage["repeats"] or 0
    return (
        repeats >= limits["flaps"] and outage["repeats_seconds"] <= repeats * limits["flap_seconds"]
    )


def rollout_of(outage: Row, tables: Tables, limits: Limits) -> str | None:
    """Return, in words, the install, upgrade or reboot that explains the outage."""
    if (outage["duration_seconds"] or 0) > limits["planned_seconds"]:
        return None
    return rollouts(tables).explains(outage["start"], outage["end"], outage["node"])
