"""Drains of nodes: who drains, how each drain went, and what blocks it.

`controllers` says what each program logs. `steps` reads logs, events and objects into one table of
steps, `history` groups the steps into drains, and `blocked` names the pod and, with `budgets`, the
budget.
"""

from analyzer.signals.drains.blocked import BlockedDrain, Blocker, blocked_drains
from analyzer.signals.drains.controllers import CONTROLLERS, Controller
from analyzer.signals.drains.history import drains
from analyzer.signals.drains.steps import controller_steps, deleting_machines, has_hook

__all__ = [
    "CONTROLLERS",
    "BlockedDrain",
    "Blocker",
    "Controller",
    "blocked_drains",
    "controller_steps",
    "deleting_machines",
    "drains",
    "has_hook",
]
