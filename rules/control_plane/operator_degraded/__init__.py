"""A cluster operator or machine config pool reports that it is degraded or unavailable.

Each operator sums up its part of the cluster in two conditions. `Degraded` means that it has long
failed to reach the state that it wants, and blocks an upgrade. `Available=False` means that the
part does not work. Either is a symptom, so the finding quotes the part of the message that says
why, and goes on to the failing object that it names, or that is in the operator's namespaces.

Evidence: the conditions of ClusterOperator and MachineConfigPool objects, or `oc get co` and
`oc get mcp`; the error that the operator repeats in its log or events. Where no listing shows an
operator, its `OperatorStatusChanged` events make an unfinished episode `possible`.

Look-alikes: operators are degraded or unavailable for some minutes during every install and
upgrade, which is `low`. `Progressing` is not a fault. A status event that merely quotes an old
error changes no condition.
"""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    EVENTS,
    Detection,
    Limits,
    Missing,
    Rule,
    Tables,
)
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.rollouts import rollouts

from .describe import describe
from .faults import OPERATOR, POOL, STATUS_CHANGED, Fault, find_faults
from .repeated_errors import SYNC_FAILED


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    graph = blocker_graph(tables)
    by_operator: defaultdict[str | None, list[Fault]] = defaultdict(list)
    for fault in find_faults(graph.snapshot):
        by_operator[fault.operator].append(fault)
    return (describe(graph, faults, limits) for faults in by_operator.values())


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    is_named = pl.col("name").is_not_null()
    listed = tables.where(CONDITIONS, pl.col("kind").is_in([OPERATOR, POOL]), is_named)
    yield listed[["path"]]
    # Events show only changes, and so miss an operator that was degraded before they begin.
    if OPERATOR in set(listed["kind"]):
        return
    if len(listed) or len(tables.where(EVENTS, reason=STATUS_CHANGED)):
        yield Missing("the cluster operators are not listed")


RULE = Rule("operator-degraded", detect, looks_at, reads=(blocker_graph, rollouts, SYNC_FAILED))
