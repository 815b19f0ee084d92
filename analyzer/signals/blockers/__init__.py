"""Why objects are stuck: stuck object -> what it waits for -> ... -> the root.

Each module that has `CHECKS` says how some kinds can be stuck, as a `Wait`. An object's state
decides whether it is stuck, and its events only explain why. `graph` joins the waits and finds the
roots. If a new check can find a wait in a ready pod, `healthy` must leave that pod out.
"""

from analyzer.kinds import BUILT_IN, OBJECTS
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.signals.blockers import (
    admission,
    api_services,
    claims,
    crashes,
    deletion,
    drains,
    generic,
    jobs,
    machines,
    mounts,
    nodes,
    pools,
    probes,
    scheduling,
    services,
    startup,
    updates,
    webhooks,
    workloads,
)
from analyzer.signals.blockers.bare_events import BARE_EVENTS
from analyzer.signals.blockers.graph import BlockerGraph, Root
from analyzer.signals.blockers.healthy import healthy_pods
from analyzer.signals.blockers.wait import Wait
from analyzer.signals.snapshot import Snapshot
from analyzer.tables import Tables, signal

__all__ = ["CHECKS", "BlockerGraph", "Root", "Wait", "blocker_graph", "graph_kinds"]

# The first check that finds a wait decides. A pod's are in the order of the steps of its life.
CHECKS = (
    *deletion.CHECKS,
    *nodes.CHECKS,
    *drains.CHECKS,
    *claims.CHECKS,
    *mounts.CHECKS,
    *scheduling.CHECKS,
    crashes.TOO_LITTLE_MEMORY,
    *startup.CHECKS,
    *crashes.CHECKS,
    *jobs.CHECKS,
    *probes.CHECKS,
    *admission.CHECKS,
    *webhooks.CHECKS,
    *services.CHECKS,
    *api_services.CHECKS,
    *updates.CHECKS,
    *pools.CHECKS,
    *machines.CHECKS,
    *workloads.CHECKS,
    *generic.CHECKS,
)
_LOGGED = [logged for check in CHECKS for logged in check.logged] + [*BARE_EVENTS]


@signal(*(each.message for each in _LOGGED), *(need for check in CHECKS for need in check.reads))
def blocker_graph(tables: Tables) -> BlockerGraph:
    """Return what each stuck object of a case waits for."""
    snapshot = Snapshot(tables, _LOGGED)
    return BlockerGraph(snapshot, CHECKS, healthy=healthy_pods(snapshot))


@signal()
def graph_kinds(tables: Tables) -> set[str]:
    """Return the kinds that can be stuck in the graph, without building it."""
    shown = (
        kind for each in (OBJECTS, CONDITIONS, EVENTS) for kind in tables[each]["kind"].unique()
    )
    checked = (kind for check in CHECKS for kind in check.kinds or ())
    return {*shown, *checked, *(each.kind for each in (*BUILT_IN, *_LOGGED))}
