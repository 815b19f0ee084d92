"""Why objects are stuck: stuck object -> what it waits for -> ... -> the root.

Each module says how some kinds can be stuck. An object's state decides whether it is stuck, and its
events only explain why. `graph` joins the answers.
"""

from analyzer.signals.blockers import generic, workloads
from analyzer.signals.blockers.graph import NOT_IN_INPUT, BlockerGraph, Root
from analyzer.signals.blockers.wait import Wait
from analyzer.signals.snapshot import LoggedEvent, Snapshot
from analyzer.tables import Need, Tables, signal

__all__ = ["NOT_IN_INPUT", "BlockerGraph", "Root", "Wait", "blocker_graph"]

# The first check that finds a wait decides, so the more specific come first.
_CHECKS = (*workloads.CHECKS, *generic.CHECKS)
_LOGGED: tuple[LoggedEvent, ...] = ()
_READS: tuple[Need, ...] = ()


@signal(*(each.message for each in _LOGGED), *_READS)
def blocker_graph(tables: Tables) -> BlockerGraph:
    return BlockerGraph(Snapshot(tables, _LOGGED), _CHECKS)
