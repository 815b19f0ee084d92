"""Why objects are stuck: stuck object -> what it waits for -> ... -> the root.

Each module says how some kinds can be stuck. An object's state decides whether it is stuck, and its
events only explain why. `graph` joins the answers.
"""

from analyzer.kinds import BUILT_IN, OBJECTS
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.signals.blockers import (
    admission,
    crashes,
    deletion,
    generic,
    nodes,
    probes,
    scheduling,
    services,
    startup,
    storage,
    updates,
    workloads,
)
from analyzer.signals.blockers.bare_events import BARE_EVENTS
from analyzer.signals.blockers.graph import NOT_IN_INPUT, BlockerGraph, Root
from analyzer.signals.blockers.wait import Wait
from analyzer.signals.snapshot import Snapshot
from analyzer.tables import Tables, signal

__all__ = ["NOT_IN_INPUT", "BlockerGraph", "Root", "Wait", "blocker_graph", "graph_kinds"]

# The first check that finds a wait decides. A pod's are in the order of the steps of its life.
_CHECKS = (
    *deletion.CHECKS,
    *nodes.CHECKS,
    *storage.CHECKS,
    *scheduling.CHECKS,
    crashes.TOO_LITTLE_MEMORY,
    *startup.CHECKS,
    *crashes.CHECKS,
    *probes.CHECKS,
    *admission.CHECKS,
    *services.CHECKS,
    *updates.CHECKS,
    *workloads.CHECKS,
    *generic.CHECKS,
)
_LOGGED = [logged for check in _CHECKS for logged in check.logged] + [*BARE_EVENTS]


@signal(*(each.message for each in _LOGGED), *(need for check in _CHECKS for need in check.reads))
def blocker_graph(tables: Tables) -> BlockerGraph:
    return BlockerGraph(Snapshot(tables, _LOGGED), _CHECKS)


@signal()
def graph_kinds(tables: Tables) -> set[str]:
    """Return the kinds that can be stuck in the graph, without building it."""
    shown = (
        kind for each in (OBJECTS, CONDITIONS, EVENTS) for kind in tables[each]["kind"].unique()
    )
    checked = (kind for check in _CHECKS for kind in check.kinds or ())
    return {*shown, *checked, *(each.kind for each in (*BUILT_IN, *_LOGGED))}
