"""A resource of a kind that no other rule knows says that it is not ready.

Evidence: its `Ready` condition.

Look-alikes: a resource that has just been created or changed.
"""

from analyzer.rulekit import Detection, Limits, Root, cite, root_rule
from analyzer.schema.objects import CONDITIONS


def describe(root: Root, limits: Limits) -> Detection:
    resource, condition = root.object, root.wait.row or {}
    return Detection(
        title=f"{resource} is {root.wait.state}",
        severity="medium",
        confidence="possible",
        subject=resource.subject,
        evidence=[cite(condition, "Says", condition["message"] or root.wait.state)],
        facts={"reason": condition["reason"]},
    )


RULE = root_rule(
    "resource-not-ready",
    (),
    describe,
    looks_at=lambda tables: [tables[CONDITIONS].filter(type="Ready")],
)
