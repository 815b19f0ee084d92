"""Machines of OpenShift and Cluster API that have no node, and those that wait for theirs."""

from analyzer.schema.logs import Message
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.snapshot import KubeObject, LoggedEvent, Snapshot
from analyzer.signals.snapshot.memo import remembered

_CREATE_FAILED = Message(
    "machine-create-failed",
    (": failed to create machine: ", ": failed to check if machine exists: "),
    unless=r"requeue in: ",
    fields={
        "object_name": r"([a-z0-9][a-z0-9.-]*): failed to (?:create machine|check if machine)",
        "message": r": failed to (?:create machine|check if machine exists): (.*)",
    },
)
_STATES = {
    "failed": "failed",
    "not-handled": "not handled by its controller",
    "no-bootstrap-data": "waits for its bootstrap data",
    "no-instance": "has no instance",
    "certificate-request": "has no node",
    "no-node": "has no node",
}
_CAUSE_BY_PHASE = {
    None: "not-handled",
    "Pending": "no-bootstrap-data",
    "Provisioning": "no-instance",
}
_BEING_DELETED = ("Deleting", "Deleted")


@remembered
def machine_cause(machine: KubeObject) -> str | None:
    """Return the step at which a machine stands on its way to a node, or None if it is past it."""
    phase = machine["phase"]
    if not machine.row:
        return "no-instance" if machine.event("FailedCreate", ended_by=["Create"]) else None
    if _is_being_deleted(machine):
        return None
    if phase == "Failed":
        return "failed"
    if machine["node"] or not machine.shows("phase") or _has_joined(machine):
        return None
    if phase == "Provisioned":
        return "certificate-request" if pending_requests(machine) else "no-node"
    if any(machine.condition(x, "False") for x in ("BootstrapConfigReady", "BootstrapReady")):
        return "no-bootstrap-data"
    return _CAUSE_BY_PHASE.get(phase)


@remembered
def pending_requests(machine: KubeObject) -> list[KubeObject]:
    """Return the pending requests for a first client certificate that a machine may have made.

    The node's name is inside the request, which is not read. So only the age ties them.
    """
    age, requests = machine.age, _bootstrap_requests(machine.snapshot).items()
    return [each for each, own in requests if age is None or own is None or own <= age]


@remembered
def _bootstrap_requests(snapshot: Snapshot) -> dict[KubeObject, float | None]:
    """Return the pending requests of kubelets that have no certificate yet, with their ages."""
    return {
        request: request.age
        for request in snapshot.listed("CertificateSigningRequest")
        if request["state"] == "Pending" and "bootstrap" in (request["requester"] or "")
    }


def _is_being_deleted(machine: KubeObject) -> bool:
    return bool(machine["terminating"] or machine["phase"] in _BEING_DELETED)


def _has_joined(machine: KubeObject) -> bool:
    """Return True if a machine's node is listed, though the machine does not yet refer to it."""
    names = (machine.name, machine["provider_id"], *(machine["addresses"] or ()))
    return not _node_names(machine.snapshot).isdisjoint(names)


@remembered
def _node_names(snapshot: Snapshot) -> set[str]:
    nodes = snapshot.listed("Node")
    return {name for node in nodes for name in (node.name, node["provider_id"]) if name}


def _not_joined(machine: KubeObject) -> Wait | None:
    if not (cause := machine_cause(machine)):
        return None
    on: dict[KubeObject, str | None] = dict.fromkeys(machine.children)
    seconds = machine.age
    if cause == "certificate-request":
        on = dict.fromkeys(pending_requests(machine), "not approved")
        ages = _bootstrap_requests(machine.snapshot)
        seconds = max(ages[request] or 0 for request in on) or seconds
    elif cause == "failed":  # It may have run for long before that.
        seconds = machine.seconds_since(machine["updated"])
    return Wait(_STATES[cause], on=on, rule="machine-not-joined", seconds=seconds)


def _waits_for_node(machine: KubeObject) -> Wait | None:
    if not (nodes := machine.refers_to("node")):
        return None
    state = "being deleted" if _is_being_deleted(machine) else "its node is not usable"
    return Wait(state, on=dict.fromkeys(nodes), only_if_blocked=True)


def _waits_for_machines(machine_set: KubeObject) -> Wait | None:
    ready, desired = machine_set["ready"], machine_set["desired"]
    if None in (ready, desired) or ready >= desired:
        return None
    on = dict.fromkeys(machine_set.children)
    return Wait(f"{ready} of {desired} ready", on=on, only_if_blocked=True)


CHECKS = (
    WaitCheck(
        ("Machine",), _not_joined, logged=[LoggedEvent(_CREATE_FAILED, "Machine", "FailedCreate")]
    ),
    WaitCheck(("Machine",), _waits_for_node),
    WaitCheck(("MachineSet",), _waits_for_machines),
)
