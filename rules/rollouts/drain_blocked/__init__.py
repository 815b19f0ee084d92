"""A node's drain keeps failing, so the deletion or update that needs it cannot go on.

The Machine API, Cluster API, Gardener's machine-controller-manager and Karpenter drain a node
before they delete its machine. The machine config operator drains a node before it reboots it, and
people do so with `kubectl drain`. The usual cause of failure is a pod disruption budget that allows
no eviction. The others are a pod that does not terminate, a pod that two budgets select, and a
webhook that refuses.

Evidence: failed attempts and refused evictions in those programs' logs, events and output; the
drain conditions of a Machine or NodeClaim; `failed to drain node` in a node's annotations or a
pool's conditions. A length that a message states counts. A budget is named if a message names it
or its selector matches the pod; without labels, if no other in the namespace allows nothing. The
fault is only `possible` where the input ends a short time into the failures, or where a machine has
been `Deleting` for long beside a budget that allows nothing.

Look-alikes: a few refusals while a replacement pod starts; control plane machines, which wait for
each other on purpose; a lifecycle hook; a budget that allows nothing while no node is drained, as
in Karpenter's `DisruptionBlocked`. A drain that finished is `low` unless it took very long.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, listed
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.drains import BlockedDrain, blocked_drains

from .coverage import controller_logs, objects_at_rest, reported_drains, unreported_drains
from .describe import describe


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    groups: dict[object, list[BlockedDrain]] = {}
    for drain in blocked_drains(tables):
        if _is_stuck(drain, limits) or _is_lead(drain, limits):
            cause = drain.blocker.namespace, drain.blocker.budget
            groups.setdefault((drain.controller, drain.ongoing is False, cause), []).append(drain)
    for group in groups.values():
        stuck = [drain for drain in group if _is_stuck(drain, limits)]
        yield describe(tables, group, stuck, limits)


def _is_stuck(drain: BlockedDrain, limits: Limits) -> bool:
    """Return True if the drain failed for longer than a healthy one does."""
    step = drain.row["worst_step"]
    if step in ("failed", "refused"):
        is_degraded = drain.controller == "machine-config" and drain.row["source"] == "state"
        return is_degraded or drain.seconds >= limits["stuck"]
    return step == "waiting" and drain.seconds >= limits["lingering"]


def _is_lead(drain: BlockedDrain, limits: Limits) -> bool:
    """Return True if the drain may be stuck, but the input shows too little of it."""
    step = drain.row["worst_step"]
    if drain.ongoing is False or (step == "deleting" and not drain.blocker.candidates):
        return False
    return step not in ("deleting", "started") or drain.seconds >= limits["lingering"]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    reported, logs = reported_drains(tables), controller_logs(tables)
    yield from (reported, logs)
    if not (unreported := unreported_drains(tables, reported)):
        yield from objects_at_rest(tables)
    elif logs.is_empty():
        yield Missing(f"no log or event shows how the drain of {listed(unreported, 1)} goes")


RULE = Rule("drain-blocked", detect, looks_at, reads=(blocked_drains, blocker_graph))
