"""Drains of nodes: who drains, how each drain went, and what blocks it.

1. `controllers` says what each program logs, and `messages` turns that into patterns.
2. `steps` makes one table of the steps that logs and events report (`reports`) and that objects
   show (`states`). `subjects` works out which machine or node each step is about.
3. `history` groups the steps into drains.
4. `blocked` gives the drains that did not finish at once. `blocker` names the pod that stays and,
   with `budgets`, the budget that protects it.
"""

from analyzer.signals.drains.blocked import BlockedDrain, blocked_drains
from analyzer.signals.drains.blocker import Blocker
from analyzer.signals.drains.controllers import CONTROLLERS, MACHINE_CONTROLLERS, Controller
from analyzer.signals.drains.history import drains
from analyzer.signals.drains.states import deleting_machines, has_hook
from analyzer.signals.drains.steps import controller_steps

__all__ = [
    "CONTROLLERS",
    "MACHINE_CONTROLLERS",
    "BlockedDrain",
    "Blocker",
    "Controller",
    "blocked_drains",
    "controller_steps",
    "deleting_machines",
    "drains",
    "has_hook",
]
