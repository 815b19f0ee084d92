"""Kinds that no other module knows: their conditions, and the children that they own.

The order is that of kstatus: the observed generation, `Stalled`, `Ready`, `Reconciling`. A type of
condition that is not named here is never judged, since `True` may be good or bad.
"""

import re

from analyzer.kinds import BUILT_IN
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject

KNOWN_KINDS = frozenset(
    [*(each.kind for each in BUILT_IN if each.own_columns or "" in each.groups), *WORKLOAD_KINDS]
)
"""Kinds that another module judges, or that have no status."""

READY_TYPES = ("Ready", "Available", "Healthy", "Established", "Programmed")
"""Conditions that sum a resource up. The first that it has decides."""

_BAD_WHEN_TRUE = re.compile(r"NotReady|Error|\w*(?:Degraded|Failing|Failure|Unavailable|Pressure)")
_BAD_WHEN_FALSE = ("Synced", "Accepted", "Reconciled")
_BAD_PHASES = ("Pending", "Installing", "Provisioning", "Degraded", "Failed", "Error")
# A build, a backup or a pipeline that has ended is not stuck, even if it failed.
_END_TYPES = ("Succeeded", "Complete", "Completed", "Failed", "Cancelled")
_STOPPED_ON_PURPOSE = re.compile(
    "Suspended|Paused|Disabled|Stopped|Halted|Hibernat|ScaledToZero|Completed|VMINotExists"
)


def ready_condition(resource: KubeObject) -> Row | None:
    """Return the condition that sums a resource up, if it has one."""
    return next(filter(None, map(resource.condition, READY_TYPES)), None)


def is_unobserved(resource: KubeObject) -> bool:
    """Return True if its status was written for an earlier spec."""
    observed, generation = resource["observed_generation"], resource["generation"]
    return bool(observed and generation and observed < generation)


def bad_conditions(resource: KubeObject) -> list[Row]:
    """Return the conditions that are known to mean trouble, the most telling first."""
    ready = ready_condition(resource)
    bad = [
        resource.condition("Stalled", "True"),
        ready if ready and ready["status"] != "True" else None,
        *(x for x in resource.rows(CONDITIONS) if _is_bad(x["type"] or "", x["status"])),
        resource.condition("Reconciling", "True"),
    ]
    return [each for each in bad if each]


def _is_bad(type: str, status: str | None) -> bool:
    if status == "True":
        return bool(_BAD_WHEN_TRUE.fullmatch(type))
    return status == "False" and type in _BAD_WHEN_FALSE


def _not_ready(resource: KubeObject) -> Wait | None:
    if resource.kind in KNOWN_KINDS or _is_at_rest(resource):
        return None
    children = dict.fromkeys(resource.children)
    condition = next(iter(bad_conditions(resource)), None)
    seconds = resource.seconds_in(condition) if condition else None
    if is_unobserved(resource):
        state = f"its controller has not seen generation {resource['generation']}"
    elif condition:
        reason = f" ({condition['reason']})" if condition["reason"] else ""
        state = f"{condition['type']}={condition['status']}{reason}"
    elif resource["phase"] in _BAD_PHASES and not ready_condition(resource):
        state, seconds = f"in phase {resource['phase']}", resource.age
    else:
        return Wait("owns a stuck object", on=children, only_if_blocked=True) if children else None
    # The ClusterOperator of such a resource repeats its conditions.
    rule = None if resource["group"] == "operator.openshift.io" else "resource-not-ready"
    return Wait(state, on=children, rule=rule, seconds=seconds, row=condition, is_last_resort=True)


def _is_at_rest(resource: KubeObject) -> bool:
    """Return True if a resource has run to its end, or was stopped on purpose."""
    ready = ready_condition(resource)
    if ready and ready["status"] != "True":
        return bool(_STOPPED_ON_PURPOSE.search(ready["reason"] or ""))
    has_ended = any(resource.condition(each, "True") for each in _END_TYPES)
    return not ready and bool(has_ended or resource.condition("Succeeded", "False"))


CHECKS = (WaitCheck(None, _not_ready),)
