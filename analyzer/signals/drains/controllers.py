"""The programs that drain nodes, and the messages by which each reports its steps.

To support another program, add a `Controller` here. Messages are quoted from each one's source.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Step: TypeAlias = Literal[
    # The steps of a drain:
    "started",  # An attempt begins.
    "waiting",  # Pods are still on the node, as in any drain for a while.
    "refused",  # One pod was not evicted, or does not terminate.
    "timed",  # The message says only how long an attempt took.
    "failed",  # An attempt ends with pods still on the node.
    "finished",
    # The other work of a machine controller:
    "scale-up",  # A MachineSet asks for a number of new machines.
    "requested",  # A new Machine object exists.
    "reconcile",  # A worker takes a machine from the queue.
    "create",  # A worker starts to provision a new machine.
    "update",  # A worker handles a machine that is not new.
]


@dataclass(frozen=True)
class Controller:
    """A program that drains nodes."""

    name: str
    log: Mapping[Step, tuple[str, ...]]
    """For each step, the phrases of the log lines that report it."""
    events: Mapping[Step, tuple[str, ...]] = field(default_factory=dict)
    """For each step, the reasons of the events that report it."""
    attempt_seconds: float = 0
    """The default timeout of one attempt."""
    default_workers: tuple[int, ...] = ()
    """The default numbers of workers, in the releases whose workers both drain and create."""
    separate_drain: tuple[str, ...] = ()
    """Phrases that show a later release, in which a drain no longer holds such a worker."""


_MACHINE_API = Controller(
    "machine-api",
    log={
        "started": (": reconciling machine triggers delete",),
        "failed": ("drain failed for machine ",),
        "finished": ("drain successful for machine ",),
        "scale-up": (
            "Too few replicas for machine.openshift.io",
            "Too few replicas for /, Kind= openshift-machine",
        ),
        "reconcile": (": reconciling Machine",),
        "create": (": reconciling machine triggers idempotent create",),
        "update": (
            ": reconciling machine triggers idempotent update",
            ": waiting for node to be drained",
            " phase. It won't reconcile",
            ": not deleting machine: lifecycle blocked",
            ": not draining machine: lifecycle blocked",
        ),
    },
    events={
        "started": ("DrainProceeds",),
        "failed": ("DrainRequeued",),
        "finished": ("DrainSucceeded", "DrainSkipped", "Deleted"),
    },
    attempt_seconds=20,
    default_workers=(1,),
    separate_drain=("drain_controller.go", "waiting for node to be drained"),
)

_CLUSTER_API = Controller(
    "cluster-api",
    log={
        "started": ('"Draining node"', '"Draining Node"'),
        "waiting": ("Drain not completed yet, there are still Pods",),
        "failed": (
            '"Drain failed"',
            "Drain failed, retry in ",
            "Drain not completed yet, requeuing",
        ),
        "finished": ('"Drain successful"', '"Drain completed'),
        "scale-up": ("MachineSet is scaling up to ",),
        "requested": ('"Created machine ',),
        "create": (
            "Waiting for bootstrap provider to generate data secret",
            "Waiting for infrastructure provider to create machine infrastructure",
            "Bootstrap provider is not ready, requeuing",
            "Infrastructure provider is not ready, requeuing",
        ),
    },
    events={"failed": ("FailedDrainNode",), "finished": ("SuccessfulDrainNode",)},
    attempt_seconds=20,
    default_workers=(10,),
    separate_drain=("Drain not completed yet", '"Drain completed', '"Draining Node"'),
)

_GARDENER = Controller(
    "gardener",
    log={
        "started": (" delete/drain has been trigger",),
        "refused": (" couldn't be evicted from node ", "error while evicting pod "),
        "timed": ("Machine drain ended on ",),
        "failed": ("Drain failed for machine ",),
        "finished": ("Drain successful for machine ",),
        "scale-up": ("Too few replicas for MachineSet ",),
        "requested": ("reason: handling machine obj ADD event",),
        "reconcile": (
            "reconcileClusterMachine: Start for ",
            "reconcileClusterMachineTermination: Start for ",
        ),
        "create": ("Creating a VM for machine ", 'Creating machine "'),
    },
    attempt_seconds=7200,
    default_workers=(5, 10, 50),
    separate_drain=("reconcileClusterMachineTermination",),
)

_KARPENTER = Controller(
    "karpenter",
    log={
        "refused": ("t drain node, PDB ", " due to PDB violation", " violates a PDB"),
        "finished": ('"deleted node', "\tdeleted node"),
    },
    events={
        "waiting": ("FailedDraining",),
        "refused": ("FailedConsistencyCheck", "FailedInflightCheck"),
        "finished": ("RemovingNode",),
    },
)

DAEMON_PHRASES = (
    "Update prepared; beginning drain",
    "Draining failed with: ",
    "Successful drain took ",
)
"""The machine config daemon logs these about its own node, and does not name it."""

_MACHINE_CONFIG = Controller(
    "machine-config",
    log={
        "started": (": initiating drain", DAEMON_PHRASES[0]),
        "failed": (
            ": Drain failed.",
            "Drain has been failing for more than ",
            ": drain exceeded timeout: ",
            "Degraded due to: failed to drain node",
            "Degraded Reason: failed to drain node",
            DAEMON_PHRASES[1],
        ),
        "finished": (": operation successful; applying completion annotation", DAEMON_PHRASES[2]),
    },
    events={"failed": ("FailedToDrain", "DrainThresholdExceeded"), "finished": ("Uncordon",)},
    attempt_seconds=90,
)

# Any program that uses kubectl's drain package logs the same refusals, so they name no controller.
_KUBECTL = Controller("kubectl", log={"failed": ("unable to drain node ",)})

CONTROLLERS = {
    each.name: each
    for each in (_MACHINE_API, _CLUSTER_API, _GARDENER, _KARPENTER, _MACHINE_CONFIG, _KUBECTL)
}
MACHINE_CONTROLLERS = [name for name, each in CONTROLLERS.items() if each.default_workers]
"""The controllers that both drain nodes and create machines."""
