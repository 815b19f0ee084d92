"""Kinds that no other module knows: their conditions, and the children that they own."""

from analyzer.kinds import BUILT_IN
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import KubeObject

_DECLARED = {each.kind for each in BUILT_IN if each.own_columns}


def _not_ready(resource: KubeObject) -> Wait | None:
    if resource.kind in _DECLARED or not (condition := resource.condition("Ready", "False")):
        return None
    return Wait(
        f"not ready ({condition['reason']})" if condition["reason"] else "not ready",
        on=dict.fromkeys(resource.children),
        rule="resource-not-ready",
        seconds=resource.seconds_in(condition),
        row=condition,
    )


CHECKS = (WaitCheck(None, _not_ready),)
